"""Checks of inputs that shape rules do not look at, since no output's shape depends on them."""

from __future__ import annotations

from typing import Any

from fastonnx._symbolic import Contradiction, check_broadcasts_to
from fastonnx.reference._kernels._registry import Array


def single(x: Array | None, what: str = "a scale or a zero point") -> Any:
    """One number, which models give with rank 0 or 1, with rank 0. None stays None."""
    if x is not None and x.size != 1:
        raise Contradiction("input-length", f"{what} has {x.size} elements, but must have 1")
    return None if x is None else x.reshape(())


def expect_within(shape: tuple[int, ...], what: str, *inputs: Array | None) -> None:
    """Each that is given must broadcast to the shape."""
    for x in inputs:
        if x is not None:
            check_broadcasts_to(x.shape, shape, what)
