"""What kind of work each operator does, as predicates on its name. docs/op-types.md gives each category's rule.

The table covers the standard domains and ONNX Runtime's common fused and quantised operators. An unknown name is in no
category.
"""

from collections.abc import Callable as _Callable

__all__ = [
    "categories",
    "is_binary_op",
    "is_control_flow_op",
    "is_conversion_op",
    "is_copy_op",
    "is_default_quantizable_op_by_ort",
    "is_fusible_reduction_op",
    "is_fusible_scaling_op",
    "is_generator_op",
    "is_irregular_mem_access_op",
    "is_linear_op",
    "is_modifier_op",
    "is_multiclass_op",
    "is_non_reshape_copy_op",
    "is_normalization_op",
    "is_pointwise_or_elementwise_op",
    "is_pooling_or_window_op",
    "is_recurrent_op",
    "is_selection_op",
    "is_sequence_op",
    "is_shape_op",
    "is_unary_op",
]

_TABLE = {
    "unary": """
        Abs Acos Acosh Asin Asinh Atan Atanh Binarizer BitCast BitwiseNot Cast CastLike Ceil Celu Clip Cos Cosh CumProd
        CumSum Elu Erf Exp Expm1 FastGelu Floor Gelu HardSigmoid HardSwish Hardmax InstanceNormalization IsInf IsNaN
        LeakyRelu Log Log1p LogCumSumExp LogSoftmax Mish Neg Not QLinearLeakyRelu QLinearSigmoid QLinearSoftmax
        QuickGelu Reciprocal Relu Round Scaler Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt Swish
        Tan Tanh ThresholdedRelu""",
    "binary": """
        Add And BiasGelu BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal GeGLU Greater GreaterOrEqual Less
        LessOrEqual Max Mean Min Mod Mul Or PRelu Pow QLinearAdd QLinearMul Sub Sum SwiGLU Xor""",
    "fusible_reduction": """
        ArgMax ArgMin ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum
        ReduceSumSquare TopK""",
    "fusible_scaling": "Gemm MatMul Mul RMSNormalization SimplifiedLayerNormalization SkipSimplifiedLayerNormalization",
    "copy": """
        ArrayFeatureExtractor CenterCropPad Concat DepthToSpace Expand Flatten Gather GatherElements GatherND OneHot
        Reshape ReverseSequence Scatter ScatterElements ScatterND Slice SpaceToDepth Split Squeeze TensorScatter Tile
        Transpose Unsqueeze""",
    "linear": """
        CausalConvWithState Conv ConvInteger ConvTranspose DeformConv DynamicQuantizeMatMul FusedConv FusedGemm
        FusedMatMul Gemm GemmFastGelu GemmFloat8 GroupedMatMul LinearRegressor MatMul MatMulBnb4 MatMulInteger
        MatMulInteger16 MatMulIntegerToFloat MatMulNBits NhwcConv NhwcFusedConv QGemm QLinearConv QLinearMatMul
        TransposeMatMul""",
    "pooling_or_window": """
        AveragePool BlackmanWindow GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HammingWindow HannWindow
        LpPool MaxPool MaxRoiPool NhwcMaxPool QLinearAveragePool QLinearGlobalAveragePool RoiAlign""",
    "normalization": """
        BatchNormalization GroupNorm GroupNormalization InstanceNormalization LRN LayerNormalization LpNormalization
        MeanVarianceNormalization Normalizer RMSNormalization SimplifiedLayerNormalization SkipGroupNorm
        SkipLayerNormalization SkipSimplifiedLayerNormalization""",
    "conversion": """
        BitCast Cast CastLike DequantizeLinear DequantizePacked DynamicQuantizeLinear Pack QuantizeLinear Unpack""",
    "irregular_mem_access": """
        ArrayFeatureExtractor Compress DeformConv Gather GatherBlockQuantized GatherElements GatherND GridSample
        GroupedMatMul MaxRoiPool MaxUnpool NonMaxSuppression NonZero RoiAlign Scatter ScatterElements ScatterND
        TensorScatter Unique""",
    "generator": """
        AffineGrid Bernoulli BlackmanWindow Constant ConstantOfShape EyeLike HammingWindow HannWindow MelWeightMatrix
        Multinomial OneHot RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range""",
    "modifier": "CenterCropPad Col2Im Dropout Expand Identity MaxUnpool Pad Tile Trilu",
    "sequence": """
        ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
        SequenceMap SplitToSequence""",
    "selection": "Compress Where",
    "control_flow": "If Loop Scan SequenceMap",
    "multiclass": "Einsum",
    "recurrent": "DynamicQuantizeLSTM GRU LSTM LinearAttention RNN",
    "shape": "Shape Size",
    "default_quantizable_by_ort": """
        Add ArgMax AveragePool BatchNormalization Clip Concat Conv ConvTranspose CumSum EmbedLayerNormalization Flatten
        Gather GatherElements Gemm GlobalAveragePool InstanceNormalization LayerNormalization LeakyRelu MatMul MaxPool
        Mul Pad Relu Reshape Resize Sigmoid Slice Softmax Split Squeeze TopK Transpose Unsqueeze Where""",
}

# The standard operators that no category's rule fits. A new operator belongs either here or in the table.
_WITHOUT_CATEGORY = """
    Adagrad Adam Attention CastMap CategoryMapper DFT Det DictVectorizer FeatureVectorizer FlexAttention Gradient
    ImageDecoder Imputer LabelEncoder LinearClassifier Momentum NegativeLogLikelihoodLoss OneHotEncoder Optional
    OptionalGetElement OptionalHasElement RegexFullMatch RotaryEmbedding STFT SVMClassifier SVMRegressor
    SoftmaxCrossEntropyLoss StringConcat StringNormalizer StringSplit TfIdfVectorizer TreeEnsemble
    TreeEnsembleClassifier TreeEnsembleRegressor Upsample ZipMap"""

_MEMBERS = {category: frozenset(names.split()) for category, names in _TABLE.items()}
_MEMBERS["pointwise_or_elementwise"] = _MEMBERS["unary"] | _MEMBERS["binary"]
_MEMBERS["non_reshape_copy"] = _MEMBERS["copy"] - {"Reshape"}


def categories(op_type: str) -> frozenset[str]:
    """The categories that hold an operator, each named as its predicate is without `is_` and `_op`."""
    return frozenset(category for category, members in _MEMBERS.items() if op_type in members)


def _predicate(name: str, rule: str) -> _Callable[[str], bool]:
    members = _MEMBERS[name.removeprefix("is_").replace("_op", "")]

    def predicate(op_type: str) -> bool:
        return op_type in members

    predicate.__name__ = predicate.__qualname__ = name
    predicate.__doc__ = f"Whether the operator {rule}."
    return predicate


is_unary_op = _predicate("is_unary_op", "has one data input and a result of its shape, and can be fused")
is_binary_op = _predicate("is_binary_op", "combines broadcast inputs element by element")
is_pointwise_or_elementwise_op = _predicate("is_pointwise_or_elementwise_op", "is unary or binary")
is_fusible_reduction_op = _predicate("is_fusible_reduction_op", "is a plain reduction that a compiler fuses")
is_fusible_scaling_op = _predicate("is_fusible_scaling_op", "can absorb a scale on its input")
is_copy_op = _predicate("is_copy_op", "moves elements without arithmetic")
is_non_reshape_copy_op = _predicate("is_non_reshape_copy_op", "is a copy other than Reshape")
is_linear_op = _predicate("is_linear_op", "is a matrix product or a convolution")
is_pooling_or_window_op = _predicate("is_pooling_or_window_op", "works on windows, or makes one")
is_normalization_op = _predicate("is_normalization_op", "rescales by statistics")
is_conversion_op = _predicate("is_conversion_op", "changes the element type")
is_irregular_mem_access_op = _predicate("is_irregular_mem_access_op", "reads or writes where its data says")
is_generator_op = _predicate("is_generator_op", "makes a tensor from a shape, a constant or a distribution")
is_modifier_op = _predicate("is_modifier_op", "returns its input masked, padded or spread")
is_sequence_op = _predicate("is_sequence_op", "makes or takes a sequence")
is_selection_op = _predicate("is_selection_op", "picks elements by a condition")
is_control_flow_op = _predicate("is_control_flow_op", "runs a subgraph")
is_multiclass_op = _predicate("is_multiclass_op", "has a class that depends on an attribute")
is_recurrent_op = _predicate("is_recurrent_op", "is a recurrent layer")
is_shape_op = _predicate("is_shape_op", "returns a shape or a size")
is_default_quantizable_op_by_ort = _predicate(
    "is_default_quantizable_op_by_ort", "is one that ONNX Runtime's static quantiser takes by default"
)
