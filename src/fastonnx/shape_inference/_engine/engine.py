"""Walks graphs. Nested graphs and calls are run from an explicit stack, so no model can exhaust Python's."""

from __future__ import annotations

from fastonnx._errors import InferenceError
from fastonnx._symbolic import counting_empty_axes, empty_axes_count
from fastonnx.shape_inference._engine import calls, control_flow
from fastonnx.shape_inference._engine.definitions import Method
from fastonnx.shape_inference._engine.operations import Operation
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.state import RunState, Task
from fastonnx.shape_inference._engine.sweep import sweep
from fastonnx.shape_inference._rules._registry import Inputs, Outputs


class Engine(RunState):
    def run(self, scope: InferredBody) -> InferredBody:
        """Infers the nodes of a scope whose inputs are set."""
        if self._options.exact != empty_axes_count():
            with counting_empty_axes(self._options.exact):
                return self.run(scope)
        stack: list[Task[None]] = []
        inner: InferredBody | None = scope
        while True:
            if inner is None:
                stack.pop()
            else:
                inner.given = len(inner.types)
                if (position := sweep(self, inner, 0)) < len(inner.rows):
                    stack.append(self._walk(inner, position))
            if not stack:
                return scope
            inner = next(stack[-1], None)

    def _walk(self, scope: InferredBody, position: int) -> Task[None]:
        """Goes on from a node that needs more than a rule."""
        while position < len(scope.rows):
            operation = scope.operation(position)
            inputs = tuple(map(scope.lookup, scope.rows[position][0]))
            try:
                outcome = operation.finish(inputs, (yield from self._nested(operation, scope, position, inputs)))
            except InferenceError as failure:
                scope.drop_unentered(position)
                outcome = operation.failed(inputs, failure)
            self.settle(scope, position, outcome.outputs, outcome.failure)
            position = sweep(self, scope, position + 1)

    def _nested(self, operation: Operation, scope: InferredBody, position: int, inputs: Inputs) -> Task[Outputs]:
        if operation.definition.method is Method.CONTROL_FLOW:
            return (yield from control_flow.infer(self, operation, scope, position, inputs))
        if operation.definition.method is Method.SCHEMA_FUNCTION:
            return calls.run_schema_function(self, self.run, operation, scope, position, inputs)
        return (yield from calls.infer_call(self, operation, scope, position, inputs))
