"""Sizes that follow from a pair of nodes."""

import numpy as np
import pytest

from fastonnx import parser, shape_inference
from support.inference import model_of, types_of
from support.oracle import run


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        ("m = ConstantOfShape<value = int64[1] {1}>(s)", "int64[2, 3*n]"),
        ("m = ConstantOfShape(s)", "int64[2, 0]"),
        ("ones = ConstantOfShape<value = float[1] {1}>(s)  m = Mul(ones, x)", "int64[2, unk__0]"),
    ],
)
def test_non_zero_of_a_filled_tensor_does_not_depend_on_data(made, expected):
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> g (float[n,3] x) => (y) {{ s = Shape(x)  {made}  y = NonZero(m) }}'
    )
    assert str(shape_inference.infer(model)["y"]) == expected


def test_the_chunks_of_a_named_axis_have_the_sizes_of_a_real_run():
    model = model_of("""g (float[2, n] x) => (first, second, last, joined)
        <int64 size = {3}, int64 zero = {0}, int64 one = {1}, int64 end = {-1}> {
        s = SplitToSequence<axis = -1>(x, size)
        first = SequenceAt(s, zero)  second = SequenceAt(s, one)  last = SequenceAt(s, end)
        joined = ConcatFromSequence<axis = 1>(s)
    }""")
    shapes = shape_inference.infer(model)
    for n in (4, 6, 8):
        real = run(model, {"x": np.zeros((2, n), np.float32)})
        assert [shapes.shape(value.name, {"n": n}) for value in model.graph.output] == [each.shape for each in real]


def test_chunks_that_are_joined_along_another_axis_are_not_the_whole():
    text = """g (float[2, n] x) => (y) <int64 size = {3}> {
        s = SplitToSequence<axis = 1>(x, size)  y = ConcatFromSequence<axis = 0>(s)
    }"""
    assert types_of(text, "y") == ["float[2*((n + 2)//3), unk__0]"]
