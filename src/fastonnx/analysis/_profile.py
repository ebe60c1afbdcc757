"""What a model costs, for each node and in total."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import index

from fastonnx._graph import quote, quote_all
from fastonnx._proto import ModelProto
from fastonnx.analysis._figures import Amount, total
from fastonnx.analysis._memory import live_memory
from fastonnx.analysis._models import opened
from fastonnx.analysis._node_costs import NodeCost
from fastonnx.analysis._tracing import Trace
from fastonnx.graph import Model, collector_paused
from fastonnx.shape_inference import DECLARED_CODES, Shapes, infer, input_symbols

_UNREAD = "(no node)"
_PEAK = "peak_activation_bytes"


class UnknownDimensionError(ValueError):
    """A size is given for a name that the model lacks."""


@dataclass(frozen=True, slots=True)
class Totals:
    """The sums over a group of nodes. If any is `uncosted`, they are of what could be counted."""

    nodes: int
    parameters: int
    weight_bytes: int
    macs: Amount
    flops: Amount
    bytes_read: Amount
    bytes_written: Amount
    uncosted: int
    incomplete: tuple[str, ...] = ()
    """The names of the figures that some node lacks."""

    @classmethod
    def of(cls, nodes: list[NodeCost]) -> Totals:
        return cls(
            len(nodes),
            sum([node.parameters for node in nodes]),
            sum([node.weight_bytes for node in nodes]),
            total([node.macs for node in nodes]),
            total([node.flops for node in nodes]),
            total([node.bytes_read for node in nodes]),
            total([node.bytes_written for node in nodes]),
            sum([node.problem is not None for node in nodes]),
            _lacking(nodes),
        )


def _lacking(nodes: list[NodeCost]) -> tuple[str, ...]:
    uncosted = [node for node in nodes if node.problem is not None]
    names = ("macs", "flops", "bytes_read", "bytes_written")
    return tuple(name for name in names if any(getattr(node, name) is None for node in uncosted))


class Profile:
    """The result of `profile`. A figure is an `int`, or a `Figure` while it depends on a dimension."""

    nodes: list[NodeCost]
    """In the order in which they run. A call is replaced by its function's nodes; a subgraph precedes its node."""
    parameters: int
    weight_bytes: int
    macs: Amount
    flops: Amount
    bytes_read: Amount
    bytes_written: Amount
    peak_activation_bytes: Amount
    uncosted: list[NodeCost]
    """The nodes that lack a figure, each with its `problem`. The totals leave out what these lack."""
    incomplete: tuple[str, ...]
    """The names of the totals that leave something out."""
    overstated: tuple[str, ...]
    """The names of the totals that a run may stay below, for one of the `assumptions`."""
    faults: list[str]
    """Why the model cannot run, at the given sizes if there are any. Its figures are then those of no real run."""
    assumptions: list[str]
    """Where a figure is the most that a run can cost, because data decides."""
    dimensions: dict[str, str]
    """The symbols that are not bound, each with where it comes from."""
    trace: Trace
    """For a tool that draws the run: the graph's node behind each of `nodes`, and the buffers. It is not pickled."""

    def __init__(self, trace: Trace, faults: list[str]) -> None:
        self.trace = trace
        self._unread = Totals(0, trace.unread_parameters, trace.unread_bytes, 0, 0, 0, 0, 0)
        self.nodes = [execution.cost for execution in trace.executions]
        self.parameters = trace.unread_parameters + sum([node.parameters for node in self.nodes])
        self.weight_bytes = trace.unread_bytes + sum([node.weight_bytes for node in self.nodes])
        self.macs, self.flops, self.bytes_read, self.bytes_written = trace.totals
        self.uncosted = trace.uncosted
        self.faults = faults
        self.assumptions = list(trace.trips.assumptions)
        self.dimensions = trace.unbound
        memory = live_memory(trace.activations, len(self.nodes))
        self.peak_activation_bytes = memory.peak
        is_sized = all(buffer.nbytes is not None for buffer in trace.activations)
        self.incomplete = _lacking(self.uncosted) + (() if is_sized else (_PEAK,))
        self.overstated = ("macs", "flops", "bytes_read", "bytes_written", _PEAK) if self.assumptions else ()
        if not memory.is_exact:
            self.overstated = self.overstated or (_PEAK,)
            self.assumptions.append("all terms of the peak's formula are live at once, which makes it an upper bound")
        for node, live in zip(self.nodes, memory.live, strict=True):
            node.live_bytes = live

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "trace"}

    def __repr__(self) -> str:
        return f"<Profile: {self.parameters:,} parameters, {self.macs} MACs, {len(self.uncosted):,} nodes uncosted>"

    def by_op(self) -> dict[str, Totals]:
        """Totals by `NodeCost.operator`, in order of first use. Weights that no node reads are under `(no node)`."""
        return self._grouped(lambda node: node.operator)

    def by_category(self) -> dict[str, Totals]:
        """Totals by `NodeCost.category`."""
        return self._grouped(lambda node: node.category)

    def by_module(self, depth: int | None = None) -> dict[str, Totals]:
        """Totals by module, such as `/encoder/layer.0`; each node is in one. `depth` cuts the paths short."""
        return self._grouped(lambda node: "/" + "/".join(node.module[:depth]))

    def _grouped(self, key: Callable[[NodeCost], str]) -> dict[str, Totals]:
        members = defaultdict(list)
        for node in self.nodes:
            members[key(node)].append(node)
        groups = {name: Totals.of(nodes) for name, nodes in members.items()}
        if self._unread.parameters:
            groups[_UNREAD] = self._unread
        return groups


def profile(model: ModelProto | Model, dims: Mapping[str, int] | None = None) -> Profile:
    """Count a model's parameters, arithmetic, memory traffic and peak memory, by the rules in docs/analysis.md.

    The figures are formulas over the model's dimensions, and numbers once `dims` gives those. No weights are read. A
    node that cannot be costed raises nothing: it is listed in `uncosted`. One that cannot run is in `faults`.

    Raises:
        ValueError: `dims` has a name that the model lacks, or a negative size.
    """
    with collector_paused():
        return Profile(*traced(model, dims))


def traced(model: ModelProto | Model, dims: Mapping[str, int] | None) -> tuple[Trace, list[str]]:
    """The run at these sizes, and the reasons why there can be none."""
    model, sizes = opened(model), checked_sizes(dims)
    message = model.to_proto()
    # Sizes go into the formulas afterwards, so that a symbol such as unk__3 means the same with and without them.
    shapes = infer(message, constant_defaults=True)
    trace = Trace(model, message, shapes, sizes)
    check_names(sizes, trace.dimensions)
    named = input_symbols(message)
    if not (given := {name: sizes[name] for name in named if name in sizes}):
        return trace, _reasons_not_to_run(shapes)

    # A formula holds only for sizes that fit the model, and numbers show whether these do.
    try:
        shapes = infer(message, given, constant_defaults=True)
    except ValueError as error:  # A declared size is negative, or divides by zero.
        return trace, [*_reasons_not_to_run(shapes), str(error)]
    faults = _reasons_not_to_run(shapes)
    if trace.unbound and not faults and sizes.keys() == trace.input_symbols == set(named):
        # A size that has no formula may still follow from numbers.
        concrete = Trace(model, message, shapes, {})
        if not concrete.unbound and len(concrete.uncosted) <= len(trace.uncosted):
            return concrete, faults
    return trace, faults


def faults_at(message: ModelProto, sizes: Mapping[str, int]) -> list[str]:
    """Why the model cannot run with those of the sizes that its inputs have."""
    given = {name: sizes[name] for name in input_symbols(message) if name in sizes}
    try:
        return _reasons_not_to_run(infer(message, given, constant_defaults=True))
    except ValueError as error:
        return [str(error)]


def _reasons_not_to_run(shapes: Shapes) -> list[str]:
    faults = (fault for fault in shapes.faults if fault.code not in DECLARED_CODES)
    return [f"{fault.where}: {fault.cause}" if fault.where else fault.cause for fault in faults]


def checked_sizes(dims: Mapping[str, int] | None) -> dict[str, int]:
    sizes = {name: index(size) for name, size in (dims or {}).items()}
    for name, size in sizes.items():
        if not 0 <= size < 2**63:
            raise ValueError(f"the size of {quote(name)} must be a non-negative 64-bit integer, not {size}")
    return sizes


def check_names(sizes: Mapping[str, int], known: Mapping[str, str]) -> None:
    for name in sizes:
        if name not in known:
            others = quote_all(list(known)) or "none"
            raise UnknownDimensionError(f"the model has no dimension {quote(name)}; it has {others}")
