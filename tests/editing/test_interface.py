import numpy as np
import pytest

from fastonnx import checker, editing
from fastonnx.shape_inference import InferenceError
from support.graphs import op_types, parse, run
from support.surgery import dims, names

TEXT = """g (int64[batch,seq] ids, int64[batch,seq] kinds, float[batch,total] mask, float[batch,past] cache)
    => (float[out0,out1] y, float[batch] spare) <float w = {2}, int64[1] last = {1}> {
    [sum] total = Add(ids, kinds)
    real = Cast<to = 1>(total)
    joined = Concat<axis = 1>(cache, real)
    y = Mul(joined, mask)
    scaled = Mul(real, w)
    spare = ReduceSum<keepdims = 0>(scaled, last)
}"""
FEED = {
    "ids": np.int64([[1, 2], [3, 4]]),
    "kinds": np.full((2, 2), 7),
    "mask": np.ones((2, 5), "f"),
    "cache": np.zeros((2, 3), "f"),
}


def assert_same_without(model, frozen, feed=FEED):
    checker.check_model(model, full_check=True)
    assert frozen not in names(model.graph.input)
    actual = run(model, **{name: array for name, array in feed.items() if name != frozen})
    for pair in zip(actual, run(parse(TEXT), **feed), strict=True):
        np.testing.assert_array_equal(*pair, strict=True)


def test_fixed_sizes_reach_outputs_that_have_other_names():
    model = editing.edited(parse(TEXT), dims={"batch": 2, "cache": [2, 3], "seq": 2, "total": 5})
    assert [dims(value) for value in model.graph.output] == [[2, 5], [2]]


def test_sizes_at_which_the_model_cannot_run_are_refused():
    model = parse(TEXT)
    with pytest.raises(InferenceError, match=r"cannot run at these sizes.*Mul"):
        editing.fix_dims(model, {"seq": 2, "past": 3, "total": 9})
    assert model == parse(TEXT)


def test_a_number_fills_the_shape_of_another_input():
    model = editing.edited(parse(TEXT), freeze={"kinds": 7})
    assert op_types(model.graph)[:2] == ["Shape", "Expand"]
    assert_same_without(model, "kinds")


def test_a_number_fills_a_size_that_is_a_formula_of_others():
    assert_same_without(
        editing.edited(parse(TEXT.replace("batch,total", 'batch,"past + seq"')), freeze={"mask": 1}), "mask"
    )


def test_a_size_that_no_other_input_implies_is_named_until_it_is_fixed():
    with pytest.raises(ValueError, match='no other input has the size "total"'):
        editing.edited(parse(TEXT), freeze={"mask": 1})
    assert_same_without(editing.edited(parse(TEXT), dims={"total": 5}, freeze={"mask": 1}), "mask")


def test_two_frozen_inputs_do_not_take_their_sizes_from_each_other():
    with pytest.raises(ValueError, match='no other input has the size "seq"'):
        editing.edited(parse(TEXT), freeze={"ids": 1, "kinds": 0})


def test_an_array_fixes_the_sizes_that_it_shares():
    model = editing.edited(parse(TEXT), freeze={"kinds": FEED["kinds"].astype(np.int32)})
    assert dims(model.graph.input[0]) == [2, 2]
    assert_same_without(model, "kinds")


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"freeze": {"kinds": 0.5}}, r'the input "kinds" is int64\[batch, seq\]: 0.5 cannot be held'),
        ({"freeze": {"kinds": [1, 2]}}, '"kinds" has 2 dimensions, not 1'),
        ({"freeze": {"real": 1}}, 'no input "real"; it has "ids", "kinds"'),
        ({"add_outputs": ["joind"]}, 'Did you mean "joined"'),
        ({"add_outputs": ["sum"]}, '"sum" is a node, whose outputs are "total"'),
        ({"remove_outputs": ["y", "spare"]}, "no output left"),
        ({"rename": {"ids": "kinds"}}, 'already has a value named "kinds"'),
        ({"metadata": {"": "x"}}, "cannot be empty"),
    ],
)
def test_a_mistake_is_named(edits, message):
    with pytest.raises(ValueError, match=message):
        editing.edited(parse(TEXT), **edits)


def test_outputs_are_exchanged_and_what_only_the_old_one_needed_goes():
    model = editing.edited(parse(TEXT), add_outputs=["joined"], remove_outputs=["spare"], rename={"joined": "all"})
    checker.check_model(model, full_check=True)
    assert (names(model.graph.output), dims(model.graph.output[1])) == (["y", "all"], ["batch", "past + seq"])
    assert (len(model.graph.node), len(model.graph.initializer)) == (4, 0)


def test_names_can_be_swapped():
    model = editing.edited(parse(TEXT), rename={"ids": "kinds", "kinds": "ids"})
    assert names(model.graph.input)[:2] == list(model.graph.node[0].input) == ["kinds", "ids"]


def test_metadata_is_set_replaced_and_removed():
    model = editing.edited(parse(TEXT), metadata={"a": "1", "b": "2", "c": "3"})
    editing.set_metadata(model, {"a": None, "b": "two", "unknown": None})
    assert [(entry.key, entry.value) for entry in model.metadata_props] == [("b", "two"), ("c", "3")]
