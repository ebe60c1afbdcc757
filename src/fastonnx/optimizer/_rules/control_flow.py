"""Putting a subgraph or a function in the place of its node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from fastonnx._graph import NameSource, bind_attributes
from fastonnx._proto import AttributeProto, FunctionProto
from fastonnx._symbolic import Tensor
from fastonnx.graph import Graph, Model, Node, Value, clone_nodes, erase_unused, replace_uses, sorted_nodes
from fastonnx.optimizer._steps import Pass


@Pass
def decided_branches(model: Model) -> int:
    """An If whose condition is a constant, or decided by shapes, becomes its branch."""
    decided = []
    for node in model.all_nodes():
        known = node.inputs[0].type if node.op == "If" and node.inputs and node.inputs[0] else None
        if isinstance(known, Tensor) and isinstance(known.scalar, int):
            decided.append((node, "then_branch" if known.scalar else "else_branch"))
    splicer = _Splicer()
    for node, name in reversed(decided):  # Inner ones first: a copy would not be in the list.
        branch = None if node.is_erased else node.attributes.get(name)
        if isinstance(branch, Graph) and not branch.inputs and len(branch.outputs) == len(node.outputs):
            splicer.splice(node, branch, ())
    return splicer.count


@Pass
def single_calls(model: Model) -> int:
    """A function that is called once is inlined, so that other rules see through the call."""
    calls = [node for node in model.all_nodes() if node.operator.function is not None] if model.functions else []
    counts = Counter(node.operator.function for node in calls)
    splicer = _Splicer()
    for call in calls:
        function = call.operator.function
        assert function is not None
        if counts[function] == 1 and not call.is_erased and _can_inline(call, function):
            assert isinstance(function.message, FunctionProto)
            splicer.splice(call, function, call.inputs, bind_attributes(function.message, call.to_proto()))
            for node in list(function.all_nodes()):
                counts[node.operator.function] = 0  # Its calls have copies now, which the next round finds.
            model.remove_functions([function])
    return splicer.count


def _can_inline(call: Node, function: Graph) -> bool:
    """The operators must mean the same in both places, and the function must be whole."""
    caller = call.graph
    if caller.root is not caller.model.graph or call.subgraphs or function.default_graphs:
        return False
    if len(call.inputs) > len(function.inputs) or len(call.outputs) > len(function.outputs):
        return False
    if any(value.producer is None for value in function.outputs) or not all(v.is_defined for v in function.values):
        return False
    return all(caller.opset(node.domain) == node.operator.opset for node in function.all_nodes())


class _Splicer:
    def __init__(self) -> None:
        self.count = 0
        self._node_names: dict[Graph, NameSource] = {}

    def splice(
        self,
        node: Node,
        source: Graph,
        arguments: Sequence[Value | None],
        attributes: Mapping[str, AttributeProto] | None = None,
    ) -> None:
        graph = node.graph
        if graph not in self._node_names:
            self._node_names[graph] = NameSource(each.name for each in graph)
        values: dict[Value, Value | None] = dict.fromkeys(source.inputs)
        values.update(zip(source.inputs, arguments, strict=False))
        for value in source.initializers:
            assert value.stored is not None
            values[value] = graph.root.add_initializer(value.stored, value.name)
        for copy in clone_nodes(sorted_nodes(source), graph, values, before=node, attributes=attributes):
            if copy.name:  # Runtimes refuse two nodes of one name in a graph.
                copy.name = self._node_names[graph].fresh(copy.name)
        for old, result in zip(node.outputs, source.outputs, strict=False):
            if old is not None and old.is_used:
                replace_uses(old, values.get(result) or result, equal=True)
        erase_unused(node.outputs)
        self.count += 1
