"""The pages of a diff and of a comparison."""

import pytest

import fastonnx
from fastonnx import helper, numpy_helper, viewer
from support.structures import stack, stack_feeds


def with_other_weight(model, name):
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == name)
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * 2, name))
    return model


def diff_page(old, new):
    return viewer.diff_report(old, new, fastonnx.diff(old, new))


def test_a_changed_weight_colours_its_layer_which_is_the_one_that_opens(show):
    page = show(diff_page(stack(6), with_other_weight(stack(6), "layers.4.up")))
    assert page.texts(".box.changed .detail") == ["1 change"]
    page.click(".box.changed")
    page.click(".box.changed")
    assert page.texts(".box.open .title, .box.changed .title") == ["layers.4", "mlp", "up"]
    page.click(".box.changed")
    assert 'weight "layers.4.up"' in page.texts("#panel .notice")[0]


def test_an_added_node_is_marked_and_a_removed_one_is_shown_at_the_next(show):
    plain, longer = stack(1), stack(1)
    longer.graph.node[-1].input[0] = "extra"
    longer.graph.node.insert(
        len(plain.graph.node) - 1, helper.make_node("Neg", plain.graph.node[-1].input[:1], ["extra"])
    )
    assert show(diff_page(plain, longer)).texts(".box.added .title") == ["Neg"]
    page = show(diff_page(longer, plain))
    assert page.texts(".box.removed .title") == ["head"]
    assert "Neg" in page.texts("#differences .removed")[0]


def test_drift_colours_the_graph_from_where_it_starts(show):
    first, second = stack(4), with_other_weight(stack(4), "layers.2.down")
    page = show(viewer.comparison_report(first, fastonnx.compare(first, second, stack_feeds(), locate=True)))
    page.click(".box.stack")
    details = dict(zip(page.texts(".box.heat .title"), page.texts(".box.heat .detail"), strict=True))
    assert details["embed"] == details["layers.0\N{EN DASH}1"] == "no difference"
    assert details["mlp"] == "error up to 0.5 · drifts here"
    assert page.texts("header .badge")[0] == "beyond the tolerance"
    assert page.evaluate("[...document.querySelectorAll('#dims input')].map((e) => e.value)") == ["2", "3"]


def test_a_comparison_that_did_not_locate_is_refused():
    with pytest.raises(ValueError, match="locate=True"):
        viewer.comparison_report(stack(1), fastonnx.compare(stack(1), stack(1), stack_feeds()))
