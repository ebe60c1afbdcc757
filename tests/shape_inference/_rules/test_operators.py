"""Operators, versions and forms that onnx's node test cases leave out, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import fastonnx
from support.rules import Call, problems_at_any_knowledge

ML, MS = "ai.onnx.ml.", "com.microsoft."
SCALE, ZERO = "float = {0.5}", "uint8 = {0}"
Q = f"{SCALE}; {ZERO}"  # What follows each quantised tensor.


def ones(count):
    return [1.0] * count


def stump(prefix):
    return f"""nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [0], nodes_values = [0.0],
        nodes_modes = ["LEAF"], nodes_truenodeids = [0], nodes_falsenodeids = [0],
        {prefix}_treeids = [0], {prefix}_nodeids = [0], {prefix}_ids = [0], {prefix}_weights = [1.0]"""


def svc(classes, extra=""):
    return f"""{ML}SVMClassifier<classlabels_ints = {list(range(classes))}, vectors_per_class = {[1] * classes},
        support_vectors = {ones(2 * classes)}, coefficients = {ones(classes * (classes - 1))},
        rho = {ones(classes * (classes - 1) // 2)}, kernel_params = [1.0, 0.0, 1.0]{extra}>"""


STANDARD = [
    Call("BatchNormalization", "[5]; [1]; [1]; [1]; [1]"),
    Call("BatchNormalization<spatial = 0>", "[2,3,4]; [3,4]; [3,4]; [3,4]; [3,4]", opset=7),
    Call("LayerNormalization<axis = 1>", "[2,3,4]; [3,1]; [4]", 3),
    Call("SimplifiedLayerNormalization<epsilon = 0.1, axis = -1>", "[2,3,4]; [4]", 2),
    Call("Softmax", "[2,3,4]", opset=7),
    Call("Dropout", "[2,3]", 2, opset=10),
    Call("Gemm<transA = 1>", "[3,2]; [3,4]; [1]", opset=7),
    Call("MatMul", "[0,3]; [3]"),
    Call('Einsum<equation = "ij,jk">', "[2,1]; [3,4]"),
    Call("TopK<k = 2, axis = 0>", "[3,4]", 2, opset=9),
    Call("Scatter<axis = 1>", "[2,3]; int64[2,2]; [2,2]", opset=9),
    Call("GatherND<batch_dims = 1>", "[2,3,4]; int64[2,5,1]"),
    Call("Compress<axis = 0>", "[3,2]; bool[5] = {1,0,1,1,1}"),
    Call("NonZero", "int64[2,2] = {1,0,3,4}"),
    Call("OneHot<axis = 0>", "int64[2]; float[1] = {3.7}; [2]"),
    Call("MaxUnpool<kernel_shape = [3], strides = [2], pads = [1,1]>", "[1,2,4]; int64[1,2,4]"),
    Call("MaxRoiPool<pooled_shape = [2,3]>", "[2,3,8,8]; [4,5]", opset=21),
    Call("GlobalLpPool", "[2,3,4,5]", opset=21),
    Call("ConvTranspose<output_shape = [8], strides = [2]>", "[1,2,4]; [2,3,3]"),
    Call("STFT", "[2,16,1]; int64 = {2}; -; int64 = {4}"),
    Call("Multinomial<sample_size = 4, dtype = 7>", "[2,3]", opset=21),
    Call("RandomNormal<shape = [2,3], dtype = 11>", "", opset=21),
    Call("RandomUniformLike", "[2,3]", opset=21),
    Call("DequantizeLinear<axis = 5>", "uint8[2,3]; [1]; uint8[]"),
    Call("QuantizeLinear<block_size = 2>", "[2,5]; [2,3]; int8[2,3]"),
    Call("SplitToSequence<axis = 1>", "[2,7]; int64 = {3}"),
]

CLASSICAL = [
    Call(f"{ML}ArrayFeatureExtractor", "[3]; int64[2]"),
    Call(f"{ML}ArrayFeatureExtractor", "[2,4,3]; int64[5,1]"),
    Call(f'{ML}CategoryMapper<cats_int64s = [1], cats_strings = ["a"]>', "string[2,3]"),
    Call(f"{ML}FeatureVectorizer<inputdimensions = [3,4]>", "[2,3]; [2,2]"),
    Call(f"{ML}Imputer<imputed_value_floats = [1.0]>", "[2,3]"),
    Call(f"{ML}LabelEncoder<keys_int64s = [0], values_floats = [1.0]>", "int64[2,3]"),
    Call(
        f'{ML}LinearClassifier<coefficients = {ones(3)}, intercepts = [0.0], classlabels_strings = ["a","b"]>', "[3]", 2
    ),
    Call(
        f"{ML}LinearClassifier<coefficients = {ones(6)}, intercepts = {ones(3)}, classlabels_ints = [1,2,3]>",
        "[5,2]",
        2,
    ),
    Call(f"{ML}LinearRegressor<coefficients = {ones(6)}, targets = 2>", "[3]"),
    Call(f'{ML}Normalizer<norm = "L1">', "int64[2,3]"),
    Call(f"{ML}OneHotEncoder<cats_int64s = [0,1,2]>", "int64[4,2]"),
    Call(f"{ML}Scaler<scale = {ones(3)}, offset = {ones(3)}>", "double[2,3]"),
    Call(svc(2), "[5,2]", 2),
    Call(svc(4), "[5,2]", 2),
    Call(svc(4, f", prob_a = {ones(6)}, prob_b = {ones(6)}"), "[5,2]", 2),
    Call(f"{ML}SVMRegressor<coefficients = {ones(3)}, rho = [0.0], kernel_params = {ones(3)}>", "[4,3]"),
    Call(f"{ML}TreeEnsembleRegressor<n_targets = 2, {stump('target')}>", "[4,3]"),
    Call(f'{ML}TreeEnsembleClassifier<classlabels_strings = ["a","b","c"], {stump("class")}>', "[4,3]", 2),
    Call(f"{ML}ZipMap<classlabels_int64s = [0,1,2]>", "[4,3]"),
]

GROUPED = f"{MS}GroupQueryAttention<num_heads = 4, kv_num_heads = 2>"
LENGTHS = "int32[1] = {7}; int32 = {8}"
MICROSOFT = [
    Call(f"{MS}Attention<num_heads = 2>", "[2,3,5]; [5,24]; [24]; -; [2,2,2,7,4]", 2),
    Call(f"{MS}Attention<num_heads = 2, qkv_hidden_sizes = [4,4,6]>", "[2,3,5]; [5,14]; [14]"),
    Call(f"{MS}QAttention<num_heads = 2>", "uint8[2,3,5]; int8[5,24]; [24]; []; []; -; -; -; [2,2,2,7,4]", 2),
    Call(f"{MS}MultiHeadAttention<num_heads = 2>", "[2,3,8]; [2,5,8]; [2,5,6]"),
    Call(f"{MS}MultiHeadAttention<num_heads = 2>", "[2,3,8]; [2,2,5,4]; [2,2,5,4]"),
    Call(f"{MS}MultiHeadAttention<num_heads = 2>", "[2,3,8]; [2,3,8]; [2,3,8]; -; -; -; [2,2,7,4]; [2,2,7,4]", 3),
    Call(
        f"{MS}DecoderMaskedMultiHeadAttention<num_heads = 2, past_present_share_buffer = 1>",
        "[2,1,8]; [2,1,8]; [2,1,8]; -; -; [2,2,7,4]; [2,2,7,4]; int32[1] = {3}",
        3,
    ),
    Call(GROUPED, f"[1,3,32]; [1,3,16]; [1,3,16]; [1,2,5,8]; [1,2,5,8]; {LENGTHS}", 3),
    Call(GROUPED, f"[1,3,64]; -; -; [1,2,20,8]; [1,2,20,8]; {LENGTHS}", 3),
    Call(GROUPED, f"[1,8,32]; [1,8,16]; [1,8,16]; -; -; {LENGTHS}", 3),
    Call(f"{MS}RotaryEmbedding", "[2,3,8]; int64[2,3]; [9,2]; [9,2]"),
    Call(f"{MS}EmbedLayerNormalization", "int32[2,3]; int32[2,3]; [9,4]; [5,4]; [2,4]; [4]; [4]; int32[2,3]", 3),
    Call(f"{MS}SkipLayerNormalization", "[2,3,4]; [3,4]; [4]; [4]; [4]", 4),
    Call(f"{MS}SkipSimplifiedLayerNormalization", "[2,3,4]; [2,3,4]; [4]", 4),
    Call(f"{MS}BiasGelu", "[2,3,4]; [4]"),
    Call(f"{MS}FastGelu", "[2,4]"),
    Call(f"{MS}QuickGelu", "[2,4]"),
    Call(f'{MS}FusedConv<activation = "Relu", strides = [2,1]>', "[1,2,7,7]; [3,2,3,3]; [3]; [1,3,3,5]"),
    Call(f'{MS}FusedGemm<activation = "Relu", transB = 1>', "[2,3]; [4,3]; [4]"),
    Call(f"{MS}FusedMatMul<transBatchB = 1, transB = 1>", "[2,6,3,4]; [5,2,6,4]"),
    Call(f"{MS}CDist", "[2,3]; [4,3]"),
    Call(f"{MS}MurmurHash3<positive = 0>", "int32[2,3]"),
    Call(f"{MS}GridSample", "[2,3,4,4]; [2,5,6,2]"),
    Call(f"{MS}NhwcMaxPool<kernel_shape = [2,2], strides = [2,2], ceil_mode = 1>", "uint8[1,5,8,3]"),
    Call(f"{MS}MatMulNBits<K = 32, N = 5, block_size = 16>", "[2,3,32]; uint8[5,2,8]; [5,2]"),
    Call(f"{MS}MatMulBnb4<K = 32, N = 4, block_size = 16, quant_type = 1>", "[2,32]; uint8[64]; [8]"),
    Call(f"{MS}GatherBlockQuantized<block_size = 16>", "uint8[9,16]; int64[2,3]; [9,2]"),
    Call(f"{MS}GatherBlockQuantized<block_size = 16, bits = 8>", "uint8[9,32]; int64[2,3]; [9,2]"),
    Call(f"{MS}DynamicQuantizeMatMul", f"[2,3,4]; uint8[4,5]; {Q}"),
    Call(f"{MS}MatMulIntegerToFloat", "uint8[2,3,4]; int8[4,5]; []; [5]"),
    Call(f"{MS}MatMulInteger16", "int16[3,4]; int16[4,5]"),
    Call(
        f"{MS}DynamicQuantizeLSTM<hidden_size = 2>",
        "[5,3,4]; uint8[1,4,8]; uint8[1,2,8]; -; -; -; -; -; [1]; uint8[1]; [1]; uint8[1]",
        3,
    ),
    Call(f"{MS}QuantizeLinear", f"[2,3]; {Q}"),
    Call(f"{MS}DequantizeLinear", f"uint8[2,3]; {Q}"),
    Call(f"{MS}QGemm<transB = 1>", f"uint8[2,3]; {Q}; uint8[4,3]; {Q}"),
    Call(f"{MS}QGemm", f"uint8[2,3]; {Q}; uint8[3,4]; {Q}; int32[4]; {Q}"),
    Call(f"{MS}QLinearMul", f"uint8[2,1,3]; {Q}; uint8[4,1]; {Q}; {Q}"),
    Call(f"{MS}QLinearWhere", f"bool[2,1,1]; uint8[3,1]; {Q}; uint8[4]; {Q}; {Q}"),
    Call(f"{MS}QLinearConcat<axis = -1>", f"{Q}; uint8[2,3]; {Q}; uint8[2,4]; {Q}; uint8[2,1]; {Q}"),
    Call(f"{MS}QLinearSigmoid", f"uint8[2,3]; {Q}; {Q}"),
    Call(f"{MS}QLinearConv<channels_last = 1>", f"uint8[1,6,7,2]; {Q}; uint8[3,2,3,3]; {Q}; {Q}"),
    Call(f"{MS}QLinearAveragePool<kernel_shape = [2,3], channels_last = 1>", f"uint8[1,6,7,2]; {Q}; {Q}"),
    Call(f"{MS}QLinearGlobalAveragePool<channels_last = 1>", f"uint8[1,6,7,2]; {Q}; {Q}"),
]


@pytest.mark.parametrize("calls", [STANDARD, CLASSICAL, MICROSOFT], ids=["standard", "ml", "microsoft"])
def test_inferred_types_are_the_runtimes(calls):
    runs = [(call, call.run()) for call in calls]
    assert [str(call) for call, outputs in runs if outputs is None] == []
    assert [problem for call, outputs in runs for problem in problems_at_any_knowledge(call, outputs)] == []


def test_a_model_optimised_for_this_processor_keeps_its_output_shape(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]> g (float[n,16,h,w] x) => (y) {
        a = Conv<strides = [2,2]>(x, k)  b = Relu(a)  y = AveragePool<kernel_shape = [2,2]>(b) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((20, 16, 3, 3), np.float32), "k"))
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.optimized_model_filepath = 3, str(tmp_path / "optimised.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    optimised = fastonnx.load(tmp_path / "optimised.onnx")
    del optimised.graph.value_info[:]
    optimised.graph.output[0].ClearField("type")
    assert fastonnx.shape_inference.infer(optimised).shape("y", {"n": 2, "h": 9, "w": 12}) == (2, 20, 3, 4)


@pytest.mark.parametrize(
    ("call", "types"),
    [
        (Call("Conv<strides = [2], pads = [1,1]>", "[n,3,w]; [8,3,3]"), "float[n, 8, (w + 1)//2]"),
        (Call("MaxPool<kernel_shape = [2], strides = [2]>", "[n,3,w]"), "float[n, 3, max(w//2, 1)]"),
        (Call("Resize", "[w]; -; float[1] = {0.33333334}"), "float[w//3]"),
        (Call("Pad", "[a,b]; int64[2]; -; int64[1] = {1}"), "float[a, unk__0]"),
        (Call("ReduceSum", "[a,1,b]; int64[1]"), "float[unk__0, 1, unk__1]"),
        (Call("ReduceSum<keepdims = 0>", "[a,a,a]; int64[1]"), "float[a, a]"),
        (Call("TopK", "[a,b]; int64[1]", 2), "float[a, unk__0]; int64[a, unk__0]"),
        (Call("Unique", "[a,b]", 4), "float[unk__0]; int64[unk__0]; int64[a*b]; int64[unk__0]"),
        (Call("SpaceToDepth<blocksize = 2>", "[n,c,h,w]"), "float[n, 4*c, h//2, w//2]"),
        (Call("Upsample<height_scale = 2.0, width_scale = 1.5>", "[n,3,h,4]", opset=1), "float[n, 3, 2*h, 6]"),
        (Call("Pad<paddings = [1,2]>", "[w]", opset=1), "float[w + 3]"),
        (Call("LSTM<layout = 1>", "[b,s,4]; [1,8,4]; [1,8,2]", 2), "float[b, s, 1, 2]; float[b, 1, 2]"),
        (Call("STFT", "[b,16]; int64 = {2}; -; int64 = {4}"), "float[b, 7, 3, 2]"),
        (Call("StringNormalizer", "string[1,c]"), "string[1, c]"),
        (
            Call("Attention", "[b,4,s,8]; [b,2,s,8]; [b,2,s,6]; -; [b,2,p,8]; [b,2,p,6]", 3, opset=23),
            "float[b, 4, s, 6]; float[b, 2, p + s, 8]; float[b, 2, p + s, 6]",
        ),
        (Call(f'{ML}DictVectorizer<string_vocabulary = ["a","b"]>', "map(string, double)"), "double[1, 2]"),
        (
            Call(f'{ML}CastMap<cast_to = "TO_INT64", map_form = "SPARSE", max_map = 7>', "map(int64, float)"),
            "int64[1, 7]",
        ),
        # ONNX Runtime has these only for GPUs, so the expectations are those of their schemas.
        (Call(f"{MS}BiasSplitGelu", "[b,s,8]; [8]"), "float[b, s, 4]"),
        (Call(f"{MS}NhwcConv<strides = [2,2]>", "[n,h,9,3]; [8,1,1,3]"), "float[n, (h + 1)//2, 5, 8]"),
        (Call(f"{MS}MultiHeadAttention<num_heads = 2>", "[b,s,2,3,4]"), "float[b, s, 8]"),
        (Call(f"{MS}MultiHeadAttention<num_heads = 2>", "[b,s,8]; [b,t,2,2,4]"), "float[b, s, 8]"),
        (Call(f"{MS}PackedAttention<num_heads = 2>", "[t,5]; [5,24]; [24]"), "float[t, 8]"),
        (Call(f"{MS}PackedMultiHeadAttention<num_heads = 2>", "[t,2,3,4]"), "float[t, 8]"),
        (Call(f"{MS}PagedAttention<num_heads = 4, kv_num_heads = 2>", "[t,64]; -; -; [9,4,2,8]"), "float[t, 32]"),
        (Call(f"{MS}RestorePadding", "[t,8]; int32[b,s]"), "float[b, s, 8]"),
    ],
    ids=str,
)
def test_types_over_named_sizes(call, types):
    assert call.inferred() == types
