"""Decoding and encoding, with protobuf as the oracle."""

import random
import struct

import onnx
import pytest
from google.protobuf.message import DecodeError as TheirDecodeError

import fastonnx
from fastonnx import AttributeProto, DecodeError, EncodeError, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto
from support.oracle import node_cases, theirs
from support.wire import contents, delimited, group, integer, varint


def rebuilt(message):
    """The same message, made from scratch field by field."""
    fields = {}
    for field, value in message.ListFields():
        if field.message_type:
            value = [rebuilt(child) for child in value] if field.is_repeated else rebuilt(value)
        fields[field.name] = value
    return type(message)(**fields)


def test_every_node_case_survives_byte_for_byte_whether_copied_or_encoded_again():
    for case in node_cases():
        tensors = [onnx.numpy_helper.from_array(a) for a in case.inputs + case.outputs if hasattr(a, "dtype")]
        for cls, messages in [(ModelProto, [case.model]), (TensorProto, case.tensors + tensors)]:
            for message in messages:
                encoded = message.SerializeToString()
                parsed = cls.FromString(encoded)
                assert parsed.SerializeToString() == encoded, case.name
                assert rebuilt(parsed).SerializeToString() == encoded, case.name


UNUSUAL = {
    "fields out of order": (NodeProto, delimited(4, b"Add") + delimited(1, b"a") + delimited(3, b"n") + delimited(1)),
    "a scalar twice": (NodeProto, delimited(3, b"first") + delimited(3, b"last")),
    "a message twice": (ModelProto, delimited(7, delimited(2, b"g")) + integer(1, 3) + delimited(7, delimited(1))),
    "rivals in a oneof": (TypeProto, delimited(1, integer(1, 1)) + delimited(4) + delimited(1, delimited(2))),
    "packed dims": (TensorProto, delimited(1, varint(2), varint(300)) + integer(1, -1)),
    "unpacked data": (TensorProto, integer(7, -5) + delimited(7, varint(1)) + b"\x25" + struct.pack("<f", 1.5)),
    "packed attribute floats": (AttributeProto, delimited(7, struct.pack("<2f", 1, 2))),
    "an empty packed field": (TensorProto, delimited(4) + delimited(1)),
    "an unknown enum value": (AttributeProto, integer(20, 1) + integer(20, 77)),
    "an unknown field of each wire type": (
        NodeProto,
        integer(90, 1) + b"\xd9\x05" + bytes(8) + delimited(92, b"x") + group(93, group(1)) + b"\xf5\x05" + bytes(4),
    ),
    "a known field of another wire type": (NodeProto, integer(3, 9)),
    "padded varints": (TensorProto, b"\x90\x00\x81\x80\x00\x42\x81\x00n"),
    "a padded tag among short texts": (NodeProto, delimited(1, b"a") + b"\x8a\x00\x01b" + delimited(2, b"c")),
    "a long text among short ones": (NodeProto, delimited(1, b"a") + delimited(1, b"b" * 128) + delimited(1)),
    "a text far into its message": (NodeProto, delimited(1, b"a" * 5000) + delimited(2, b"b") + delimited(3, b"n")),
    "an int32 past its range": (TensorProto, integer(2, 2**32 + 7)),
    "text that is not UTF-8": (NodeProto, delimited(1, b"\xff") + delimited(3, b"\xc3(")),
}


@pytest.mark.parametrize("name", UNUSUAL)
def test_unusual_encodings_read_as_in_protobuf_and_are_kept(name):
    cls, encoded = UNUSUAL[name]
    expected = getattr(onnx, cls.__name__).FromString(encoded)
    message = cls.FromString(encoded)
    assert contents(message) == contents(expected)
    assert message.SerializeToString() == encoded
    text_field = "denotation" if cls is TypeProto else "doc_string"
    for changed in (message, expected):
        setattr(changed, text_field, "edited")
    assert theirs(message) == expected


def mutated(encoded, rng):
    data = bytearray(encoded)
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randrange(len(data)), rng.randrange(len(data))
        kind = rng.random()
        if kind < 0.5:
            data[at] ^= 1 << rng.randrange(8)
        elif kind < 0.8:
            data[at] = rng.choice([0, 0x0B, 0x0C, 0x7F, 0x80, 0xFF, data[other]])
        elif kind < 0.9:
            data[at:at] = data[other : other + rng.randrange(12)]
        else:
            del data[at + 1 : at + 1 + rng.choice([1, 4, len(data)])]
    return bytes(data)


def parsed_or_none(cls, encoded, error):
    try:
        return cls.FromString(encoded)
    except error:
        return None


def test_mutated_models_get_protobufs_verdict_and_contents():
    rng = random.Random(0)
    samples = [encoded for case in node_cases() if len(encoded := case.model.SerializeToString()) < 2000]
    accepted = 0
    for _ in range(10_000):
        encoded = mutated(rng.choice(samples), rng)
        expected = parsed_or_none(onnx.ModelProto, encoded, TheirDecodeError)
        model = parsed_or_none(ModelProto, encoded, DecodeError)
        assert (model is None) == (expected is None), encoded
        if model is not None:
            accepted += 1
            assert contents(model) == contents(expected), encoded
            for changed in (model, expected):
                changed.graph.name = "edited"
                changed.DiscardUnknownFields()
            assert theirs(model) == expected, encoded
    assert 1000 < accepted < 9000


def nested_graphs(levels):
    encoded = b""
    for level in range(levels, 0, -1):
        encoded = delimited([6, 1, 5][level % 3], encoded)
    return encoded


def test_nesting_is_limited_where_protobuf_limits_it():
    assert (
        GraphProto.FromString(nested_graphs(100)).ByteSize()
        == onnx.GraphProto.FromString(nested_graphs(100)).ByteSize()
    )
    with pytest.raises(TheirDecodeError):
        onnx.GraphProto.FromString(nested_graphs(101))
    for encoded in (nested_graphs(101), nested_graphs(5000), b"\x9b\x06" * 100_000):
        with pytest.raises(DecodeError, match="nested too deep"):
            GraphProto.FromString(encoded)


@pytest.mark.parametrize(
    ("encoded", "message"),
    [
        (
            delimited(7, delimited(5), delimited(5, delimited(9, bytes(50))))[:30],
            r"truncated at byte 30, in field graph\.initializer\[1\]\.raw_data",
        ),
        (delimited(7, delimited(1, b"\x00\x00")), r"0 is not a field number at byte 4, in field graph\.node\[0\]"),
        (delimited(7, delimited(5, delimited(4, bytes(5)))), "5 bytes are no whole count of 4-byte numbers"),
        (b"\x08" + b"\xff" * 11, "a varint is longer than 10 bytes at byte 1"),
        (b"\x0f", "wire type 7"),
        (b"\x3a" + varint(2**40), "truncated at byte 7, in field graph"),
    ],
)
def test_an_error_names_the_cause_the_byte_and_the_field(encoded, message):
    with pytest.raises(DecodeError, match=message):
        ModelProto.FromString(encoded)


def test_a_failed_parse_leaves_the_message_as_it_was():
    node = NodeProto(name="kept")
    for parse in (node.ParseFromString, node.MergeFromString):
        with pytest.raises(DecodeError):
            parse(delimited(3, b"lost") + b"\x0a\x05")
    assert node == NodeProto(name="kept")


def test_a_message_does_not_follow_the_bytearray_it_was_parsed_from():
    encoded = bytearray(delimited(3, b"before"))
    node = NodeProto.FromString(encoded)
    encoded[2:] = b"after!"
    assert node.name == "before"


def test_a_message_built_too_deep_is_refused_and_freed():
    root = innermost = TypeProto()
    for _ in range(100_000):
        innermost = innermost.sequence_type.elem_type
    innermost.denotation = "deep"
    with pytest.raises(EncodeError, match="nested too deep"):
        root.SerializeToString()
    with pytest.raises(EncodeError, match="nested too deep"):
        TypeProto().CopyFrom(root)
    del root
    assert innermost.denotation == "deep"


@pytest.mark.parametrize("size", [0, 127, 128, 4095, 4096, 16_383, 16_384, 2**21])
def test_lengths_around_each_varint_size_encode_as_in_protobuf(size):
    def build(library):
        tensors = [{"raw_data": bytes(size), "name": "n" * size}, {"int64_data": [-1] * min(size, 20_000)}]
        return library.ModelProto(graph={"node": [{"attribute": [{"tensors": tensors}]}]}, producer_name="p")

    assert build(fastonnx).SerializeToString() == build(onnx).SerializeToString()
