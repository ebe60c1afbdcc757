"""What the full check refuses although the outputs' shapes are plain, and its near misses, against ONNX Runtime."""

import pytest

from fastonnx import checker, shape_inference
from support.inference import LOCAL, fault_codes, model_of
from support.node_mutants import onnx_complaint
from support.oracle import ours
from support.rules import Call

DOUBLED = "[1,1,4,4]; -; float[4] = {1,1,2,2}"
LSTM = "[5,1,3]; [1,4,3]; [1,4,1]"
REGRESSOR = "ai.onnx.ml.LinearRegressor<coefficients = [1.0], intercepts = [0.0], post_transform = {}>"
CROP = 'Resize<coordinate_transformation_mode = "tf_crop_and_resize">'

REFUSED = {
    "rank": [
        Call("ReduceSum", "[2,3]; int64[]"),
        Call("ReduceMean", "[2,3]; int64 = {1}"),
        Call("Squeeze", "[1,3]; int64[]"),
        Call("Unsqueeze", "[3]; int64[1,1]"),
        Call("Reshape", "[2,3]; int64 = {6}"),
        Call("Tile", "[2]; int64[]"),
        Call("ConstantOfShape", "int64[]"),
        Call("Slice", "[4]; int64[1]; int64[]"),
        Call("Split", "[4]; int64 = {4}"),
        Call("TopK", "[4]; int64[]", 2),
        Call("Pad", "[4]; int64[2]; -; int64[]"),
        Call("ArgMax", "[]"),
        Call("Dropout", "[4]; [1]"),
        Call("GlobalAveragePool", "[2,3]"),
        Call("InstanceNormalization", "[2,3]; [3]; [3]"),
    ],
    "attribute-value": [
        Call('Resize<mode = "bilinear">', DOUBLED),
        Call('Gelu<approximate = "fast">', "[2]"),
        Call('GridSample<mode = "bilinear">', "[1,1,4,4]; [1,2,2,2]", opset=20),
        Call(REGRESSOR.format('"none"'), "[2,1]"),
        Call('LSTM<hidden_size = 1, activations = ["Gelu", "Tanh", "Tanh"]>', LSTM),
        Call("Mod", "[2]; [2]"),
        Call('Conv<auto_pad = "VALID", pads = [0,0]>', "[1,1,4]; [1,1,1]"),
        Call('ConvTranspose<auto_pad = "SAME_UPPER", pads = [0,0]>', "[1,1,4]; [1,1,1]"),
        Call('ConvInteger<auto_pad = "SAME_UPPER", pads = [0,0]>', "uint8[1,1,4]; uint8[1,1,1]"),
        Call("ConvTranspose<strides = [2], output_padding = [2]>", "[1,1,4]; [1,1,3]"),
        Call("LpNormalization<p = 3>", "[2,3]"),
    ],
    "attribute-length": [Call('LSTM<hidden_size = 1, activations = ["Tanh"]>', LSTM)],
    "output-count": [Call("BatchNormalization<training_mode = 1>", "[2,3]; [3]; [3]; [3]; [3]")],
    "zero-divisor": [Call("Div", "int64[2]; int64[2] = {1,0}"), Call("Mod", "int32[2]; int32 = {0}")],
    "input-value": [
        Call("Dropout", "[2]; float = {1}; bool = {1}"),
        Call("NonMaxSuppression", "[1,5,4]; [1,2,5]; int64[1] = {2}; float[1] = {50}"),
    ],
    "index-range": [
        Call("RoiAlign", "[2,1,4,4]; [1,4]; int64[1] = {2}", opset=16),
        Call("RotaryEmbedding", "[1,2,3,4]; [5,2]; [5,2]; int64[1,3] = {0,1,5}", opset=23),
        Call("ArgMax<axis = 1>", "[3,0]"),
        Call("ReverseSequence", "[2,2]; int64[2] = {3,1}"),
        Call("LSTM<hidden_size = 1>", f"{LSTM}; -; int32[1] = {{6}}"),
        Call("NegativeLogLikelihoodLoss", "[2,3]; int64[2] = {0,3}"),
    ],
    "not-scalar": [Call("Pad", "[3]; int64[2] = {1,1}; [2]")],
    "pad-crop": [Call('Pad<mode = "edge">', "[0,3]; int64[4] = {1,0,0,0}")],
    "resize-length": [Call(CROP, "[4,4]; float[2] = {0,1}; -; int64[2] = {2,2}")],
    "quantization-shape": [
        Call("MatMulInteger", "uint8[2,3]; uint8[3,4]; uint8[]; uint8[3]"),
        Call("QLinearMatMul", "uint8[2,3]; []; uint8[]; uint8[3,4]; [5]; uint8[4]; []; uint8[]", opset=21),
    ],
}

RUNNING = [
    Call("Unsqueeze", "[3]; int64 = {0}"),
    Call("Expand", "[1]; int64 = {3}"),
    Call("Squeeze", "[2,1]; int64[2] = {1,-1}"),
    Call("ReduceSum", "int64[2] = {1,2}; int64[2] = {0,0}"),
    Call('Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn">', DOUBLED, opset=13),
    Call('GridSample<mode = "bilinear">', "[1,1,4,4]; [1,2,2,2]", opset=16),
    Call('ScatterND<reduction = "max">', "[3]; int64[1,1]; [1]", opset=16),
    Call(REGRESSOR.format('"NONE"'), "[2,1]"),
    Call('LSTM<hidden_size = 1, activations = ["sigmoid", "tanh", "tanh"]>', LSTM),
    Call('RNN<hidden_size = 1, activations = ["Tanh", "Tanh"]>', "[5,1,3]; [1,1,3]; [1,1,1]"),
    Call("Div", "[2]; float = {0}"),
    Call('MaxPool<kernel_shape = [1], auto_pad = "VALID", pads = [0,0]>', "[1,1,4]"),
    Call("NegativeLogLikelihoodLoss<ignore_index = 255>", "[2,3]; int64[2] = {0,255}"),
    Call(f"{CROP[:-1]}, axes = [1]>", "[4,4]; float[2] = {0,1}; -; int64[1] = {2}"),
    Call("MatMulInteger", "uint8[2,3]; uint8[3,4]; uint8[1]; uint8[4]"),
]


# ONNX Runtime runs some of these, but the specification forbids them and onnx refuses them.
FORBIDDEN = {
    "einsum-sizes": [Call('Einsum<equation = "...ij,...jk->...ik">', "[2,3,4]; [5,2,4,3]")],
    "signal-shape": [Call("STFT", "[1,64,2]; int64 = {8}; -; int64 = {16}")],
    "indices-shape": [Call("GatherND", "[4,4]; int64[3,0]")],
    "reshape-target": [Call("Reshape", "[2,0,4]; int64[3] = {2,0,-1}")],
    "axis-range": [Call("Flatten<axis = -1>", "[2,3]", opset=9)],
    "index-range": [Call("OneHot", "int64[1] = {-1}; int64 = {3}; [2]", opset=9)],
    "norm-channels": [Call("GroupNormalization<num_groups = 2>", "[1,4,2]; []; [4]", opset=21)],
    "rank": [Call("Compress", "[]; bool[1]")],
    "given-rank": [
        Call("Expand", "[1]; int64[]"),
        Call("Range", "int64[1] = {0}; int64 = {3}; int64 = {1}"),
        Call("STFT", "[1,64]; int64 = {8}; -; int64 = {16}"),
        Call("DFT", "[1,8,1]; int64[1] = {4}"),
        Call("HannWindow", "int64[1] = {4}"),
    ],
    "attribute-value": [
        Call("TopK", "[4]; int64[1] = {0}", 2),
        Call("TopK<k = 0>", "[4]", 2, opset=9),
        Call("ConcatFromSequence<axis = 0, new_axis = 2>", "seq(float[2])"),
        Call('MaxPool<kernel_shape = [2], auto_pad = "SAME_UPPER", pads = [0,-1]>', "[1,1,4]"),
    ],
    "attribute-length": [
        Call('ai.onnx.ml.CategoryMapper<cats_int64s = [1,2], cats_strings = ["a"]>', "string[2]"),
        Call("ConvTranspose<output_shape = [1,1,5]>", "[1,1,3]; [1,1,3]"),
        Call("Conv<strides: ints = []>", "[1,1,4]; [1,1,1]"),
    ],
}


def codes(call, **options):
    return [fault.code for fault in shape_inference.infer(ours(call.model()), **options).faults]


@pytest.mark.parametrize(("code", "call"), [(code, call) for code in REFUSED for call in REFUSED[code]], ids=str)
def test_what_the_runtime_refuses_is_found_with_check_type_only(code, call):
    assert call.run() is None
    assert (codes(call, check_type=True), codes(call)) == ([code], [])


@pytest.mark.parametrize(("code", "call"), [(code, call) for code in FORBIDDEN for call in FORBIDDEN[code]], ids=str)
def test_what_the_specification_and_onnx_refuse_is_found_with_check_type_only(code, call):
    model = call.model()
    del model.graph.output[:]
    assert "InferenceError" in onnx_complaint(model.SerializeToString())
    assert (codes(call, check_type=True), codes(call)) == ([code], [])


def test_a_computed_list_of_one_passes_for_a_scalar():
    text = "g (float[3] x) => (y) <int64 zero = {0}, int64 one = {1}> { n = %s  y = Range(zero, n, one) }"
    assert fault_codes(text % "Shape(x)") == []
    assert fault_codes(text % "Constant<value_ints = [3]>()") == ["given-rank"]


@pytest.mark.parametrize("call", RUNNING, ids=str)
def test_what_runs_passes(call):
    assert call.run() is not None
    assert codes(call, check_type=True) == []


def test_the_full_check_names_the_node_and_the_words():
    model = model_of('g (float[2] x) => (float[2] y) { [act] y = Gelu<approximate = "fast">(x) }')
    checker.check_model(model)
    with pytest.raises(shape_inference.InferenceError, match=r'(?s)"act".*"fast".*"none".*"tanh"'):
        checker.check_model(model, full_check=True)


def test_a_word_is_judged_where_a_call_gives_it():
    text = """g (float[2] x) => (y) { y = local.Act<how = "%s">(x) }
        %s Act <how> (x) => (y) { y = Gelu<approximate: string = @how>(x) }"""
    assert [fault_codes(text % (word, LOCAL)) for word in ("tanh", "fast")] == [[], ["attribute-value"]]


def test_the_shapes_are_still_inferred():
    shapes = shape_inference.infer(ours(Call("ReduceSum", "[2,3]; int64 = {1}").model()), check_type=True)
    assert str(shapes["y0"]) == "float[2, 1]"
    assert shapes.faults[0].cause == 'axes "x1" is a scalar, but must have rank 1, even if it holds one number'


@pytest.mark.parametrize(
    ("target", "fits"),
    [("0,2,4", False), ("0,-1,4", False), ("2,4", False), ("0,2,3", True), ("-1,4", True), ("3,4", True)],
)
def test_a_reshape_that_fits_no_named_size_is_found(target, fits):
    shape = f"int64[{target.count(',') + 1}] = {{{target}}}"
    assert any(Call("Reshape", f"[{n},6]; {shape}").run() is not None for n in range(1, 5)) == fits
    assert codes(Call("Reshape", f"[n,6]; {shape}"), check_type=True) == ([] if fits else ["reshape-count"])


@pytest.mark.parametrize(
    ("nodes", "found"),
    [
        ("n = Shape(x)  y = Gather(x, n)", ["index-range"]),
        ("n = Shape(x)  first = Neg(n)  y = Gather(x, first)", []),
        ("a = Concat<axis = 0>(x, two)  b = Concat<axis = 0>(a, two)  y = Add(a, b)", ["broadcast"]),
        ("a = Concat<axis = 0>(x, two)  y = Add(a, x)", []),
        ("r = Constant<value_ints = [-1]>()  y = Tile(x, r)", ["tile-repeats"]),
        ("none = Optional<type = float[2]>()  y = OptionalGetElement(none)", ["input-value"]),
        (
            """m = Constant<value_ints = [1, 2]>()
            y = Loop(m, "", x) <body = b (int64 i, bool c, s) => (bool d, t) { d = Identity(c)  t = Relu(s) }>""",
            ["not-scalar"],
        ),
    ],
)
def test_what_fails_at_every_size_is_found(nodes, found):
    assert fault_codes(f"g (float[n] x, float[2] two) => (y) {{ {nodes} }}") == found
