"""Steps that repeat an earlier one. Exporters take the same shape apart again for each use of a size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastonnx.reference._engine.steps import Step

_LARGEST_COMPARED = 64  # Bytes in a constant that is told from others by its contents.


def without_repeats(
    steps: Sequence[Step], constants: Mapping[Any, Any], wanted: Sequence[Any]
) -> tuple[list[Step], list[Any]]:
    """The steps that are left, reading what the first of their kind wrote, and the keys that stand for `wanted`."""
    firsts: dict[object, Any] = {}
    same: dict[object, object] = {
        key: firsts.setdefault((array.dtype, array.shape, array.tobytes()), key)
        for key, array in constants.items()
        if isinstance(array, np.ndarray) and array.nbytes <= _LARGEST_COMPARED and not array.dtype.hasobject
    }
    kept = []
    for step in steps:
        step.reads = [same.get(key, key) for key in step.reads]
        writes = step.writes
        if step.is_pure and step.node.op == "Identity" and len(step.reads) == len(writes) == 1 and step.reads[0]:
            writes = step.reads
        elif step.is_pure:
            kind = (step.node.operator, step.node.attribute_key, *step.reads, tuple(map(bool, writes)))
            writes = firsts.setdefault(kind, writes)
        if writes is step.writes:
            kept.append(step)
        else:
            same.update(pair for pair in zip(step.writes, writes, strict=True) if pair[0] is not None)
    return kept, [same.get(key, key) for key in wanted]
