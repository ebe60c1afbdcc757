"""Packing small codes into words, and back. Both are changes of radix: codes to groups, to bits, to words."""

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.idioms import (
    END,
    dim,
    element_of,
    reshaped,
    vector,
)
from fastonnx._bodies.writer import BodyWriter, Unwritable, require
from fastonnx._element_types import ELEMENT_TYPES, INT64, UINT8, UINT32
from fastonnx.graph import Value


@defines("Pack")
def pack(
    op: BodyWriter,
    x: Value,
    *,
    axis: int,
    bits: int | None,
    group_size: int | None,
    output_type: int,
    radix: int | None,
) -> Value:
    require(output_type in (UINT8.number, UINT32.number))
    word = ELEMENT_TYPES[output_type]
    radix, group_size, width = _grouping(bits, radix, group_size)
    stream = _digits(op, _numbers(op, _rows(op, x, axis), radix, group_size), 2, width)
    return op.cast(_unrowed(op, _numbers(op, stream, 2, word.bits), x, axis), word)


@defines("Unpack")
def unpack(
    op: BodyWriter, x: Value, count: Value, *, axis: int, bits: int | None, group_size: int | None, radix: int | None
) -> Value:
    radix, group_size, width = _grouping(bits, radix, group_size)
    stream = _digits(op, _rows(op, x, axis), 2, element_of(x).bits)
    codes = _digits(op, _numbers(op, stream, 2, width), radix, group_size)
    return op.cast(_unrowed(op, op.Slice(codes, [0], op.Unsqueeze(count, [0]), [2]), x, axis), UINT8)


def _grouping(bits: int | None, radix: int | None, group_size: int | None) -> tuple[int, int, int]:
    """The radix, the codes in a group and the bits that a group takes, from either spelling."""
    if bits is not None:
        require(1 <= bits <= 8 and radix is None and group_size is None)
        return 2**bits, 1, bits
    if radix is None or group_size is None:
        raise Unwritable
    require(2 <= radix <= 256 and 1 <= group_size < 63 and radix**group_size <= END)
    return radix, group_size, (radix**group_size - 1).bit_length()


def _around(op: BodyWriter, x: Value, axis: int) -> tuple[Value, Value]:
    """The dimensions before and after an axis."""
    return op.Shape(x, end=axis), op.Shape(x, start=END if axis == -1 else min(axis + 1, END))


def _rows(op: BodyWriter, x: Value, axis: int) -> Value:
    """`x` in int64 and in three dimensions, of which `axis` is the last."""
    before, after = _around(op, x, axis)
    folded = reshaped(op, op.cast(x, INT64), op.ReduceProd(before), dim(op, x, axis), op.ReduceProd(after))
    return op.Transpose(folded, perm=[0, 2, 1])


def _unrowed(op: BodyWriter, rows: Value, original: Value, axis: int) -> Value:
    """The reverse of `_rows`, for rows of a new length."""
    before, after = _around(op, original, axis)
    return reshaped(op, op.Transpose(rows, perm=[0, 2, 1]), before, dim(op, rows, 2), after)


def _numbers(op: BodyWriter, digits: Value, radix: int, size: int) -> Value:
    """Each `size` digits of a row as one number, lowest digit first. The last number is filled up with zeros."""
    if size == 1:
        return digits
    length = dim(op, digits, 2)
    count = (length + (size - 1)) / size
    filled = op.Pad(digits, vector(op, 0, count * size - length), axes=[2])
    grouped = reshaped(op, filled, op.Shape(digits, end=2), count, size)
    return op.MatMul(grouped, [radix**place for place in range(size)])


def _digits(op: BodyWriter, numbers: Value, radix: int, size: int) -> Value:
    """The reverse of `_numbers`."""
    if size == 1:
        return numbers
    digits = op.Mod(op.Unsqueeze(numbers, [3]) / [radix**place for place in range(size)], radix)
    return reshaped(op, digits, op.Shape(numbers, end=2), dim(op, numbers, 2) * size)
