"""Types to and from their serialisation. A *plain* one, which nearly all are, never becomes a message.

It is a dense tensor whose sizes are numbers, identifiers or left out, with no denotation and no unknown field.
The numbers are the field numbers of onnx.proto.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from fastonnx._proto import AttributeProto, Projection, TypeProto, ValueInfoProto
from fastonnx._symbolic import types
from fastonnx._symbolic.algebra import UNKNOWN, Dim, parse_dim
from fastonnx._symbolic.type_protos import read_type
from fastonnx._symbolic.types import UNTYPED, Tensor, Type
from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives, reader
from fastonnx._wire.buffer import Buffer
from fastonnx._wire.layout import Layout
from fastonnx._wire.reader import Cursor
from fastonnx._wire.writer import WireWriter

_NAME_AND_TYPE = Projection(ValueInfoProto, "name", "type")
_NO_FIELDS = Layout("", [])
_TENSOR_ATTRIBUTE = AttributeProto.TENSOR


def encoded_types(body: Any, field: str) -> list[tuple[str, bytes]]:
    """The name and the serialised type of each entry in a repeated field of ValueInfoProto."""
    rows = _NAME_AND_TYPE.rows(body, field)
    for position in range(len(rows)):
        name, encoded = rows[position]
        if encoded is None:
            rows[position] = name, getattr(body, field)[position].type.SerializeToString()
    return rows


def decode_types(entries: list[tuple[str, bytes]]) -> dict[str, Type]:
    """By name. Of two entries with one name, the later counts."""
    decoded: dict[bytes, Type] = {}
    found = {}
    for name, encoded in entries:
        known = decoded.get(encoded)
        if known is None:
            known = decoded[encoded] = decode_type(encoded)
        found[name] = known
    return found


def decode_type(encoded: bytes) -> Type:
    known = plain_type(encoded)
    return _decode_any(encoded) if known is None else known


@lru_cache(maxsize=1024)
def _decode_any(encoded: bytes) -> Type:
    return read_type(TypeProto.FromString(encoded))


def plain_type(encoded: bytes) -> Type | None:
    """None unless it is plain or empty, so that the type says all that its serialisation does."""
    if not encoded:
        return UNTYPED
    if len(encoded) >= buffers.LARGE:
        return None
    cursor = reader.open_cursor(_NO_FIELDS, Buffer(encoded), 0, len(encoded))
    if not (_enters_last(cursor, 1) and cursor.advance() and cursor.tag == 1 << 3 | kinds.VARINT):
        return None
    elem_type = primitives.to_signed(cursor.bits, 4)
    if cursor.position == cursor.stop:
        return types.shaped(Tensor, elem_type, None, None)
    if not _enters_last(cursor, 2):
        return None
    dims = []
    while cursor.advance():
        if cursor.tag != 1 << 3 | kinds.DELIMITED:
            return None
        cursor.position, cursor.stop = cursor.start, cursor.position
        dim = _plain_dim(cursor)
        if dim is None:
            return None
        cursor.stop = len(encoded)
        dims.append(dim)
    return types.shaped(Tensor, elem_type, tuple(dims), None)


def held_tensor(attributes: bytes) -> bytes | None:
    """The serialised tensor in a node's serialised attributes, if they are a `value` and nothing more."""
    cursor = reader.open_cursor(_NO_FIELDS, Buffer(attributes), 0, len(attributes))
    if not _enters_last(cursor, 5) or _next_bytes(cursor, 1) != b"value":
        return None
    tensor = _next_bytes(cursor, 5)
    has_type = cursor.advance() and cursor.tag == 20 << 3 | kinds.VARINT and cursor.bits == _TENSOR_ATTRIBUTE
    return tensor if has_type and cursor.position == cursor.stop else None


def _next_bytes(cursor: Cursor, number: int) -> bytes | None:
    if not cursor.advance() or cursor.tag != number << 3 | kinds.DELIMITED:
        return None
    return primitives.bytes_at(cursor.data, cursor.start, cursor.position)


def _enters_last(cursor: Cursor, number: int) -> bool:
    """Steps into the next field, if that is the last one, and a message with this number."""
    if not cursor.advance() or cursor.tag != number << 3 | kinds.DELIMITED or cursor.position < cursor.stop:
        return False
    cursor.position = cursor.start
    return True


def _plain_dim(cursor: Cursor) -> Dim | None:
    if not cursor.advance():
        return UNKNOWN
    if cursor.position < cursor.stop:
        return None
    if cursor.tag == 1 << 3 | kinds.VARINT:
        return None if cursor.bits >> 63 else cursor.bits
    if cursor.tag != 2 << 3 | kinds.DELIMITED:
        return None
    text = primitives.text_at(cursor.data, cursor.start, cursor.position)
    dim = parse_dim(text) if type(text) is str and text.isidentifier() else UNKNOWN
    return None if dim is UNKNOWN else dim


def encode_tensor(known: Any, texts: Any) -> bytes:
    """The serialised type of a tensor that has an element type. `texts[formula]` spells a size, or is empty."""
    writer = WireWriter()
    tensor_mark = writer.begin(1)
    writer.put_integer(1, known.elem_type)
    dims = known.dims
    if dims is not None:
        shape_mark = writer.begin(2)
        for dim in dims:
            dim_mark = writer.begin(1)
            if isinstance(dim, int):
                writer.put_integer(1, dim)
            elif dim is not UNKNOWN and (text := texts[dim]):
                writer.put_string(2, text)
            writer.end(dim_mark)
        writer.end(shape_mark)
    writer.end(tensor_mark)
    return writer.joined()
