"""All pointer work, and the only code that differs between the compiled and the plain build.

An `Address` is a C pointer when compiled and the bytes-like object itself when plain, so `data[i]` works on both.
Nothing here checks bounds: callers do.
"""

# The C functions are declared in primitives.pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return, no-redef"

import struct
import weakref
from typing import Any

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

Address = Any
Borrowed = Any

COMPILED: bool = cython.compiled

# Names recur (operator types, attribute names, a node's output as the next one's input). Sharing them saves memory
# and lets dictionaries reuse their hashes.
_recent_texts = [""] * 256


def address_of(owner: Any) -> Address:
    """Where the contents of `owner` start. Valid while it lives and keeps its size."""
    if cython.compiled:
        PyObject_GetBuffer(owner, cython.address(view), 0)
        address = cython.cast(cython.p_uchar, view.buf)
        PyBuffer_Release(cython.address(view))
        return address
    else:
        return owner


def new_scratch(size: int) -> bytearray:
    """Bytes of any content."""
    if cython.compiled:
        return PyByteArray_FromStringAndSize(cython.NULL, size)
    else:
        return bytearray(size)


def grow_scratch(scratch: bytearray, size: int) -> int:
    """Add bytes of any content, which take no memory until they are written."""
    if cython.compiled:
        PyByteArray_Resize(scratch, size)
        prefer_huge_pages(address_of(scratch), size)
    else:
        scratch.extend(bytes(size - len(scratch)))
    return 0


def concatenated(views: list[memoryview]) -> bytes:
    """`b"".join`, which for megabytes spends most of its time waiting for small pages of memory."""
    if cython.compiled:
        size = sum(map(len, views))
        whole = PyBytes_FromStringAndSize(cython.NULL, size)
        target = address_of(whole)
        prefer_huge_pages(target, size)
        for view in views:
            size = len(view)
            memcpy(target, address_of(view), size)
            target += size
        return whole
    else:
        return b"".join(views)


def bytes_at(data: Address, start: int, stop: int) -> bytes:
    if cython.compiled:
        return data[start:stop]
    else:
        return bytes(data[start:stop])


def text_at(data: Address, start: int, stop: int) -> Any:
    """The UTF-8 text in a range, or its bytes if they are not UTF-8."""
    if cython.compiled:
        length = stop - start
        place = _hash_of_ascii(data + start, length) if length <= 128 else -1
        if place >= 0:
            text = _recent_texts[place]
            if PyUnicode_GET_LENGTH(text) != length or memcmp(PyUnicode_DATA(text), data + start, length):
                text = PyUnicode_New(length, 127)
                memmove(PyUnicode_DATA(text), data + start, length)  # memcpy would become a slow `rep movs`
                _recent_texts[place] = text
            return text
    raw = bytes_at(data, start, stop)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


def _hash_of_ascii(data: Address, length: int) -> int:
    """Eight bits that depend on every byte, or -1 if one is not ASCII. Compiled only."""
    mixed = length
    bits = 0
    if length < 8:
        for position in range(length):
            bits = bits << 8 | data[position]
        mixed ^= bits
    else:
        for position in range(0, length, 8):
            memcpy(cython.address(word), data + min(position, length - 8), 8)
            bits |= word
            mixed = (mixed ^ word ^ (mixed >> 29)) * 0x5BD1E995
    if (bits | bits >> 32) >> 7 & 0x01010101:
        return -1
    return ((mixed ^ (mixed >> 32)) * 0x5BD1E995 >> 22) & 255


def ascii_length(text: str) -> int:
    """The length of `text` if it is ASCII, else -1."""
    if cython.compiled:
        return PyUnicode_GET_LENGTH(text) if PyUnicode_IS_ASCII(text) else -1
    else:
        return len(text) if text.isascii() else -1


def put_ascii(target: Address, position: int, text: str) -> None:
    if cython.compiled:
        memcpy(target + position, PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text))
    else:
        target[position : position + len(text)] = text.encode()


def move(target: Address, position: int, source: Address, start: int, stop: int) -> None:
    """Copy a range, which may overlap its destination."""
    if cython.compiled:
        memmove(target + position, source + start, stop - start)
    else:
        target[position : position + stop - start] = source[start:stop]


def same_bytes(first: Address, first_start: int, second: Address, second_start: int, length: int) -> bool:
    if cython.compiled:
        return memcmp(first + first_start, second + second_start, length) == 0
    else:
        return bytes(first[first_start : first_start + length]) == bytes(second[second_start : second_start + length])


def to_unsigned(number: int) -> int:
    """The two's complement bits of a 64-bit integer."""
    if cython.compiled:
        return number
    else:
        return number % 2**64


def to_signed(bits: int, width: int) -> int:
    """The integer in the low `width` bytes, 4 or 8, of `bits`."""
    if cython.compiled:
        if width == 4:
            return cython.cast(cython.int, bits)
        return bits
    else:
        half = 1 << (8 * width - 1)
        return (bits + half) % (2 * half) - half


def float_from_bits(bits: int) -> float:
    if cython.compiled:
        memcpy(cython.address(single), cython.address(bits), 4)
        return single
    else:
        return struct.unpack("<f", bits.to_bytes(4, "little"))[0]


def float_bits(number: float) -> int:
    """The bits of the float32 nearest to `number`; infinity's if it is too large."""
    if cython.compiled:
        single = number
        memcpy(cython.address(bits), cython.address(single), 4)
        return bits
    else:
        try:
            return int.from_bytes(struct.pack("<f", number), "little")
        except OverflowError:
            return 0x7F800000 if number > 0 else 0xFF800000


def allocate(cls: Any) -> Any:
    """An instance of `cls` on which `__init__` has not run."""
    if cython.compiled:
        c_type = cython.cast(cython.pointer(PyTypeObject), cls)
        return c_type.tp_new(c_type, (), cython.NULL)
    else:
        return object.__new__(cls)


def blank(cls: Any) -> Any:
    """An instance of a Python class with slots, made without its `__new__`, and hidden as by `untrack`."""
    if cython.compiled:
        instance = PyType_GenericAlloc(cython.cast(cython.pointer(PyTypeObject), cls), 0)
        untrack(instance)
        return instance
    else:
        return object.__new__(cls)


def call(function: Any, arguments: tuple[Any, ...], names: tuple[str, ...]) -> Any:
    """`function(*arguments)`, with the last of them passed under these names. No dictionary is made."""
    count = len(arguments) - len(names)
    if cython.compiled:
        return PyObject_Vectorcall(function, PySequence_Fast_ITEMS(arguments), count, names)
    else:
        return function(*arguments[:count], **dict(zip(names, arguments[count:], strict=True)))


def untrack(container: object) -> None:
    """Hide an object that can be in no cycle from the garbage collector, which would otherwise keep visiting it."""
    if cython.compiled and PyObject_IS_GC(container):
        PyObject_GC_UnTrack(cython.cast(cython.p_void, container))


def track(container: object) -> None:
    """Undo `untrack`."""
    if cython.compiled and PyObject_IS_GC(container) and not PyObject_GC_IsTracked(container):
        PyObject_GC_Track(cython.cast(cython.p_void, container))


def empty_slots(count: int) -> list[Any]:
    """An untracked list of `count` Nones."""
    if cython.compiled:
        slots = PyList_New(count)
        for index in range(count):
            Py_INCREF(None)
            PyList_SET_ITEM(slots, index, None)
        PyObject_GC_UnTrack(cython.cast(cython.p_void, slots))
        return slots
    else:
        return [None] * count


def borrow(owner: object) -> Borrowed:
    """A reference that does not keep `owner` alive. The owner must overwrite it with `borrow(None)` before it dies."""
    if cython.compiled:
        return cython.cast(cython.p_void, owner)
    else:
        return None if owner is None else weakref.ref(owner)


def resolve(reference: Borrowed) -> Any:
    if cython.compiled:
        # CPython puts off freeing deeply nested objects, so a dead owner may not have run its clean-up yet.
        if reference == cython.NULL or Py_REFCNT(cython.cast(cython.pointer(PyObject), reference)) == 0:
            return None
        return cython.cast(object, reference)
    else:
        return None if reference is None else reference()
