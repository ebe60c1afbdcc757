import numpy as np
import onnxruntime
import pytest

from fastonnx import analysis
from fastonnx.utils import Extractor
from support.modeling import floats, model_of
from support.structures import stack, stack_feeds


def run(model, feeds):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    results = session.run(None, {value.name: feeds[value.name] for value in model.graph.input})
    return dict(zip((value.name for value in model.graph.output), results, strict=True))


def stored(model):
    return analysis.profile(model).weight_bytes


def test_the_parts_of_every_cut_give_the_models_result_and_hold_the_stated_weights():
    model, feeds = stack(4), stack_feeds()
    found = analysis.cuts(model)
    assert len(found) >= 5
    for cut in found:
        first = Extractor(model).extract_model(["ids", "mask"], list(cut.first_outputs))
        second = Extractor(model).extract_model(list(cut.second_inputs), list(cut.second_outputs))
        np.testing.assert_allclose(run(second, feeds | run(first, feeds))["y"], run(model, feeds)["y"], atol=1e-5)
        assert cut.weight_bytes == (stored(first), stored(second))


def test_few_cuts_fall_between_layers_where_the_shared_mask_does_not_cross():
    found = analysis.cuts(stack(8), most=3)
    assert [[name.split("/")[-1] for name in cut.values] for cut in found] == [["Add_out"]] * 3


def test_a_weight_that_both_parts_read_counts_in_both():
    model = model_of("g (float[2, 8] x) => (float[2, 8] y) { a = MatMul(x, w) y = MatMul(a, w) }", w=floats(8, 8))
    assert [(list(cut.values), cut.weight_bytes) for cut in analysis.cuts(model)] == [(["a"], (256, 256))]


@pytest.mark.parametrize(("nodes", "expected"), [("y = Relu(x)", []), ("a = Relu(x) y = Neg(a)", [["a"]])])
def test_a_model_without_weights_is_cut_between_its_nodes(nodes, expected):
    found = analysis.cuts(model_of(f"g (float[2] x) => (float[2] y) {{ {nodes} }}"))
    assert [list(cut.values) for cut in found] == expected
