import random
import struct

import onnx
import pytest

from fastonnx import AttributeProto, GraphProto, ModelProto, TensorProto, TypeProto
from support.oracle import node_cases, ours, theirs
from support.text import AWKWARD_NAMES


def test_node_cases_print_as_in_protobuf():
    for case in node_cases():
        assert str(ours(case.model)) == str(case.model), case


def test_strings_and_bytes_are_escaped_as_in_protobuf():
    for name in [*AWKWARD_NAMES, "".join(map(chr, range(300)))]:
        attribute = AttributeProto(name=name, s=name.encode(), strings=[b"", bytes(range(256))])
        assert str(attribute) == str(theirs(attribute))
    not_utf8 = b"\x0a\x06\xc3\xa9\xff'a\xc3"
    assert str(AttributeProto.FromString(not_utf8)) == str(onnx.AttributeProto.FromString(not_utf8))


def test_large_bytes_print_whole():
    tensor = TensorProto(raw_data=random.Random(0).randbytes(600_000))
    assert str(tensor) == str(theirs(tensor))


def test_numbers_are_spelled_as_in_protobuf():
    data = random.Random(0).randbytes(4000)
    special = [0.0, -0.0, 0.1, 1e10, 1e-45, 3.4028234e38, float("inf"), float("-inf"), float("nan")]
    tensor = TensorProto(
        float_data=[*struct.unpack("1000f", data), *special],
        double_data=[*struct.unpack("500d", data), *special],
        int64_data=[-(2**63)],
        uint64_data=[2**64 - 1, 0],
    )
    assert str(tensor) == str(theirs(tensor))


@pytest.mark.parametrize(
    "serialized",
    [b"", b"\x12\x01b\x08\x01\x08\x02", b"\x3a\x03\x12\x01g\x08\x01\x3a\x02\x0a\x00", b"\x08\x01\xf8\x07\x05"],
    ids=["empty", "out of order and twice", "a message in two parts", "an unknown field"],
)
def test_unusual_encodings_print_as_in_protobuf(serialized):
    assert str(ModelProto.FromString(serialized)) == str(onnx.ModelProto.FromString(serialized))


def test_edits_show_and_fields_that_were_only_read_do_not():
    graph = GraphProto.FromString(GraphProto(node=[{"name": "old", "input": ["x"]}], output=[{}]).SerializeToString())
    graph.node[0].name = "new"
    del graph.node[0].input[:]
    assert not graph.output[0].type.tensor_type.shape.dim
    assert str(graph) == 'node {\n  name: "new"\n}\noutput {\n}\n'


def test_nesting_that_no_parser_accepts_is_cut():
    root = inner = TypeProto()
    for _ in range(500):
        inner = inner.sequence_type.elem_type
    inner.denotation = "deep"
    assert "..." in str(root)
    assert "deep" not in str(root)
