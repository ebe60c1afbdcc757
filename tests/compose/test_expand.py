import numpy as np
import onnx.compose
import pytest

from fastonnx import compose
from support.oracle import ours, theirs
from support.surgery import BRANCHING, dims, names, outputs_of, parse

PLAIN = "g (float[2] x) => (float[2] y, float[N] z) { y = Neg(x)  z = Abs(y) }"


def assert_expanded(model, axis):
    result = compose.expand_out_dim(model, axis)
    onnx.checker.check_model(theirs(result), full_check=True)
    for output, original in zip(outputs_of(result), outputs_of(model), strict=True):
        np.testing.assert_array_equal(output, np.expand_dims(original, axis), strict=True)
    return result


@pytest.mark.parametrize("axis", [0, 1, -1, -2])
def test_the_result_is_onnxs_and_keeps_symbolic_sizes(axis):
    model = parse(PLAIN)
    result, expected = assert_expanded(model, axis), ours(onnx.compose.expand_out_dim(theirs(model), axis))
    assert result.graph.node == expected.graph.node
    assert dims(result.graph.output[1]) == (["N", 1] if axis in (1, -1) else [1, "N"])
    assert compose.expand_out_dim_graph(model.graph, axis) == result.graph
    assert model == parse(PLAIN)


@pytest.mark.parametrize("opset", [10, 12, 13])
def test_the_nodes_suit_the_opset(opset):
    assert_expanded(parse(PLAIN, opset), -1)


def test_subgraphs_go_on_reading_an_output_without_the_axis():
    assert_expanded(parse(BRANCHING.replace("(float[2] y)", "(float[2] y, float[2] r)")), 0)


def test_an_output_may_be_an_input_an_initializer_or_repeated():
    text = "g (float[2] x) => (float[2] x, float[2] k, float[2] y, float[2] y) <float[2] k = {1, 2}> { y = Add(x, k) }"
    assert names(assert_expanded(parse(text), 0).graph.output) == ["x_expanded", "k", "y", "y"]


def test_expanding_twice_makes_no_clash():
    assert_expanded(compose.expand_out_dim(parse(PLAIN), 0), 0)


@pytest.mark.parametrize(
    ("text", "problem"),
    [(PLAIN, "from -2 to 1"), ("g () => (seq(float[2]) y) { y = SequenceEmpty() }", "not a tensor")],
)
def test_an_impossible_axis_changes_nothing(text, problem):
    model = parse(text)
    with pytest.raises(ValueError, match=problem):
        compose.expand_out_dim(model, 2, inplace=True)
    assert model == parse(text)
