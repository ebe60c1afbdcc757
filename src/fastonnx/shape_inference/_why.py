"""Finds the node at which a size, a rank or a type was lost."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._graph import input_names, output_names, quote, quote_all
from fastonnx._graph.describe import printable
from fastonnx._proto import NodeProto
from fastonnx.shape_inference._algebra import UNKNOWN, Dim, Formula
from fastonnx.shape_inference._faults import locate
from fastonnx.shape_inference._fresh import FreshSymbols, Source
from fastonnx.shape_inference._operations import Method
from fastonnx.shape_inference._scope import Scope, Visit, visits
from fastonnx.shape_inference._types import UNTYPED, OptionalOf, SequenceOf, Tensor, Type, _Shaped


class Loss(NamedTuple):
    """Why a part of a value's type is not a number or a formula over the inputs' sizes."""

    axis: int | None
    """None if the rank or the whole type is unknown."""
    symbol: str | None
    """The symbol that stands for the size, such as `unk__0`."""
    cause: str
    where: str
    """The node at which it was lost. Empty if that is at an input of the model."""
    path: tuple[int | str, ...]
    node: NodeProto | None

    def __str__(self) -> str:
        subject = "the shape" if self.axis is None else f"axis {self.axis}"
        subject += f" ({self.symbol})" if self.symbol else ""
        return f"{subject} was lost at {self.where}: {self.cause}" if self.where else f"{subject}: {self.cause}"


def _lacks_rank(known: Type | None) -> bool:
    if isinstance(known, SequenceOf | OptionalOf):
        return _lacks_rank(known.element)
    return known is UNTYPED or (isinstance(known, _Shaped) and known.dims is None)


def _lacks_contents(known: Type | None) -> bool:
    """Whether it could hold sizes, but which is not known."""
    if not isinstance(known, Tensor) or len(known.dims or ()) > 1 or known.elem_type not in ELEMENT_TYPES:
        return False
    return known.value is None or any(element is UNKNOWN for element in known.value)


class Tracer:
    def __init__(self, root: Visit, symbols: FreshSymbols) -> None:
        self._root, self._symbols = root, symbols

    @cached_property
    def _visits(self) -> dict[Scope, Visit]:
        return {visit.scope: visit for visit in reversed(list(visits(self._root)))}

    def losses(self, visit: Visit, name: str) -> list[Loss]:
        known = visit.scope.lookup(name) or UNTYPED
        if _lacks_rank(known):
            return [self._loss(None, None, *self._first_without_rank(visit, name))]
        return [loss for axis, dim in enumerate(known.all_dims()) for loss in self._of_size(visit, name, axis, dim)]

    def _of_size(self, visit: Visit, name: str, axis: int, dim: Dim) -> list[Loss]:
        if dim is UNKNOWN:
            visit, position = self._definition(visit, name)
            return [self._loss(axis, None, visit, position, name)._replace(cause="the members may differ in it")]
        losses = []
        for symbol in sorted(dim.symbols & self._symbols.sources.keys()) if isinstance(dim, Formula) else ():
            source: Source = self._symbols.sources[symbol]
            at = (self._visits.get(source.scope, visit), source.position, source.value)
            if source.position is not None:
                vague = [
                    each for each in source.scope.rows[source.position][0] if _lacks_rank(source.scope.lookup(each))
                ]
                if vague and source.position not in source.scope.children:
                    at = self._first_without_rank(at[0], vague[0])
            losses.append(self._loss(axis, symbol, *at))
        return losses

    def _definition(self, visit: Visit, name: str) -> tuple[Visit, int | None]:
        while name not in visit.scope.types and visit.scope.outer and visit.parent is not None:
            visit = visit.parent
        scope = visit.scope
        return visit, scope.producers.get(name)

    def _first_without_rank(self, visit: Visit, name: str) -> tuple[Visit, int | None, str]:
        seen = set()
        while True:
            visit, position = self._definition(visit, name)
            step = None if (visit.scope, name) in seen else self._step_back(visit, position, name)
            if step is None:
                return visit, position, name
            seen.add((visit.scope, name))
            visit, name = step

    def _step_back(self, visit: Visit, position: int | None, name: str) -> tuple[Visit, str] | None:
        """An earlier value whose rank is unknown too, and is the reason."""
        scope = visit.scope
        if position is None:
            if visit.parent is None or name not in input_names(scope.body):
                return None
            visit, position = visit.parent, visit.position
            candidates = [(visit, each) for each in visit.scope.rows[position][0]]
        elif scope.operators.operation(scope, position).definition.method is Method.NONE:
            return None
        else:
            from_end = scope.rows[position][1].index(name) - len(scope.rows[position][1])
            inner = [visit.child(position, attribute) for attribute in scope.children.get(position, ())]
            results = [(child, output_names(child.scope.body)) for child in inner if child.scope.reachable]
            candidates = [(child, names[from_end]) for child, names in results if len(names) >= -from_end]
            candidates += [(visit, each) for each in scope.rows[position][0]]
        return next((pair for pair in candidates if _lacks_rank(pair[0].scope.lookup(pair[1]))), None)

    def _loss(self, axis: int | None, symbol: str | None, visit: Visit, position: int | None, name: str) -> Loss:
        node = None if position is None else visit.scope.body.node[position]
        return Loss(axis, symbol, printable(_cause(visit, position, name)), *locate(visit, position), node)


def _cause(visit: Visit, position: int | None, name: str) -> str:
    scope = visit.scope
    if position is None:
        if name not in scope.types:
            return f"nothing defines {quote(name)}"
        if visit.parent is None:
            return f"the input {quote(name)} does not declare it"
        return f"the input {quote(name)} may have another one each time"
    for finding in scope.findings:
        if finding.position == position:
            return f"{finding.cause} [{finding.code}]"
    operation = scope.operators.operation(scope, position)
    if operation.definition.method is Method.NONE:
        return "the operator has no rule, and the model does not declare it"
    if operation.definition.method is Method.CONTROL_FLOW:
        return (
            "the branches differ in it"
            if operation.definition.op_type == "If"
            else "it depends on the trips that are made"
        )
    inputs = [each for each in scope.rows[position][0] if each]
    if operation.definition.op_type not in _READ_THEIR_DATA:
        inputs = [each for each in inputs[1:] or inputs if _lacks_contents(scope.lookup(each))] or (
            [each for each in inputs if _lacks_contents(scope.lookup(each))]
        )
    return f"it depends on the contents of {quote_all(inputs)}" if inputs else "the operator's rule gives no formula"


_READ_THEIR_DATA = frozenset(
    ("NonZero", "Unique", "NonMaxSuppression", "ImageDecoder", "StringSplit", "StringNormalizer")
)
