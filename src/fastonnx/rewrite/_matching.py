"""Fitting a pattern to the nodes that lead to one node. It changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

from fastonnx._graph import quote
from fastonnx.graph import Node, Reference, Value
from fastonnx.rewrite._numbers import is_close, plain_contents
from fastonnx.rewrite._pattern import ANY, Call, Output, Pattern, Variable

# What is left to fit: a term, the value, the node that reads the value, and the goals after it.
_Goals: TypeAlias = "tuple[Any, Value | None, Node, _Goals] | None"
_MOST_PERMUTED = 4  # With more operands, only the order that is written is tried.
_UNBOUND = object()


class Match(NamedTuple):
    """Where a pattern fits."""

    root: Node
    """The node whose outputs are replaced."""
    nodes: list[Node]
    """Every node that the pattern covers, the root first."""
    bindings: dict[str, Any]
    """What each parameter of the pattern stands for."""

    @property
    def output(self) -> Value:
        return self.root.output

    @property
    def is_exclusive(self) -> bool:
        """Whether nothing outside needs an inner value, so that a replacement frees all the nodes."""
        covered = set(self.nodes)
        inner = [value for node in self.nodes if node is not self.root for value in node.outputs if value]
        return not any(value.is_output or not covered.issuperset(value.readers) for value in inner)


class Matcher:
    """Tries each way in which the pattern fits, until `accept` takes one."""

    def __init__(self, pattern: Pattern, root: Node, accept: Callable[[Match], bool]) -> None:
        self._pattern, self._root, self._accept = pattern, root, accept
        self._bound: dict[Variable, Any] = {}
        self._nodes: dict[Call, Node] = {}
        self._furthest = -1
        self._reason: tuple[Any, ...] = ()

    def run(self) -> bool:
        return self._fit_node(self._pattern.root, self._root, None)

    @property
    def reason(self) -> str:
        """Why the attempt that came furthest failed."""
        text, *parts = self._reason
        return str(text).format(*[quote(part.name) if isinstance(part, Value) else part for part in parts])

    def _fail(self, *reason: Any, by: int = 0) -> bool:
        """The text is put together only if someone asks."""
        progress = 2 * (len(self._nodes) + len(self._bound)) + by
        if progress > self._furthest:
            self._furthest, self._reason = progress, reason
        return False

    def _fit(self, goals: _Goals) -> bool:
        if goals is None:
            bindings = {variable.name: self._bound[variable] for variable in self._pattern.variables}
            return self._accept(Match(self._root, list(dict.fromkeys(self._nodes.values())), bindings))
        term, value, reader, rest = goals
        if type(term) is Variable:
            if value is None and not term.optional:
                return self._fail("{} has no input for {}", reader, term.name)
            return self._bind(term, value, reader, rest)
        if value is None or term is None:
            return self._fit(rest) if value is term else self._fail("{} has other inputs than the pattern", reader)
        if type(term) is not Output:
            return self._fit_numbers(term, value, reader) and self._fit(rest)
        node = value.producer
        if node is None:  # Where operands commute, the other order has the more telling failure.
            return self._fail(
                "{} reads {}, which no node makes, where {} is wanted", reader, value, term.call.op, by=-1
            )
        if node.op != term.call.op:
            return self._fail("{} reads {}, which {} makes, where {} is wanted", reader, value, node, term.call.op)
        if node.graph is not reader.graph:
            return self._fail("{} reads {} from outside its subgraph", reader, value)
        if term.index >= len(node.outputs) or node.outputs[term.index] is not value:
            return self._fail("{} reads another output of {} than number {}", reader, node, term.index)
        return self._fit_node(term.call, node, rest)

    def _bind(self, variable: Variable, value: Any, reader: Node, rest: _Goals) -> bool:
        bound = self._bound.get(variable, _UNBOUND)
        if variable is ANY or bound is value or (bound is not _UNBOUND and bound == value):
            return self._fit(rest)
        if bound is not _UNBOUND:
            return self._fail("{} has {} for {}, which is already {}", reader, value, variable.name, bound)
        self._bound[variable] = value
        if self._fit(rest):
            return True
        del self._bound[variable]
        return False

    def _fit_node(self, call: Call, node: Node, rest: _Goals) -> bool:
        if call in self._nodes:
            known = self._nodes[call]
            return self._fit(rest) if known is node else self._fail("{} is not {}, which it has to be", node, known)
        self._nodes[call] = node
        inputs: Sequence[Value | None] = node.inputs
        mark = len(self._bound)
        is_plain = not call.keywords and call.others is None and node.attribute_key == b""
        if is_plain or self._fit_keywords(call, node, inputs := list(inputs)):
            terms = call.inputs
            for order in self._orders(call, node, inputs):
                goals = rest
                for slot in range(len(order) - 1, -1, -1):
                    goals = (terms[slot], order[slot], node, goals)
                if self._fit(goals):
                    return True
        while len(self._bound) > mark:
            self._bound.popitem()
        del self._nodes[call]
        return False

    def _orders(self, call: Call, node: Node, inputs: Sequence[Value | None]) -> Iterable[Sequence[Value | None]]:
        count = len(call.inputs)
        if len(inputs) != count:
            if any(inputs[count:]):
                self._fail("{} has more inputs than the pattern's {}", node, count)
                return ()
            inputs = [*inputs[:count], *[None] * (count - len(inputs))]
        return permutations(inputs) if node.traits.commutative and count <= _MOST_PERMUTED else (inputs,)

    def _fit_numbers(self, wanted: Any, value: Value, reader: Node) -> bool:
        """A number also fits a tensor of one element, if broadcasting that adds no axis."""
        found, rank = plain_contents(value), 0
        if found is None:
            return self._fail("{} reads {}, which is no small constant, where {} is wanted", reader, value, wanted)
        while isinstance(found, tuple) and len(found) == 1 and not isinstance(wanted, tuple):
            found, rank = found[0], rank + 1
        if found != wanted and not is_close(found, wanted, value.elem_type):
            return self._fail("{} reads {}, which is {}, where {} is wanted", reader, value, found, wanted)
        if rank and reader.traits.elementwise:
            others = [each.rank or 0 for each in reader.inputs if each is not None and each is not value]
            if max(others, default=0) < rank:
                return self._fail("{} reads {}, whose axes may add to those of the result", reader, value)
        return True

    def _fit_keywords(self, call: Call, node: Node, inputs: list[Value | None]) -> bool:
        """A keyword is an attribute or a constant input, as the version has it. Such an input leaves `inputs`."""
        schema = node.operator.schema
        slots = {formal.name: slot for slot, formal in enumerate(schema.inputs)} if schema and call.keywords else {}
        for name, wanted in call.keywords.items():
            found = node.attributes.get(name)
            if found is None and name in slots and (value := node.input(slots[name])) is not None:
                inputs[slots[name]], found = None, plain_contents(value)
                if found is None and wanted is not ANY:
                    return self._fail("{} has {} as its {}, which is no small constant", node, value, name)
            if not self._fit_keyword(node, name, found, wanted):
                return False
        others = {name: value for name, value in node.given_attributes.items() if name not in call.keywords}
        if call.others is not None:
            return self._fit_keyword(node, "attributes", others, call.others)
        for name, value in others.items():
            if value != node.operator.defaults.get(name):
                return self._fail("{} has {}={}, which the pattern does not mention", node, name, value)
        return True

    def _fit_keyword(self, node: Node, name: str, found: Any, wanted: Any) -> bool:
        if wanted is ANY:
            return True
        if isinstance(found, Reference):
            return self._fail("{} takes its {} from each call", node, name)
        if isinstance(wanted, Variable):
            if found is None and not wanted.optional:
                return self._fail("{} has no {}", node, name)
            wanted = self._bound.setdefault(wanted, found)
        fits = found is wanted or is_close(found, wanted)
        return fits or self._fail("{} has {}={}, where {} is wanted", node, name, found, wanted)
