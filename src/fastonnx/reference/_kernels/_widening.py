"""Computing in float32 what is stored in a narrower float."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from fastonnx._element_types import element_type_of
from fastonnx.reference._kernels._registry import Widening


@cache
def is_narrow_float(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize < 4 and element_type_of(dtype).kind == "float"


def widened(value: Any) -> Any:
    """An array of narrow floats as float32, and anything else as it is."""
    return value.astype(np.float32) if isinstance(value, np.ndarray) and is_narrow_float(value.dtype) else value


def narrowed(outputs: Sequence[Any], inputs: Sequence[Any], widen: Widening) -> tuple[Any, ...]:
    """The outputs of a kernel that was given `inputs` widened, in the types that they would have had."""
    sources = widen if isinstance(widen, tuple) else (0,) * len(outputs)
    results = list(outputs)
    for index, (output, source) in enumerate(zip(outputs, sources, strict=False)):
        like = inputs[source] if source is not None and source < len(inputs) else None
        if like is not None and output is not None and output.dtype == np.float32 and is_narrow_float(like.dtype):
            results[index] = output.astype(like.dtype)
    return tuple(results)
