"""A run as one list of executions, with calls and subgraphs written out, and the buffers that flow between them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from fastonnx import op_types
from fastonnx._symbolic import Type
from fastonnx.analysis._figures import Amount
from fastonnx.analysis._operators import KNOWN_DOMAINS, qualified
from fastonnx.graph import Node, Value, Weight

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


@dataclass(eq=False, slots=True)
class Buffer:
    """One tensor in memory, under whatever names the functions that it passes through give it."""

    value: Value
    """The one that it is made as."""
    type: Type
    """At the given sizes."""
    nbytes: Amount | None
    born: int
    """The position of the first execution during which it is in memory."""
    dies: int
    """That of the last."""
    readers: list[int]
    """Those of the executions that read it."""
    is_activation: bool = False
    is_fixed: bool = False
    """Whether it is a weight, or a weight in another type or arrangement."""
    escapes: bool = False
    """Whether it is the output of a graph, or is read where its readers cannot be listed."""
    sources: tuple[Weight | Buffer, ...] = ()
    """What a fixed one is made of, until a node that computes with it takes those weights as its own."""
    is_known: bool = False
    """Whether inference follows its elements, as in the arithmetic on shapes."""
    fed_by: Buffer | None = None
    """For an input of a subgraph, what its node is given for it."""


@dataclass(eq=False, slots=True)
class Execution:
    """A node at one place in a run. A node of a function has one for each call."""

    cost: NodeCost
    node: Node
    reads: list[Buffer]
    writes: list[Buffer]
    visit: object
    """Alike for the executions of one visit to a graph, with those of the functions that it calls."""
    results: tuple[Buffer, ...] = ()
    """The outputs of its subgraphs."""
