"""Turns the edits of one graph or function into changes that a person can read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import cast

from fastonnx._graph import listed, printable, quote
from fastonnx.diff._attributes import type_text
from fastonnx.diff._edits import Edits
from fastonnx.diff._numbers import compare_tensors
from fastonnx.diff._results import Change, Kind, ValueDifference, action_between
from fastonnx.diff._structure import Operand, Vertex
from fastonnx.diff._tensors import StoredTensor
from fastonnx.graph import Value


class Describer:
    """`root` is the scope of the graph or function itself: empty for the main graph."""

    def __init__(self, edits: Edits, root: tuple[str, ...]) -> None:
        self._edits, self._root = edits, root
        self._first, self._second, self._partner = edits.pairing.first, edits.pairing.second, edits.pairing.partner
        self.has_other_weights = False
        """Whether `changes` met weights that came or went with a node, or that changed in an attribute."""

    def changes(self) -> Iterator[Change]:
        edits = self._edits
        if not self._first.graph.is_function:
            yield from self._interface("input")
            yield from self._interface("output")
        for a in edits.removed:
            yield self._change(cast(Kind, a.role), _subject(a), a, None, _definition(a), None)
        for b in edits.added:
            yield self._change(cast(Kind, b.role), _subject(b), None, b, None, _definition(b))
        for a, b in edits.replaced.items():
            yield self._change("node", _subject(a), a, b, _definition(a), _definition(b))
        for a, slots in edits.rewired.items():
            b = self._partner[a]
            subject = _subject(a)
            if a.role == "node":
                subject = f"input{'s' if len(slots) > 1 else ''} {listed(slots, str)} of {subject}"
            yield self._change("wiring", subject, a, b, _operands_at(a, slots), _operands_at(b, slots))
        for a, differences in edits.attributes.items():
            owner = f" of {_subject(a)}" if a.role == "node" else ""
            for name, before, after, values in differences:
                subject = f"attribute {quote(name)}{owner}"
                self.has_other_weights |= name in a.attributes.weights | self._partner[a].attributes.weights
                yield self._change("attribute", subject, a, self._partner[a], before, after, values)
        for (x, y), reader in edits.weights.items():
            yield from self._weight(x, y, reader)
        yield from self._spare_weights()
        whole = [*edits.removed, *edits.added, *edits.replaced, *edits.replaced.values()]
        self.has_other_weights |= any(vertex.attributes.weights for vertex in whole)

    def _interface(self, role: Kind) -> Iterator[Change]:
        """The names, types and order of the main graph's inputs or outputs, as far as both models have them."""
        firsts, seconds = (
            [port for port in (structure.root.parts or {})[role,] if port in self._partner]
            for structure in (self._first, self._second)
        )
        for a in firsts:
            b = self._partner[a]
            if (before := _definition(a)) != (after := _definition(b)):
                yield self._change(role, _subject(a), a, b, before, after)
        # An input with a default is fed by name, if at all.
        firsts = [a for a in firsts if role == "output" or not (a.reads or self._partner[a].reads)]
        seconds = [b for b in seconds if role == "output" or not (b.reads or self._partner[b].reads)]
        if [self._partner[a] for a in firsts] != seconds:
            start = next(index for index, b in enumerate(seconds) if self._partner[b] is not firsts[index])
            before, after = (
                ("..., " if start else "") + listed(ports[start:], lambda port: quote(port.name))
                for ports in (firsts, seconds)
            )
            yield Change(role, "changed", f"order of the {role}s", before, after, scope=self._root)

    def _weight(self, x: StoredTensor, y: StoredTensor, reader: Vertex | None) -> Iterator[Change]:
        equal, values = compare_tensors(x, y)
        if not equal:
            subject = f"weight {quote(x.name)}"
            if x.name != y.name:
                subject += f" (now {quote(y.name)})" + (f" of {_subject(reader)}" if reader else "")
            old, new, scope = printable(x.name), printable(y.name), self._scope(self._first.weights[x])
            yield Change("weight", "changed", subject, str(x), str(y), old, new, scope, values)

    def _spare_weights(self) -> Iterator[Change]:
        """Those that no pair of nodes reads. They are part of an added or removed node, unless nothing reads them."""
        structures = (self._first, self._second)
        placed = {weight for pair in self._edits.weights for weight in pair}
        firsts, seconds = (
            [weight for weight, body in structure.weights.items() if weight not in placed and body in self._partner]
            for structure in structures
        )
        self.has_other_weights |= any(body not in self._partner for s in structures for body in s.weights.values())
        if not firsts and not seconds:
            return
        unused = self._first.unread_weights | self._second.unread_weights
        firsts, seconds = (sorted(side, key=unused.__contains__, reverse=True) for side in (firsts, seconds))
        shared = {weight.sample for weight in firsts} & {weight.sample for weight in seconds}
        keys: list[Callable[[StoredTensor], Hashable]] = [
            lambda weight: weight.digest() if weight.sample in shared else weight,
            lambda weight: (weight.name, weight.shape),
            lambda weight: weight.name if weight in unused else weight,
            lambda weight: (weight.elem_type, weight.shape) if weight in unused else weight,
        ]
        for key in keys:
            taken = set()
            for x, y in self._edits.pairing.alike(firsts, seconds, key):
                taken |= {x, y}
                yield from self._weight(x, y, None)
            firsts, seconds = ([weight for weight in side if weight not in taken] for side in (firsts, seconds))

        self.has_other_weights |= bool(firsts or seconds)
        for x in filter(unused.__contains__, firsts):
            subject, scope = f"unused weight {quote(x.name)}", self._scope(self._first.weights[x])
            yield Change("weight", "removed", subject, before=str(x), name_a=printable(x.name), scope=scope)
        for y in filter(unused.__contains__, seconds):
            subject, scope = f"unused weight {quote(y.name)}", self._scope(self._second.weights[y])
            yield Change("weight", "added", subject, after=str(y), name_b=printable(y.name), scope=scope)

    def _change(
        self,
        kind: Kind,
        subject: str,
        a: Vertex | None,
        b: Vertex | None,
        before: str | None,
        after: str | None,
        values: ValueDifference | None = None,
    ) -> Change:
        vertex = a or b
        scope = self._scope(vertex and vertex.parent)
        return Change(kind, action_between(before, after), subject, before, after, _name(a), _name(b), scope, values)

    def _scope(self, body: Vertex | None) -> tuple[str, ...]:
        if body is None or body.parent is None:
            return self._root
        owner = body.parent
        place = f"{body.name} of {_subject(owner)}" if owner.role == "node" else f"the default of {body.name}"
        return (*self._scope(owner.parent), place)


def _name(vertex: Vertex | None) -> str | None:
    return None if vertex is None else printable(vertex.name) or _names([*filter(None, vertex.outputs)][:1]) or None


def _names(values: Sequence[Value | None]) -> str:
    return printable(listed(values, lambda value: value.name if value else ""))


def _subject(vertex: Vertex) -> str:
    return str(vertex.subject) if vertex.role == "node" else f"{vertex.role} {quote(vertex.name)}"


def _definition(vertex: Vertex) -> str:
    """`y = Softmax <axis = 1> (x)` for a node, and `float[batch,3] x` for an input or an output."""
    if vertex.role == "node":
        return f"{_names(vertex.outputs)} = {vertex.attributes.text}({_names(vertex.reads)})"
    name, info = printable(vertex.name), vertex.structure.declared.get(vertex)
    return name if info is None else f"{type_text(info.type)} {name}"


def _operands_at(vertex: Vertex, slots: list[int]) -> str:
    operands = vertex.operands()
    return listed([operands[slot] if slot < len(operands) else None for slot in slots], _operand)


def _operand(operand: Operand) -> str:
    if operand is None:
        return "nothing"
    if isinstance(operand, StoredTensor):
        return f"weight {quote(operand.name)}"
    source, port = operand
    if source.role != "node":
        return _subject(source)
    node = source.subject
    return f"{quote(node.outputs[port].name)} from {printable(node.op_type)}" + (f" (output {port})" if port else "")
