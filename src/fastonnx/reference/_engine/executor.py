"""Computes values of a model from other values of it."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastonnx._graph import FunctionTable, GraphError
from fastonnx._symbolic import UNTYPED
from fastonnx.graph import Graph, Model, Node, Value
from fastonnx.reference._engine.boundary import admitted, detach
from fastonnx.reference._engine.observing import Observer, Trace
from fastonnx.reference._engine.operators import Method, Operators, Overrides
from fastonnx.reference._engine.planning import Planner
from fastonnx.reference._engine.steps import Plan
from fastonnx.reference._engine.weights import Weights
from fastonnx.reference._errors import EvaluationError
from fastonnx.reference._kernels._buffers import end_run
from fastonnx.reference._kernels._registry import Array

_MOST_PLANS = 4  # Each may hold packed copies of the weights.


class Executor:
    """Runs a model, or any part of it. The model must not be edited from now on. Threads may share one.

    Args:
        optimized: If false, every node runs in every run, and by its plain kernel.
        in_memory: The arrays of a `ModelContainer`, by location.
        streamed: Read the weights anew for each use, as is done for any large model.
    """

    def __init__(
        self,
        model: Model,
        *,
        optimized: bool = True,
        overrides: Overrides | None = None,
        in_memory: Mapping[str, Array] | None = None,
        streamed: bool = False,
    ) -> None:
        self.model = model
        self._operators = Operators(model.functions, overrides)
        weights, lock = Weights(model.graphs(), in_memory, streamed), threading.RLock()
        self._planners = [
            Planner(self._operators, weights, lock, optimized=optimized, observed=observed)
            for observed in (False, True)
        ]
        self._plans: dict[object, Plan] = {}
        self._lock = lock

    def check(self, graph: Graph) -> None:
        """Makes sure that something computes each node that a run of the graph can reach.

        Raises:
            RuntimeImplementationError: nothing does.
            EvaluationError: a function is recursive.
        """
        pending, entered = [graph], {graph}
        for body in pending:
            for node in body.all_nodes():
                if self._operators.method(node) is Method.CALL:
                    function = self.model.functions[node.operator.key]
                    pending += [] if function in entered else [function]
                    entered.add(function)
        try:
            FunctionTable([each.message for each in pending if each.is_function]).call_order()  # type: ignore[misc]
        except GraphError as error:
            raise EvaluationError(str(error)) from None

    def run(self, wanted: Sequence[Value], given: Mapping[Value, Any], observer: Observer | None = None) -> list[Any]:
        """The `wanted` values, which are of one graph. Only the nodes between them and `given` run.

        Any value may be given, and is taken at its word. What is returned is the caller's own.

        Raises:
            EvaluationError: the nodes cannot run on these values. It is an InputError if one is missing.
        """
        return self.run_admitted(wanted, {value: _admitted(value, each) for value, each in given.items()}, observer)

    def run_admitted(self, wanted: Sequence[Value], given: Mapping[Value, Any], observer: Observer | None) -> list[Any]:
        """`run`, for values that have been through `admitted`."""
        key = (tuple(wanted), tuple(given), observer is not None)
        with _Running():
            plan = self._plans.get(key) or self._plan(*key)
            results = plan.run(list(given.values()), None if observer is None else Trace(observer))
            detach(results)
            return results

    def _plan(self, wanted: Sequence[Value], given: Sequence[Value], observed: bool) -> Plan:
        with self._lock:
            if (wanted, given, observed) not in self._plans:
                if len(self._plans) >= _MOST_PLANS:
                    del self._plans[next(iter(self._plans))]
                self._plans[wanted, given, observed] = self._planners[observed](given, wanted, {})
            return self._plans[wanted, given, observed]


def evaluate_node(node: Node, given: Mapping[Value, Any] | None = None) -> list[Any]:
    """The node's outputs, with None for an omitted one. Nothing is remembered, so the model may be edited in between.

    Args:
        given: What it reads or its subgraphs capture. Initializers and the outputs of Constant nodes need not be.

    Raises:
        EvaluationError: the node cannot run on these values.
        RuntimeImplementationError: nothing computes it.
    """
    known = {value: _admitted(value, given[value]) for value in node.reads if value in given} if given else {}
    operators = Operators(node.graph.model.functions, None)
    planner = Planner(operators, Weights(), threading.RLock(), optimized=False, observed=False)
    with _Running():
        results = planner.for_node(node, list(known)).run(list(known.values()), None)
        detach(results)
        return results


def _admitted(value: Value, given: Any) -> Any:
    return admitted(given, UNTYPED, value.name)


class _Running:
    """Overflow and NaN are results like any other, and the thread's pool is tidied however the run ends."""

    def __enter__(self) -> None:
        self._errors = np.errstate(all="ignore")
        self._errors.__enter__()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._errors.__exit__(kind, error, traceback)
        end_run()
        if isinstance(error, RecursionError):
            raise EvaluationError("its subgraphs and calls are nested too deeply for Python's stack") from None
