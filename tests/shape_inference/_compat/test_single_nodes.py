import pytest

from fastonnx import compose, parser, shape_inference
from fastonnx.shape_inference import InferenceError, Tensor, _models, infer_shapes
from fastonnx.shape_inference import _single_nodes as single_nodes
from support.oracle import node_cases, ours


def model_of(graph, domain=""):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["{domain}" : 21]> {graph}')


def shape_of(graph, domain=""):
    dims = infer_shapes(model_of(graph, domain)).graph.output[0].type.tensor_type.shape.dim
    return [dim.dim_param or dim.dim_value for dim in dims]


def test_a_remembered_result_is_the_one_that_a_run_gives(monkeypatch):
    infer_in_place, runs = _models._infer_in_place, []
    monkeypatch.setattr(_models, "_infer_in_place", lambda *arguments: runs.append(infer_in_place(*arguments)))
    monkeypatch.setattr(single_nodes, "generation", lambda: 0)  # other tests register schemas
    cases = [case for case in node_cases()[::3] if len(case.model.graph.node) == 1]
    for case in cases:
        model = ours(case.model)
        for output in model.graph.output:
            output.ClearField("type")
        infer_shapes(model)
        renamed = compose.add_prefix(model, "other/")
        remembered = infer_shapes(renamed)
        infer_in_place(renamed, False, False, False)
        assert remembered == renamed, case
    assert len(runs) < 1.1 * len(cases)


def test_models_that_differ_in_wiring_or_contents_are_not_confused():
    assert shape_of("g (float[2,3] a, float[3,2] b) => (y) { y = MatMul(a, b) }") == [2, 2]
    assert shape_of("g (float[2,3] a, float[3,2] b) => (y) { y = MatMul(b, a) }") == [3, 3]
    assert shape_of("g (float[n] a) => (y) <int64[1] axes = {0}> { y = Unsqueeze(a, axes) }") == [1, "n"]
    assert shape_of("g (float[n] a) => (y) <int64[1] axes = {1}> { y = Unsqueeze(a, axes) }") == ["n", 1]


def test_a_lenient_run_does_not_silence_a_strict_one():
    model = model_of("g (float[2] a, float[3] b) => (y) { y = Add(a, b) }")
    infer_shapes(model)
    with pytest.raises(InferenceError):
        infer_shapes(model, strict_mode=True)


def test_a_newer_rule_takes_effect():
    for size in (1, 2):

        @shape_inference.rule("Resized", domain="single.nodes")
        def resized(x: Tensor, *, size=size):
            return x.with_shape(size)

        assert shape_of("g (float[9] a) => (y) { y = single.nodes.Resized(a) }", "single.nodes") == [size]
