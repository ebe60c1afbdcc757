"""Telling an embedding from the other tables that Gather reads: ids, masks, and features in several units."""

from __future__ import annotations

import numpy as np

from fastonnx._values import TensorReader
from fastonnx.graph import Weight

NO_EMBEDDING = "its table holds ids, masks or measurements, and is no embedding"

LARGEST_EMBEDDED = 1000.0
"""Learned embeddings stay well below this. Masks and ids do not."""

_SAMPLED_ROWS = 128
_SAMPLED_COLUMNS = 1024
_MOST_LOST_SHARE = 0.2
_FEWEST_MASKED, _MASK_DEPTH = 0.05, 8  # A mask is one value, in this share of the places and this far below the rest.


def is_embedding(table: Weight, resolution: float) -> bool:
    """Judge by a sample of rows, for a format whose finest step is this share of a row's largest value."""
    count, width = table.shape[0], table.elements // table.shape[0]
    reader = TensorReader(table.tensor)
    starts = np.linspace(0, count - 1, min(count, _SAMPLED_ROWS)).astype(np.int64) * width
    rows = np.array([reader.read(start, start + min(width, _SAMPLED_COLUMNS)) for start in starts.tolist()], np.float32)
    peaks = np.abs(rows).max(axis=1, keepdims=True)
    if not peaks.max() < LARGEST_EMBEDDED or (peaks.any() and (rows == np.rint(rows)).all()):
        return False
    is_least = rows == rows.min()
    if is_least.mean() > _FEWEST_MASKED and -rows.min() > _MASK_DEPTH * np.abs(rows[~is_least]).max(initial=0):
        return False
    # A table says what it does by how its rows differ, so those differences must outlast the rounding.
    differences = np.abs(rows - np.roll(rows, len(rows) // 2, axis=0))
    lost = (differences > 0) & (differences < resolution * peaks)
    return bool(lost.sum() <= _MOST_LOST_SHARE * np.count_nonzero(differences))
