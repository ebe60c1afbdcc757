"""What a compression did, or would do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastonnx.compare import Comparison

QUANTIZED_ALREADY = "it is quantised already. Start from the float model."


class CompressError(ValueError):
    """The model cannot be compressed as asked. The message says why."""


class BudgetError(CompressError):
    """No result that is worth writing stays within the error budget."""

    def __init__(self, message: str, comparison: Comparison | None = None) -> None:
        super().__init__(message)
        self.comparison = comparison
        """Of the original with the conversion as it was asked for."""


@dataclass(frozen=True)
class ConvertedTensor:
    """A stored tensor in its new form."""

    name: str
    shape: tuple[int, ...]
    stored_as: str
    """Such as `float16` or `int4 in blocks of 16`."""
    bytes_before: int
    bytes_after: int
    """With its scales and zero points."""
    error: float | None
    """The norm of the change over the norm of the tensor. None in a dry run."""


@dataclass(frozen=True)
class RaisedTensor:
    """A weight that has a higher precision than was asked for, to meet the error budget."""

    name: str
    kept_as: str
    """Such as `int8` or `it was`."""


@dataclass(frozen=True)
class KeptNodes:
    """The nodes that keep their precision for one reason."""

    reason: str
    nodes: tuple[str, ...]
    """Their names. A node without one goes by its first output."""


@dataclass
class Report:
    """The result of `compress`."""

    to: str
    dry_run: bool
    bytes_before: int
    """The model with its data files."""
    bytes_after: int
    """Likewise; an estimate in a dry run."""
    opset_before: int | None
    opset_after: int | None
    tensors: list[ConvertedTensor] = field(repr=False)
    kept: list[KeptNodes] = field(repr=False)
    warnings: list[str]
    """What a user should know before shipping the result: slow nodes, changed inputs."""
    comparison: Comparison | None = field(default=None, repr=False)
    """Of the result with the original: on the held-out samples, or without calibration on seeded ones."""
    unverified: str | None = None
    """Why there is no comparison."""
    raised: list[RaisedTensor] = field(default_factory=list, repr=False)
    calibration_samples: int = 0
    """How many were used, not counting those that were held out."""
    integer_nodes: list[str] = field(default_factory=list, repr=False)
    """The products and convolutions whose activations are quantised too."""

    def worst(self, count: int = 5) -> list[ConvertedTensor]:
        """The tensors that lost the most, the worst first. Those that lost nothing are left out."""
        changed = [tensor for tensor in self.tensors if tensor.error]
        return sorted(changed, key=lambda tensor: tensor.error or 0.0, reverse=True)[:count]

    def to_dict(self) -> dict[str, Any]:
        """The report as values that JSON can hold."""
        return asdict(replace(self, comparison=None)) | {"comparison": self.comparison and self.comparison.to_dict()}


def group_by_reason(nodes: Iterable[tuple[str, str]]) -> list[KeptNodes]:
    """From pairs of a reason and a node's name."""
    groups = defaultdict(list)
    for reason, name in nodes:
        groups[reason].append(name)
    return [KeptNodes(reason, tuple(names)) for reason, names in groups.items()]
