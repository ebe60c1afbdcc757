"""What one node costs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fastonnx import op_types
from fastonnx._symbolic import Type
from fastonnx.analysis._figures import Amount
from fastonnx.analysis._operators import KNOWN_DOMAINS, qualified

# An operator can be in several categories; totals put it in the first of these.
_CATEGORY_ORDER = (
    *("linear", "recurrent", "normalization", "generator", "pooling_or_window", "conversion", "fusible_reduction"),
    *("pointwise_or_elementwise", "control_flow", "sequence", "selection", "copy", "modifier", "shape", "multiclass"),
    "irregular_mem_access",
)


@dataclass(eq=False, slots=True)
class NodeCost:
    """What a node costs in one run of the model. A figure that cannot be given is None, and `problem` says why."""

    name: str
    """The node's name, or else that of its first output; inside a function, after the call's name and a slash."""
    op_type: str
    domain: str
    module: tuple[str, ...]
    path: tuple[int | str, ...]
    """From the main graph: a node's position, the attribute that is entered ("" for a call), a position, and so on."""
    outputs: tuple[Type, ...]
    runs: Amount
    """How often it runs: the trips of the loops around it, and 0 in a branch that is never taken."""
    macs: Amount | None
    flops: Amount | None
    bytes_read: Amount | None
    bytes_written: Amount | None
    problem: str | None
    parameters: int = 0
    """Of the weights that it is the first to use."""
    weight_bytes: int = 0
    live_bytes: Amount | None = None
    """The activations in memory while it runs."""

    @property
    def operator(self) -> str:
        """`Conv`, or outside the default domain `com.microsoft.Attention`."""
        return qualified(self.domain, self.op_type)

    @property
    def category(self) -> str:
        """The most telling of its operator's `op_types.categories`; `attention` or `other` if there is none."""
        return _category(self.op_type) if self.domain in KNOWN_DOMAINS else "other"


@lru_cache(maxsize=1024)
def _category(op_type: str) -> str:
    categories = op_types.categories(op_type)
    fallback = "attention" if op_type.endswith("Attention") else "other"
    return next((category for category in _CATEGORY_ORDER if category in categories), fallback)
