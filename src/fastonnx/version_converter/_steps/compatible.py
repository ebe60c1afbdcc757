"""The changes of operators that need no step in either direction, by opset.

A node of the older version means the same in the newer one. On the way down, the schemas alone show whether it fits.
"""

# More element types, or only a clearer text.
_SAME_SIGNATURE = {
    6: "Gemm",
    9: "Cast Constant Flatten Gemm Greater Less MatMul PRelu",
    11: "AveragePool Conv ConvTranspose Equal Loop LpPool MaxPool MaxUnpool NonMaxSuppression",
    12: "Clip Max MaxPool Min Pow ReduceMax ReduceMin",
    13: """
        Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace Div Dropout Equal Exp Expand Flatten Floor
        Gather GatherElements GatherND Gemm Greater Identity If IsNaN LRN Less Log Loop MatMul Max Mean
        MeanVarianceNormalization Min Mod Mul Neg NegativeLogLikelihoodLoss NonZero Pad Pow Reciprocal ReduceL1
        ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare Relu Reshape
        ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss SpaceToDepth Sqrt Sub Sum Tanh
        Tile Transpose
    """,
    14: "Add CumSum Div Identity Mul Relu Sub",
    15: "BatchNormalization Pow",
    16: "GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan Where",
    18: "OptionalGetElement",
    19: "Constant DequantizeLinear Equal Identity If Loop Reshape Scan Shape Size",
    20: "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin",
    21: """
        Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad QLinearMatMul Reshape Scan Shape Size
        Squeeze Transpose Unsqueeze
    """,
    22: """
        Acos Acosh Asin Asinh Atan Atanh Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Dropout Elu EyeLike GRU
        GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid HardSwish InstanceNormalization LSTM
        LpNormalization LpPool MaxRoiPool MaxUnpool Mish Multinomial NegativeLogLikelihoodLoss RNN RandomNormal
        RandomNormalLike RandomUniform RandomUniformLike RoiAlign Round Selu Sin Sinh Softplus Softsign Tan
        ThresholdedRelu
    """,
    23: """
        Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad Reshape Scan Shape Size Squeeze Transpose
        Unsqueeze
    """,
    24: """
        Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear Reshape Scan Shape Size
        SplitToSequence Squeeze TopK Transpose Unsqueeze
    """,
    25: """
        Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear Reshape
        Scan Shape Size Squeeze Transpose Unsqueeze
    """,
    28: """
        BitShift Cast Celu Compress DepthToSpace DequantizeLinear Einsum OneHot Optional OptionalGetElement
        OptionalHasElement QuantizeLinear ReverseSequence Unique
    """,
    29: "GatherND",
}

# New optional attributes, inputs or outputs. Without them, or with their defaults, the operator is the older one.
_NEW_OPTIONS = {
    7: "AveragePool",
    10: "AveragePool",
    11: "Constant DepthToSpace",
    12: "ArgMax ArgMin GatherND",
    14: "GRU LSTM RNN",
    16: "ScatterElements ScatterND",
    18: "OptionalHasElement",
    21: "DequantizeLinear",
    25: "Attention",
    28: "SpaceToDepth",
    29: "CausalConvWithState LinearAttention MeanVarianceNormalization",
}

COMPATIBLE = frozenset(
    (op_type, since)
    for table in (_SAME_SIGNATURE, _NEW_OPTIONS)
    for since, op_types in table.items()
    for op_type in op_types.split()
)
