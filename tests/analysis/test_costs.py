"""One node at a time, against figures that are worked out here."""
# ruff: noqa: E501

import re

import onnx

from fastonnx import analysis
from fastonnx.analysis._costs import _SPECIAL_RULES, _STEPS_AN_ELEMENT
from fastonnx.analysis._products import PRODUCT_RULES
from support.modeling import model_of
from support.oracle import node_cases, ours

MS = "com.microsoft."
SCALE, ZERO = "float", "uint8"
X = "float[2, 3, 4]"  # 24 elements
IMAGE = "float[2, 4, 8, 8]"  # 512 elements
PLAIN_CONV = 2 * 6 * 6 * 6 * (4 * 3 * 3)  # IMAGE by six 3x3 kernels, which gives 432 elements
GEMM = 3 * 5 * 4  # [3, 4] by [4, 5], which gives 15 elements


def attention(heads, queries, keys, width, value_width):
    """The MACs and the other FLOPs, for a batch of 2."""
    scores = 2 * heads * queries * keys
    return scores * (width + value_width), scores * 5


# The operator, its inputs, its first output, its MACs, and its FLOPs beyond two for each MAC.
PRODUCTS = [
    ("MatMul", ["float[7, 1, 3, 4]", "float[2, 4, 5]"], "float[7, 2, 3, 5]", 7 * 2 * GEMM, 0),
    ("MatMul", ["float[4]", "float[4]"], "float", 4, 0),
    ("MatMul", ["float[3, 4]", "float[4]"], "float[3]", 12, 0),
    ("Gemm", ["float[3, 4]", "float[4, 5]"], "float[3, 5]", GEMM, 0),
    ("Gemm<transA=1, transB=1>", ["float[4, 3]", "float[5, 4]", "float[5]"], "float[3, 5]", GEMM, 15),
    ("MatMulInteger", ["uint8[3, 4]", "uint8[4, 5]"], "int32[3, 5]", GEMM, 0),
    ("QLinearMatMul", ["uint8[3, 4]", SCALE, ZERO, "uint8[4, 5]", SCALE, ZERO, SCALE, ZERO], "uint8[3, 5]", GEMM, 0),
    ("GroupedMatMul", ["float[3, 4]", "float[8, 4, 5]", "int64[3, 2]", "float[8, 5]"], "float[3, 2, 5]", 2 * GEMM, 30),
    (MS + "MatMulInteger16", ["int16[3, 4]", "int16[4, 5]"], "int32[3, 5]", GEMM, 0),
    (MS + "MatMulIntegerToFloat", ["uint8[3, 4]", "uint8[4, 5]", SCALE, SCALE], "float[3, 5]", GEMM, 0),
    (MS + "DynamicQuantizeMatMul", ["float[3, 4]", "uint8[4, 5]", SCALE, ZERO, "float[5]"], "float[3, 5]", GEMM, 15),
    (MS + 'FusedGemm<activation="Relu">', ["float[3, 4]", "float[4, 5]", "float[5]"], "float[3, 5]", GEMM, 30),
    (MS + "GemmFloat8<transB=1>", ["float[3, 4]", "float[5, 4]"], "float[3, 5]", GEMM, 0),
    (MS + "GemmFastGelu", ["float[3, 4]", "float[4, 5]"], "float[3, 5]", GEMM, 15),
    (MS + "QGemm", ["uint8[3, 4]", SCALE, ZERO, "uint8[4, 5]", SCALE, ZERO, "int32[5]"], "float[3, 5]", GEMM, 15),
    (MS + "FusedMatMul<transB=1>", ["float[2, 3, 4]", "float[2, 5, 4]"], "float[2, 3, 5]", 2 * GEMM, 0),
    (MS + "FusedMatMul<transBatchB=1>", ["float[2, 3, 4]", "float[4, 2, 5]"], "float[2, 3, 5]", 2 * GEMM, 0),
    (MS + 'FusedMatMulActivation<activation="Relu">', ["float[3, 4]", "float[4, 5]"], "float[3, 5]", GEMM, 15),
    (MS + "TransposeMatMul<transA=1>", ["float[4, 3]", "float[4, 5]"], "float[3, 5]", GEMM, 0),
    (MS + "MatMulNBits<K=32, N=5, bits=4, block_size=32>", ["float[3, 32]", "uint8[5, 1, 16]", "float[5]"], "float[3, 5]", 480, 0),
    (MS + "MatMulBnb4<K=32, N=5, block_size=32, quant_type=1>", ["float[3, 32]", "uint8[80]", "float[5]"], "float[3, 5]", 480, 0),
    ("Conv", [IMAGE, "float[6, 4, 3, 3]", "float[6]"], "float[2, 6, 6, 6]", PLAIN_CONV, 432),
    ("Conv<group=2, strides=[2, 2], dilations=[2, 1]>", [IMAGE, "float[6, 2, 3, 3]"], "float[2, 6, 2, 3]", 72 * 18, 0),
    ("ConvTranspose<group=2, strides=[2, 2]>", [IMAGE, "float[4, 3, 2, 2]"], "float[2, 6, 16, 16]", 512 * 12, 0),
    ("ConvInteger", ["uint8[2, 4, 8, 8]", "uint8[6, 4, 3, 3]"], "int32[2, 6, 6, 6]", PLAIN_CONV, 0),
    ("QLinearConv", ["uint8[2, 4, 8, 8]", SCALE, ZERO, "uint8[6, 4, 3, 3]", SCALE, ZERO, SCALE, ZERO, "int32[6]"], "uint8[2, 6, 6, 6]", PLAIN_CONV, 432),
    ("DeformConv", [IMAGE, "float[6, 4, 3, 3]", "float[2, 18, 6, 6]"], "float[2, 6, 6, 6]", PLAIN_CONV, 0),
    ('CausalConvWithState<activation="silu">', [X, "float[3, 1, 2]"], X, 24 * 2, 24),
    (MS + 'FusedConv<activation="Relu">', [IMAGE, "float[6, 4, 3, 3]", "float[6]", "float[2, 6, 6, 6]"], "float[2, 6, 6, 6]", PLAIN_CONV, 3 * 432),
    (MS + "NhwcConv", ["float[2, 8, 8, 4]", "float[6, 3, 3, 4]"], "float[2, 6, 6, 6]", PLAIN_CONV, 0),
    (MS + "NhwcFusedConv", ["float[2, 8, 8, 4]", "float[6, 4, 3, 3]"], "float[2, 6, 6, 6]", PLAIN_CONV, 0),
    ("ai.onnx.ml.LinearRegressor<coefficients=[1.0, 2.0], intercepts=[1.0]>", ["float[7, 2]"], "float[7, 1]", 14, 7),
    ("ai.onnx.ml.LinearClassifier<coefficients=[1.0, 2.0, 3.0, 4.0], classlabels_ints=[0, 1]>", ["float[7, 2]"], "int64[7]", 28, 0),
    # 6 steps in all, of 4 features, into 5 hidden units.
    ("RNN<hidden_size=5>", [X, "float[1, 5, 4]", "float[1, 5, 5]"], "float[2, 1, 3, 5]", 6 * 5 * 9, 6 * 5 * 3),
    ('GRU<hidden_size=5, direction="bidirectional">', [X, "float[2, 15, 4]", "float[2, 15, 5]"], "float[2, 2, 3, 5]", 6 * 30 * 9, 6 * 30 * 3),
    ("LSTM<hidden_size=5>", [X, "float[1, 20, 4]", "float[1, 20, 5]"], "float[2, 1, 3, 5]", 6 * 20 * 9, 6 * 20 * 3),
    (MS + "DynamicQuantizeLSTM<hidden_size=5>", [X, "int8[1, 4, 20]", "int8[1, 5, 20]", *[""] * 5, *["float[1]", "int8[1]"] * 2], "float[2, 1, 3, 5]", 6 * 20 * 9, 6 * 20 * 3),
    ('Einsum<equation="...ik, ...kj -> ...ij">', ["float[7, 1, 3, 4]", "float[2, 4, 5]"], "float[7, 2, 3, 5]", 14 * GEMM, 0),
    ('Einsum<equation="ik,kj">', ["float[3, 4]", "float[4, 5]"], "float[3, 5]", GEMM, 0),
    ('Einsum<equation="ik,kj,jl->il">', ["float[3, 4]", "float[4, 5]", "float[5, 6]"], "float[3, 6]", GEMM + 90, 0),
    ('Einsum<equation="aik,kj->ij">', [X, "float[4, 5]"], "float[3, 5]", GEMM, 24),
    ('Einsum<equation="i,j->ij">', ["float[3]", "float[5]"], "float[3, 5]", 0, 15),
    ('Einsum<equation="ij->ji">', ["float[3, 5]"], "float[5, 3]", 0, 0),
    ("Attention", ["float[2, 4, 3, 8]", "float[2, 2, 5, 8]", "float[2, 2, 5, 6]"], "float[2, 4, 3, 6]", *attention(4, 3, 5, 8, 6)),
    ("Attention<q_num_heads=4, kv_num_heads=2>", ["float[2, 3, 32]", "float[2, 5, 16]", "float[2, 5, 16]", "", *["float[2, 2, 7, 8]"] * 2], "float[2, 3, 32]", *attention(4, 3, 12, 8, 8)),
    ("ai.onnx.preview.FlexAttention", ["float[2, 4, 3, 8]", *["float[2, 4, 5, 8]"] * 2], "float[2, 4, 3, 8]", *attention(4, 3, 5, 8, 8)),
    (MS + "MultiHeadAttention<num_heads=4>", ["float[2, 3, 32]", "float[2, 5, 32]", "float[2, 5, 24]"], "float[2, 3, 24]", *attention(4, 3, 5, 8, 6)),
    (MS + "MultiHeadAttention<num_heads=4>", ["float[2, 3, 4, 3, 8]"], "float[2, 3, 32]", *attention(4, 3, 3, 8, 8)),
    (MS + "GroupQueryAttention<num_heads=4, kv_num_heads=2>", ["float[2, 3, 32]", *["float[2, 3, 16]"] * 2, *["float[2, 2, 7, 8]"] * 2, "int32[2]", "int32"], "float[2, 3, 32]", *attention(4, 3, 10, 8, 8)),
    # Three projections of 6 tokens from 4 to 8 features, then two heads of width 4.
    (MS + "Attention<num_heads=2>", [X, "float[4, 24]", "float[24]"], "float[2, 3, 8]", 6 * 4 * 24 + 36 * 8, 6 * 24 + 36 * 5),
    (MS + "QAttention<num_heads=2>", ["uint8[2, 3, 4]", "uint8[4, 24]", "float[24]", SCALE, SCALE], "float[2, 3, 8]", 6 * 4 * 24 + 36 * 8, 6 * 24 + 36 * 5),
    # 6 tokens, two heads, and a state of 2 by 3 for each that is written once and read once.
    ('LinearAttention<q_num_heads=2, kv_num_heads=2, update_rule="linear">', [X, X, "float[2, 3, 6]"], "float[2, 3, 6]", 6 * 2 * 6 * 2, 0),
    (MS + "MoE<k=2>", ["float[3, 4]", "float[3, 8]", "float[8, 4, 5]", "", "float[8, 5, 4]"], "float[3, 4]", 2 * 2 * GEMM, 0),
]  # fmt: skip

GAIN = "float[4]"
TOKENS = ["int32[2, 3]", "int32[2, 3]", "float[100, 4]", "float[16, 4]", "float[2, 4]", GAIN, GAIN]
QUANTIZED_TOKENS = [
    *TOKENS[:2],
    *[text.replace("float", "uint8") for text in TOKENS[2:]],
    "",
    *[SCALE] * 5,
    *[ZERO] * 5,
]

# The operator, its inputs, its first output, and its FLOPs.
OTHERS = [
    ("Relu", [X], X, 24),
    ("Add", ["float[3, 1]", "float[4]"], "float[3, 4]", 12),
    ("Sum", [X, X, X], X, 48),
    ("Max", [X, X], X, 24),
    ("Min", [X], X, 0),
    ("Mean", [X, X, X], X, 72),
    ("ReduceSum", [X], "float[1, 1, 1]", 24),
    ("ArgMax", [X], "int64[1, 3, 4]", 24),
    ("MaxPool<kernel_shape=[2, 3]>", [IMAGE], "float[2, 4, 7, 6]", 2 * 4 * 7 * 6 * 6),
    ("GlobalAveragePool", [IMAGE], "float[2, 4, 1, 1]", 512),
    ("Softmax", [X], X, 24 * 5),
    ("LogSoftmax", [X], X, 24 * 5),
    (MS + "QLinearSoftmax<opset=13>", ["uint8[2, 3, 4]", SCALE, ZERO, SCALE, ZERO], "uint8[2, 3, 4]", 24 * 5),
    ("BatchNormalization", [IMAGE, *[GAIN] * 4], IMAGE, 512 * 2),
    ("InstanceNormalization", [IMAGE, GAIN, GAIN], IMAGE, 512 * 7),
    ("GroupNormalization<num_groups=2>", [IMAGE, GAIN, GAIN], IMAGE, 512 * 7),
    ("LayerNormalization", [X, GAIN], X, 24 * 7),
    ("RMSNormalization", [X, GAIN], X, 24 * 4),
    ("SimplifiedLayerNormalization", [X, GAIN], X, 24 * 4),
    ("LpNormalization", [X], X, 24 * 3),
    ("MeanVarianceNormalization", [IMAGE], IMAGE, 512 * 5),
    ("LRN<size=3>", [IMAGE], IMAGE, 512 * 7),
    ("ai.onnx.ml.Normalizer", ["float[3, 4]"], "float[3, 4]", 12 * 3),
    ("ai.onnx.ml.Scaler<offset=[1.0], scale=[2.0]>", ["float[3, 4]"], "float[3, 4]", 12 * 2),
    (MS + "SkipLayerNormalization", [X, X, GAIN], X, 24 * 8),
    (MS + "SkipSimplifiedLayerNormalization", [X, X, GAIN], X, 24 * 5),
    (MS + "GroupNorm<groups=2, activation=0>", ["float[1, 2, 3, 4]", GAIN, GAIN], "float[1, 2, 3, 4]", 24 * 7),
    (MS + "SkipGroupNorm<groups=2, activation=0>", ["float[1, 2, 3, 4]", GAIN, GAIN, "float[1, 4]"], "float[1, 2, 3, 4]", 24 * 8),
    (MS + "EmbedLayerNormalization", TOKENS, X, 24 * 9),
    (MS + "QEmbedLayerNormalization", QUANTIZED_TOKENS, X, 24 * 9),
    (MS + "BiasGelu", [X, GAIN], X, 48),
    ("GeGLU", [X, X], X, 48),
    ("SwiGLU", [X, X], X, 48),
    ("RotaryEmbedding<num_heads=1>", [X, "float[2, 3, 2]", "float[2, 3, 2]"], X, 72),
    ("QuantizeLinear", [X, SCALE], "uint8[2, 3, 4]", 48),
    ("DequantizeLinear", ["uint8[2, 3, 4]", SCALE], X, 48),
    ('DequantizePacked<format="gguf:q4_0", shape=[32]>', ["uint8[18]"], "float[32]", 64),
    ("DynamicQuantizeLinear", [X], "uint8[2, 3, 4]", 96),
    (MS + "GatherBlockQuantized<block_size=16>", ["int4[100, 16]", "int64[3]", "float[100, 1]"], "float[3, 16]", 96),
    (MS + "QLinearConcat<axis=0>", [SCALE, ZERO, *["uint8[3]", SCALE, ZERO] * 2], "uint8[6]", 24),
    ('Resize<mode="linear">', [IMAGE, "", "", "int64[4] = {2, 4, 16, 16}"], "float[2, 4, 16, 16]", 2048 * 4 * 2),
    ("Resize", [IMAGE, "", "", "int64[4] = {2, 4, 16, 16}"], "float[2, 4, 16, 16]", 0),
    ('Upsample<mode="linear">', [IMAGE, "float[4] = {1, 1, 1, 2}"], "float[2, 4, 8, 16]", 1024 * 2 * 2),
    ('GridSample<mode="cubic">', [IMAGE, "float[2, 3, 3, 2]"], "float[2, 4, 3, 3]", 72 * 16 * 2),
    ("DFT", ["float[3, 16, 1]"], "float[3, 16, 2]", 3 * 5 * 16 * 4),
    ("STFT", ["float[1, 32, 1]", "int64 = {8}", "float[16]"], "float[1, 3, 9, 2]", 3 * 5 * 16 * 4),
    ('ScatterElements<reduction="add">', ["float[9]", "int64[2]", "float[2]"], "float[9]", 2),
    ("ScatterND", ["float[9]", "int64[2, 1]", "float[2]"], "float[9]", 0),
    ("NegativeLogLikelihoodLoss", ["float[3, 4]", "int64[3]"], "float", 3),
    ("SoftmaxCrossEntropyLoss", ["float[3, 4]", "int64[3]"], "float", 12 * 5 + 3),
    ("Cast<to=10>", [X], "float16[2, 3, 4]", 0),
    ("Transpose", [X], "float[4, 3, 2]", 0),
]  # fmt: skip


def cost_of(operator, inputs, output):
    """An input that has values, as in `int64 = {8}`, is an initializer."""
    names = [f"x{index}" if text else '""' for index, text in enumerate(inputs)]
    fed = [f"{text} {name}" for text, name in zip(inputs, names, strict=True) if text and "=" not in text]
    stored = [text.replace("=", f"{name} =") for text, name in zip(inputs, names, strict=True) if "=" in text]
    graph = f"g ({', '.join(fed)}) => ({output} y) <{', '.join(stored)}> {{ y = {operator}({', '.join(names)}) }}"
    [node] = analysis.profile(model_of(graph, opset=9 if "Upsample" in operator else 29)).nodes
    return node


def test_products_cost_what_their_loops_would():
    for operator, inputs, output, macs, other in PRODUCTS:
        node = cost_of(operator, inputs, output)
        assert (node.macs, node.flops, node.problem) == (macs, 2 * macs + other, None), operator


def test_other_operators_have_flops_and_no_macs():
    for operator, inputs, output, flops in OTHERS:
        node = cost_of(operator, inputs, output)
        assert (node.macs, node.flops, node.problem) == (0, flops, None), operator


def test_every_rule_has_a_worked_case():
    worked = {re.match(r"[\w.]+", case[0])[0].rpartition(".")[2] for case in PRODUCTS + OTHERS}
    ruled = {*PRODUCT_RULES, *_SPECIAL_RULES, *(name for name, steps in _STEPS_AN_ELEMENT.items() if steps)}
    assert {name.rpartition(".")[2] for name in ruled} <= worked


def test_a_node_reads_its_inputs_but_of_a_table_only_what_it_picks():
    for operator, inputs, output, read, written in [
        ("Add", ["float[3, 1]", "float[4]"], "float[3, 4]", 28, 48),
        ("Cast<to=22>", ["float[5]"], "int4[5]", 20, 3),
        ("Gather", ["float16[1000, 8]", "int64[3]"], "float16[3, 8]", 48 + 24, 48),
        ("Shape", [X], "int64[3]", 0, 24),
        ("CastLike", [X, "double[100]"], "double[2, 3, 4]", 96, 192),
        (MS + "EmbedLayerNormalization", TOKENS, X, 2 * 24 + 3 * 96 + 2 * 16, 96),
        (MS + "GatherBlockQuantized", ["int4[100, 16]", "int64[3]", "float[100, 1]"], "float[3, 16]", 60, 192),
        ("SequenceConstruct", [X, X], "seq(float[2, 3, 4])", 192, 192),
    ]:
        node = cost_of(operator, inputs, output)
        assert (node.bytes_read, node.bytes_written) == (read, written), operator


def test_in_onnxs_node_cases_a_missing_figure_is_always_explained():
    without_rule = set()
    for case in node_cases():
        for node in analysis.profile(ours(case.model)).nodes:
            figures = (node.macs, node.flops, node.bytes_read, node.bytes_written)
            assert node.problem or None not in figures, case.name
            if node.problem == "there is no counting rule for its operator":
                without_rule.add(onnx.defs.get_schema(node.op_type, domain=node.domain).domain)
    assert without_rule == {"ai.onnx.preview.training"}
