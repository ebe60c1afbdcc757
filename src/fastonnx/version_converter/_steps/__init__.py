"""What each change of an operator means for a node. A direction that has no step needs none."""

from fastonnx.version_converter._steps import (  # noqa: F401 (they register their steps)
    arithmetic,
    axes,
    broadcasting,
    control_flow,
    early,
    experimental,
    indexing,
    normalization,
    quantization,
    resizing,
    windows,
)
from fastonnx.version_converter._steps.compatible import COMPATIBLE
from fastonnx.version_converter._steps.registry import DOWNGRADES, REPLACEMENTS, UPGRADES, Step

__all__ = ["COMPATIBLE", "DOWNGRADES", "UPGRADES", "is_understood", "replacement_between"]


def is_understood(op_type: str, since: int) -> bool:
    change = op_type, since
    return change in UPGRADES or change in DOWNGRADES or change in COMPATIBLE


def replacement_between(op_type: str, source: int, target: int) -> tuple[int, Step] | None:
    """The opset at which an experimental operator ends, and its step, if this upgrade passes that opset."""
    found = REPLACEMENTS.get(op_type)
    return found if found and source < found[0] <= target else None
