"""Counting the elements of a tensor, and saying how many there are."""

from collections.abc import Sequence

from fastonnx._element_types import ElementType
from fastonnx._graph import listed
from fastonnx._proto import TensorProto
from fastonnx.checker._problems import counted

LARGEST_COUNT = 2**63 - 1


def element_count(dims: Sequence[int]) -> int | None:
    """The product of sizes that are not negative, or None if it leaves 64 bits on the way."""
    count = 1
    for size in dims:
        count *= size
        if count > LARGEST_COUNT:
            return None
    return count


def describe_shape(dims: Sequence[int]) -> str:
    return f"[{listed(dims, str)}]"


def describe_contents(tensor: TensorProto, element: ElementType, count: int) -> str:
    """The subject and verb of a sentence about the room that the elements need."""
    elements = counted(count, f"{element.text_name} element")
    return f"{elements} (shape {describe_shape(tensor.dims)}) {'needs' if count == 1 else 'need'}"
