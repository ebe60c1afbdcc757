"""Which aspects two models differ in: what `--fail-on` goes by."""

import pytest

from fastonnx import helper
from fastonnx._graph import copy_of
from fastonnx.diff import diff
from support.modeling import floats, model_of

FUNCTION = '<domain: "local", opset_import: ["" : 21]> F (p) => (r) { k = Constant<value_float = 2.0>() r = Mul(p, k) }'


def model(nodes="y = Add(x, w)", declared="float[4] x", functions="", **weights):
    return model_of(f"g ({declared}) => (float[4] y) {{ {nodes} }} {functions}", **(weights or {"w": floats(4)}))


def branch(value):
    then = f"t () => (float[4] a) <float[1] k = {{{value}}}> {{ a = Add(p, k) }}"
    return f"p = Add(x, w) y = If <then_branch = {then}, else_branch = e () => (float[4] p) {{ }}> (x)"


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (model(), ()),
        (model(declared="float[n] x"), ("interface",)),
        (model(w=floats(4) + 1), ("weights",)),
        (model("y = Mul(x, w)"), ("graph",)),
        (model("p = Add(x, w) y = Relu(p)"), ("graph",)),
        (model("p = Add(x, w) y = Mul(p, v)", w=floats(4), v=floats(4) + 1), ("graph", "weights")),
        (model("y = Mul(x, v)", v=floats(2)), ("graph", "weights")),
        (model(branch(1)), ("graph", "weights")),
        (model(functions=FUNCTION), ("graph", "weights")),
    ],
)
def test_each_change_has_its_aspects_in_both_directions(other, expected):
    assert diff(model(), other).aspects == diff(other, model()).aspects == expected


def test_a_retrained_classical_model_has_other_weights():
    def regressor(attributes):
        return model(f"y = ai.onnx.ml.LinearRegressor <{attributes}> (x)")

    old = regressor("coefficients = [1.0, 2.0]")
    assert diff(old, regressor("coefficients = [1.0, 3.0]")).aspects == ("graph", "weights")
    assert diff(old, regressor("coefficients = [1.0, 2.0], targets = 2")).aspects == ("graph",)


def test_the_inputs_of_a_function_are_not_the_interface():
    assert diff(model(functions=FUNCTION), model(functions=FUNCTION.replace("(p)", "(p, q)"))).aspects == ("graph",)


def test_the_graphs_metadata_is_metadata():
    other = copy_of(model())
    helper.set_metadata_props(other.graph, {"stage": "two"})
    assert str(diff(model(), other)) == 'note: + graph metadata "stage": "two"\nOnly the metadata differs.'
