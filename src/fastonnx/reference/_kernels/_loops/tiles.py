# cython: cdivision=True, infer_types=True
"""Runs a program of elementwise functions and row reductions, on one tile of its arrays at a time.

A tile is a block of the last two axes that fits the first-level cache, so values between instructions never reach
memory. `_fusion.programs` makes the tables, all of int64:

| table | a row for each | holds |
|---|---|---|
| `code` | instruction | its function, the place that it writes, and three that it reads (or -1) |
| `axes` | axis | its size, and the size of a tile |
| `layouts` | place: the arrays, then the registers | its step in bytes along each axis, and its element's size |
"""

# The C names are declared in the .pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return"

from typing import Any

import cython

from fastonnx.reference._kernels._loops import vectors

Pointer = Any

if cython.compiled:
    CODES = vectors.codes()
    MAXIMUM, FILL, SUM, MAX = CODES["maximum"], CODES["fill"], CODES["sum"], CODES["max"]
    apply = cython.cast(apply_t, cython.cast(cython.size_t, vectors.entry_address()))


def run(code: Any, axes: Any, layouts: Any, arrays: list[Any], first: int, stop: int) -> None:
    """The tiles with these numbers."""
    rank, count, given, length = len(axes), len(layouts), len(arrays), len(code)
    instructions, sizes, steps = _table(code), _table(axes), _table(layouts)
    room = 0
    for index in range(given, count):
        room += _register_bytes(steps + index * (rank + 1), sizes, rank)
    places = cython.cast(cython.pointer(Place), malloc(count * cython.sizeof(Place) + room + 64))
    if not places:
        raise MemoryError
    try:
        scratch = aligned(cython.cast(cython.p_char, places + count))
        for index in range(count):
            layout = steps + index * (rank + 1)
            places[index].down, places[index].across = layout[rank - 2], layout[rank - 1]
            places[index].is_bool = layout[rank] == 1
            if index < given:
                places[index].origin = cython.cast(cython.p_char, data_of(arrays[index]))
            else:
                places[index].data = scratch
                scratch += _register_bytes(layout, sizes, rank)
        with cython.nogil:
            for tile in range(first, stop):
                _run_tile(tile, instructions, length, sizes, steps, rank, places, given)
    finally:
        free(places)


def _table(array: Any) -> Pointer:
    return cython.cast(cython.pointer(int64_t), data_of(array))


def _register_bytes(layout: Pointer, sizes: Pointer, rank: int) -> int:
    return (layout[rank - 2] * sizes[2 * rank - 3] + 63) & ~63


def _run_tile(
    tile: int, code: Pointer, length: int, sizes: Pointer, steps: Pointer, rank: int, places: Pointer, given: int
) -> None:
    rows = columns = 0
    for index in range(given):
        places[index].data = places[index].origin
    for axis in range(rank - 1, -1, -1):
        size, side = sizes[2 * axis], sizes[2 * axis + 1]
        tiles = (size + side - 1) // side
        start, tile = tile % tiles * side, tile // tiles
        for index in range(given):
            places[index].data += start * steps[index * (rank + 1) + axis]
        if axis == rank - 1:
            columns = min(side, size - start)
        elif axis == rank - 2:
            rows = min(side, size - start)
    for index in range(length):
        instruction = code + 5 * index
        if instruction[0] in (SUM, MAX):
            _reduce(instruction[0], places + instruction[1], places + instruction[2], rows, columns)
        else:
            _map(instruction, places, rows, columns)


def _map(instruction: Pointer, places: Pointer, rows: int, columns: int) -> None:
    operands = cython.declare(Place[3])
    function, target, count, dense = instruction[0], places + instruction[1], 0, True
    while count < 3 and instruction[2 + count] >= 0:
        operands[count] = places[instruction[2 + count]]
        if target.across == 0:  # One value for each row, so the column is worked on as if it were a row.
            operands[count].across = operands[count].down
        dense &= operands[count].down == columns * operands[count].across
        count += 1
    if target.across == 0:
        rows, columns = 1, rows
    elif dense and target.down == 4 * columns:
        rows, columns = 1, rows * columns
    a, b = cython.address(operands[0]), cython.address(operands[1 if count > 1 else 0])
    takes_single = b.across == 0 and function <= MAXIMUM
    if count == 3 or a.across != 4 or not (b.across == 4 or takes_single):
        _map_staged(function, target, operands, count, rows, columns)
        return
    function = ~function if takes_single else function
    for row in range(rows):
        apply(function, _row(target, row), _row(a, row), _row(b, row), cython.NULL, columns)


def _row(place: Pointer, row: int) -> Pointer:
    return cython.cast(cython.p_float, place.data + row * place.down)


def _map_staged(function: int, target: Pointer, operands: Pointer, count: int, rows: int, columns: int) -> None:
    staged, room = cython.declare(cython.p_float[3]), cython.declare(cython.float[1552])
    stage = cython.cast(cython.p_float, aligned(cython.cast(cython.p_char, room)))
    staged[0] = staged[1] = staged[2] = stage
    for row in range(rows):
        for part in range((columns + 511) >> 9):
            start = part << 9
            width = min(columns - start, 512)
            for index in range(count):
                # A value that was spread for the part before is still there.
                if operands[index].across != 0 or (part == 0 and (row == 0 or operands[index].down != 0)):
                    staged[index] = _staged(operands + index, row, start, width, stage + 512 * index)
            apply(function, _row(target, row) + start, staged[0], staged[1], staged[2], width)


def _reduce(function: int, target: Pointer, source: Pointer, rows: int, columns: int) -> None:
    stage = cython.declare(cython.float[512])
    partial = 0
    for row in range(rows):
        result = 0 if function == SUM else -INFINITY
        for part in range((columns + 511) >> 9):
            width = min(columns - (part << 9), 512)
            elements = _staged(source, row, part << 9, width, stage)
            apply(function, cython.address(partial), elements, elements, elements, width)
            if function == SUM:
                result += partial
            elif partial > result or partial != partial:
                result = partial
        _row(target, row)[0] = result


def _staged(place: Pointer, row: int, start: int, width: int, stage: Pointer) -> Pointer:
    """A part of a row as contiguous floats: where it is, if it is that already, and else copied to `stage`."""
    data = place.data + row * place.down + start * place.across
    if place.is_bool:
        for index in range(width):
            stage[index] = data[index * place.across] != 0
    elif place.across == 4:
        return cython.cast(cython.p_float, data)
    elif place.across == 0:
        apply(FILL, stage, cython.cast(cython.p_float, data), stage, stage, width)
    else:
        for index in range(width):
            stage[index] = cython.cast(cython.p_float, data + index * place.across)[0]
    return stage
