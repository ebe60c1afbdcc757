"""The result of inference, to be asked about without writing it into a model."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import cached_property

from fastonnx._graph import Body
from fastonnx._proto import TypeProto
from fastonnx._symbolic import UNKNOWN, Dim, Element, Shape, Shaped, Tensor, Type, substitute, type_proto, unmarked
from fastonnx.shape_inference._engine.visits import Visit
from fastonnx.shape_inference._results.faults import Fault, faults_in
from fastonnx.shape_inference._results.why import Loss, Tracer


class Shapes(Mapping[str, Type]):
    """The type of each value of a graph, by name, as `infer` returns it.

    It lists the graph's own inputs, initializers and node outputs. In a subgraph, captured values can be looked up too.
    It describes the model as it was: infer again after a change.
    """

    def __init__(self, visit: Visit, tracer: Tracer) -> None:
        self._visit, self._scope, self._tracer = visit, visit.scope, tracer

    def __getitem__(self, name: str) -> Type:
        for types in (self._scope.types, *self._scope.outer):
            if name in types:
                known = types[name]
                if known is not None:
                    return known
                break
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name, known in self._scope.types.items() if known is not None)

    def __len__(self) -> int:
        return sum(known is not None for known in self._scope.types.values())

    def __repr__(self) -> str:
        return f"<Shapes of {len(self):,} values>"

    @property
    def body(self) -> Body:
        """The graph, or the function with its attribute references resolved for this call."""
        return self._scope.body

    @property
    def own_types(self) -> Mapping[str, Type | None]:
        """The engine's own table, for a reader of every value. None is the type of an omitted one."""
        return self._scope.types

    @property
    def visible_types(self) -> Mapping[str, Type | None]:
        """`own_types`, and those of the graphs around it."""
        return ChainMap(self._scope.types, *self._scope.outer)  # type: ignore[arg-type]

    @property
    def reachable(self) -> bool:
        """False inside a branch that is never taken."""
        return self._visit.reachable

    @property
    def trips(self) -> Dim:
        """How often the body of a Loop, Scan or SequenceMap runs when its node does. 1 for any other graph."""
        return self._scope.trips

    @cached_property
    def faults(self) -> list[Fault]:
        """Every contradiction here and in the subgraphs and calls below."""
        return faults_in(self._visit)

    def type_proto(self, name: str) -> TypeProto:
        """The value's type as a new message."""
        return type_proto(self[name])

    def shape(self, name: str, sizes: Mapping[str, int] | None = None) -> Shape | None:
        """The dimensions, with `sizes` put in for symbols. None for an unknown rank, or a value that is no tensor."""
        known = self[name]
        if not isinstance(known, Shaped) or known.dims is None:
            return None
        return tuple([_evaluated(dim, sizes) for dim in known.dims]) if sizes else known.dims

    def contents(self, name: str, sizes: Mapping[str, int] | None = None) -> tuple[Element, ...] | None:
        """The elements of a small tensor in row-major order, with `UNKNOWN` for some perhaps. None if none is known."""
        known = self[name]
        if not isinstance(known, Tensor) or known.value is None:
            return None
        return known.map_dims(lambda dim: _evaluated(dim, sizes or {})).value

    def why(self, name: str) -> list[Loss]:
        """Where each unknown part of the value's shape was lost. Empty if the inputs' sizes decide all of it."""
        if name not in self:
            raise KeyError(name)
        return self._tracer.losses(self._visit, name)

    def inner(self, position: int) -> dict[str, Shapes]:
        """The results inside node number `position`: for each subgraph by its attribute, or under "" for a call."""
        attributes = self._scope.children.get(position, ())
        return {name: Shapes(self._visit.child(position, name), self._tracer) for name in attributes}


def _evaluated(dim: Dim, sizes: Mapping[str, int]) -> Dim:
    try:
        return unmarked(substitute(dim, sizes))
    except ZeroDivisionError:
        return UNKNOWN
