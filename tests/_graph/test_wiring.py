import pytest

import fastonnx
from fastonnx import checker, compose, inliner
from fastonnx.tools.replace_constants import replace_initializer_by_constant_of_shape as replace_constants
from support.surgery import function, names, operators, parse

MODEL = """g (float[2] xQ) => (float[2] yQ, float[2] xQ) <float[2] kQ = {1, 2}> {
    [nQ] cQ = Constant<value_floats = [3.0, 4.0]>()
    aQ = local.Same(xQ)
    yQ = Sum(aQ, kQ, cQ)
}""" + function("Same (v) => (v) {}")
X, Y = b"x\xff", b"y\xff"


def merged(model, **prefix):
    """`merge_models` checks its result, and the checker refuses such names."""
    model.graph.CopyFrom(compose.merge_graphs(model.graph, model.graph, [(Y, X)], **prefix))
    return model


@pytest.mark.parametrize(
    ("edit", "added"),
    [
        (lambda model: merged(model, prefix2="b"), "Identity"),
        (lambda model: merged(model, prefix1="a"), "Identity"),
        (lambda model: compose.expand_out_dim(model, 0), "Unsqueeze"),
        (inliner.inline_local_functions, "Identity"),
        (lambda model: replace_constants(model, 1), "ConstantOfShape"),
        (lambda model: replace_constants(model, 1, use_range=True), "Range"),
    ],
)
def test_new_nodes_read_and_write_values_whose_names_are_not_utf8(edit, added):
    result = edit(fastonnx.load_from_string(parse(MODEL).SerializeToString().replace(b"Q", b"\xff")))
    checker.check_model(result.SerializeToString().replace(b"\xff", b"Q"), full_check=True)
    assert added in operators(result.graph)
    assert {X, Y} & {*names(result.graph.input), *names(result.graph.output)}
