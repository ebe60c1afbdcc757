"""What a builder's operator methods do. They do not hold the builder, so it can keep them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from fastonnx._graph import Body, quote
from fastonnx.builder._operators import Operators
from fastonnx.builder._writer import CheckingWriter, Ledger
from fastonnx.graph import Graph, Node, Value

_PLAIN = frozenset([int, bool, float, str])


class OperatorCalls:
    def __init__(self, writer: CheckingWriter, ledger: Ledger) -> None:
        self._writer, self._graph, self._ledger = writer, writer.graph, ledger

    def method(self, domain: str, op_type: str) -> Callable[..., Any]:
        self._writer.schema(op_type, domain)
        earlier: dict[object, Node] = {}
        graph, repeat, stored = self._graph, self._ledger.repeater.add, self._writer.stored_array

        def method(*operands: Any, **keywords: Any) -> Any:
            """A call like an earlier one, on inputs of types that have passed, needs no check."""
            key = _form(len(operands), keywords) if keywords else len(operands)
            if key in earlier and (made := repeat(graph, earlier[key], operands, stored)) is not None:
                return made
            made = self.call(domain, op_type, *operands, **keywords)
            node = made.producer if key is not None and isinstance(made, Value) else None
            if node is not None and node.inputs == tuple(map(stored, operands)):
                earlier[key] = node
            return made

        return method

    def call(
        self,
        domain: str,
        op_type: str,
        /,
        *operands: Any,
        name: str | None = None,
        outputs: str | int | Sequence[str] | None = None,
        **keywords: Any,
    ) -> Any:
        ledger = self._ledger
        if name and name in ledger.node_names:
            raise ValueError(f"there is already a node named {quote(name)}")
        for operand in (*operands, *keywords.values()):
            if isinstance(operand, Value):
                self.check_visible(operand)
        for key, value in keywords.items():
            if isinstance(value, Operators):
                keywords[key] = self._graph_of(vars(value)["_graph"], f"{op_type}, attribute {quote(key)}")
        wanted = [outputs] if isinstance(outputs, str) else outputs
        if wanted is not None and (wanted < 1 if isinstance(wanted, int) else not wanted):
            raise ValueError(f"{op_type}: a node needs at least one output")
        names = [] if wanted is None or isinstance(wanted, int) else list(wanted)
        ledger.check_free(names)
        made = self._writer.call(op_type, *operands, domain=domain, name=name or "", outputs=wanted, **keywords)
        if name:
            ledger.node_names.add(name)
        for value, own in zip(made, names, strict=True) if names else ():
            self.named(value, own)
        return made[0] if isinstance(outputs, str) else made

    def named(self, value: Value, name: str | None) -> Value:
        if name is not None:
            self._ledger.value_names.discard(value.name)
            self._ledger.value_names.add(name)
            value.name = name
        return value

    def check_visible(self, value: Value) -> None:
        if not self._graph.sees(value):
            raise ValueError(f"the value {quote(value.name)} belongs to another graph, and not to one around this one")

    def _graph_of(self, inner: Graph, subject: str) -> Body:
        """The node gets a copy, so the builder can serve again."""
        around: list[Graph] = [self._graph]
        while around[-1].outer is not None:
            around.append(around[-1].outer)
        if inner.outer not in around or inner in around:
            raise ValueError(f"{subject}: the builder must come from subgraph() of this graph, or of one around it")
        if not inner.outputs:
            raise ValueError(f"{subject}: the subgraph has no outputs: add them with output()")
        return inner.to_proto()


def _form(operands: int, keywords: dict[str, Any]) -> tuple[int, str] | None:
    """What tells such calls from all others, unless they name the node or hold more than numbers and words."""
    for name, value in keywords.items():
        is_plain = type(value) in _PLAIN or (type(value) in (list, tuple) and _PLAIN.issuperset(map(type, value)))
        if not is_plain or name in ("name", "outputs"):
            return None
    return operands, repr(keywords)
