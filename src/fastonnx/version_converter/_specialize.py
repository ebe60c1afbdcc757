"""Writes attribute values into functions whose nodes cannot be converted without them."""

from __future__ import annotations

from collections import defaultdict

from fastonnx._graph import (
    Body,
    FunctionKey,
    FunctionTable,
    GraphError,
    NameSource,
    bind_attributes,
    copy_of,
    function_key,
    keep_only,
    printable,
    resolve_attributes,
    root_bodies,
    walk_bodies,
)
from fastonnx._limits import MAX_INLINED_NODES
from fastonnx._proto import AttributeProto, FunctionProto, ModelProto, NodeProto, find_messages
from fastonnx.defs import callable_functions

_COST_OF_A_COPY = 100  # In nodes.


def references(owner: AttributeProto | NodeProto | Body) -> set[str]:
    """The function's attributes that are referred to, at any depth."""
    return {attribute.ref_attr_name for attribute in find_messages(owner, AttributeProto, having="ref_attr_name")}


def specialized(model: ModelProto, wanted: dict[FunctionKey, set[str]]) -> ModelProto:
    """A copy in which no function refers to its `wanted` attributes.

    Where calls disagree about them, each set of values gets a copy of the function, and the first keeps the name.
    """
    result = copy_of(model)
    table = callable_functions(result)
    order = table.call_order()
    needs = defaultdict(set, {key: set(names) for key, names in wanted.items()})
    for function in order:  # A value that a caller only passes on must be written into the caller too.
        for key, call in _calls(table, function):
            for passed in [attribute for attribute in call.attribute if attribute.name in needs[key]]:
                needs[function_key(function)] |= {passed.ref_attr_name} if passed.ref_attr_name else references(passed)

    calls: dict[FunctionKey, list[NodeProto]] = defaultdict(list)

    def note_calls(body: Body) -> None:
        for key, call in _calls(table, body):
            calls[key].append(call)

    for root in root_bodies(result):
        if not isinstance(root, FunctionProto):
            note_calls(root)
    names = NameSource(function.name for function in result.functions)
    budget = MAX_INLINED_NODES
    for function in reversed(order):
        key = function_key(function)
        groups = _by_values(function, calls[key], needs[key])
        versions = [function]
        for group in groups[1:]:
            budget -= _COST_OF_A_COPY + len(function.node)
            if budget < 0:
                raise GraphError(f"its functions would need copies with more than {MAX_INLINED_NODES:,} nodes")
            result.functions.append(function)
            versions.append(result.functions[-1])
            versions[-1].name = names.fresh(printable(function.name))
            for call in group:
                call.op_type = versions[-1].name
        for version, group in zip(versions, groups, strict=False):
            _write_values(version, group, needs[key])
        for version in versions:
            note_calls(version)
    return result


def _calls(table: FunctionTable, root: Body) -> list[tuple[FunctionKey, NodeProto]]:
    return [
        (key, body.node[position])
        for body in walk_bodies(root)
        for position, key in table.calls_by_position(body).items()
    ]


def _by_values(function: FunctionProto, calls: list[NodeProto], names: set[str]) -> list[list[NodeProto]]:
    groups: dict[frozenset[bytes], list[NodeProto]] = defaultdict(list)
    for call in calls if names else ():
        bound = bind_attributes(function, call)
        groups[frozenset([bound[name].SerializeToString() for name in names if name in bound])].append(call)
    return list(groups.values())


def _write_values(function: FunctionProto, calls: list[NodeProto], names: set[str]) -> None:
    """The attributes leave the function's signature and its calls."""
    bound = {name: value for name, value in bind_attributes(function, calls[0]).items() if name in names}
    for attribute in find_messages(function, AttributeProto, having="ref_attr_name"):
        if attribute.ref_attr_name not in names:
            bound[attribute.ref_attr_name] = copy_of(attribute)
    resolve_attributes(function, bound)
    for name in names.intersection(function.attribute):
        function.attribute.remove(name)
    for field in (function.attribute_proto, *(call.attribute for call in calls)):
        keep_only(field, [position for position, attribute in enumerate(field) if attribute.name not in names])
