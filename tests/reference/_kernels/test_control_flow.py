"""Control flow, sequences and optionals, beside ONNX Runtime."""

import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_close, evaluate
from support.modeling import floats, model_of
from support.oracle import run, theirs


def assert_same(text, opset=21, **feeds):
    model, arrays = theirs(model_of(text, opset)), {name: np.asarray(value) for name, value in feeds.items()}
    for optimized in (False, True):
        assert_close(evaluate(model, arrays, optimized=optimized), run(model, arrays))


@pytest.mark.parametrize(("trips", "going"), [(0, True), (2, True), (9, True), (9, False), (-1, True)])
def test_a_loop_ends_by_its_count_or_its_condition(trips, going):
    text = """g (int64 n, bool c, float[2] x) => (y, rows, counts) <int64 three = {3}> {
        y, rows, counts = Loop(n, c, x) <body = b (int64 i, bool go, float[2] s) => (bool more, float[2] t, float[2] r, int64 k) {
            more = Less(i, three)  t = Add(s, x)  r = Neg(s)  k = Identity(i)
        }>
    }"""  # noqa: E501
    assert_same(text, n=trips, c=going, x=floats(2))


@pytest.mark.parametrize("choice", [False, True])
def test_a_branch_in_a_loop_reads_values_from_two_graphs_out(choice):
    text = """g (int64 n, bool c, float[2] x) => (y) <float two = {2}> {
        shifted = Add(x, two)
        y = Loop(n, "", x) <body = b (int64 i, bool go, float[2] s) => (bool more, float[2] t) {
            more = Identity(go)
            t = If(c) <then_branch = p () => (u) { u = Mul(s, two) }, else_branch = q () => (v) { v = Sub(s, shifted) }>
        }>
    }"""
    assert_same(text, n=3, c=choice, x=floats(2))


@pytest.mark.parametrize("axes", [(0, 0), (1, -1)])
@pytest.mark.parametrize("directions", [(0, 0), (1, 0), (0, 1)])
def test_scan_follows_its_axes_and_directions(axes, directions):
    text = f"""g (float[3] s, float[3, 3] x) => (last, rows) {{
        last, rows = Scan(s, x) <
            num_scan_inputs = 1, scan_input_axes = [{axes[0]}], scan_output_axes = [{axes[1]}],
            scan_input_directions = [{directions[0]}], scan_output_directions = [{directions[1]}],
            body = b (float[3] a, float[3] item) => (t, r) {{ t = Add(a, item)  r = Neg(t) }}>
    }}"""
    assert_same(text, s=floats(3), x=floats(3, 3))


def test_the_first_scan_fills_short_samples_with_zeros():
    text = """g (int64[2] lengths, float[2, 1] s, float[2, 3, 1] x) => (last, rows) {
        last, rows = Scan(lengths, s, x) <num_scan_inputs = 1, directions = [1],
            body = b (float[1] a, float[1] item) => (float[1] t, float[1] r) { t = Add(a, item)  r = Neg(t) }>
    }"""
    assert_same(text, 8, lengths=[3, 1], s=floats(2, 1), x=floats(2, 3, 1))


def test_a_scan_of_nothing_has_the_shapes_that_its_body_would_give():
    text = """g (x) => (rows) {
        rows = Scan(x) <num_scan_inputs = 1, body = b (item) => (r) { r = Concat<axis = 0>(item, item) }>
    }"""
    [rows] = evaluate(theirs(model_of(text)), {"x": np.zeros((0, 3), np.int8)})
    assert (rows.shape, rows.dtype) == ((0, 6), np.int8)


def test_rows_that_change_their_shape_are_the_models_fault():
    text = """g (n, x) => (y, rows) {
        y, rows = Loop(n, "", x) <body = b (i, go, s) => (go, t, s) { t = Concat<axis = 0>(s, s) }>
    }"""
    with pytest.raises(EvaluationError, match=r"float\[1\] on the first trip, and float\[2\] on trip 1"):
        evaluate(theirs(model_of(text)), {"n": np.array(2), "x": floats(1)})


@pytest.mark.parametrize("position", [0, 1, -1, -3])
def test_a_sequence_is_never_changed_in_place(position):
    text = """g (float[5, 2] x, int64 at) => (parts, longer, shorter, one, joined, count) <int64 two = {2}> {
        parts = SplitToSequence(x, two)
        longer = SequenceInsert(parts, x, at)
        shorter = SequenceErase(parts, at)
        one = SequenceAt(parts, at)
        joined = ConcatFromSequence<axis = 0>(longer)
        count = SequenceLength(shorter)
    }"""
    assert_same(text, x=floats(5, 2), at=position)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("s = SequenceEmpty()  y = SequenceErase(s)", "outside sequence"),
        ("s = SequenceEmpty()  y = ConcatFromSequence<axis = 0>(s)", "is empty"),
        ("o = Optional<type = float>()  y = OptionalGetElement(o)", "is empty"),
    ],
)
def test_an_empty_container_has_nothing_to_give(nodes, message):
    with pytest.raises(EvaluationError, match=message):
        evaluate(theirs(model_of(f"g () => (y) {{ {nodes} }}")))
