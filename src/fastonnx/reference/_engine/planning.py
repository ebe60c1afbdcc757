"""Making a plan: which nodes run, which are constant, and what computes each."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastonnx._graph import GraphError, quote
from fastonnx._symbolic import Contradiction, Type
from fastonnx.graph import Graph, Node, Value, is_random, sorted_nodes
from fastonnx.reference._engine.failures import explained
from fastonnx.reference._engine.finishing import with_finished_convs
from fastonnx.reference._engine.fusion import with_fusion
from fastonnx.reference._engine.nesting import Call, ControlFlow, Expansion, HeldGraph
from fastonnx.reference._engine.operators import Method, Operators, kernel_keywords, kernel_of, kernel_step
from fastonnx.reference._engine.sharing import without_repeats
from fastonnx.reference._engine.steps import Plan, Step
from fastonnx.reference._engine.streaming import banded_matrix, banded_step
from fastonnx.reference._engine.weights import Weights
from fastonnx.reference._errors import EvaluationError, InputError
from fastonnx.reference._kernels._registry import Array, Kernel
from fastonnx.reference._kernels._widening import is_narrow_float

_SMALL = 2**12  # Bytes in a derived constant that is kept whatever the allowance.


class Planner:
    """Makes the plans of one model, for runs that are observed or for those that are not.

    Args:
        optimized: Whether constant nodes run only once, and specializations stand in for kernels.
        lock: Held while planning, since one thread at a time may use a model.
    """

    def __init__(
        self, operators: Operators, weights: Weights, lock: threading.RLock, *, optimized: bool, observed: bool
    ) -> None:
        self.operators, self.weights, self.optimized, self.observed = operators, weights, optimized, observed
        self.calls: dict[object, Plan] = {}
        self._lock = lock
        self._positions: dict[Graph, dict[Node, int]] = {}

    def __call__(self, given: Sequence[Value], wanted: Sequence[Value | None], constants: Mapping[Value, Any]) -> Plan:
        """The plan that computes `wanted`, which are values of one graph, and stops at `given` and `constants`."""
        with self._lock:
            draft = _Draft(self, given, constants)
            for node in self._needed(wanted, {*given, *constants}):
                draft.add(node)
            return draft.finish(wanted)

    def for_node(self, node: Node, given: Sequence[Value]) -> Plan:
        """The plan of just this node, whose other inputs are stored."""
        draft = _Draft(self, given, {})
        draft.add(node)
        return draft.finish(node.outputs)

    def _needed(self, wanted: Iterable[Value | None], known: set[Value]) -> list[Node]:
        """In the order of their graph. A Constant of a graph further out is read like a weight."""
        graph = max([value.graph for value in wanted if value], key=_depth, default=None)
        needed: set[Node] = set()
        pending = [value for value in wanted if value]
        while pending:
            value = pending.pop()
            node = value.producer
            if node is not None and node not in needed and value not in known and value.graph is graph:
                needed.add(node)
                pending += node.reads
        if graph is None:
            return []
        if graph not in self._positions:
            try:
                self._positions[graph] = {node: position for position, node in enumerate(sorted_nodes(graph))}
            except GraphError as error:
                raise EvaluationError(str(error)) from None
        return sorted(needed, key=self._positions[graph].__getitem__)


def _depth(graph: Graph) -> int:
    return 0 if graph.outer is None else 1 + _depth(graph.outer)


class _Draft:
    """A plan in the making."""

    def __init__(self, planner: Planner, given: Sequence[Value], constants: Mapping[Value, Any]) -> None:
        self._planner, self._given = planner, given
        self._variables = set(given)
        self._constants: dict[Any, Any] = {None: None, **constants}
        self._wide: dict[Value, Array] = {}
        self._allowance = planner.weights.allowance
        self._steps: list[Step] = []

    def add(self, node: Node) -> None:
        method = self._planner.operators.method(node)
        if method is Method.CONSTANT:
            self._add_constant(node)
            return
        for value in node.reads:
            self._resolve(value, node)
        is_pure = self._is_pure(node, method)
        folds = is_pure and all(map(self._constants.__contains__, node.inputs))
        try:
            step = self._step(node, method, specialize=self._planner.optimized and not folds)
        except Contradiction as failure:
            raise explained(failure, node, ()) from None
        step.is_pure = is_pure
        # What the caller gives stands, even if its node runs for the sake of another output.
        step.writes = [object() if value in self._variables else value for value in node.outputs]
        if not (folds and self._fold(step)):
            step.reads = [self._streamed(value, node) for value in step.reads]  # type: ignore[arg-type]
            self._variables.update(filter(None, node.outputs))
            self._steps.append(step)

    def finish(self, wanted: Sequence[Value | None]) -> Plan:
        for value in filter(None, wanted):
            self._resolve(value, None)
        keys = [self._streamed(value, None) for value in wanted]
        if self._planner.optimized and not self._planner.observed:
            self._steps, keys = without_repeats(self._steps, self._constants, keys)
            self._steps = with_finished_convs(self._steps, self._constants, keys)
            self._steps = with_fusion(self._steps, self._constants, keys)
        return Plan(self._given, self._constants, self._steps, keys, keeps_inputs=self._planner.observed)

    def _resolve(self, value: Value, reader: Node | None) -> None:
        """Makes sure that the value is a variable, a constant or a weight to be streamed."""
        if value in self._variables or value in self._constants:
            return
        if value.stored is None:
            if value.is_input:
                raise InputError(f"the input {quote(value.name)} is missing")
            cause = f"nothing makes or gives the value {quote(value.name)}"
            raise EvaluationError(cause, "" if reader is None else str(reader))
        if not self._planner.weights.is_streamed(value):
            self._constants[value] = self._planner.weights.kept(value)

    def _streamed(self, value: Value | None, reader: Node | None) -> Any:
        """The key under which a step finds the value. A streamed weight is read by a step of its own, for each use."""
        if value is None or value in self._variables or value in self._constants:
            return value
        step = Step(reader, partial(self._planner.weights.read, value), (), [object()])  # type: ignore[arg-type]
        step.is_observed = step.is_kernel = False
        self._steps.append(step)
        return step.writes[0]

    def _add_constant(self, node: Node) -> None:
        if len(node.outputs) != 1 or node.output.stored is None:
            raise EvaluationError("it must have one output, and one attribute with a value", str(node))
        if self._planner.observed:
            self._steps.append(Step(node, partial(self._planner.weights.kept, node.output), (), [None]))

    def _step(self, node: Node, method: Method, *, specialize: bool) -> Step:
        planner = self._planner
        if method is Method.KERNEL:
            if banded := self._banded(node):
                return banded
            kernel = kernel_of(node.operator)
            assert kernel is not None
            return self._control_flow(node, kernel) if node.subgraphs else self._kernel(node, kernel, specialize)
        if method is Method.OVERRIDE:
            assert planner.operators.overrides is not None
            captured = [value for value in node.reads if value not in node.inputs]
            step = Step(node, planner.operators.overrides.compute(node), [*node.inputs, *captured], node.outputs)
            step.is_kernel = False
        elif method is Method.CALL:
            call = Call(node, planner.operators.functions[node.operator.key], planner, planner.calls)
            step = Step(node, call, node.inputs, node.outputs)
            step.takes_trace, step.is_kernel = True, False
        else:
            step = Step(node, Expansion(node, planner, converts=method is Method.CONVERSION), node.inputs, node.outputs)
        return step

    def _banded(self, node: Node) -> Step | None:
        matrix = banded_matrix(node) if self._planner.weights.streams else None
        if matrix is None or matrix in self._variables or matrix in self._constants:
            return None
        reader = self._planner.weights.reader(matrix)
        return None if reader is None else banded_step(node, matrix, reader)

    def _kernel(self, node: Node, kernel: Kernel, specialize: bool) -> Step:
        operands = [None if value is None else _Operand(self, value, bool(kernel.widen)) for value in node.inputs]
        step = kernel_step(node, kernel, (lambda: operands) if specialize else None)
        if specialize and kernel.widen:
            wide = {position: operand.constant for position, operand in enumerate(operands) if operand}
            step.wide_constants = {position: array for position, array in wide.items() if array is not None}
        return step

    def _control_flow(self, node: Node, kernel: Kernel) -> Step:
        held = []
        for attribute, graph in node.given_attributes.items():
            if isinstance(graph, Graph) and attribute in kernel.signature.keywords:
                captures = graph.captures
                variables = [value for value in captures if value in self._variables]
                constants = {value: self._constants[value] for value in captures if value in self._constants}
                held.append(HeldGraph(graph, attribute, variables, constants, self._planner))
        compute = ControlFlow(node, kernel.function, kernel_keywords(kernel, node), held)
        step = Step(node, compute, [*node.inputs, *[value for each in held for value in each.variables]], node.outputs)
        step.takes_trace, step.is_kernel = True, False
        return step

    def _is_pure(self, node: Node, method: Method) -> bool:
        if not self._planner.optimized or method in (Method.OVERRIDE, Method.CALL) or node.subgraphs:
            return False
        return node.traits.known and not (node.traits.random and is_random(node))

    def _fold(self, step: Step) -> bool:
        """Runs the step now. False if its results are too large to keep."""
        results = step.run([self._constants[value] for value in step.reads], None)
        if not all(isinstance(each, np.ndarray | None) for each in results):
            return False
        arrays = [each for each in results if each is not None]
        if not self.afford(sum([each.nbytes for each in arrays if 0 not in each.strides])):
            return False
        for array in arrays:
            array.flags.writeable = False
        self._constants.update(pair for pair in zip(step.writes, results, strict=False) if pair[0] is not None)
        if self._planner.observed:
            self._steps.append(Step(step.node, lambda *inputs: tuple(results), step.reads, [None] * len(step.writes)))
        return True

    def afford(self, size: int) -> bool:
        if size > max(self._allowance, _SMALL):
            return False
        self._allowance -= size
        return True

    def constant(self, value: Value, *, widen: bool) -> Array | None:
        array = self._constants.get(value)
        if not isinstance(array, np.ndarray):
            return None
        if not (widen and is_narrow_float(array.dtype)):
            return array
        if value not in self._wide and self.afford(4 * array.size):
            self._wide[value] = array.astype(np.float32)
            self._wide[value].flags.writeable = False
        return self._wide.get(value)


class _Operand:
    def __init__(self, draft: _Draft, value: Value, widen: bool) -> None:
        self.constant = draft.constant(value, widen=widen)
        self.may_keep = draft.afford
        self._value = value

    @cached_property
    def type(self) -> Type:
        return self._value.type
