"""What no run survives is found, under a stable code."""

import pytest

from fastonnx import shape_inference
from support.oracle import ours
from support.rules import Call

CONTRADICTIONS = {
    "attention-heads": [
        Call("Attention", "[1,3,2,4]; [1,2,2,4]; [1,2,2,4]", opset=23),
        Call("com.microsoft.MultiHeadAttention<num_heads = 3>", "[1,2,8]; [1,2,8]; [1,2,8]"),
    ],
    "attention-shape": [Call("Attention", "[1,2,2,4]; [1,2,2,6]; [1,2,2,4]", opset=23)],
    "attribute-length": [Call("Conv<strides = [1]>", "[1,1,4,4]; [1,1,1,1]")],
    "attribute-value": [
        Call("MaxPool<kernel_shape = [2], strides = [0]>", "[1,1,4]"),
        Call('Conv<auto_pad = "SAME">', "[1,1,4]; [1,1,1]"),
        Call("OneHot", "int64[2]; int64 = {-1}; [2]"),
    ],
    "axis-range": [Call("Softmax<axis = 2>", "[2,3]"), Call("CumSum", "[2]; int64 = {1}")],
    "block-size": [Call("DepthToSpace<blocksize = 2>", "[1,6,2,2]"), Call("SpaceToDepth<blocksize = 2>", "[1,1,3,2]")],
    "box-shape": [Call("NonMaxSuppression", "[1,5,4]; [1,2,6]"), Call("RoiAlign", "[1,1,4,4]; [3,4]; int64[2]")],
    "broadcast": [
        Call("MatMul", "[2,3,4]; [5,4,3]"),
        Call("Gemm", "[2,3]; [3,4]; [3]"),
        Call("LayerNormalization", "[2,4]; [3]"),
        Call("Attention", "[1,2,3,4]; [1,2,5,4]; [1,2,5,4]; [3,6]", opset=23),
    ],
    "cache-shape": [Call("Attention", "[1,2,3,4]; [1,2,3,4]; [1,2,3,4]; -; [1,1,5,4]; [1,1,5,4]", 3, opset=23)],
    "conv-bias": [Call("Conv", "[1,1,4]; [2,1,1]; [3]"), Call("ConvTranspose<group = 2>", "[1,2,4]; [2,3,1]; [3]")],
    "conv-channels": [
        Call("Conv<group = 2>", "[1,3,4]; [2,3,1]"),
        Call("ConvTranspose", "[1,3,4]; [2,3,1]"),
        Call("ConvInteger", "uint8[1,3,4]; uint8[2,2,1]"),
        Call('com.microsoft.FusedConv<activation = "Relu">', "[1,3,4,4]; [2,2,1,1]"),
    ],
    "conv-groups": [Call("Conv<group = 2>", "[1,4,4]; [3,2,1]")],
    "conv-kernel": [Call("Conv<kernel_shape = [3]>", "[1,1,4]; [1,1,2]")],
    "einsum-equation": [Call('Einsum<equation = "ij->k">', "[2,3]"), Call('Einsum<equation = "i,j">', "[2]")],
    "einsum-sizes": [Call('Einsum<equation = "ij,jk">', "[2,3]; [4,5]"), Call('Einsum<equation = "ii">', "[2,3]")],
    "feature-count": [
        Call("ai.onnx.ml.Scaler<scale = [1.0,2.0], offset = [0.0,0.0]>", "[4,3]"),
        Call(
            """ai.onnx.ml.TreeEnsembleRegressor<n_targets = 1, nodes_treeids = [0,0], nodes_nodeids = [0,1],
            nodes_featureids = [3,0], nodes_values = [0.0,0.0], nodes_modes = ["BRANCH_LEQ","LEAF"],
            nodes_truenodeids = [1,0], nodes_falsenodeids = [1,0], target_treeids = [0], target_nodeids = [1],
            target_ids = [0], target_weights = [1.0]>""",
            "[4,3]",
        ),
    ],
    "grid-shape": [Call("GridSample", "[2,1,4,4]; [3,4,4,2]")],
    "index-range": [
        Call("GatherElements", "[3]; int64[1] = {3}"),
        Call("ScatterND", "[3,2]; int64[1,2] = {0,2}; [1]"),
    ],
    "indices-shape": [Call("GatherND", "[3]; int64[1,2]"), Call("GatherElements<axis = 1>", "[2,3]; int64[3,3]")],
    "input-length": [Call("ReverseSequence", "[3,2]; int64[3]")],
    "loss-labels": [Call("NegativeLogLikelihoodLoss", "[2,3]; int64[4]")],
    "matmul-inner": [
        Call("MatMul", "[2,3]; [4,5]"),
        Call("Gemm<transB = 1>", "[2,3]; [3,4]"),
        Call("com.microsoft.MatMulNBits<K = 32, N = 5, block_size = 16>", "[2,16]; uint8[5,2,8]; [5,2]"),
    ],
    "norm-channels": [
        Call("BatchNormalization", "[2,3,4]; [3]; [3]; [3]; [4]"),
        Call("InstanceNormalization", "[2,3,4]; [3]; [2]"),
        Call("com.microsoft.SkipLayerNormalization", "[2,3,4]; [2,3,4]; [5]"),
    ],
    "norm-groups": [Call("GroupNormalization<num_groups = 2>", "[2,3,5]; [3]; [3]")],
    "not-square": [Call("Det", "[2,3]")],
    "pad-crop": [Call("Pad", "[3]; int64[2] = {-2,-2}")],
    "pad-length": [Call("Pad", "[3,3]; int64[2]")],
    "quantization-shape": [
        Call("DequantizeLinear", "int8[2,3]; [2]"),
        Call("QuantizeLinear<block_size = 2>", "[2,5]; [2,2]"),
        Call("QuantizeLinear", "[2,3]; [3]; int8[2]"),
    ],
    "rank": [Call("Conv", "[1,1,4,4]; [1,1,2]"), Call("Gemm", "[2,2,3]; [3,4]"), Call("MatMul", "[]; [3]")],
    "resize-inputs": [Call("Resize", "[2]"), Call("Resize", "[2]; -; [1]; int64[1]")],
    "resize-length": [Call("Resize", "[2,2]; -; [3]")],
    "resize-scale": [Call("Resize", "[2]; -; float[1] = {-1}")],
    "rnn-weights": [Call("GRU<hidden_size = 2>", "[5,1,3]; [1,6,4]; [1,6,2]")],
    "signal-shape": [Call("DFT", "[1,8,3]")],
    "split-sizes": [
        Call("SplitToSequence", "[3]; int64[2] = {1,1}"),
        Call("SplitToSequence", "[3]; int64[2] = {4,-1}"),
    ],
    "state-shape": [Call("RNN<hidden_size = 2>", "[5,1,3]; [1,2,3]; [1,2,2]; -; -; [1,4,2]")],
    "top-k": [Call("TopK", "[3]; int64[1] = {4}", 2)],
    "updates-shape": [Call("ScatterND", "[2,3]; int64[1,1]; [1,2]"), Call("ScatterElements", "[3]; int64[2]; [1]")],
    "window-size": [
        Call("ConvTranspose<output_shape = [7]>", "[1,1,4]; [1,1,3]"),
        Call("Conv", "[1,1,2]; [1,1,3]"),
        Call("STFT", "[1,4,1]; int64 = {1}; [8]"),
    ],
}


@pytest.mark.parametrize("code", CONTRADICTIONS)
def test_what_the_runtime_refuses_is_found(code):
    for call in CONTRADICTIONS[code]:
        assert call.run() is None, str(call)
        assert call.inferred() == code, str(call)


def test_a_contradiction_is_found_whatever_the_named_sizes_are():
    assert Call("Conv", "[n,4,h,w]; [8,3,1,1]").inferred() == "conv-channels"


def test_sizes_that_may_be_equal_contradict_nothing():
    assert Call("MatMul", "[a,b]; [c,d]").inferred() == "float[a, d]"


def test_the_cause_names_the_inputs_and_both_sizes():
    [fault] = shape_inference.infer(ours(Call("Conv", "[1,4,8,8]; [8,3,1,1]").model())).faults
    assert fault.cause == 'input "x0" has 4 channels, but weight "x1" expects 3'
