"""Finding what some values depend on, and removing the rest."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from fastonnx._graph.names import declared_names, initializer_names, input_names, output_names
from fastonnx._graph.order import reorder
from fastonnx._graph.scopes import Flow, data_flow, producer_positions
from fastonnx._graph.walk import Body, walk_bodies
from fastonnx._proto import GraphProto


class Slice(NamedTuple):
    """The part of a body that some values depend on."""

    positions: list[int]
    """The nodes, in the body's order."""
    sources: list[str]
    """What those nodes need and do not make: inputs, initializers, captured values and the given stops."""
    made: set[str]
    """The outputs of those nodes."""


class Dependencies:
    """What the values of a body depend on. Each slice costs only its own size."""

    def __init__(self, body: Body, flow: Flow | None = None) -> None:
        self.flow = data_flow(body) if flow is None else flow
        self.producers = producer_positions(self.flow)
        self._parameters = _quantization_parameters(body)

    def slice(self, targets: Iterable[str], stops: Collection[str] = ()) -> Slice:
        """What it takes to compute `targets` when the values in `stops` are given.

        The tensors that a needed value's quantisation annotation names are needed too.
        """
        flow, producer_of, parameters = self.flow, self.producers.get, self._parameters
        stops = set(stops)
        pending = list(targets)[::-1]
        positions: set[int] = set()
        sources: dict[str, None] = {}
        made: set[str] = set()
        while pending:
            name = pending.pop()
            position = None if name in stops else producer_of(name)
            if position is None:
                if name not in sources:
                    sources[name] = None
                    pending += parameters.get(name, ())
            elif position not in positions:
                positions.add(position)
                reads, writes = flow[position]
                pending += reads
                made.update(writes)
                if parameters:
                    pending += [parameter for output in writes for parameter in parameters.get(output, ())]
        sources.pop("", None)
        made.discard("")
        return Slice(sorted(positions), list(sources), made)


def backward_slice(
    body: Body, targets: Iterable[str], stops: Collection[str] = (), *, flow: Flow | None = None
) -> Slice:
    """`Dependencies.slice`, for one use. `flow` is `data_flow(body)`."""
    return Dependencies(body, flow).slice(targets, stops)


def _quantization_parameters(body: Body) -> dict[str, list[str]]:
    parameters: dict[str, list[str]] = {}
    if isinstance(body, GraphProto) and body.quantization_annotation:
        stored = set(initializer_names(body))
        for annotation in body.quantization_annotation:
            names = [entry.value for entry in annotation.quant_parameter_tensor_names if entry.value in stored]
            parameters.setdefault(annotation.tensor_name, []).extend(names)
    return parameters


def remove_dead_nodes(body: Body, keep: Iterable[str] = ()) -> int:
    """Remove, at every depth, the nodes that no output and no value in `keep` depends on. Returns how many.

    Unused initializers go too, and the value_info and annotations of all that is gone. Inputs and their defaults stay.
    """
    removed = 0
    # Inner graphs go first: what only their dead nodes captured is dead too.
    for current in reversed(list(walk_bodies(body))):
        targets = [*output_names(current), *input_names(current), *(keep if current is body else ())]
        live = backward_slice(current, targets)
        removed += len(current.node) - len(live.positions)
        keep_slice(current, live)
    return removed


def keep_slice(body: Body, part: Slice) -> None:
    """Remove the nodes, initializers, value_info and annotations outside the slice. Inputs and outputs stay."""
    values = part.made.union(part.sources)
    keep_only(body.node, part.positions)
    _keep_named(body.value_info, declared_names(body, "value_info"), values)
    if isinstance(body, GraphProto):
        stored, dense = initializer_names(body), len(body.initializer)
        _keep_named(body.initializer, stored[:dense], values)
        _keep_named(body.sparse_initializer, stored[dense:], values)
        annotations = body.quantization_annotation
        _keep_named(annotations, [annotation.tensor_name for annotation in annotations], values)


def _keep_named(field: Any, names: list[str], wanted: set[str]) -> None:
    keep_only(field, [position for position, name in enumerate(names) if name in wanted])


def keep_only(field: Any, positions: Sequence[int]) -> None:
    """Reduce a repeated message field to the messages at these ascending positions, in linear time. They stay live."""
    count = len(positions)
    if count == len(field):
        return
    if count and positions[-1] - positions[0] == count - 1:
        del field[positions[-1] + 1 :]
        del field[: positions[0]]
        return
    if count:
        kept = set(positions)
        reorder(field, [*positions, *(position for position in range(len(field)) if position not in kept)])
    del field[count:]
