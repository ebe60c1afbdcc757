import numpy as np
import onnx.tools.update_model_dims
import pytest

from fastonnx import checker, shape_inference
from fastonnx.tools.update_model_dims import update_inputs_outputs_dims
from support.oracle import ours, run, theirs
from support.surgery import BRANCHING, dims, parse

PLAIN = "g (float[N, 3] x, float[?, 3] z) => (float[?, 3] y) { y = Add(x, z) }"


@pytest.mark.parametrize("first", ["batch", 5, -1])
def test_the_result_is_onnxs(first):
    arguments = ({"x": [first, 3], "z": [first]}, {"y": [first, "width"]})
    model = parse(PLAIN)
    expected = onnx.tools.update_model_dims.update_inputs_outputs_dims(theirs(model), *arguments)
    assert update_inputs_outputs_dims(model, *arguments) is model
    assert model == ours(expected)


def test_shapes_that_a_freed_axis_makes_wrong_are_removed_at_every_depth():
    model = shape_inference.infer_shapes(parse(BRANCHING.replace("float[2] k = {10, 20}", "float k = {10}")))
    update_inputs_outputs_dims(model, {"x": ["N"], "c": []}, {"y": ["N"]})
    assert dims(shape_inference.infer_shapes(model).graph.value_info[0]) == ["N"]
    checker.check_model(model, full_check=True)
    assert run(model, {"x": np.ones(5, np.float32), "c": np.array(True)})[0].tolist() == [-10] * 5


@pytest.mark.parametrize("counter", ["int64", "int64[1]"])
def test_a_loop_still_runs_when_an_axis_is_freed(counter):
    model = parse(f"""g (float[2] x, int64 n) => (float[2] y, float[?, 2] z) {{
        y, z = Loop(n, , x) <body = step ({counter} i, bool go, float[2] a) => (bool on, float[2] b, float[2] c) {{
            on = Identity(go)  b = Add(a, x)  c = Neg(b)
        }}>
    }}""")
    update_inputs_outputs_dims(model, {"x": ["N"], "n": []}, {"y": ["N"], "z": [-1, "N"]})
    y, z = run(model, {"x": np.ones(5, np.float32), "n": np.array(2)})
    assert (y.tolist(), z.shape) == ([3] * 5, (2, 5))


def test_an_input_with_a_default_may_be_left_out():
    model = parse("g (float[N] x, float[1] k) => (float[N] y) <float[1] k = {1}> { y = Add(x, k) }")
    assert dims(update_inputs_outputs_dims(model, {"x": [np.int64(4)]}, {"y": [4]}).graph.input[0]) == [4]


@pytest.mark.parametrize(
    ("outputs", "error", "text"),
    [
        ({}, KeyError, '"y"'),
        ({"y": [1, 3, 1]}, IndexError, "3 axes"),
        ({"y": [1.5]}, TypeError, 'axis 0 of "y"'),
        ({"y": [1, 4]}, ValueError, "fixed at 3"),
    ],
)
def test_a_mistake_changes_nothing(outputs, error, text):
    model = parse(PLAIN)
    with pytest.raises(error, match=text):
        update_inputs_outputs_dims(model, {"x": [1, 3], "z": [1, 3]}, outputs)
    assert model == parse(PLAIN)
