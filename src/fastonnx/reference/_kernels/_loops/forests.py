# cython: cdivision=True, infer_types=True
"""Takes samples down decision trees. The tables are those of `ml._forest.Forest`, which has checked them."""

# The C names are declared in the .pxd.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, no-any-return"

from typing import Any

import cython

Pointer = Any


def vote(forest: Any, samples: Any, scores: Any, first: int, stop: int) -> None:
    """Adds the votes for these samples to their scores. Both are contiguous float64."""
    nodes = cython.cast(cython.pointer(Node), data_of(forest.nodes))
    roots = cython.cast(cython.pointer(int32_t), data_of(forest.roots))
    first_votes = cython.cast(cython.pointer(int32_t), data_of(forest.first_votes))
    targets = cython.cast(cython.pointer(int32_t), data_of(forest.targets))
    weights = cython.cast(cython.p_double, data_of(forest.weights))
    x, y = cython.cast(cython.p_double, data_of(samples)), cython.cast(cython.p_double, data_of(scores))
    trees, features, width = len(forest.roots), samples.shape[1], scores.shape[1]
    sign = {"MIN": -1, "MAX": 1}.get(forest.aggregate, 0)
    reached, rows = cython.declare(int32_t[8]), cython.declare(Py_ssize_t[8])
    with cython.nogil:
        # All samples go down one tree before the next, which so stays in the cache.
        tree, row = 0, first
        while tree < trees and first < stop:
            paths = 0
            while paths < 8 and tree < trees:
                reached[paths], rows[paths] = roots[tree], row
                paths, row = paths + 1, row + 1
                if row == stop:
                    tree, row = tree + 1, first
            for path in range(paths, 8):
                reached[path], rows[path] = reached[0], rows[0]
            _descend(nodes, x, features, rows, reached)
            for path in range(paths):
                for index in range(first_votes[reached[path]], first_votes[reached[path] + 1]):
                    score = y + rows[path] * width + targets[index]
                    if sign == 0:
                        score[0] += weights[index]
                    elif not sign * score[0] >= sign * weights[index]:  # It starts as NaN.
                        score[0] = weights[index]


def _descend(nodes: Pointer, x: Pointer, features: int, rows: Pointer, reached: Pointer) -> None:
    """Eight paths in step and without branches, so that the processor overlaps their loads. A leaf leads to itself."""
    moved = 1
    while moved:
        moved = 0
        for path in range(8):
            node = nodes + reached[path]
            value = x[rows[path] * features + node.feature]
            following = node.next[((node.low <= value) & (value <= node.high)) + 2 * (value != value)]
            moved |= following ^ reached[path]
            reached[path] = following
