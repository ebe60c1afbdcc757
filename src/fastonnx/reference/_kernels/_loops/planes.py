# cython: cdivision=True, infer_types=True
"""Slides a window over each plane of an image, for convolution and pooling. `_planes.Layout` has the geometry.

A plane is first copied to a padded stage, with one part for each remainder by the strides. What a tap is on, in all
the windows, is then one contiguous run of the stage, whatever the strides, dilations and pads.
"""

# The C names are declared in the .pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return"

from typing import Any

import cython

Pointer = Any


def slide(layout: Any, action: str, x: Any, weights: Any, y: Any, first: int, stop: int) -> None:
    """With these planes of x: "stage" them in y, "unfold" them, take the "max", or "sum" by channels' weights."""
    plan = cython.declare(Plan)
    plan.copies, plan.copy_count = cython.cast(cython.pointer(int64_t), data_of(layout.copies)), len(layout.copies)
    plan.taps, plan.tap_count = cython.cast(cython.pointer(int64_t), data_of(layout.taps)), len(layout.taps)
    plan.rows, plan.columns, plan.pitch = layout.rows, layout.columns, layout.pitch
    plan.down, plan.across = layout.down, layout.across
    source, target = cython.cast(cython.p_float, data_of(x)), cython.cast(cython.p_float, data_of(y))
    factors = cython.cast(cython.p_float, data_of(weights))
    unfolds, is_max, channels, plane_size = action == "unfold", action == "max", len(weights), layout.plane_size
    outputs = plan.rows * plan.columns * (plan.tap_count if unfolds else 1)
    # The loops read and write whole blocks, so the stage and the results have room past their ends.
    staged = layout.stage_size + 64
    stage = cython.cast(cython.p_float, malloc(4 * (staged + plan.rows * plan.pitch + 80)))
    if not stage:
        raise MemoryError
    only_stages = action == "stage"
    with cython.nogil:
        for index in range(staged):
            stage[index] = -INFINITY if is_max else 0
        for plane in range(first, stop):
            _stage(cython.address(plan), source + plane * plane_size, stage)
            if only_stages:
                memcpy(target + plane * (staged - 64), stage, 4 * (staged - 64))
                continue
            output, end = target + plane * outputs, target + stop * outputs
            if unfolds:
                _unfold(cython.address(plan), stage, output, end)
                continue
            _combine(cython.address(plan), stage, is_max, factors + plane % channels * plan.tap_count, stage + staged)
            _copy_rows(output, end, stage + staged, plan.rows, plan.columns, plan.pitch)
    free(stage)


def _stage(plan: Pointer, plane: Pointer, stage: Pointer) -> None:
    across = plan.across
    for index in range(plan.copy_count):
        copy = plan.copies + 4 * index
        columns = copy[3]
        for row in range(copy[2]):
            source, target = plane + copy[0] + row * plan.down, stage + copy[1] + row * plan.pitch
            if across == 1:
                memcpy(target, source, 4 * columns)
            elif across == 2:  # With the step known, it is vectorised.
                for column in range(columns):
                    target[column] = source[2 * column]
            else:
                for column in range(columns):
                    target[column] = source[across * column]


def _copy_rows(target: Pointer, end: Pointer, source: Pointer, rows: int, columns: int, pitch: int) -> None:
    """A short row is copied in whole blocks, whose excess the next row overwrites. Nothing is written past `end`."""
    for row in range(rows):
        if columns > 64 or end - target < columns + 16:
            memcpy(target, source + row * pitch, 4 * columns)
        else:
            for block in range(4):
                if 16 * block < columns:
                    memcpy(target + 16 * block, source + row * pitch + 16 * block, 64)
        target += columns


def _unfold(plan: Pointer, stage: Pointer, y: Pointer, end: Pointer) -> None:
    for tap in range(plan.tap_count):
        _copy_rows(y + tap * plan.rows * plan.columns, end, stage + plan.taps[tap], plan.rows, plan.columns, plan.pitch)


def _combine(plan: Pointer, stage: Pointer, is_max: bool, weights: Pointer, results: Pointer) -> None:
    """Three taps at a time, on a part of the results that stays in the first-level cache."""
    length = ((plan.rows - 1) * plan.pitch + plan.columns + 15) & ~15
    for part in range((length + 1023) >> 10):
        y, under, count = results + 1024 * part, stage + 1024 * part, min(length - 1024 * part, 1024)
        for i in range(count):
            y[i] = -INFINITY if is_max else 0
        tap = 0
        while tap + 3 <= plan.tap_count:
            a, b, c = under + plan.taps[tap], under + plan.taps[tap + 1], under + plan.taps[tap + 2]
            u, v, w = weights[tap], weights[tap + 1], weights[tap + 2]
            if is_max:
                for i in range(count):
                    y[i] = larger(larger(y[i], a[i]), larger(b[i], c[i]))
            else:
                for i in range(count):
                    y[i] = y[i] + u * a[i] + v * b[i] + w * c[i]
            tap += 3
        for left in range(tap, plan.tap_count):
            a, u = under + plan.taps[left], weights[left]
            for i in range(count):
                y[i] = larger(y[i], a[i]) if is_max else y[i] + u * a[i]
