"""A value of a run, in a few words."""

from typing import Any

import numpy as np

from fastonnx._element_types import element_type_of


def describe_value(value: Any) -> str:
    """`float[2, 3]`, `sequence of 4` and the like."""
    if isinstance(value, np.ndarray):
        return f"{element_type_of(value.dtype).text_name}{list(value.shape)}"
    if isinstance(value, list | dict):
        return f"{'sequence' if isinstance(value, list) else 'map'} of {len(value):,}"
    return "nothing" if value is None else type(value).__name__
