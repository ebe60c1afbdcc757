"""Which part of an axis a Slice keeps, and how a Split divides one."""

from __future__ import annotations

from fastonnx._errors import Contradiction
from fastonnx._symbolic.algebra import UNKNOWN, Dim, at_least, ceil_divide, differ
from fastonnx._symbolic.axes import with_dim
from fastonnx._symbolic.types import Shape, shape_text


def kept_indices(size: int, start: int, end: int, step: int) -> slice:
    """Unlike Python's, a backward slice that starts before the beginning still takes the first element."""
    return slice(start if start >= -size else -size, end, step)


def split_lengths(total: Dim, count: int, given: Shape | None, num_outputs: int | None) -> Shape:
    """The length of each of `count` parts: those `given`, else equal ones. Raises Contradiction if they do not fit."""
    return _equal_lengths(total, count, num_outputs) if given is None else _given_lengths(given, total, count)


def _given_lengths(lengths: Shape, total: Dim, count: int) -> Shape:
    if len(lengths) != count:
        raise Contradiction("split-sizes", f"it has {count} outputs, but {len(lengths)} sizes")
    if any(at_least(-1, length) for length in lengths):
        raise Contradiction("split-sizes", f"the sizes {shape_text(lengths)} include a negative one")
    known = sum([length for length in lengths if length is not UNKNOWN])
    if lengths.count(UNKNOWN) == 1:
        return with_dim(lengths, lengths.index(UNKNOWN), total - known)
    if UNKNOWN not in lengths and differ(known, total):
        raise Contradiction("split-sizes", f"the sizes {shape_text(lengths)} add up to {known}, not to {total}")
    return lengths


def _equal_lengths(total: Dim, count: int, num_outputs: int | None) -> Shape:
    if count == 0 or num_outputs not in (None, count):
        raise Contradiction("split-sizes", f"it has {count} outputs, but num_outputs is {num_outputs}")
    if num_outputs is None:
        if differ(total % count, 0):
            raise Contradiction("split-sizes", f"the size {total} cannot be split into {count} equal parts")
        return (total // count,) * count
    each = ceil_divide(total, count)
    last = total - each * (count - 1)
    if at_least(-1, last):
        raise Contradiction("split-sizes", f"the size {total} is too small for {count} parts of {each}")
    return (*[each] * (count - 1), last)
