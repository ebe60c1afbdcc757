"""Writing fields in one pass. Large payloads are not copied: the output is a list of pieces that refer to them."""

from __future__ import annotations

from typing import Any

from fastonnx._wire import buffer as buffers
from fastonnx._wire import layout as kinds
from fastonnx._wire import primitives
from fastonnx._wire.buffer import Blob, Buffer

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython


@cython.freelist(4)
@cython.no_gc
@cython.cclass
class WireWriter:
    __slots__ = ("_capacity", "_data", "_places", "_scratch", "_shared", "_shared_bytes", "_used")

    def __init__(self) -> None:
        self._capacity = 256
        self._scratch = primitives.new_scratch(self._capacity)
        self._data = primitives.address_of(self._scratch)
        self._used = 0
        # The large payloads, and the place in the scratch bytes at which each belongs.
        self._shared: list[Blob] = []
        self._places: list[int] = []
        self._shared_bytes = 0

    def size(self) -> int:
        return self._used + self._shared_bytes

    def _reserve(self, count: int) -> int:
        if self._used + count > self._capacity:
            self._grow(count)
        return 0

    def _grow(self, count: int) -> int:
        primitives.grow_scratch(self._scratch, 2 * self._capacity + count)
        self._capacity = len(self._scratch)
        self._data = primitives.address_of(self._scratch)
        return 0

    def _varint_at(self, position: int, bits: int) -> int:
        while bits > 127:
            self._data[position] = bits & 127 | 128
            bits >>= 7
            position += 1
        self._data[position] = bits
        return position + 1

    def put_varint(self, bits: int) -> int:
        self._reserve(10)
        self._used = self._varint_at(self._used, bits)
        return 0

    def put_fixed(self, bits: int, width: int) -> int:
        self._reserve(8)
        data, used = self._data, self._used
        for offset in range(width):
            data[used + offset] = bits >> 8 * offset & 255
        self._used = used + width
        return 0

    def put_span(self, buffer: Buffer, start: int, stop: int) -> int:
        """Write a whole payload, or whole fields, as they stand in `buffer`."""
        if stop - start >= buffers.LARGE:
            return self.put_blob(Blob(buffer, start, stop))
        self._reserve(stop - start)
        primitives.move(self._data, self._used, buffer.data, start, stop)
        self._used += stop - start
        return 0

    def put_blob(self, blob: Blob) -> int:
        if blob.stop - blob.start < buffers.LARGE:
            return self.put_raw(blob.read())
        self._shared.append(blob)
        self._places.append(self._used)
        self._shared_bytes += blob.stop - blob.start
        return 0

    def put_raw(self, raw: bytes) -> int:
        length = len(raw)
        if length >= buffers.LARGE:
            return self.put_blob(Blob.of(raw))
        self._reserve(length)
        primitives.move(self._data, self._used, raw, 0, length)
        self._used += length
        return 0

    def put_header(self, number: int, length: int) -> int:
        self.put_varint(number << 3 | kinds.DELIMITED)
        return self.put_varint(length)

    def put_integer(self, number: int, value: int) -> int:
        self.put_varint(number << 3)
        return self.put_varint(primitives.to_unsigned(value))

    def put_float(self, number: int, value: float) -> int:
        self.put_varint(number << 3 | kinds.FIXED32)
        return self.put_fixed(primitives.float_bits(value), 4)

    def put_string(self, number: int, value: Any) -> int:
        """Write a field that holds a `str`, `bytes` or a `Blob`."""
        if type(value) is Blob:
            self.put_header(number, len(value))
            return self.put_blob(value)
        if type(value) is str:
            length = primitives.ascii_length(value)
            if length >= 0:
                self.put_header(number, length)
                self._reserve(length)
                primitives.put_ascii(self._data, self._used, value)
                self._used += length
                return 0
            value = value.encode()
        self.put_header(number, len(value))
        return self.put_raw(value)

    def begin(self, number: int) -> int:
        """Start a field whose length is not known yet. Returns the mark to give to `end`."""
        self.put_header(number, 0)
        return self._used

    def end(self, mark: int) -> int:
        length = self._used - mark
        first = len(self._places)
        while first and self._places[first - 1] >= mark:
            first -= 1
            length += len(self._shared[first])
        extra = 0
        while length >> 7 * (extra + 1):
            extra += 1
        if extra:
            # One byte was left for the length: make room for the rest.
            self._reserve(extra)
            primitives.move(self._data, mark + extra, self._data, mark, self._used)
            self._used += extra
            for index in range(first, len(self._places)):
                self._places[index] += extra
        self._varint_at(mark - 1, length)
        return 0

    def pieces(self) -> list[Blob]:
        """The output. Nothing may be written afterwards."""
        if not self._shared and self._used < buffers.LARGE:
            return [Blob(Buffer(self.joined()), 0, self._used)] if self._used else []
        scratch = Buffer(memoryview(self._scratch))
        pieces = []
        start = 0
        for place, blob in zip(self._places, self._shared, strict=True):
            if place > start:
                pieces.append(Blob(scratch, start, place))
            pieces.append(blob)
            start = place
        if self._used > start:
            pieces.append(Blob(scratch, start, self._used))
        return pieces

    def joined(self) -> bytes:
        """The output, in one piece."""
        if not self._shared and self._used < buffers.LARGE:
            return primitives.bytes_at(self._data, 0, self._used)
        pieces = self.pieces()
        if self._shared and len(pieces) == 1:
            return pieces[0].read()
        return primitives.concatenated([piece.view() for piece in pieces])
