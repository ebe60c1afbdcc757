# cython: cdivision=True, infer_types=True
"""Matrix products of float32 with AVX-512. `_products.Product` describes one.

The right matrix is copied to a panel of up to 64 columns that stays in the second-level cache, and six rows of the
left one at a time are multiplied by it in registers. Unlike BLAS, this never copies the left matrix, fetches the next
panel meanwhile, fills a convolution's panel straight from the image, and runs on the threads of our other loops.
"""

# The C names are declared in the .pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return"

from typing import Any

import cython

Pointer = Any


def is_supported() -> bool:
    return bool(has_avx512())


def multiply(product: Any, a: Any, b: Any, bias: Any, finish: Any, y: Any, first: int, stop: int) -> None:
    """These blocks, which are numbered by matrix of the stack, then by panel, then by sixes of rows."""
    plan = cython.declare(Plan)
    plan.rows, plan.depth, plan.columns = product.rows, product.depth, product.columns
    plan.a_down, plan.a_across, plan.b_down, plan.b_across = product.steps
    plan.run, plan.pitch, plan.tap_count = product.run, product.pitch, len(product.taps)
    plan.taps = cython.cast(cython.pointer(int64_t), data_of(product.taps))
    origins = cython.cast(cython.pointer(int64_t), data_of(product.origins))
    left, right, result = floats_of(a), floats_of(b), floats_of(y)
    biases = addends = cython.NULL
    plan.low, plan.high = finish.low, finish.high
    if finish.addend is not None:
        addends = floats_of(finish.addend)
    if bias is not None:
        biases = floats_of(bias)
    panels, sixes, vectors = product.panels, (plan.rows + 5) // 6, (plan.columns + 15) // 16
    plan.layer, plan.lookahead = product.layer, product.lookahead
    memory = cython.cast(cython.p_char, malloc(256 * plan.layer + 128))
    if not memory:
        raise MemoryError
    plan.panel = cython.cast(cython.p_float, aligned(memory))
    with cython.nogil:
        for layer in range((plan.depth + plan.layer - 1) // plan.layer):
            block, near = first, layer * plan.layer
            while block < stop:
                matrix, panel, six = block // sixes // panels, block // sixes % panels, block % sixes
                count = min(sixes - six, stop - block)
                plan.a, plan.b = left + origins[3 * matrix], right + origins[3 * matrix + 1]
                plan.bias = biases + origins[3 * matrix + 2] if biases else biases
                plan.y = result + matrix * plan.rows * plan.columns
                plan.addend = addends + (plan.y - result) if addends else addends
                start = 16 * (panel * vectors // panels)
                width = min(16 * ((panel + 1) * vectors // panels), plan.columns) - start
                _multiply_panel(cython.address(plan), 6 * six, min(6 * (six + count), plan.rows), near, start, width)
                block += count
    free(memory)


def _multiply_panel(plan: Pointer, top: int, bottom: int, near: int, start: int, width: int) -> None:
    depth = min(plan.layer, plan.depth - near)
    ahead = plan.b + near * plan.b_down + start + width  # The next panel: four or five lines in each of these rows.
    if plan.b_across == 1:
        _pack_rows(plan, near, depth, start, width)
    else:
        _pack_columns(plan, near, depth, start, width)
    for six in range((bottom - top + 5) // 6):
        row, fetched, step = top + 6 * six, plan.panel, 0
        if six < 5 and plan.tap_count == 1 and plan.b_across == 1:
            fetched, step = ahead + 16 * six, plan.b_down
        # With the number of vectors known, the sums stay in registers.
        if width > 48:
            _multiply_block(plan, 4, row, min(bottom - row, 6), near, depth, start, width, fetched, step)
        elif width > 32:
            _multiply_block(plan, 3, row, min(bottom - row, 6), near, depth, start, width, fetched, step)
        elif width > 16:
            _multiply_block(plan, 2, row, min(bottom - row, 6), near, depth, start, width, fetched, step)
        else:
            _multiply_block(plan, 1, row, min(bottom - row, 6), near, depth, start, width, fetched, step)


def _multiply_block(
    plan: Pointer,
    vectors: int,
    top: int,
    rows: int,
    near: int,
    depth: int,
    start: int,
    width: int,
    fetched: Pointer,
    step: int,
) -> None:
    sums, right = cython.declare(lanes[24]), cython.declare(lanes[4])
    left = cython.declare(cython.p_float[6])
    panel, across, y, down = plan.panel, plan.a_across, plan.y + top * plan.columns + start, plan.columns
    biases = cython.declare(cython.float[6])
    for row in range(6):
        within = min(row, rows - 1)  # Past the last row, that one is multiplied again and not stored.
        left[row] = plan.a + (top + within) * plan.a_down + near * across
        biases[row] = plan.bias[top + within] if plan.bias and near == 0 else 0
        for vector in range(vectors):
            prefetch(y + within * down + 16 * vector)
            prefetch((plan.addend + (y - plan.y) if plan.addend else y) + within * down + 16 * vector)
    for row in range(6):
        for vector in range(vectors):
            sums[4 * row + vector] = spread(biases[row])
    a_down = plan.a_down
    below = left[5] + a_down  # The next block's rows.
    for index in range(depth):
        prefetch(fetched + index * step)
        prefetch(below + (index & 7) * a_down + (index & ~7))
        for vector in range(vectors):
            right[vector] = load_lanes(panel + 64 * index + 16 * vector)
        for row in range(6):
            factor = spread(left[row][index * across])
            for vector in range(vectors):
                sums[4 * row + vector] = multiply_add(factor, right[vector], sums[4 * row + vector])
    # A row at a time, since compilers keep `sums` in registers only if they unroll every loop over it.
    _store_row(plan, y, sums, vectors, width, near, rows > 0)
    _store_row(plan, y + down, sums + 4, vectors, width, near, rows > 1)
    _store_row(plan, y + 2 * down, sums + 8, vectors, width, near, rows > 2)
    _store_row(plan, y + 3 * down, sums + 12, vectors, width, near, rows > 3)
    _store_row(plan, y + 4 * down, sums + 16, vectors, width, near, rows > 4)
    _store_row(plan, y + 5 * down, sums + 20, vectors, width, near, rows > 5)


def _store_row(plan: Pointer, y: Pointer, sums: Pointer, vectors: int, width: int, near: int, exists: bool) -> None:
    """Layers after the first are added to it, and the last is finished."""
    for vector in range(vectors):
        if exists:
            target, count = y + 16 * vector, width - 16 * vector
            total = sums[vector]
            if near:
                total = total + load_first(target, count)
            if near + plan.layer >= plan.depth:
                if plan.addend:
                    total = total + load_first(plan.addend + (target - plan.y), count)
                total = clamped(total, plan.low, plan.high)
            store_first(target, total, count)


def _pack_rows(plan: Pointer, near: int, depth: int, start: int, width: int) -> None:
    sources, targets = cython.declare(Py_ssize_t[64]), cython.declare(Py_ssize_t[65])
    pieces, column = 0, 0
    while column < width:
        line, place = (start + column) // plan.run, (start + column) % plan.run
        sources[pieces], targets[pieces] = line * plan.pitch + place, column
        pieces, column = pieces + 1, min(column + 16, column + plan.run - place, width)
    targets[pieces] = width
    channel, tap = plan.b + near // plan.tap_count * plan.b_down, near % plan.tap_count
    for index in range(depth):
        source, target = channel + plan.taps[tap], plan.panel + 64 * index
        for piece in range(pieces):
            # Each piece overwrites the zeros past the end of the one before.
            count = targets[piece + 1] - targets[piece]
            prefetch(source + sources[piece] + plan.lookahead)
            store_lanes(target + targets[piece], load_first(source + sources[piece], count))
        tap += 1
        if tap == plan.tap_count:
            channel, tap = channel + plan.b_down, 0


def _pack_columns(plan: Pointer, near: int, depth: int, start: int, width: int) -> None:
    """Four perfect shuffles transpose a square of sixteen."""
    square, shuffled = cython.declare(lanes[16]), cython.declare(lanes[16])
    for vector in range((width + 15) >> 4):
        for block in range((depth + 15) >> 4):
            source = plan.b + (start + 16 * vector) * plan.b_across + near + 16 * block
            for lane in range(16):
                count = depth - 16 * block if 16 * vector + lane < width else 0
                square[lane] = load_first(source + lane * plan.b_across, count)
            for _ in range(4):
                for lane in range(8):
                    shuffled[2 * lane] = interleaved(square[lane], square[lane + 8], 0)
                    shuffled[2 * lane + 1] = interleaved(square[lane], square[lane + 8], 8)
                for lane in range(16):
                    square[lane] = shuffled[lane]
            for lane in range(16):
                store_lanes(plan.panel + 64 * (16 * block + lane) + 16 * vector, square[lane])
