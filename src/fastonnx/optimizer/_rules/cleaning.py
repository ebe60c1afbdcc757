"""Removing what is never needed, and what is there twice."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from typing import Any

from fastonnx._proto import Message
from fastonnx.graph import (
    Graph,
    Model,
    Node,
    Value,
    ancestors,
    carried_count,
    erase_unused,
    is_random,
    remove_dead,
    replace_uses,
    sorted_nodes,
)
from fastonnx.optimizer._steps import Pass

# Their result does not depend on the order even in the last bit, or in which NaN it is.
_SYMMETRIC = frozenset(["Add", "And", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Equal", "Mul", "Or", "Xor"])


@Pass
def dead_nodes(model: Model) -> int:
    """Nodes, weights and functions that no output needs."""
    count = sum(map(remove_dead, model.roots))
    called: set[Graph | None] = set()
    pending = [root for root in model.roots if not root.is_function] if model.functions else []
    while pending:
        for node in pending.pop().all_nodes():
            if node.operator.function is not None and node.operator.function not in called:
                called.add(node.operator.function)
                pending.append(node.operator.function)
    # A function that a schema overrides here may be meant for a runtime that lacks the operator.
    named = {node.operator.key for node in model.all_nodes()} if model.functions else set()
    unused = [graph for key, graph in model.functions.items() if graph not in called and key not in named]
    model.remove_functions(unused)
    return count + len(unused)


@Pass
def dead_outputs(model: Model) -> int:
    """Outputs of an If, a Loop or a function that nothing reads."""
    count = 0
    calls: dict[Graph, list[Node]] = defaultdict(list)
    for node in list(model.all_nodes()):
        if node.operator.function is not None:
            calls[node.operator.function].append(node)
        elif node.op == "If" and not node.is_erased:
            count += _drop_outputs([node], node.subgraphs, _unused(node))
        elif node.op == "Loop" and not node.is_erased and len(node.subgraphs) == 1:
            count += _trim_loop(node, node.subgraphs[0])
    for function, nodes in calls.items():
        used = {slot for node in nodes for slot, value in enumerate(node.outputs) if value and value.is_used}
        if used and not any(node.is_erased for node in nodes):
            count += _drop_outputs(nodes, [function], [s for s in range(len(function.outputs)) if s not in used])
    return count


def _unused(node: Node) -> list[int]:
    """If all are, the node is dead as a whole."""
    slots = [slot for slot, value in enumerate(node.outputs) if value is None or not value.is_used]
    fits = all(len(graph.outputs) == len(node.outputs) + (node.op == "Loop") for graph in node.subgraphs)
    return slots if fits and node.is_needed else []


def _drop_outputs(nodes: list[Node], graphs: list[Graph], slots: list[int], offset: int = 0) -> int:
    if slots:
        for node in nodes:
            node.set_outputs([value for slot, value in enumerate(node.outputs) if slot not in slots])
        for graph in graphs:
            erase_unused([graph.remove_output(slot + offset) for slot in reversed(slots)])
    return len(slots)


def _trim_loop(loop: Node, body: Graph) -> int:
    """A carried value goes if nothing that stays is computed from it."""
    carried, slots = carried_count(loop), _unused(loop)
    if len(body.inputs) != carried + 2:
        return 0
    while slots:
        kept = [value for slot, value in enumerate(body.outputs) if slot - 1 not in slots]
        read = {*kept, *(value for node in ancestors(kept) for value in node.reads)}
        needed = [slot for slot in slots if slot < carried and body.inputs[slot + 2] in read]
        if not needed:
            break
        slots = [slot for slot in slots if slot not in needed]
    _drop_outputs([loop], [body], slots, offset=1)
    if states := [slot + 2 for slot in slots if slot < carried]:
        remove_dead(body)
        for value in [body.inputs[slot] for slot in states]:
            body.remove_input(value)
        loop.set_inputs([value for slot, value in enumerate(loop.inputs) if slot not in states])
    return len(slots)


@Pass
def common_subexpressions(model: Model) -> int:
    """Equal nodes on the same inputs are computed once."""
    spelled: dict[tuple[object, object], str] = {}
    return sum(_merge_nodes(root, ChainMap(), spelled) for root in model.roots)


def _merge_nodes(graph: Graph, seen: ChainMap[Any, Node], spelled: dict[tuple[object, object], str]) -> int:
    count, own = 0, seen.maps[0]
    for node in sorted_nodes(graph):
        if subgraphs := node.subgraphs:
            count += sum(_merge_nodes(subgraph, seen.new_child(), spelled) for subgraph in subgraphs)
            continue
        operator = node.operator
        if not operator.traits.known or (operator.traits.random and is_random(node)):
            continue
        form = (operator, node.attribute_key)
        if form not in spelled:
            spelled[form] = repr(sorted((name, _comparable(each)) for name, each in node.attributes.items()))
        inputs = frozenset(node.inputs) if operator.name in _SYMMETRIC else node.inputs
        key = (operator, spelled[form], inputs, *map(bool, node.outputs))
        first = own.get(key) or (seen.get(key) if graph.outer else None)
        if first is None or first.is_erased:
            own[key] = node
        elif _take_over(first, node):
            count += 1
    return count


def _comparable(attribute: Any) -> Any:
    if isinstance(attribute, tuple):
        return list(map(_comparable, attribute))
    if isinstance(attribute, Message):  # A large one is compared by no content.
        return attribute.SerializeToString() if attribute.ByteSize() < 2**12 else id(attribute)
    return attribute


def _take_over(first: Node, second: Node) -> bool:
    pairs: list[tuple[Value, Value]] = [(old, new) for old, new in zip(second.outputs, first.outputs) if old and new]  # noqa: B905
    if second.op in ("Identity", "Constant") and any(old.is_output for old, _ in pairs):
        return False  # It would come back as an Identity.
    for old, new in pairs:
        replace_uses(old, new, equal=True)
    second.erase()
    return True
