"""The changes up to opset 7. ONNX Runtime has no kernels for most older versions, so numpy says what is right."""

import itertools

import numpy as np
import pytest

from fastonnx import TensorProto, helper
from fastonnx.version_converter import ConvertError, convert_version
from support.converting import assert_same_outputs, assert_valid, at_opset, random_feeds
from support.oracle import run
from support.surgery import operators

X = "float[2,3,4,5] x"
STATISTICS = "float[3] s = {1,2,3}, float[3] b = {0,1,0}, float[3] m = {1,0,2}, float[3] v = {1,4,2}"


def model_with(opset, body, inputs=X, output="float[?,?,?,?]", constants=""):
    return at_opset(opset, f"g ({inputs}) => ({output} y) <{constants}> {{ {body} }}")


def channels(*values):
    return np.float32(values).reshape(-1, 1, 1)


def normalized(x, mean, variance):
    return (x - mean) / np.sqrt(variance + np.float32(1e-5)) * channels(1, 2, 3) + channels(0, 1, 0)


def selu(x, alpha=np.float32(1.6732), gamma=np.float32(1.0507)):  # noqa: B008
    return gamma * np.where(x > 0, x, alpha * np.expm1(x))


def case(opset, body, expected, **parts):
    return pytest.param(model_with(opset, body, **parts), expected, id=f"{opset}: {body}")


def binary(opset, body, shape, expected, **parts):
    return case(opset, body, expected, inputs=f"{X}, float{shape} b", **parts)


UPGRADES = [
    binary(1, "y = Add<broadcast = 1, axis = 1, consumed_inputs = [0]>(x, b)", [3], lambda x, b: x + b[:, None, None]),
    binary(6, "y = Sub<broadcast = 1, axis = 1>(x, b)", [3, 4], lambda x, b: x - b[:, :, None]),
    binary(6, "y = Mul<broadcast = 1, axis = 0>(x, b)", [2], lambda x, b: x * b[:, None, None, None]),
    binary(6, "y = Div<broadcast = 1>(x, b)", [4, 5], lambda x, b: x / b),
    binary(6, "y = Add<broadcast = 1, axis = -1>(x, b)", [4, 5], lambda x, b: x + b),
    binary(6, "y = Add<broadcast = 1, axis = 3>(x, b)", [1, 1], lambda x, b: x + b),
    binary(1, "y = Less<broadcast = 1, axis = 2>(x, b)", [4], lambda x, b: x < b[:, None], output="bool[?,?,?,?]"),
    binary(1, "y = PRelu(x, b)", [3], lambda x, b: np.where(x < 0, x * b[:, None, None], x)),
    binary(6, "y = PRelu(x, b)", [1], lambda x, b: np.where(x < 0, x * b, x)),
    binary(6, "y = PRelu(x, b)", [5], lambda x, b: np.where(x < 0, x * b, x)),
    case(
        6,
        "y = PRelu(x, b)",
        lambda x, b: np.where(x < 0, x * b[:, None], x),
        inputs="float[2,3,3] x, float[3] b",
        output="float[?,?,?]",
    ),
    case(
        1,
        "y = Gemm<broadcast = 1>(x, x, b)",
        lambda x, b: x @ x + b,
        inputs="float[3,3] x, float[3] b",
        output="float[?,?]",
    ),
    case(1, "y = Relu<consumed_inputs = [1]>(x)", lambda x: np.maximum(x, 0)),
    case(1, "y = Selu(x)", selu),
    case(1, "y = Clip<min = 1.0>(x)", lambda x: np.maximum(x, 1)),
    case(1, 'y = Cast<to = "INT32">(x)', lambda x: x.astype(np.int32), output="int32[?,?,?,?]"),
    case(1, "y = Concat(x, x)", lambda x: np.concatenate([x, x], 1)),
    case(1, "y = Reshape<shape = [0,-1,1,5]>(x)", lambda x: x.reshape(2, -1, 1, 5)),
    case(1, "y = Pad<paddings = [0,0,1,0,0,0,0,2]>(x)", lambda x: np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 2)])),
    case(1, "y = GlobalLpPool<p = 1.0>(x)", lambda x: abs(x).sum((2, 3), keepdims=True)),
    case(1, "y = LpPool<p = 1.0, kernel_shape = [4,5]>(x)", lambda x: abs(x).sum((2, 3), keepdims=True)),
    case(1, "y = AveragePool<kernel_shape = [4,5]>(x)", lambda x: x.mean((2, 3), keepdims=True)),
    case(1, "a, y = Split(x)", lambda x: x[1:]),
    case(1, "a, y = Split<axis = 1>(x, n)", lambda x: x[:, 1:], constants="float[2] n = {1,2}"),
    case(1, "y = Tile(x, n, a)", lambda x: np.tile(x, (1, 1, 3, 1)), constants="float n = {3}, float a = {2}"),
    case(1, "y = Upsample<height_scale = 2.0, width_scale = 3.0>(x)", lambda x: x.repeat(2, 2).repeat(3, 3)),
    case(1, "y, mask = Dropout<is_test = 1>(x)", lambda x: x),
    case(6, "y = Dropout(x)", lambda x: x),
    *[
        case(opset, body, lambda x: normalized(x, channels(1, 0, 2), channels(1, 4, 2)), constants=STATISTICS)
        for opset, body in [
            (1, "y = BatchNormalization<is_test = 1, consumed_inputs = [0,0,0,1,1]>(x, s, b, m, v)"),
            (6, "y = BatchNormalization<spatial = 0>(x, s, b, m, v)"),
            (6, "y, o1, o2, o3, o4 = BatchNormalization<is_test = 1>(x, s, b, m, v)"),
        ]
    ],
]


@pytest.mark.parametrize(("model", "expected"), UPGRADES)
def test_an_early_node_computes_the_same_in_later_opsets_and_after_a_round_trip(model, expected):
    feeds, source = random_feeds(model), model.opset_import[0].version
    for target in range(source, 9):
        assert_valid(convert_version(model, target))
    back = convert_version(convert_version(model, 7), source)
    assert_valid(back)
    for start, target in ((model, 7), (model, 21), (back, 13)):
        assert_same_outputs(run(convert_version(start, target), feeds), [expected(**feeds)])


def test_operands_of_unknown_rank_meet_at_the_axis():
    model = model_with(6, "y = Sub<broadcast = 1, axis = 1>(x, b)", f"{X}, float[3,4] b")
    feeds = random_feeds(model)
    for info in model.graph.input:
        info.type.tensor_type.ClearField("shape")
    assert_same_outputs(run(convert_version(model, 13), feeds), [feeds["x"] - feeds["b"][:, :, None]])


def test_counts_and_lengths_may_be_known_only_at_run_time():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    tile = model_with(1, "y = Tile(x, n, a)", "float[2,3] x, float n, float a", "float[?,?]")
    feeds = {"x": x, "n": np.array(3, np.float32), "a": np.array(1, np.float32)}
    assert_valid(convert_version(tile, 6))
    assert_same_outputs(run(convert_version(tile, 13), feeds), [np.tile(x, (1, 3))])
    split = model_with(1, "a, y = Split<axis = 1>(x, n)", "float[2,3] x, float[2] n", "float[?,?]")
    assert_same_outputs(run(convert_version(split, 18), {"x": x, "n": np.float32([1, 2])}), [x[:, 1:]])


def test_is_test_0_keeps_training():
    model = model_with(6, "y = BatchNormalization<is_test = 0>(x, s, b, m, v)", constants=STATISTICS)
    x = random_feeds(model)["x"]
    expected = normalized(x, x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True))
    assert_same_outputs(run(convert_version(model, 15), {"x": x}), [expected])
    [y] = run(convert_version(model_with(6, "y = Dropout<is_test = 0>(x)"), 13), {"x": np.ones_like(x)})
    assert set(y.flat) == {0, 2}


@pytest.mark.parametrize(("name", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_nodes_say_whether_they_return_the_sequence(name, gates):
    inputs = f"float[5,1,3] x, float[1,{2 * gates},3] w, float[1,{2 * gates},2] r"
    model = model_with(7, f"y = {name}<hidden_size = 2>(x, w, r)", inputs)
    oldest, feeds = convert_version(model, 1), random_feeds(model)
    assert_valid(oldest)
    assert helper.get_node_attr_value(oldest.graph.node[0], "output_sequence") == 1
    assert_same_outputs(run(convert_version(oldest, 14), feeds), run(model, feeds))


def assert_within_the_old_rule(model):
    """The second operand is one number, or has a run of the sizes of the first."""
    last = model.graph.node[-1]
    model = convert_version(model, 7)
    del model.graph.output[:]
    model.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in last.input)
    first, second = run(model, random_feeds(model))
    given = {attribute.name: attribute.i for attribute in last.attribute}
    start = given.get("axis", first.ndim - second.ndim)
    fits = second.ndim <= first.ndim and (second.size == 1 or second.shape == first.shape[start:][: second.ndim])
    assert fits if given.get("broadcast") else first.shape == second.shape


@pytest.mark.parametrize("name", ["Sub", "Greater"])
def test_every_broadcast_of_known_shapes_goes_down(name):
    shapes = [[], [1], [4], [3, 1], [2, 1, 1], [2, 1, 4], [1, 3, 4], [2, 3, 4]]
    for first, second in itertools.product(shapes, repeat=2):
        inputs = f"float{first or ''} a, float{second or ''} b"
        result = f"{'float' if name == 'Sub' else 'bool'}{list(np.broadcast_shapes(first, second)) or ''}"
        model = model_with(7, f"y = {name}(a, b)", inputs, result)
        older, feeds = convert_version(model, 6), random_feeds(model)
        assert_valid(older)
        assert_within_the_old_rule(older)
        assert_same_outputs(run(convert_version(older, 7), feeds), run(model, feeds))


def test_a_bias_for_each_channel_goes_down_with_any_batch_size():
    older = convert_version(model_with(7, "y = Add(b, x)", "float[n,3,h,w] x, float[3,1,1] b"), 6)
    assert operators(older.graph) == ["Squeeze", "Add"]
    assert helper.get_node_attr_value(older.graph.node[1], "axis") == 1


@pytest.mark.parametrize(
    ("body", "constants"),
    [
        ("y = Tile(x, n)", "int64[4] n = {2,1,3,1}"),
        ("y = PRelu(x, s)", "float[4,1] s = {1,2,3,4}"),
        ('y = Upsample<mode = "linear", scales = [1.0,1.0,2.0,1.5]>(x)', ""),
        ("y = Selu(x)", ""),
        ("y = Clip<max = 1.0>(x)", ""),
    ],
)
def test_a_node_of_opset_7_goes_down_to_1_and_back(body, constants):
    model = model_with(7, body, constants=constants)
    oldest, feeds = convert_version(model, 1), random_feeds(model)
    assert_valid(oldest)
    assert_same_outputs(run(convert_version(oldest, 7), feeds), run(model, feeds))


def test_constant_fill_becomes_constant_of_shape():
    body = """s = Shape(x)  a = ConstantFill<input_as_shape = 1, value = 2.0>(s)
        b = ConstantFill<shape = [4], extra_shape = [5], value = 3.0>()  c = ConstantFill<value = 1.0>(x)
        d = Add<broadcast = 1>(a, b)  y = Add(c, d)"""
    model = convert_version(model_with(6, body), 13)
    assert_valid(model)
    assert_same_outputs(run(model, random_feeds(model)), [np.full((2, 3, 4, 5), 6, np.float32)])


@pytest.mark.parametrize(
    ("model", "target", "reason"),
    [
        (model_with(6, "y = Add<broadcast = 1, axis = 2>(x, x)"), 7, "does not fit"),
        (model_with(6, "y = Dropout<is_test = 0>(x)"), 11, "is_test = 0"),
        (model_with(1, "y = GlobalLpPool<p = 1.5>(x)"), 2, "whole number"),
        (model_with(1, 'y = Cast<to = "REAL">(x)'), 6, '"REAL" is no element type'),
        (model_with(7, "y = Add(x, b)", f"{X}, float[n] b"), 6, "5 and n are not known to be equal"),
        (model_with(7, "y = Upsample<scales = [2.0,1.0,1.0,1.0]>(x)"), 6, "height and width"),
        (model_with(7, "y = AveragePool<kernel_shape = [2,2], count_include_pad = 1>(x)"), 6, "needs opset 7"),
    ],
)
def test_what_an_early_opset_cannot_say_is_refused(model, target, reason):
    with pytest.raises(ConvertError, match=f'node with output "y" .*{reason}'):
        convert_version(model, target)
