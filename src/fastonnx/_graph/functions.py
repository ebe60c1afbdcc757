"""A model's local functions: which one a node calls, in what order they depend on each other, and what a call binds."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from fastonnx._graph.copying import copy_of
from fastonnx._graph.describe import describe_function, listed
from fastonnx._graph.errors import GraphError
from fastonnx._graph.opsets import canonical_domain
from fastonnx._graph.order import dependency_order
from fastonnx._graph.prune import keep_only
from fastonnx._graph.walk import Body, walk_bodies
from fastonnx._limits import MAX_CALL_DEPTH
from fastonnx._proto import AttributeProto, FunctionProto, NodeProto, Projection, find_messages

FunctionKey: TypeAlias = tuple[str, str, str]
"""Canonical domain, name and overload."""

_CALL_FIELDS = Projection(NodeProto, "domain", "op_type", "overload")


def function_key(function: FunctionProto) -> FunctionKey:
    """What identifies a function within a model."""
    return canonical_domain(function.domain), function.name, function.overload


def call_key(node: NodeProto) -> FunctionKey:
    """The key of the function that the node would call."""
    return canonical_domain(node.domain), node.op_type, node.overload


def call_keys(body: Body) -> list[FunctionKey]:
    """`call_key` for each of the body's own nodes, which stay undecoded."""
    return [(canonical_domain(domain), name, overload) for domain, name, overload in _CALL_FIELDS.rows(body, "node")]


class FunctionTable(dict[FunctionKey, FunctionProto]):
    """Functions by key. Of two with the same key, the later one counts."""

    def __init__(self, functions: Iterable[FunctionProto] = ()) -> None:
        super().__init__((function_key(function), function) for function in functions)

    def calls_by_position(self, body: Body) -> dict[int, FunctionKey]:
        """The key that each of the body's own calls names, by the node's position. The nodes stay undecoded."""
        return {position: key for position, key in enumerate(call_keys(body)) if key in self} if self else {}

    def calls_in(self, body: Body) -> list[FunctionKey]:
        """The key for each call that the body or a graph nested in it makes, repeats included."""
        return [key for current in walk_bodies(body) for key in call_keys(current) if key in self] if self else []

    def call_order(self, bodies: Iterable[Body] | None = None) -> list[FunctionProto]:
        """The functions that the bodies reach (by default all of them), each after those that it calls.

        Raises CycleError for recursion, with keys in its `cycle`, and GraphError for calls past MAX_CALL_DEPTH.
        """
        callees: dict[FunctionKey, list[FunctionKey]] = {}

        def needs(key: FunctionKey) -> list[FunctionKey]:
            return callees.setdefault(key, self.calls_in(self[key]))

        roots = list(self) if bodies is None else [key for body in bodies for key in self.calls_in(body)]
        order = dependency_order(roots, needs, self._explain_recursion)
        depths: dict[FunctionKey, int] = {}
        for key in order:
            depths[key] = 1 + max((depths[callee] for callee in callees[key]), default=0)
            if depths[key] > MAX_CALL_DEPTH:
                raise GraphError(f"{describe_function(self[key])} nests calls more than {MAX_CALL_DEPTH} deep")
        return [self[key] for key in order]

    def _explain_recursion(self, cycle: list[FunctionKey]) -> str:
        first, *others = (self[key] for key in cycle)
        through = f" through {listed(others, describe_function)}" if others else ""
        return f"{describe_function(first)} calls itself{through}; functions may not be recursive"


def bind_attributes(function: FunctionProto, call: NodeProto) -> dict[str, AttributeProto]:
    """The value of each attribute parameter at this call: the call's own, or else the function's default."""
    return {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)}


def resolve_attributes(owner: NodeProto | Body, bound: Mapping[str, AttributeProto]) -> None:
    """Replace, in place and at any depth, each attribute reference by its bound value, or drop it if it has none.

    References inside the bound values belong to the caller, and are left as they are.
    """
    if not find_messages(owner, AttributeProto, having="ref_attr_name"):
        return
    nodes = find_messages(owner, NodeProto, having="attribute")
    for node in [owner, *nodes] if isinstance(owner, NodeProto) else nodes:
        kept = []
        for position, attribute in enumerate(node.attribute):
            if reference := attribute.ref_attr_name:
                if reference not in bound:
                    continue
                name = attribute.name
                attribute.CopyFrom(bound[reference])
                attribute.name = name
            kept.append(position)
        keep_only(node.attribute, kept)


def bound_function(function: FunctionProto, call: NodeProto) -> FunctionProto:
    """A copy of the function with its attribute references resolved for this call. Values keep their names."""
    copy = copy_of(function)
    resolve_attributes(copy, bind_attributes(function, call))
    return copy
