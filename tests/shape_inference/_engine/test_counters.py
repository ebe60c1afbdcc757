"""Loops that count, against ONNX Runtime at several sizes."""

import numpy as np
import onnx
import pytest

from fastonnx import shape_inference
from support.oracle import ours, run


def looping(body, *, limit='""', first="yes", start="zero"):
    """`body` makes `go` and `next` from the trip number `i`, the counter `k` and the size `n`."""
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[n] x, int64 data) => (last, rows)
        <int64 zero = {{0}}, int64 one = {{1}}, int64 three = {{3}}, int64 minus = {{-4}}, bool yes = {{1}},
         int64 forever = {{9223372036854775807}}> {{
            n = Size(x)
            some = Less(one, n)
            last, rows = Loop({limit}, {first}, {start}) <
                body = step (int64 i, bool again, int64 k) => (bool go, int64 next, int64 row) {{
                    {body}
                    row = Identity(k)
                }}>
        }}""")


COUNTING = {
    "while": looping("next = Add(k, one) go = Less(next, n)"),
    "in steps": looping("next = Add(k, three) go = GreaterOrEqual(n, next)", start="one"),
    "as TorchScript": looping(
        "next = Add(k, three) less = Less(next, n) go = Cast<to = 9>(less)", limit="forever", first="some"
    ),
    "under a limit": looping("next = Add(k, one) go = Less(next, n)", limit="three"),
    "by trip number": looping("next = Add(k, n) a = Less(i, n) b = LessOrEqual(i, three) go = And(a, b)"),
    "for": looping("next = Add(k, n) go = Identity(again)", limit="n"),
}
UNCOUNTED = {
    "doubling": looping("next = Add(k, k) go = Less(next, n)", start="one"),
    "a step from data": looping("next = Add(k, data) go = Less(next, n)"),
    "a bound from data": looping("next = Add(k, one) go = Less(next, data)"),
    "either of two": looping("next = Add(k, one) a = Less(next, n) b = Less(next, data) go = Or(a, b)"),
    "a negative start": looping("size = Abs(k) next = Add(k, one) go = Less(size, n)", start="minus"),
    "a condition that may be ignored": looping("next = Add(k, one) go = Less(next, three)", limit="n", first='""'),
}


@pytest.mark.parametrize("name", COUNTING)
def test_trips_and_counters_are_those_of_a_real_run(name):
    shapes = shape_inference.infer(ours(COUNTING[name]), check_type=True)
    assert shapes.faults == []
    for n in range(12):
        last, rows = run(COUNTING[name], {"x": np.zeros(n, np.float32), "data": np.array(2)})
        assert (shapes.contents("last", {"n": n}), shapes.shape("rows", {"n": n})) == ((last.item(),), rows.shape)


@pytest.mark.parametrize("name", UNCOUNTED)
def test_other_loops_have_an_unknown_number_of_trips(name):
    assert [loss.axis for loss in shape_inference.infer(ours(UNCOUNTED[name])).why("rows")] == [0]


def test_the_body_keeps_no_symbol_for_a_counter():
    assert shape_inference.infer(ours(COUNTING["while"])).inner(2)["body"].contents("k") is None
