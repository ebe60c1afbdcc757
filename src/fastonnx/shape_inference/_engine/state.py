"""What one run of inference keeps, and how values enter and leave its scopes."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeVar

from fastonnx._graph import Body, FunctionTable, quote
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import FunctionProto, GraphProto, SparseTensorProto, TensorProto
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Dim,
    Type,
    decode_type,
    encoded_types,
    initializer_types,
    symbol,
    symbol_name,
    without_shapes,
)
from fastonnx.shape_inference._engine.declared import Finding, placeholder_sizes, reconcile
from fastonnx.shape_inference._engine.definitions import Options
from fastonnx.shape_inference._engine.fresh import FreshSymbols, Source
from fastonnx.shape_inference._engine.idioms import refine
from fastonnx.shape_inference._engine.leniency import is_forgiven
from fastonnx.shape_inference._engine.operations import Operation, Operators
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._rules._registry import Inputs, Outputs

_T = TypeVar("_T")
Task: TypeAlias = Generator[InferredBody, None, _T]
"""Yields each scope whose nodes must be inferred before it can go on."""


class FinishedCall(NamedTuple):
    scope: InferredBody
    mark: int  # Symbols made since this `count` are the call's own.


class CallMemo:
    def __init__(self) -> None:
        self.finished: dict[tuple[Any, ...], FinishedCall] = {}
        self.bound: dict[Operation, FunctionProto] = {}
        self.stored: dict[InferredBody, dict[str, TensorProto | SparseTensorProto]] = {}
        self.nested_nodes = 0


class RunState:
    """One run of inference: its memo, its fresh symbols and its budget."""

    def __init__(self, bodies: Iterable[Body], functions: FunctionTable, options: Options) -> None:
        """Fresh symbols avoid the names that `bodies` declare."""
        self.functions = functions
        self.given: set[Type] = set()  # The inputs' types, until `symbols` has noted their names.
        self._bodies, self._options = bodies, options
        self._operators: dict[frozenset[tuple[str, int]], Operators] = {}

    @cached_property
    def symbols(self) -> FreshSymbols:
        return FreshSymbols(self._bodies, self.given)

    @cached_property
    def calls(self) -> CallMemo:
        return CallMemo()

    def operators(self, opsets: Mapping[str, int]) -> Operators:
        key = frozenset(opsets.items())
        operators = self._operators.get(key)
        if operators is None:
            operators = self._operators[key] = Operators(opsets, self.functions, self._options)
        return operators

    def enter_main_graph(self, scope: InferredBody, *, constant_defaults: bool) -> None:
        """Sets the inputs as declared. An initializer that is also an input is only a default, unless told so."""
        stored = self._read_graph(scope)
        for name, declared in scope.set_declared_inputs(self.given, self._options.exact):
            known = declared = declared.map_dims(self._as_name) if self._options.exact else declared
            if name in stored:
                default = self._merged(scope, None, name, stored[name], declared, "its initializer is")
                known = default if constant_defaults or declared is UNTYPED else declared
            if name in scope.declared:  # It is an output too, or has a `value_info`, whose shape may be stale.
                self._merged(scope, None, name, known, without_shapes(scope.declared[name]), "the input is")
            self._define_input(scope, name, known)

    @staticmethod
    def _as_name(dim: Dim) -> Dim:
        """No runtime holds an input to a formula, and exporters write `past + 1` for a size that is `past + seq`."""
        return dim if isinstance(dim, int) or dim is UNKNOWN or symbol_name(dim) else symbol(str(dim))

    def enter_subgraph(self, scope: InferredBody, inputs: Sequence[Type], *, as_given: int = 0) -> None:
        """Sets the inputs. The declared types complete all but the last `as_given` of them."""
        if len(scope.outer) > MAX_NESTING:
            raise Contradiction("nesting", f"subgraphs are nested more than {MAX_NESTING} deep")
        stored = self._read_graph(scope)
        formal = [(name, decode_type(encoded)) for name, encoded in scope.declared_inputs]
        if len(formal) < len(inputs) or any(name not in stored for name, _ in formal[len(inputs) :]):
            cause = f"its subgraph takes {len(formal)} inputs, but is given {len(inputs)}"
            raise Contradiction("subgraph-inputs", cause)
        as_given = as_given if self._options.trust_declared else len(inputs)
        for index, ((name, declared), known) in enumerate(zip(formal, inputs, strict=False)):
            said = without_shapes(declared) if index >= len(inputs) - as_given else declared
            self._define_input(scope, name, self._merged(scope, None, name, known, said, "it is given"))

    def enter_function(self, scope: InferredBody, inputs: Inputs) -> None:
        assert isinstance(scope.body, FunctionProto)
        names = list(scope.body.input)
        if any(inputs[len(names) :]):
            raise Contradiction("input-count", f"it has {len(inputs)} inputs, but the function takes {len(names)}")
        scope.types.update(dict.fromkeys(names))
        scope.types.update((name, known) for name, known in zip(names, inputs, strict=False) if name)
        scope.declare(encoded_types(scope.body, "value_info"), self._options.trust_declared)

    def _read_graph(self, scope: InferredBody) -> Mapping[str, Type]:
        assert isinstance(scope.body, GraphProto)
        scope.read_declarations(self._options.trust_declared)
        stored = initializer_types(scope.body, self._options.read_external)
        if stored:
            scope.types.update(stored)
            for name in filter(scope.declared.__contains__, stored):
                if scope.declared[name] is not stored[name].without_value():
                    self._merged(scope, None, name, stored[name], scope.declared[name], "its initializer is")
        return stored

    def _define_input(self, scope: InferredBody, name: str, known: Type) -> None:
        if name:
            scope.types[name] = (
                self.symbols.name_sizes(known, Source(scope, None, name), {}) if known.has_unnamed else known
            )

    def note(self, scope: InferredBody, position: int, failure: Contradiction) -> bool:
        """Records a node's fault, and says whether it counts."""
        if is_forgiven(failure, scope, position):
            return False
        scope.findings.append(Finding(position, failure.code, with_input_names(failure.cause, scope.rows[position][0])))
        return True

    def settle(self, scope: InferredBody, position: int, outputs: Outputs, failure: Contradiction | None) -> None:
        """Stores a node's outputs, completed by what the model declares and then by fresh symbols."""
        if failure is None or not self.note(scope, position, failure):
            outputs = refine(scope, position, outputs)
        merged, chosen = {}, {}
        for name, known in zip(scope.rows[position][1], outputs, strict=True):
            merged[name] = known
            if name in scope.declared:
                merged[name] = self._merged(scope, position, name, known, scope.declared[name], "the node makes")
                if merged[name] is not known:
                    self.symbols.adopt(merged[name], Source(scope, position, name))
                    chosen.update(placeholder_sizes(known, merged[name]))
        for name, known in merged.items():
            if name:
                scope.types[name] = self.symbols.name_sizes(known, Source(scope, position, name), chosen)

    def _merged(
        self, scope: InferredBody, position: int | None, name: str, known: Type, declared: Type, verb: str
    ) -> Type:
        try:
            return reconcile(known, declared, self.symbols.arose_at_node)
        except Contradiction as failure:
            # What a function declares may describe another of its calls.
            if not scope.calls:
                cause = f"{quote(name)} is declared as {declared}, but {verb} {known}"
                code = "declared-type" if failure.code == "type-mismatch" else "declared-shape"
                scope.findings.append(Finding(position, code, cause))
            return known


def with_input_names(cause: str, inputs: Sequence[str]) -> str:
    def name(match: re.Match[str]) -> str:
        return quote(inputs[int(match[1])]) if int(match[1]) < len(inputs) else match[0]

    return re.sub(r"\{(\d{1,9})\}", name, cause)
