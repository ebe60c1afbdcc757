"""The types of a model's values: inferred as a whole when first asked for, and then as far as each edit reaches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from fastonnx._proto import AttributeProto, SparseTensorProto, find_messages
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Dim,
    Formula,
    Tensor,
    Type,
    constant_type,
    in_common,
    merge,
    without_shapes,
)
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._node import Node
from fastonnx.graph._ordering import written_order
from fastonnx.graph._text import as_stored
from fastonnx.graph._value import Value

if TYPE_CHECKING:
    from fastonnx.graph._model import Model
    from fastonnx.shape_inference import NodeInferencer, Shapes

# One node alone costs about as much as this many in a whole graph, which also has a cost of its own.
_COST_ALONE = 4
_COST_OF_STARTING = 200


class Types:
    def __init__(self, model: Model, trust_declared: bool, exact: bool) -> None:
        self._model, self._trust_declared, self._exact = model, trust_declared and not exact, exact
        self.stale = True
        """Whether `update` has work to do."""
        self.edited_nodes: dict[Node, None] = {}
        """Those whose outputs an edit may have changed, since the model was opened."""
        self._inferencer: NodeInferencer | None = None  # None while only the whole will do.
        self._nodes: dict[Node, None] = {}
        self._sources: dict[Value, None] = {}
        self._memo: dict[tuple[Any, ...], Sequence[Type]] = {}  # By operator, attributes and input types.
        self._reaches_known = False  # Whether a value that has a type may be about to get another.

    def forget(self) -> None:
        self._inferencer, self.stale = None, True

    def edited(self, node: Node) -> None:
        self._nodes[node] = self.edited_nodes[node] = None
        self.stale = True
        if self._inferencer is not None:
            if node._operator.function is not None:
                self.forget()
            elif any(value is not None and value._type is not None for value in node._outputs):
                self._reaches_known = True

    def stored(self, value: Value) -> None:
        """It has a new initializer, or is an input with a new declaration."""
        self._sources[value] = None
        self.stale = True
        self._reaches_known = self._reaches_known or value._type is not None
        self.edited_nodes.update(dict.fromkeys(value.readers))

    def redeclared(self, value: Value) -> None:
        graph = value.graph
        if value._producer is not None:
            self.edited(value._producer)
        elif value.is_input and (graph.is_function or graph._holder is not None):
            self.forget()
        else:
            self.stored(value)

    def equate(self, old: Value, new: Value) -> None:
        """What is known of `old` holds for `new`."""
        producer = new._producer
        if self._inferencer is None or producer is None or new._was is not None:
            return
        if self._reaches_known:
            self.update()
        if isinstance(old._type, Tensor) and old._type.dims is not None and len(producer._outputs) == 1:
            new._type = old._type
            if not producer._graphs:
                self._nodes.pop(producer, None)

    def update(self) -> None:
        if self._inferencer is not None:
            self._infer_pending(_COST_OF_STARTING + len(self._model.graph) // _COST_ALONE)
        if self._inferencer is None:
            self._infer_whole()
            self._infer_pending(None)
        self.stale = self._reaches_known = False

    def _infer_whole(self) -> None:
        from fastonnx.shape_inference import NodeInferencer

        model = self._model
        self._memo.clear()
        self._inferencer, shapes = NodeInferencer.after(
            model.to_proto(), trust_declared=self._trust_declared, exact=self._exact
        )
        visits: dict[Graph, dict[object, Shapes | None]] = {}
        _collect_visits(model.graph, shapes, visits, into_calls=True)
        for graph in model.graphs():
            self._assign(graph, list(visits.get(graph, {}).values()))

    def _assign(self, graph: Graph, visits: Sequence[Shapes | None]) -> None:
        """A graph that inference did not visit on each of its runs is inferred node by node, from unknown inputs."""
        known = [shapes.own_types for shapes in visits if shapes is not None]
        graph._calls = [{} if shapes is None else shapes.visible_types for shapes in visits] if len(visits) > 1 else ()
        if not known or len(known) < len(visits):
            for value in graph._values.values():
                value._type = None
                if value._producer is None:
                    self._sources[value] = None
            self._nodes.update(dict.fromkeys(graph))
            return
        links.set_types(graph, known[0])
        for name, value in graph._values.items() if len(known) > 1 else ():
            value._type = reduce(in_common, [types.get(as_stored(name)) or UNTYPED for types in known])  # type: ignore[arg-type]
        for node in graph if self._nodes else ():
            self._nodes.pop(node, None)
        for value in graph._values.values() if self._sources else ():
            self._sources.pop(value, None)

    def _infer_pending(self, budget: int | None) -> None:
        """Past the budget it gives up, for the whole to be inferred. Without one, no change is passed on."""
        while self._sources:
            value, _ = self._sources.popitem()
            if value._graph is not None:
                self._set(value, self._source_type(value), spread=budget is not None)
        while self._nodes and self._inferencer is not None:
            if budget is not None and (budget := budget - len(self._nodes)) < 0:
                return self.forget()
            for start in list(self._nodes):
                for node in self._with_pending_producers(start):
                    self._infer_node(node, spread=budget is not None)

    def _with_pending_producers(self, start: Node) -> Iterable[Node]:
        path = [start] if self._nodes.pop(start, 0) is None and start._graph is not None else []
        while path:
            waiting = [value._producer for value in path[-1].reads if value._producer in self._nodes]
            if waiting and waiting[0] is not None:
                del self._nodes[waiting[0]]
                path.append(waiting[0])
            else:
                yield path.pop()

    def check(self, node: Node) -> None:
        """Infers the node now, and raises its faults."""
        self._nodes.pop(node, None)
        if self._inferencer is None or self._nodes or self._sources:
            self.update()
        self._infer_node(node, spread=True, strict=True)
        self.stale = self._inferencer is None or bool(self._nodes or self._sources)

    def _infer_node(self, node: Node, *, spread: bool, strict: bool = False) -> None:
        if self._inferencer is None:
            return
        key = links.inference_key(node, node._inputs, strict)
        is_declared = any([value._info or value._returned for value in node._outputs if value is not None])  # noqa: C419
        found = None if is_declared else self._memo.get(key)
        if found is None:
            symbols = self._inferencer.symbol_count
            found = self._by_rule(self._inferencer, node, strict)
            if symbols == self._inferencer.symbol_count and not is_declared and not node._graphs:
                self._memo[key] = found
        for value, known in zip(node._outputs, found, strict=True):
            if value is not None:
                self._set(value, known, spread=spread)

    def _by_rule(self, inferencer: NodeInferencer, node: Node, strict: bool) -> Sequence[Type]:
        message, in_function = node.to_proto(), node.graph.root.is_function
        if in_function and find_messages(message, AttributeProto, having="ref_attr_name"):
            return (UNTYPED,) * len(node._outputs)
        given: dict[Any, Type] = {as_stored(value._name): value._type or UNTYPED for value in node.reads}
        declared: dict[Any, Type] = {}
        for value in filter(None, node._outputs):
            if (said := value.declared_type) is not UNTYPED:
                believed = self._trust_declared and not in_function
                declared[as_stored(value._name)] = said if believed else without_shapes(said)
        shapes = inferencer.shapes(message, given, node.graph.opsets, declared, strict=strict)
        if node._graphs:
            visits: dict[Graph, dict[object, Shapes | None]] = {}
            _collect_inner_visits(node, shapes.inner(0), visits, into_calls=False)
            for graph, each in visits.items():
                self._assign(graph, list(each.values()))
        return [shapes.own_types.get(name) or UNTYPED for name in message.output]

    def _set(self, value: Value, known: Type, *, spread: bool) -> None:
        former, value._type = value._type, known
        if spread and former is not None and former is not known:
            for node in value.readers:
                self._nodes[node] = None
                if node._operator.function is not None:
                    self.forget()
            for graph in value._returned:
                if graph._holder is not None:
                    self._nodes[graph._holder] = None
                elif graph.is_function:
                    self.forget()

    def _source_type(self, value: Value) -> Type:
        stored = value._stored
        if stored is None or (value.is_input and value.declared_type is not UNTYPED):
            assert self._inferencer is not None
            return self._inferencer.given(value.declared_type if not value.graph.is_function else UNTYPED)
        if isinstance(stored, SparseTensorProto):
            return Tensor(stored.values.data_type, stored.dims if min(stored.dims, default=0) >= 0 else None)
        return constant_type(stored)


def _collect_visits(
    graph: Graph, shapes: Shapes | None, visits: dict[Graph, dict[object, Shapes | None]], *, into_calls: bool
) -> None:
    """None is a run that inference did not follow. Calls with equal inputs share a visit."""
    seen, key = visits.setdefault(graph, {}), shapes is not None and id(shapes.own_types)
    if key not in seen:
        seen[key] = shapes
        for position, node in enumerate(written_order(graph) if graph._has_inner or graph.model.functions else ()):
            if node._graphs or node._operator.function is not None:
                inner = {} if shapes is None else shapes.inner(position)
                _collect_inner_visits(node, inner, visits, into_calls=into_calls)


def _collect_inner_visits(
    node: Node, inner: dict[str, Shapes], visits: dict[Graph, dict[object, Shapes | None]], *, into_calls: bool
) -> None:
    for name, graphs in node._graphs.items():
        for graph in graphs:
            _collect_visits(graph, inner.get(name) if len(graphs) == 1 else None, visits, into_calls=into_calls)
    if into_calls and node._operator.function is not None:
        _collect_visits(node._operator.function, inner.get(""), visits, into_calls=True)


def correct_declarations(model: Model) -> None:
    """Declares anew each output and `value_info` that lies behind an edit and no longer agrees with inference."""
    pending = [node for node in model._types.edited_nodes if node._graph is not None]
    reached = set(pending)
    described = []
    while pending:
        for value in filter(None, pending.pop()._outputs):
            described += [value] if value._info is not None or value._returned else []
            for node in (*value.readers, *(graph._holder for graph in value._returned)):
                if node is not None and node not in reached:
                    reached.add(node)
                    pending.append(node)
    for value, known in [(value, value.type) for value in described]:
        if _is_outdated(value.declared_type, known):
            value.declare(known)
    model._types.edited_nodes.clear()


def is_made_up(dim: Dim) -> bool:
    """Whether inference could not derive the size from the inputs."""
    return isinstance(dim, Formula) and (dim is UNKNOWN or any(name.startswith("unk__") for name in dim.symbols))


def _is_outdated(declared: Type, known: Type) -> bool:
    """Whether it contradicts inference, or gives a size otherwise than the inputs now decide it."""
    try:
        merge(known, declared)
    except Contradiction:
        return True
    sizes = zip(declared.all_dims(), known.all_dims(), strict=False)
    return any(said is not UNKNOWN and said != found and not is_made_up(found) for said, found in sizes)
