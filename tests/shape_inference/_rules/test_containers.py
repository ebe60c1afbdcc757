"""Sequences and optionals keep what is known of each member."""

import pytest

from fastonnx import parser, shape_inference
from fastonnx._limits import MAX_SEQUENCE_MEMBERS
from support.inference import model_of


def inferred(body):
    shapes = shape_inference.infer(
        parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 22]>
        g (float[a,4] x, float[b,4] z, float[a,5] wide, int64 anywhere, seq(float[?,4]) given) => (y)
        <int64 zero = {{0}}, int64 two = {{2}}, int64 last = {{-1}}> {{ {body} }}""")
    )
    return shapes.faults[0].code if shapes.faults else str(shapes["y"])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s = SequenceConstruct(x, z)  y = SequenceAt(s, last)", "float[b, 4]"),
        ("s = SequenceConstruct(x, z)  y = SequenceAt(s, anywhere)", "float[unk__0, 4]"),
        ("s = SequenceConstruct(x, z)  y = SequenceAt(s, two)", "index-range"),
        ("s = SequenceConstruct(x, z, x)  y = ConcatFromSequence<axis = 0>(s)", "float[2*a + b, 4]"),
        ("s = SequenceConstruct(x, wide)  y = ConcatFromSequence<axis = 0>(s)", "concat-shapes"),
        ("s = SequenceConstruct(x, z)  t = SequenceErase(s, zero)  y = SequenceAt(t, anywhere)", "float[b, 4]"),
        ("s = SequenceConstruct(x)  t = SequenceInsert(s, z, zero)  y = SequenceAt(t, zero)", "float[b, 4]"),
        ("s = SequenceEmpty()  y = SequenceInsert(s, x)", "seq(float[a, 4])"),
        ("s = SequenceEmpty<dtype = 7>()  y = SequenceInsert(s, x)", "type-mismatch"),
        ("s = SequenceEmpty()  y = SequenceErase(s)", "index-range"),
        ("s = SplitToSequence<keepdims = 0>(x)  y = ConcatFromSequence<axis = -1, new_axis = 1>(s)", "float[4, a]"),
        ("s = SplitToSequence(x, two)  n = SequenceLength(s)  y = HannWindow(n)", "float[(a + 1)//2]"),
        ("s = SplitToSequence<axis = 1>(wide, two)  y = SequenceAt(s, last)", "float[a, 1]"),
        ("y = ConcatFromSequence<axis = 0>(given)", "float[unk__0, 4]"),
        ("o = Optional(x)  y = OptionalGetElement(o)", "float[a, 4]"),
        ("y = Optional<type = float[3]>()", "optional(float[3])"),
    ],
)
def test_members_keep_their_types(body, expected):
    assert inferred(body) == expected


def test_a_long_sequence_keeps_its_length_and_shared_sizes_but_not_each_member():
    inserts = " ".join(f"s{index + 1} = SequenceInsert(s{index}, x)" for index in range(1000))
    text = f"g (float[n, 3] x) => (y) {{ s0 = SequenceEmpty() {inserts} y = ConcatFromSequence<axis = 0>(s1000) }}"
    shapes = shape_inference.infer(model_of(text))
    assert str(shapes["y"]) == "float[1000*n, 3]"
    assert len(shapes[f"s{MAX_SEQUENCE_MEMBERS}"].members) == MAX_SEQUENCE_MEMBERS
    assert shapes[f"s{MAX_SEQUENCE_MEMBERS + 1}"].members is None
