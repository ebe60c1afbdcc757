import numpy as np
import onnx.tools.replace_constants
import pytest

import fastonnx
from fastonnx.tools.replace_constants import replace_initializer_by_constant_of_shape as replace
from support.oracle import run, theirs
from support.surgery import (
    BRANCHING,
    X,
    add_sparse,
    annotate,
    assert_equivalent,
    function,
    names,
    operators,
    parse,
    saved_externally,
    weighted,
)


@pytest.mark.parametrize("options", [{}, {"value_constant_of_shape": 2.0}, {"use_range": True}, {"threshold": 4096}])
def test_the_results_are_onnxs(options):
    model = weighted()
    expected = onnx.tools.replace_constants.replace_initializer_by_constant_of_shape(theirs(model), **options)
    result = replace(model, **options)
    assert_equivalent(result, expected)
    assert (result.ByteSize() < 2000) == ("threshold" not in options)
    assert model == weighted()


def test_subgraphs_and_functions_are_included():
    def model_with(values):
        inner = f"f = local.F(x)  own = Constant<value_floats = [{values}]>()  e = Add(f, own)"
        body = function(f"F (v) => (w) {{ u = Constant<value = float[2] {{{values}}}>()  w = Mul(u, v) }}")
        return parse(BRANCHING.replace("10, 20", values).replace("e = Abs(x)", inner) + body)

    assert_equivalent(replace(model_with("1.0, 2.0"), threshold=1), model_with("0.5, 0.5"))


def test_a_second_pass_changes_the_fill():
    assert_equivalent(replace(replace(weighted()), use_range=True), replace(weighted(), use_range=True))


def test_integer_fills_stay_because_shapes_are_computed_from_them():
    model = parse("g (int64[1] n) => (int64[N] y) { y = ConstantOfShape<value = int64[1] {1}>(n) }")
    assert replace(model) == model


def test_sparse_tensors_are_replaced_and_strings_and_scales_stay():
    model = parse('g (float[2] x) => (float[2] y) <string[1] words = {"a"}> { y = Add(x, s) }')
    add_sparse(model.graph, "s")
    annotate(model.graph, "y", "scale")
    result = replace(model, threshold=0)
    assert names(result.graph.initializer) == ["words", "scale", "s__SHAPE"]
    np.testing.assert_array_equal(run(result, {"x": X}), [X + 0.5])


def test_old_models_list_the_shapes_as_inputs():
    model = parse("g (float[2] x, float[2] k) => (float[2] y) <float[2] k = {1, 2}> { y = Add(x, k) }", 9, 3)
    result = replace(model, threshold=1)
    assert names(result.graph.input) == ["x", "k__SHAPE"]
    onnx.checker.check_model(theirs(result))
    with pytest.raises(RuntimeError, match="Range needs opset 11"):
        replace(model, use_range=True)


def test_no_weights_are_read(tmp_path):
    model = fastonnx.load(saved_externally(weighted(), tmp_path), load_external_data=False)
    (tmp_path / "model.onnx.data").unlink()
    assert_equivalent(replace(model), replace(weighted()))


def test_a_lone_graph_gives_a_graph():
    assert operators(replace(weighted().graph)).count("ConstantOfShape") == 2
