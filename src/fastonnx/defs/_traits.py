"""What each operator does, by domain and version: the one table by which tools decide."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple


class Traits(NamedTuple):
    """An operator of which nothing is known has none of them, not even `known`."""

    known: bool = False
    """It has a schema or is in this table, so a trait that it lacks is one that it does not have."""
    elementwise: bool = False
    """Each element of the output comes from the elements at that position in the inputs, after numpy's broadcasting."""
    commutative: bool = False
    """Its inputs may come in any order."""
    compares: bool = False
    """It turns numbers into truth values."""
    random: bool = False
    """Two runs on the same inputs may differ."""
    moves: bool = False
    """It computes nothing: each element of its outputs is one of the inputs that `data_slots` names, or a zero."""
    reshapes: bool = False
    """It gives all of its first input, in the same order."""
    casts: bool = False
    """It gives the numbers of its first input in another element type."""
    quantizes: bool = False
    dequantizes: bool = False
    """These two convert their first input to or from a scaled type."""
    quantized: bool = False
    """It computes with scaled types itself: of 8 bits, or of as many as its `bits` attribute says."""
    reads_type_only: bool = False
    """It reads the shape or the element type of its first input, and none of the elements."""
    generates: bool = False
    """It makes a tensor from a few parameters, so that the output can be far larger than the inputs."""
    reduces: bool = False
    """It sums up whole axes, or picks from them by value."""
    normalizes: bool = False
    """It scales by statistics of its input, or by stored ones. Softmax does."""
    multiplies: bool = False
    """Its work is a matrix product or a convolution."""
    attends: bool = False
    """It multiplies queries with keys, and the scores with values."""
    sweeps: bool = False
    """It keeps its input's shape, and each element depends on others along an axis. It does not normalise."""
    spreads: bool = False
    """It gives its first input among copies or padding, so that the output can be far larger."""
    pools: bool = False
    """It sums up or samples neighbourhoods of an image."""
    recurrent: bool = False
    indexes: bool = False
    """Where it reads or writes depends on the values of an input."""
    sequences: bool = False
    """It makes, reads or changes a sequence or an optional."""
    control_flow: bool = False
    data_slots: slice = slice(0)
    """For an operator that `moves`, the positions of the inputs whose elements reach the outputs."""

    def moves_input(self, slot: int) -> bool:
        """Whether the elements of the input at this position are passed on as they are."""
        return slot in range(slot + 1)[self.data_slots]


# `Add@7` holds from opset 7 on, and `Scatter@-15` up to opset 15. Before opset 7, broadcasting was not numpy's.
_STANDARD = {
    "elementwise": """
        Abs Acos Acosh Add@7 And@7 Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast Ceil
        Celu Clip Cos Cosh Div@7 Elu Equal@7 Erf Exp Expm1 Floor GeGLU Gelu Greater@7 GreaterOrEqual HardSigmoid
        HardSwish Identity IsInf IsNaN LeakyRelu Less@7 LessOrEqual Log Log1p Max Mean Min Mish Mod Mul@7 Neg Not Or@7
        PRelu@7 Pow@7 Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt StringConcat Sub@7
        Sum SwiGLU Swish Tan Tanh ThresholdedRelu Where Xor@7""",
    "commutative": "Add@7 And@7 BitwiseAnd BitwiseOr BitwiseXor Equal@7 Max Mean Min Mul@7 Or@7 Sum Xor@7",
    "compares": "Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual",
    "random": """
        Bernoulli Dropout@-6 Dropout@12 Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike""",
    "reshapes": "Flatten Identity Reshape Squeeze Unsqueeze",
    "casts": "Cast CastLike",
    "quantizes": "DynamicQuantizeLinear QuantizeLinear",
    "dequantizes": "DequantizeLinear DequantizePacked",
    "quantized": "ConvInteger MatMulInteger QLinearConv QLinearMatMul",
    "reads_type_only": "EyeLike RandomNormalLike RandomUniformLike Shape Size",
    "generates": """
        AffineGrid BlackmanWindow Constant ConstantOfShape EyeLike HammingWindow HannWindow MelWeightMatrix OneHot
        RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range""",
    "reduces": """
        ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
        ReduceSumSquare TopK""",
    "normalizes": """
        BatchNormalization GroupNormalization InstanceNormalization LRN LayerNormalization LogSoftmax LpNormalization
        MeanVarianceNormalization RMSNormalization SimplifiedLayerNormalization Softmax""",
    "multiplies": """
        Attention CausalConvWithState Conv ConvInteger ConvTranspose DeformConv Einsum Gemm GroupedMatMul MatMul
        MatMulInteger QLinearConv QLinearMatMul""",
    "attends": "Attention",
    "sweeps": "CumProd CumSum Hardmax LogCumSumExp",
    "spreads": "CenterCropPad Expand MaxUnpool Pad Tile",
    "pools": """
        AveragePool GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample LpPool MaxPool MaxRoiPool Resize RoiAlign
        Upsample""",
    "recurrent": "GRU LSTM LinearAttention RNN",
    "indexes": """
        Compress DeformConv Gather GatherElements GatherND GridSample GroupedMatMul MaxRoiPool MaxUnpool
        NonMaxSuppression NonZero RoiAlign Scatter ScatterElements ScatterND TensorScatter Unique""",
    "sequences": """
        ConcatFromSequence Optional OptionalGetElement OptionalHasElement SequenceAt SequenceConstruct SequenceEmpty
        SequenceErase SequenceInsert SequenceLength SequenceMap SplitToSequence""",
    "control_flow": "If Loop Scan SequenceMap",
}
_ML = {
    "elementwise": "Binarizer CategoryMapper LabelEncoder",
    "normalizes": "Normalizer",
    "multiplies": "LinearClassifier LinearRegressor",
    "indexes": "ArrayFeatureExtractor",
}
_MICROSOFT = {
    "elementwise": "BiasGelu FastGelu Gelu QLinearAdd QLinearLeakyRelu QLinearMul QLinearSigmoid QuickGelu",
    "random": "BiasDropout BitmaskBiasDropout BitmaskDropout Sampling",
    "reshapes": "ExpandDims",
    "quantizes": "QuantizeLinear",
    "dequantizes": "DequantizeLinear",
    "quantized": """
        DynamicQuantizeLSTM DynamicQuantizeMatMul GatherBlockQuantized MatMulBnb4 MatMulIntegerToFloat MatMulNBits
        QAttention QEmbedLayerNormalization QGemm QLinearAdd QLinearAveragePool QLinearConcat QLinearConv
        QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul QLinearReduceMean QLinearSigmoid QLinearSoftmax
        QLinearWhere QMoE""",
    "reduces": "QLinearReduceMean",
    "normalizes": "GroupNorm QLinearSoftmax SkipGroupNorm SkipLayerNormalization SkipSimplifiedLayerNormalization",
    "multiplies": """
        Attention DynamicQuantizeMatMul FusedConv FusedGemm FusedMatMul GemmFastGelu GemmFloat8 GroupQueryAttention
        MatMulBnb4 MatMulInteger16 MatMulIntegerToFloat MatMulNBits MultiHeadAttention NhwcConv NhwcFusedConv QAttention
        QGemm QLinearConv TransposeMatMul""",
    "attends": "Attention GroupQueryAttention MultiHeadAttention QAttention",
    "spreads": "Pad",
    "generates": "Range",
    "pools": "GridSample NhwcMaxPool QLinearAveragePool QLinearGlobalAveragePool",
    "recurrent": "DynamicQuantizeLSTM",
    "indexes": "EmbedLayerNormalization GatherBlockQuantized GridSample",
    "known": "RotaryEmbedding",
}
_PREVIEW = {"multiplies": "FlexAttention", "attends": "FlexAttention"}
_TABLES = {"": _STANDARD, "ai.onnx.ml": _ML, "ai.onnx.preview": _PREVIEW, "com.microsoft": _MICROSOFT}

# The operators that only move values, by the inputs that they move. From opset 16 a scatter may also reduce.
_FIRST_ONLY = """
    CenterCropPad Compress ConcatFromSequence DepthToSpace Expand Flatten Gather GatherElements GatherND Identity
    Optional OptionalGetElement Reshape ReverseSequence SequenceAt SequenceErase Slice SpaceToDepth Split
    SplitToSequence Squeeze Tile Transpose Trilu Unsqueeze"""
_MOVED = {
    "": (
        (slice(1), _FIRST_ONLY),
        (slice(None), "Concat SequenceConstruct"),
        (slice(2), "SequenceInsert TensorScatter"),
        (slice(1, 3), "Where"),
        (slice(0, 3, 2), "Pad@11 Scatter ScatterElements@-15 ScatterND@-15"),
    ),
    "ai.onnx.ml": ((slice(1), "ArrayFeatureExtractor"),),
    "com.microsoft": ((slice(1), "ExpandDims GatherND Trilu"),),
}

NO_TRAITS = Traits()


@cache
def traits_of(domain: str, op_type: str, opset: int) -> Traits:
    """The traits of an operator in a version of its canonical domain. `known` here means "in the table"."""
    found = {trait: True for trait, text in _TABLES.get(domain, {}).items() if _lists(text, op_type, opset)}
    for slots, text in _MOVED.get(domain, ()):
        if _lists(text, op_type, opset):
            return Traits(**found | {"known": True, "moves": True}, data_slots=slots)
    return Traits(**found | {"known": True}) if found else NO_TRAITS  # type: ignore[arg-type]


def _lists(text: str, op_type: str, opset: int) -> bool:
    return any(opset >= bound if bound >= 0 else opset <= -bound for bound in _bounds(text).get(op_type, ()))


@cache
def _bounds(text: str) -> dict[str, list[int]]:
    bounds: dict[str, list[int]] = {}
    for word in text.split():
        name, _, bound = word.partition("@")
        bounds.setdefault(name, []).append(int(bound or 0))
    return bounds
