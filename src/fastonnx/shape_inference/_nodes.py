"""Inference on one node at a time, outside any model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from fastonnx._graph import FunctionTable, canonical_domain
from fastonnx._proto import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
)
from fastonnx._symbolic import UNTYPED, Type
from fastonnx.shape_inference._engine.definitions import Options
from fastonnx.shape_inference._engine.engine import Engine
from fastonnx.shape_inference._engine.fresh import Source
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.visits import Visit
from fastonnx.shape_inference._models import infer_main_graph
from fastonnx.shape_inference._results.faults import faults_in, raise_faults
from fastonnx.shape_inference._results.query import Shapes
from fastonnx.shape_inference._results.why import Tracer
from fastonnx.shape_inference._rules._registry import Outputs


class NodeInferencer:
    """Infers nodes one at a time, as a graph is being built. It remembers results, and keeps symbols distinct."""

    def __init__(
        self, opsets: Mapping[str, int], functions: Iterable[FunctionProto] = (), *, check_type: bool = True
    ) -> None:
        self._engine = Engine((), FunctionTable(functions), Options(check_type))
        self._operators = self._engine.operators({canonical_domain(name): opsets[name] for name in opsets})

    @classmethod
    def after(cls, model: ModelProto, *, trust_declared: bool, exact: bool) -> tuple[NodeInferencer, Shapes]:
        """Infers a whole model, and gives an inferencer for later nodes whose new symbols differ from the model's."""
        inferencer = cls({})
        options = Options(check_type=False, trust_declared=trust_declared, exact=exact)
        inferencer._engine, scope = infer_main_graph(model, options, constant_defaults=False)
        inferencer._operators = scope.operators
        return inferencer, inferencer._results(scope)

    @property
    def symbol_count(self) -> int:
        """How many symbols it has made for sizes that depend on data."""
        return self._engine.symbols.count

    def shapes(
        self,
        node: NodeProto,
        types: Mapping[str, Type],
        opsets: Mapping[str, int],
        declared: Mapping[str, Type] | None = None,
        *,
        strict: bool = False,
    ) -> Shapes:
        """The results for a graph of just this node, whose outputs are `declared` so.

        Raises:
            InferenceError: if `strict`, the node breaks its type constraints or cannot run on these inputs.
        """
        engine = self._checking_engine if strict else self._engine
        scope = InferredBody(GraphProto(node=[node]), engine.operators(opsets), (types,))
        for name in scope.rows[0][0]:
            engine.given.add(types.get(name, UNTYPED))
        scope.declared.update(declared or {})
        shapes = self._results(engine.run(scope))
        if strict and (scope.findings or scope.children):
            raise_faults(shapes.faults)
        return shapes

    @cached_property
    def _checking_engine(self) -> Engine:
        engine = Engine((), self._engine.functions, Options(check_type=True))
        engine.symbols, engine.given = self._engine.symbols, self._engine.given
        return engine

    def subgraph_outputs(self, graph: GraphProto, inputs: Sequence[Type], captured: Mapping[str, Type]) -> Outputs:
        """The types of the outputs of one trip through a subgraph. Raises Contradiction if it takes other inputs."""
        scope = InferredBody(graph, self._operators, (captured,))
        self._engine.enter_subgraph(scope, inputs)
        return self._engine.run(scope).outputs

    def given(self, declared: Type) -> Type:
        """The type of a new input, with a symbol for each unknown size."""
        self._engine.given.add(declared)
        source = Source(InferredBody(GraphProto(), self._operators), None, "")
        return self._engine.symbols.name_sizes(declared, source, {})

    def _results(self, scope: InferredBody) -> Shapes:
        root = Visit(scope)
        return Shapes(root, Tracer(root, self._engine.symbols))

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
            self._engine.given.add(types.get(name, UNTYPED))
        return self._engine.run(scope)
