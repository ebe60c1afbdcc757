"""From traced formulas to the tables that `_loops.tiles` runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial, wraps
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np

from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._buffers import empty
from fastonnx.reference._kernels._fusion.tracing import FLOAT, Rows, Traced
from fastonnx.reference._kernels._loops.threads import in_parallel
from fastonnx.reference._kernels._registry import Array

if _loops.COMPILED:
    from fastonnx.reference._kernels._loops.tiles import CODES, run

_SMALLEST_FUSED = 2**13  # Elements. For fewer, numpy is done before a program has started.
_TILE = 2**11
_COMMUTATIVE = ("add", "multiply", "maximum")
_REDUCTIONS = ("sum", "max")
# How many additions each is worth, and each array that is read or written.
_COSTS = dict.fromkeys(("exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos"), 8) | {"divide": 3, "sqrt": 3}
_ARRAY_COST = 3


def is_worth_fusing(values: Iterable[Any]) -> bool:
    for each in values:  # noqa: SIM110 (a generator would cost more than most small kernels)
        if type(each) is np.ndarray and each.size >= _SMALLEST_FUSED and each.dtype == FLOAT:
            return True
    return False


def partitioned(results: Iterable[Traced]) -> list[list[Traced]]:
    """Into lists that one program each can compute: those that have one shape, and see it as the same rows."""
    parts: dict[tuple[tuple[int, ...], Rows | None], list[Traced]] = {}
    for result in sorted(dict.fromkeys(results), key=lambda each: each.rows is None):
        alike = [key for key in parts if result.rows is None and key[0] == result.shape]
        parts.setdefault(alike[0] if alike else ((result.rows or result).shape, result.rows), []).append(result)
    return list(parts.values())


def _in_order(results: Sequence[Traced]) -> list[Traced]:
    """Each after its operands."""
    ordered: dict[Traced, None] = {}
    pending = list(reversed(results))
    while pending:
        if missing := [operand for operand in pending[-1].operands if operand not in ordered]:
            pending += reversed(missing)
        else:
            ordered[pending.pop()] = None
    return list(ordered)


class _Tables(NamedTuple):
    code: Array
    axes: Array
    layouts: Array
    tiles: int
    order: list[int]  # Of the axes in the results' memory.
    copied: list[int]  # The positions of the arrays in which a row's elements are not evenly spaced.


class Program:
    """Computes one of `partitioned`'s lists from arrays for the keys in `inputs`, which have the traced shapes."""

    def __init__(self, results: Sequence[Traced]) -> None:
        self._rows = results[0].rows
        self._shape = (self._rows or results[0]).shape
        self._results = results
        ordered = _in_order(results)
        inputs = [each for each in ordered if each.function == "input"]
        constants = [each for each in ordered if each.function == "constant"]
        self.inputs = [each.source for each in inputs]
        self._constants = [each.source for each in constants]
        self._leaves, self._computed = inputs + constants, [each for each in ordered if each.operands]
        cost = sum(_COSTS.get(each.function, 1) * each.size for each in self._computed)
        self._work = cost + _ARRAY_COST * sum(each.size for each in (*self._leaves, *results))
        self._latest: tuple[object, Any] = None, None

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        arrays, strides = [*inputs, *self._constants], [each.strides for each in inputs]
        known, tables = self._latest
        if known != strides:
            tables = self._tables(arrays)
            self._latest = strides, tables
        code, axes, layouts, tiles, order, copied = tables
        for position in copied:
            arrays[position] = self._with_whole_rows(arrays[position])
        if order:
            back = np.argsort(order)
            results = [empty([self._shape[axis] for axis in order], FLOAT).transpose(back) for _ in self._results]
        else:
            results = [empty(each.shape, FLOAT) for each in self._results]
        in_parallel(partial(run, code, axes, layouts, arrays + results), tiles, self._work)
        return tuple(results)

    def _is_uneven(self, leaf: Array) -> bool:
        steps = _broadcast_steps(leaf.shape, leaf.strides, len(self._shape))
        split = self._rows.split if self._rows else len(steps)
        row = [(size, step) for size, step in zip(self._shape[split:], steps[split:], strict=True) if size > 1]
        return any(outer != size * step for (_, outer), (size, step) in pairwise(row))

    def _with_whole_rows(self, leaf: Array) -> Array:
        assert self._rows is not None
        row = self._shape[self._rows.split :]
        return np.ascontiguousarray(np.broadcast_to(leaf, np.broadcast_shapes(leaf.shape, row)))

    def _tables(self, leaves: Sequence[Array]) -> _Tables:
        copied = [position for position, each in enumerate(leaves) if self._is_uneven(each)]
        leaves = [self._with_whole_rows(each) if at in copied else each for at, each in enumerate(leaves)]
        steps = [_broadcast_steps(each.shape, each.strides, len(self._shape)) for each in leaves]
        order = [] if self._rows else _memory_order(self._shape, steps)
        axes = order or range(len(self._shape))
        steps = [[each[axis] for axis in axes] for each in steps]
        steps += [_contiguous_steps([each.shape[axis] for axis in axes]) for each in self._results]
        sizes, steps = _merged([self._shape[axis] for axis in axes], steps, self._rows.split if self._rows else None)
        # A tall tile uses the whole of each cache line that a transposed array brings in.
        is_transposed = any(0 < abs(each[-2]) < abs(each[-1]) for each in steps)
        columns = sizes[-1] if self._rows else min(sizes[-1], _TILE // 16 if is_transposed else _TILE)
        sides = [*[1] * (len(sizes) - 2), min(max(_TILE // columns, 1), sizes[-2]), columns]
        code, registers = self._code([each[-1] != 0 for each in steps])
        widths = [each.itemsize for each in leaves] + [4] * len(self._results)
        layouts = [[*each, width] for each, width in zip(steps, widths, strict=True)]
        layouts += [[*[0] * (len(sizes) - 2), 4 * columns if wide else 4, 4 * wide, 4] for wide in registers]
        tiling = list(zip(sizes, sides, strict=True))
        tiles = prod(-(-size // side) for size, side in tiling)
        return _Tables(_table(code), _table(tiling), _table(layouts), tiles, order, copied)

    def _code(self, is_wide: list[bool]) -> tuple[list[list[int]], list[bool]]:
        """The instructions, and whether each register is wide. A place that is not has one value for each row."""
        places = {each: place for place, each in enumerate((*self._leaves, *self._results))}
        last_readers = {operand: each for each in self._computed for operand in each.operands}
        arrays, code = len(places), []
        free: dict[bool, list[int]] = {False: [], True: []}
        for each in self._computed:
            reads = [places[operand] for operand in each.operands]
            if each.function in _COMMUTATIVE and not is_wide[reads[0]]:
                reads.reverse()  # A single value is fastest second.
            if each not in places:
                wide = each.function not in _REDUCTIONS and any(is_wide[place] for place in reads)
                if not free[wide]:
                    free[wide].append(len(is_wide))
                    is_wide.append(wide)
                places[each] = free[wide].pop()
            code.append([CODES[each.function], places[each], *reads, -1, -1][:5])
            for operand in dict.fromkeys(each.operands):
                if last_readers[operand] is each and places[operand] >= arrays:
                    free[is_wide[places[operand]]].append(places[operand])
        return code, is_wide[arrays:]


def _table(rows: Sequence[Sequence[int]]) -> Array:
    return np.array(rows, np.int64)


def _broadcast_steps(shape: Sequence[int], strides: Sequence[int], rank: int) -> list[int]:
    return [0] * (rank - len(shape)) + [step if size > 1 else 0 for size, step in zip(shape, strides, strict=True)]


def _contiguous_steps(shape: Sequence[int]) -> list[int]:
    return [4 * prod(shape[axis + 1 :]) if size > 1 else 0 for axis, size in enumerate(shape)]


def _memory_order(shape: Sequence[int], steps: Sequence[Sequence[int]]) -> list[int]:
    """If every array of the whole shape has its last axis transposed, the first's order of axes; else nothing."""
    long = [axis for axis, size in enumerate(shape) if size > 1]
    whole = [each for each in steps if all(each[axis] for axis in long)]
    if not (long and whole) or any(abs(each[long[-1]]) == min(abs(each[axis]) for axis in long) for each in whole):
        return []
    return sorted(range(len(shape)), key=lambda axis: -abs(whole[0][axis]))


def _merged(shape: Sequence[int], steps: list[list[int]], split: int | None) -> tuple[list[int], list[list[int]]]:
    """With each axis but the `split` joined to the one before, where every array allows. At least two stay."""
    sizes, merged = [1, 1], [[0] * len(steps)] * 2
    for axis, size in enumerate(shape):
        along = [each[axis] for each in steps]
        if size == 1:
            continue
        if axis != split and len(sizes) > 2 and merged[-1] == [size * step for step in along]:
            sizes[-1], merged[-1] = sizes[-1] * size, along
        else:
            sizes.append(size)
            merged.append(along)
    start = min(2, len(sizes) - 2)
    return sizes[start:], [list(each) for each in zip(*merged[start:], strict=True)]


def fused(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Makes one pass of a function of arrays and of keywords that can be hashed, where that is possible and faster.

    It returns one array or a tuple. Each must be computed, and all must have one shape or be reductions of it.
    """

    @lru_cache(maxsize=64)
    def compiled(*shapes: tuple[int, ...], **keywords: Any) -> tuple[Program, bool] | None:
        try:
            results = formula(*[Traced("input", (), shape, source=at) for at, shape in enumerate(shapes)], **keywords)
        except Exception:  # If it is the caller's fault, numpy will raise it again.
            return None
        return Program(results if type(results) is tuple else [results]), type(results) is tuple

    @wraps(formula)
    def compute(*arrays: Array, **keywords: Any) -> Any:
        suits = _loops.COMPILED and is_worth_fusing(arrays) and {each.dtype for each in arrays} == {FLOAT}
        if not (suits and (found := compiled(*[each.shape for each in arrays], **keywords))):
            return formula(*arrays, **keywords)
        program, gives_tuple = found
        results = program(*[arrays[at] for at in program.inputs])
        return results if gives_tuple else results[0]

    return compute
