"""Inference on one node at a time, outside any model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fastonnx._graph import canonical_domain
from fastonnx._proto import (
    FunctionProto,
    GraphProto,
    NodeProto,
)
from fastonnx._symbolic import UNTYPED, Type
from fastonnx.shape_inference._engine.engine import Engine
from fastonnx.shape_inference._engine.operations import Options
from fastonnx.shape_inference._engine.scope import InferredBody, Visit
from fastonnx.shape_inference._results.faults import faults_in, raise_faults
from fastonnx.shape_inference._rules._registry import Outputs


class NodeInferencer:
    """Infers nodes one at a time, as a graph is being built. It remembers results, and keeps symbols distinct."""

    def __init__(
        self, opsets: Mapping[str, int], functions: Iterable[FunctionProto] = (), *, check_type: bool = True
    ) -> None:
        self._engine = Engine((), functions, Options(check_type))
        self._operators = self._engine.operators({canonical_domain(name): opsets[name] for name in opsets})

    def infer(self, node: NodeProto, types: Mapping[str, Type]) -> Outputs:
        """One type for each output. `types` has the node's inputs and what its subgraphs capture.

        Raises:
            InferenceError: the node cannot run on these inputs.
        """
        scope = self._run(node, types)
        if scope.findings or scope.children:
            raise_faults(faults_in(Visit(scope)))
        return tuple([scope.types[name] or UNTYPED for name in scope.rows[0][1]])

    def _run(self, node: NodeProto, types: Mapping[str, Type]) -> InferredBody:
        scope = InferredBody(GraphProto(node=[node]), self._operators, (types,))
        for name in scope.rows[0][0]:
            self._engine.symbols.reserve(types.get(name, UNTYPED))
        return self._engine.run(scope)
