"""Finds the node at which a size, a rank or a type was lost."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._graph import input_names, output_names, printable, quote, quote_all
from fastonnx._proto import NodeProto
from fastonnx._symbolic import UNKNOWN, UNTYPED, Dim, OptionalOf, SequenceOf, Shaped, Tensor, Type
from fastonnx.shape_inference._engine.definitions import Method
from fastonnx.shape_inference._engine.fresh import FreshSymbols
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.visits import Visit, visits
from fastonnx.shape_inference._results.faults import locate

_READ_THEIR_DATA = {"NonZero", "Unique", "NonMaxSuppression", "ImageDecoder", "StringSplit", "StringNormalizer"}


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
    return known is UNTYPED or (isinstance(known, Shaped) and known.dims is None)


def _lacks_contents(known: Type | None) -> bool:
    """Whether it could hold sizes, but which is not known."""
    if not isinstance(known, Tensor) or len(known.dims or ()) > 1 or known.elem_type not in ELEMENT_TYPES:
        return False
    return known.value is None or any(element is UNKNOWN for element in known.value)


class Tracer:
    def __init__(self, root: Visit, symbols: FreshSymbols) -> None:
        self._root, self._symbols = root, symbols
        self._by_symbol: dict[str, Loss] = {}
        self._by_value: dict[tuple[InferredBody, str], Loss] = {}

    @cached_property
    def _visits(self) -> dict[InferredBody, Visit]:
        return {visit.scope: visit for visit in reversed(list(visits(self._root)))}

    def losses(self, visit: Visit, name: str) -> list[Loss]:
        known = visit.scope.lookup(name) or UNTYPED
        if _lacks_rank(known):
            return [self._of_rank(visit, name)]
        return [loss for axis, dim in enumerate(known.all_dims()) for loss in self._of_size(visit, name, axis, dim)]

    def _of_size(self, visit: Visit, name: str, axis: int, dim: Dim) -> list[Loss]:
        if dim is UNKNOWN:
            return [self._loss(*_definition(visit, name))._replace(axis=axis, cause="the members may differ in it")]
        symbols = [] if isinstance(dim, int) else sorted(filter(self._symbols.sources.__contains__, dim.symbols))
        return [self._of_symbol(visit, symbol)._replace(axis=axis, symbol=symbol) for symbol in symbols]

    def _of_symbol(self, asking: Visit, symbol: str) -> Loss:
        if symbol not in self._by_symbol:
            scope, position, name = self._symbols.sources[symbol]
            visit = self._visits.get(scope, asking)
            inputs = () if position is None or position in scope.children else scope.rows[position][0]
            vague = next((each for each in inputs if _lacks_rank(scope.lookup(each))), None)
            self._by_symbol[symbol] = (
                self._loss(visit, position, name) if vague is None else self._of_rank(visit, vague)
            )
        return self._by_symbol[symbol]

    def _of_rank(self, visit: Visit, name: str) -> Loss:
        """Goes back to the first value without a rank. All on the way share the answer, so no path is walked twice."""
        walked = set()
        while True:
            visit, position, name = _definition(visit, name)
            key = (visit.scope, name)
            if key in self._by_value:
                break
            step = None if key in walked else self._step_back(visit, position, name)
            if step is None:
                self._by_value[key] = self._loss(visit, position, name)
                break
            walked.add(key)
            visit, name = step
        self._by_value.update(dict.fromkeys(walked, self._by_value[key]))
        return self._by_value[key]

    def _step_back(self, visit: Visit, position: int | None, name: str) -> tuple[Visit, str] | None:
        """An earlier value whose rank is unknown too, and is the reason."""
        scope = visit.scope
        if position is None:
            if visit.parent is None or name not in input_names(scope.body):
                return None
            visit, position = visit.parent, visit.position
            candidates = [(visit, each) for each in visit.scope.rows[position][0]]
        elif scope.operation(position).definition.method is Method.NONE:
            return None
        elif position not in scope.children:
            candidates = [(visit, each) for each in scope.rows[position][0]]
        else:
            from_end = scope.rows[position][1].index(name) - len(scope.rows[position][1])
            inner = [visit.child(position, attribute) for attribute in scope.children[position]]
            results = [(child, output_names(child.scope.body)) for child in inner if child.scope.reachable]
            candidates = [(child, names[from_end]) for child, names in results if len(names) >= -from_end]
            candidates += [(visit, each) for each in scope.rows[position][0]]
        return next((pair for pair in candidates if _lacks_rank(pair[0].scope.lookup(pair[1]))), None)

    def _loss(self, visit: Visit, position: int | None, name: str) -> Loss:
        node = None if position is None else visit.scope.body.node[position]
        return Loss(None, None, printable(_cause(visit, position, name)), *locate(visit, position), node)


def _definition(visit: Visit, name: str) -> tuple[Visit, int | None, str]:
    while name not in visit.scope.types and visit.scope.outer and visit.parent is not None:
        visit = visit.parent
    return visit, visit.scope.producers.get(name), name


def _cause(visit: Visit, position: int | None, name: str) -> str:
    scope = visit.scope
    if position is None:
        if name not in scope.types:
            return f"nothing defines {quote(name)}"
        if visit.parent is None:
            return f"the input {quote(name)} does not declare it"
        return f"the input {quote(name)} may have another one each time"
    if (finding := scope.first_findings.get(position)) is not None:
        return f"{finding.cause} [{finding.code}]"
    operator = scope.operation(position).definition
    if operator.method is Method.NONE:
        return "the operator has no rule, and the model does not declare it"
    if operator.method is Method.CONTROL_FLOW:
        return "the branches differ in it" if operator.op_type == "If" else "it depends on the trips that are made"
    inputs = list(filter(None, scope.rows[position][0]))
    if operator.op_type not in _READ_THEIR_DATA:
        inputs = [each for each in inputs if _lacks_contents(scope.lookup(each))]
        if operator.op_type != "Range":  # Elsewhere the first of several is the data, which decides no size.
            inputs = [each for each in inputs if each != scope.rows[position][0][0]] or inputs
    if not inputs:
        return "the operator's rule gives no formula, or only one that is too large"
    return f"it depends on the contents of {quote_all(inputs)}"
