"""Each change of an operator, judged by ONNX Runtime and by both checkers."""

import numpy as np
import pytest

from fastonnx import defs, helper
from fastonnx.defs._registry import find_schema, operator_names, operator_versions
from fastonnx.version_converter import ConvertError, convert_version
from fastonnx.version_converter._steps import COMPATIBLE, DOWNGRADES, UPGRADES
from support.converting import NEWEST_IN_RUNTIME, assert_converts, assert_same_outputs, assert_valid, at_opset
from support.modeling import floats
from support.oracle import run
from support.surgery import operators

CHANGES = {(name, since) for name in operator_names() for since in operator_versions(name)[1:]}


def test_every_change_has_a_step_or_is_listed_as_compatible():
    with_steps = {*UPGRADES, *DOWNGRADES}
    assert CHANGES - with_steps == COMPATIBLE
    assert with_steps - CHANGES == {("Resize", 10), ("ScatterElements", 11)}  # These replaced other operators.


def test_a_change_without_an_upgrade_step_takes_nothing_away():
    for name, since in CHANGES - UPGRADES.keys():
        older, newer = find_schema(name, since - 1), find_schema(name, since)
        assert not newer.deprecated, (name, since)
        assert newer.min_input <= older.min_input <= older.max_input <= newer.max_input, (name, since)
        assert newer.min_output <= older.min_output <= older.max_output <= newer.max_output, (name, since)
        for key, attribute in older.attributes.items():
            assert newer.attributes[key].default_value == attribute.default_value, (name, since)
        assert not any(each.required for key, each in newer.attributes.items() if key not in older.attributes)
        for old, new in [
            *zip(older.inputs, newer.inputs, strict=False),
            *zip(older.outputs, newer.outputs, strict=False),
        ]:
            assert old.types <= new.types, (name, since)


def graph(body, x="float[2,3,4]", y=None, constants="", more=""):
    """The sizes of the output are left open; only its rank is declared."""
    y = y or x
    kind, dims = y.rstrip("]").split("[")
    declared = f"{kind}[{','.join('?' for _ in dims.split(','))}]" if dims else kind
    return f"g ({x} x{more}) => ({declared} y) <{constants}> {{ {body} }}"


IMAGE = "float[1,2,7,5]"
STATISTICS = "float[3] s = {1,2,3}, float[3] b = {0,1,0}, float[3] m = {1,0,2}, float[3] v = {1,4,2}"
SUM_UP = """body = step (float[4] state, float[4] row) => (float[4] total, float[4] each) {
    total = Add(state, row)  each = Softmax<axis = 0>(total)
}"""
REDUCTIONS = [name for name in operator_names() if name.startswith("Reduce")]
RESIZE = 'coordinate_transformation_mode = "{}", nearest_mode = "{}"'
NOTHING = "float[0] e = {}"

# The opset and the graph. Each goes up to several opsets, and from the newest back down.
ROUND_TRIPS = [
    (7, graph("y = Clip<min = -1.0, max = 2.0>(x)")),
    (7, graph("y = Clip<max = 0.5>(x)")),
    (7, graph("y = Pad<pads = [0,1,2,0,0,1], value = 1.5>(x)")),
    (7, graph('y = Pad<pads = [0,1,2,0,0,1], mode = "reflect">(x)')),
    (7, graph("y = Slice<starts = [1,0], ends = [9,-1], axes = [1,2]>(x)")),
    (7, graph("y = Slice<starts = [1], ends = [2]>(x)")),
    (7, graph("y, i = TopK<k = 2, axis = 1>(x)")),
    (7, graph("u = Unsqueeze<axes = [0,4]>(x)  y = Squeeze<axes = [0,4]>(u)")),
    (7, graph("y = Squeeze(x)", "float[2,1,3]", "float[2,3]")),
    (7, graph("a, y = Split<axis = 2, split = [1,3]>(x)")),
    (7, graph("a, y = Split<axis = 2>(x)")),
    (7, graph("y, unused = Dropout<ratio = 0.2>(x)")),
    (7, graph("y = Upsample<scales = [1.0,1.0,2.0,1.7]>(x)", IMAGE)),
    (7, graph('y = Upsample<mode = "linear", scales = [1.0,1.0,2.0,1.5]>(x)', IMAGE)),
    (7, graph("y = BatchNormalization(x, s, b, m, v)", constants=STATISTICS)),
    (7, graph("y = MaxPool<kernel_shape = [2,2], strides = [2,2]>(x)", IMAGE)),
    (7, graph("y = Sum(x, x)")),
    *[(7, graph(f"y = {name}(x)")) for name in ("Softmax", "LogSoftmax", "Hardmax")],
    (7, graph("y = Softmax<axis = 0>(x)")),
    (7, graph("y = Softmax(x)", "float[n,3,4]")),
    (7, graph("y = Softmax<axis = 2>(x)")),
    (7, graph("y = Softmax(x)", "float[n,3,1,1]")),
    *[(7, graph(f"a = Abs(x)  y = {name}<axes = [0,2]>(a)")) for name in REDUCTIONS],
    (7, graph("y = ReduceMean<keepdims = 0>(x)", y="float[]")),
    (9, graph("y = Scatter<axis = 1>(x, i, u)", "float[1,4]", constants="int64[1,2] i = {3,1}, float[1,2] u = {7,8}")),
    *[
        (10, graph("y = Resize(x, s)", IMAGE, constants=f"float[4] s = {{1,1,{scales}}}"))
        for scales in ("0.6,0.9", "1.7,2", "0.6,1.7")
    ],
    (10, graph('y = Resize<mode = "linear">(x, s)', IMAGE, constants="float[4] s = {1,1,0.6,1.7}")),
    (
        10,
        graph(
            "y = RoiAlign<output_height = 2, output_width = 2, sampling_ratio = 2>(x, r, i)",
            IMAGE,
            constants="float[1,4] r = {0.5,1,4,5}, int64[1] i = {0}",
        ),
    ),
    (10, graph("q = QuantizeLinear(x, s)  y = DequantizeLinear(q, s)", constants="float s = {0.1}")),
    (11, graph("y = Resize(x, e, e, z)", IMAGE, constants=f"{NOTHING}, int64[4] z = {{1,2,3,9}}")),
    *[
        (11, graph(f"y = Resize<{mode}>(x, e, e, z)", IMAGE, constants=f"{NOTHING}, int64[4] z = {{1,2,3,10}}"))
        for mode in (RESIZE.format("tf_half_pixel_for_nn", rounding) for rounding in ("floor", "round_prefer_floor"))
    ],
    *[
        (16, graph(f"g = Tanh(w)  y = GridSample{mode}(x, g)", IMAGE, more=", float[1,3,3,2] w"))
        for mode in ("", '<mode = "bilinear">', '<mode = "bicubic">', '<mode = "nearest">')
    ],
    (17, graph("y = DFT(x)", "float[2,4,8,1]")),
    (17, graph("y = DFT<axis = 2, onesided = 1>(x)", "float[2,4,8,1]")),
]

# The opset, the graph and the lowest opset that can express it.
DOWNGRADES_ONLY = [
    (21, graph("y = Softmax<axis = 1>(x)"), 7),
    (21, graph("y = Hardmax(x)"), 7),
    (21, graph("y = LogSoftmax<axis = -3>(x)"), 7),
    (21, graph("y = Concat<axis = -2>(x, x)"), 7),
    (21, graph("y = Flatten<axis = -1>(x)", y="float[6,4]"), 7),
    (21, graph("y = ArgMax<axis = -1, select_last_index = 0>(x)", y="int64[2,3,1]"), 7),
    (21, graph("y = Unsqueeze(x, a)", y="float[2,3,4,1]", constants="int64[1] a = {-1}"), 7),
    (21, graph("a = Constant<value_ints = [-1]>()  y = ReduceMax(x, a)"), 7),
    (21, graph("y = ReduceSum<noop_with_empty_axes = 1>(x)"), 7),
    (21, graph("y = Gather<axis = 1>(x, i)", constants="int64[2] i = {-1,0}"), 7),
    (
        21,
        graph("y = Slice(x, s, e, a, t)", constants="int32[1] s={1}, int32[1] e={3}, int32[1] a={-1}, int32[1] t={1}"),
        7,
    ),
    (21, graph("y = Shape<start = -2>(x)", "float[n,3,m]", "int64[2]"), 7),
    (21, graph("y = Shape<end = 1>(x)", y="int64[1]"), 7),
    (21, graph("s = Constant<value_ints = [6,-1]>()  y = Reshape<allowzero = 1>(x, s)", y="float[6,4]"), 7),
    (21, graph("s = Shape(x)  y = Reshape<allowzero = 1>(x, s)", "float[n,3]"), 7),
    (21, graph("k = Constant<value_float = 2.0>()  y = Mul(x, k)"), 7),
    (21, graph('y = Constant<value_strings = ["a", "b"]>()', y="string[2]"), 9),
    (21, graph("a, b, y = Split<axis = 1, num_outputs = 3>(x)", "float[2,8]"), 7),
    (21, graph("a, y = Split<num_outputs = 2>(x)", "float[n,8]"), 13),
    (21, graph("y = Pad(x, p, , a)", constants="int64[2] p = {1,2}, int64[1] a = {-2}"), 7),
    (21, graph("y = Gemm<transB = 1, beta = 2.0>(x, x)", "float[2,3]"), 7),
    (21, graph("y = Dropout<seed = 1>(x, r, t)", constants="float r = {0.3}, bool t = {0}"), 7),
    (21, graph("y = Cast<to = 10, saturate = 1>(x)", y="float16[2,3,4]"), 7),
    (21, graph("y = AveragePool<kernel_shape = [2,2], dilations = [1,1]>(x)", IMAGE), 7),
    (21, graph("y = Resize<axes = [3]>(x, , s)", IMAGE, constants="float[1] s = {1.5}"), 11),
    (21, graph("y = Resize<axes = [3,2]>(x, , , s)", IMAGE, constants="int64[2] s = {3,9}"), 11),
    (21, graph("y = DFT(x)", "float[2,4,8,1]"), 17),
    (21, graph("y = QuantizeLinear<output_dtype = 3>(x, s)", y="int8[2,3,4]", constants="float s = {0.1}"), 10),
    (21, graph("y = QuantizeLinear<output_dtype = 3>(x, s)", y="int8[2,3,4]", constants="float[3] s = {1,2,3}"), 13),
    (21, graph("y = OneHot<axis = -2>(i, d, x)", "float[2]", "float[3,2]", "int64[2] i = {0,2}, int64 d = {3}"), 9),
    (22, graph("y = MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(x)"), 7),
    (
        21,
        graph(
            f"t, y = Scan<num_scan_inputs = 1, scan_input_axes = [-2], scan_input_directions = [1], {SUM_UP}>(s, x)",
            "float[3,4]",
            more=", float[4] s",
        ),
        8,
    ),
]


def _name(value):
    return value.split("> {")[-1].strip(" }")[:70] if isinstance(value, str) else None


@pytest.mark.parametrize(("opset", "text"), ROUND_TRIPS, ids=_name)
def test_old_nodes_give_the_same_results_in_every_newer_opset_and_back(opset, text):
    model = at_opset(opset, text)
    steps = [target for target in (9, 10, 11, 13, 18) if target > opset]
    assert_converts(model, *steps, 21)
    assert_converts(model, 21, opset)
    assert_valid(convert_version(model, defs.onnx_opset_version()))


@pytest.mark.parametrize(("opset", "text", "lowest"), DOWNGRADES_ONLY, ids=_name)
def test_new_nodes_give_the_same_results_in_older_opsets_and_back(opset, text, lowest):
    model = at_opset(opset, text)
    assert_converts(model, *[target for target in (17, 12, 10) if target > lowest], lowest)
    assert_converts(model, lowest, opset)


@pytest.mark.parametrize("scales", [[1, 1, 0.6, 1.7], [1, 1, 2, 1.5], [1, 1, 0.3, 0.9]])
def test_nearest_resize_keeps_its_rounding_when_the_scales_come_at_run_time(scales):
    model = at_opset(10, graph("y = Resize(x, s)", IMAGE, more=", float[4] s"))
    assert_converts(model, 11, 21, s=np.array(scales, np.float32))


def test_upsample_becomes_one_resize_even_when_the_scales_come_at_run_time():
    model = at_opset(9, graph("y = Upsample(x, s)", IMAGE, more=", float[4] s"))
    assert operators(assert_converts(model, 21, s=np.float32([1, 1, 2, 1.7])).graph) == ["Constant", "Resize"]


def test_softmax_is_flattened_only_where_it_spans_several_axes():
    assert operators(convert_version(at_opset(11, graph("y = Softmax(x)", "float[n,3,1]")), 13).graph) == ["Softmax"]
    assert_converts(at_opset(11, graph("y = Softmax(x)", "float[2,3,n]")), 14, x=floats(2, 3, 0))


def test_a_batched_scan_becomes_a_scan_in_a_scan():
    body = f't, y = Scan<num_scan_inputs = 1, directions = [1], {SUM_UP}>("", s, x)'
    assert_converts(at_opset(8, graph(body, more=", float[2,4] s")), 9, 21)


@pytest.mark.parametrize("directions", ["0,0", "1,0"])
@pytest.mark.parametrize("lengths", [[3, 3], [1, 2]])
def test_a_scan_stops_at_the_length_of_each_sequence(directions, lengths):
    text = f"""g (int64[2] n, float[2,4] s, float[2,3,4] x, float[2,3] k)
        => (float[2,4] t, float[2,3,4] y, bool[2,3] z) {{
        t, y, z = Scan<num_scan_inputs = 2, directions = [{directions}], body = step
            (float[4] state, float[4] row, float one) => (float[4] total, float[4] each, bool flag) {{
                total = Add(state, row)  each = Softmax<axis = 0>(total)  e = Exp(one)  flag = Greater(e, one)
            }}>(n, s, x, k)
    }}"""
    for targets in ([9, 13], [21]):
        assert_converts(at_opset(8, text), *targets, n=np.int64(lengths))


@pytest.mark.parametrize(
    "mode",
    [
        'nearest_mode = "ceil"',
        'nearest_mode = "round_prefer_ceil"',
        'mode = "linear"',
        'mode = "cubic"',
        'mode = "cubic", exclude_outside = 1',
    ],
)
@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(
    "given",
    [*np.float32([[1, 1, 0.7, 1.7], [1, 1, 0.5, 1], [1, 1, 0.55, 1]]), *np.int64([[1, 2, 3, 10], [1, 2, 7, 4]])],
)
def test_resize_samples_half_a_pixel_on_in_every_mode(mode, is_constant, given):
    kind, inputs = ("int64", "e, s") if given.dtype == np.int64 else ("float", "s")
    body = f'y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn", {mode}>(x, e, {inputs})'
    if is_constant:
        constant = f"{kind}[4] s = {{{','.join(map(str, given))}}}"
        assert_converts(at_opset(11, graph(body, IMAGE, constants=f"{NOTHING}, {constant}")), 13, 21, 11)
    else:
        assert_converts(at_opset(11, graph(body, IMAGE, constants=NOTHING, more=f", {kind}[4] s")), 13, 21, s=given)


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (7, "y = Affine<alpha = 2.0, beta = -1.0>(x)"),
        (7, "y = Affine(x)"),
        (7, "y = Scale<scale = 3.0>(x)"),
        (7, "y = ScaledTanh<alpha = 2.0, beta = 0.3>(x)"),
        (7, "y = ParametricSoftplus<alpha = 2.0, beta = 0.3>(x)"),
        (8, "y = ImageScaler<scale = 0.5, bias = [1.0, -2.0]>(x)"),
        (8, "u = Affine(x)  y = ImageScaler<scale = 0.5, bias = [1.0, -2.0]>(u)"),
        (8, "y = Crop<border = [1,2,0,3]>(x)"),
        (8, "y = Crop<border = [1,2,0,0], scale = [3,2]>(x)"),
        (9, "y = DynamicSlice(x, s, e, a)"),
        (7, "y = ThresholdedRelu<alpha = 0.5>(x)"),
        (7, "y = MeanVarianceNormalization(x)"),
        (7, "y = MeanVarianceNormalization<across_channels = 1>(x)"),
        (8, "y = MeanVarianceNormalization<normalize_variance = 0>(x)"),
    ],
)
def test_experimental_operators_become_standard_ones(opset, body):
    bounds = "int64[1] s = {1}, int64[1] e = {4}, int64[1] a = {2}"
    for target in (10, 21):
        assert_converts(at_opset(opset, graph(body, "float[3,2,7,5]", constants=bounds)), target)


@pytest.mark.parametrize(
    "body",
    [
        "y = Clip<min = -1.5, max = 2.0>(u)",
        "y = Clip<min = 0.0>(u)",
        "y = Pad<pads = [0,1,0,2], value = -1.5>(u)",
        "d, y = Dropout(u)",
    ],
)
@pytest.mark.parametrize("kind", ["float", "float16"])
def test_an_element_type_that_cannot_be_inferred_is_taken_from_the_input_at_run_time(body, kind):
    model = at_opset(7, graph(f"u = Identity(x)  {body}", f"{kind}[n,3]"))
    for target in (10, 11) if "Dropout" in body else (11, 12, 13, 14):  # Opset 12 changes the mask.
        model.graph.node[0].op_type = "Mystery"
        upgraded = convert_version(model, target)
        model.graph.node[0].op_type = upgraded.graph.node[0].op_type = "Identity"
        assert_valid(upgraded)
        for x in (floats(2, 3) * 3, floats(0, 3), np.full((1, 3), np.inf)):
            feeds = {"x": x.astype(np.float32 if kind == "float" else np.float16)}
            assert_same_outputs(run(upgraded, feeds), run(model, feeds))


@pytest.mark.parametrize("shape", ["2,3,4", "5,3"])
def test_the_saved_statistics_of_batch_normalization_are_computed_by_other_nodes(shape):
    text = f"""g (float[{shape}] x) => (float[{shape}] y, float[3] m2, float[3] sm, float[3] sv) <{STATISTICS}> {{
        y, m2, v2, sm, sv = BatchNormalization<epsilon = 0.5>(x, s, b, m, v)
    }}"""
    assert_converts(at_opset(9, text), 14, 21)


@pytest.mark.parametrize("target", [9, 14, 21])
def test_training_batch_normalization_of_each_position_keeps_the_shape_of_its_statistics(target):
    each = ", ".join(f"float[3,4] {name}" for name in "sbmv")
    text = f"""g (float[5,3,4] x, {each}) => (float[5,3,4] y, float[3,4] m2, float[3,4] sm) {{
        y, m2, v2, sm, sv = BatchNormalization<spatial = 0>(x, s, b, m, v)
    }}"""
    upgraded = convert_version(at_opset(7, text), target)
    assert_valid(upgraded)
    x, (s, b, m, v) = floats(5, 3, 4), abs(floats(4, 3, 4))
    # ONNX Runtime cannot train with spatial = 0.
    expected = [(x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5) * s + b, m * 0.9 + x.mean(0) * 0.1, x.mean(0)]
    assert_same_outputs(run(upgraded, {"x": x, "s": s, "b": b, "m": m, "v": v}), expected)


def test_batch_normalization_of_each_position_survives_the_loss_of_spatial():
    each = ", ".join(f"float[3,4] {name}" for name in "sbmv")
    model = at_opset(7, graph("y = BatchNormalization<spatial = 0>(x, s, b, m, v)", more=f", {each}"))
    assert_converts(model, 9, 21, v=abs(floats(3, 4)))


def test_batch_normalization_stays_in_training_mode():
    model = at_opset(9, graph("y, m2, v2, sm, sv = BatchNormalization(x, s, b, m, v)", constants=STATISTICS))
    upgraded = assert_converts(model, 15)
    assert helper.get_node_attr_value(upgraded.graph.node[0], "training_mode") == 1
    assert len(assert_converts(upgraded, 9).graph.node[0].output) == 5


@pytest.mark.parametrize("channels", ["4", "c", "2"])
def test_group_normalization_gets_a_scale_for_each_channel(channels):
    constants = "float[2] s = {2,3}, float[2] b = {1,-1}"
    model = at_opset(
        18, graph("y = GroupNormalization<num_groups = 2>(x, s, b)", f"float[2,{channels},3]", None, constants)
    )
    x = floats(2, 2 if channels == "2" else 4, 3)
    groups = x.reshape(2, 2, -1)
    normal = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    upgraded = convert_version(model, 21)
    assert_valid(upgraded)
    expected = (normal * np.float32([[2], [3]]) + np.float32([[1], [-1]])).reshape(x.shape)
    assert_same_outputs(run(upgraded, {"x": x}), [expected])


def test_the_mask_of_dropout_keeps_its_element_type():
    assert_converts(at_opset(7, graph("d, y = Dropout(x)")), 10, 7)
    assert_converts(at_opset(10, graph("d, y = Dropout(x)", y="bool[2,3,4]")), 7)


@pytest.mark.parametrize(
    ("opset", "body", "kind", "x", "expected"),
    [
        (7, "y = Clip<min = -1.0>(x)", "float16", [-3, 60000], [-1, 60000]),
        (7, "y = Clip<min = -1.0, max = 1e30>(x)", "float16", [-3, 60000], [-1, 60000]),
        (7, "y = Clip<min = -1.0>(x)", "double", [-3, 1e300], [-1, np.finfo(np.float32).max]),
        (7, "y = Pad<pads = [1,0], value = 2.5>(x)", "double", [1, 2], [2.5, 1, 2]),
        (9, "y = Erf(x)", "int32", [0, 9], [0, 1]),
        (18, "y = ReduceLogSum(x)", "int64", [10, 11], [3]),
    ],
)
def test_element_types_that_the_old_runtime_kernels_lack_are_kept(opset, body, kind, x, expected):
    upgraded = convert_version(at_opset(opset, graph(body, f"{kind}[2]")), NEWEST_IN_RUNTIME)
    assert_valid(upgraded)
    assert_same_outputs(run(upgraded, {"x": np.array(x, kind)}), [np.array(expected, kind)])


def test_quantizing_integers_survives_the_tie_between_input_and_scale():
    model = at_opset(13, graph("y = QuantizeLinear(x, s)", "int32[2]", "uint8[2]", "float s = {2}"))
    upgraded = convert_version(model, 21)
    assert_valid(upgraded)
    assert run(upgraded, {"x": np.int32([4, 9])})[0].tolist() == [2, 4]


def test_the_hamming_window_keeps_its_coefficients():
    model = at_opset(17, graph("y = HammingWindow(n)", y="float[4]", constants="int64 n = {4}"))
    upgraded = convert_version(model, 29)
    assert helper.get_node_attr_value(upgraded.graph.node[0], "alpha") == pytest.approx(25 / 46)
    assert convert_version(upgraded, 17).graph == model.graph


BRANCHES = """then_branch = a () => (float[2,3,4] t) { t = Abs(x) },
    else_branch = b () => (float[4,3,2] e) { e = Transpose(x) }"""


@pytest.mark.parametrize(
    ("opset", "text", "target", "reason"),
    [
        (21, graph("y = Gelu(x)"), 19, "Gelu exists only from opset 20; inliner"),
        (21, graph("y = Relu(x)", "int32[2]"), 13, 'input "x" has type tensor.int32., but Relu version 13 allows'),
        (21, graph("y = Cast<to = 17>(x)", y="float8e4m3fn[2,3,4]"), 18, "float8e4m3fn"),
        (21, graph("y = Pow(x, n)", constants="int64 n = {2}"), 11, 'input "n" has type tensor.int64.'),
        (21, graph("y = Squeeze(x, a)", more=", int64[1] a"), 12, 'input "a" must be a constant before opset 13'),
        (21, graph("y = Squeeze(x, a)", more=", int64[1] a = {0}"), 12, 'input "a" must be a constant'),
        (21, graph("y = ReduceL2<noop_with_empty_axes = 1>(x)"), 17, "noop_with_empty_axes = 1 needs opset 18"),
        (21, graph("y = Reshape<allowzero = 1>(x, s)", more=", int64[3] s"), 13, "allowzero = 1 needs opset 14"),
        (21, graph("y = ArgMax<select_last_index = 1>(x)"), 11, "select_last_index = 1 needs opset 12"),
        (21, graph("y = MaxPool<kernel_shape = [2], ceil_mode = 1>(x)"), 9, "ceil_mode = 1 needs opset 10"),
        (21, graph("y = LpPool<kernel_shape = [2], dilations = [2]>(x)"), 17, r"dilations = \[2\] needs opset 18"),
        (21, graph("y, i = MaxPool<kernel_shape = [2]>(x)"), 7, "it has 2 outputs, but MaxPool has at most 1"),
        (22, graph("y = MaxPool<kernel_shape=[3,1], strides=[3,3], ceil_mode=1>(x)", IMAGE), 21, "one more window"),
        (21, graph('y = Pad<mode = "wrap">(x, p)', more=", int64[6] p"), 18, 'mode = "wrap" needs opset 19'),
        (21, graph('y = ScatterND<reduction = "max">(x, i, x)', more=", int64[2,1] i"), 17, '"max" needs opset 18'),
        (21, graph("y = Slice(x, s, s, s, t)", constants="int64[1] s = {0}, int64[1] t = {2}"), 9, "steps other"),
        (21, graph("y = Gather(x, i)", "float[n]", constants="int64[1] i = {-1}"), 10, "negative indices"),
        (21, graph("a, y = Split<num_outputs = 2>(x)", "float[n]"), 12, "not known to divide by 2"),
        (21, graph("y = Clip(x, m)", "double[2]", constants="double m = {0.1}"), 10, "float attribute cannot hold"),
        (21, graph("y = Dropout(x, , t)", constants="bool t = {1}"), 11, "training_mode needs opset 12"),
        (21, graph("y = Max(x, k)", constants="float k = {0}"), 7, "broadcasting needs opset 8"),
        (21, graph("y = Resize(x, , s)", constants="float[3] s = {1,1,2}"), 10, '"half_pixel" needs opset 11'),
        (21, graph("y = DequantizeLinear(x, s)", "int8[2,2]", "float[2,2]", "float[2] s = {1,2}"), 12, "along an axis"),
        (21, graph("y = GroupNormalization<num_groups = 1>(x, s, b)", constants=STATISTICS), 20, "deprecated"),
        (21, graph("y = GridSample(x, x)"), 19, "must have rank 4"),
        (21, graph("y = RoiAlign(x, x, i)", more=", int64[1] i"), 15, "half_pixel"),
        (21, graph(f"y = If<{BRANCHES}>(c)", more=", bool c"), 10, "different shapes"),
        (24, graph("y = Attention(x, x, x, m)", IMAGE, more=", bool[7,3] m"), 23, "shorter than the keys"),
        (28, graph("y = Mod(x, x)"), 27, "fmod = 0 on floats"),
        (29, graph("y = Gemm(x, w)", more=", float[4,4] w"), 28, "must be a matrix"),
        (29, graph("y = HammingWindow(n)", y="float[4]", constants="int64 n = {4}"), 28, "coefficients"),
        (9, graph("y = GRUUnit(x, x, x, x)"), 10, "withdrawn in opset 10"),
        (9, graph("y = Crop<border = [1]>(x)"), 10, "takes 4 numbers"),
        (9, graph("y = Scale<scale = [1]>(x)"), 10, '"scale" must be FLOAT'),
        (9, graph("y = ScaledTanh(x)"), 10, '"beta" is required'),
        (8, graph(f"y = Scan<num_scan_inputs = 1, {SUM_UP}>(x, x)"), 9, "body takes 2 inputs, but is given 1"),
        (11, graph(f"y = Scan<num_scan_inputs = 3, {SUM_UP}>(x, x)"), 10, "num_scan_inputs is 3"),
        (11, graph("y = Unsqueeze(x)"), 13, 'the attribute "axes" is required in opset 11'),
        (11, graph("y = Squeeze<axes = 0>(x)"), 13, 'the attribute "axes" must be INTS in opset 11'),
        (10, graph("y = Resize(x)"), 13, 'the input "scales" is required in opset 10'),
    ],
    ids=_name,
)
def test_what_cannot_be_expressed_is_refused_with_the_node_and_the_reason(opset, text, target, reason):
    with pytest.raises(
        ConvertError, match=rf'cannot convert node with output "\w+" \(\w+\) to opset {target}: .*{reason}'
    ):
        convert_version(at_opset(opset, text), target)
