"""Nodes that are defined by a function: a model's own, or one of their schema's."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastonnx._graph import (
    Body,
    bound_function,
    canonical_domain,
    describe_function,
    function_key,
    opset_versions,
    quote,
)
from fastonnx._limits import MAX_CALL_DEPTH, MAX_NESTED_CALL_NODES
from fastonnx._proto import FunctionProto, SparseTensorProto, TensorProto
from fastonnx._symbolic import UNTYPED, Contradiction, Dim, Type, substitute, type_proto, without_shapes
from fastonnx.defs import bound_body
from fastonnx.shape_inference._engine.context import run_inference_function
from fastonnx.shape_inference._engine.definitions import Method
from fastonnx.shape_inference._engine.operations import Operation
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.state import CallMemo, FinishedCall, RunState, Task
from fastonnx.shape_inference._rules._registry import Inputs, Outputs

_COST_OF_A_CALL = 20  # In nodes.


def infer_call(
    state: RunState, operation: Operation, scope: InferredBody, position: int, inputs: Inputs
) -> Task[Outputs]:
    """A body is inferred once for each set of attributes and input types."""
    memo = state.calls
    if scope.calls and memo.nested_nodes > MAX_NESTED_CALL_NODES:
        inputs = tuple([known and without_shapes(known) for known in inputs])
    call = memo.finished.get((operation, inputs))
    if call is not None:
        scope.children[position] = {"": call.scope}
        return _with_new_symbols(state, call)
    if scope.calls and memo.nested_nodes > 2 * MAX_NESTED_CALL_NODES:
        return ()
    function = _bound_body(memo, operation, inputs)
    if function is None:
        return ()
    if function_key(function) in scope.calls:
        raise Contradiction("function-recursion", f"{describe_function(function)} calls itself")
    if len(scope.calls) >= MAX_CALL_DEPTH:
        raise Contradiction("function-depth", f"calls are nested more than {MAX_CALL_DEPTH} deep")
    if operation.output_count > len(function.output) and any(operation.node.output[len(function.output) :]):
        cause = f"it has {operation.output_count} outputs, but the function makes {len(function.output)}"
        raise Contradiction("output-count", cause)

    body = InferredBody(function, state.operators({**scope.operators.opsets, **opset_versions(function)}))
    body.calls, body.loops = (*scope.calls, function_key(function)), scope.loops
    state.enter_function(body, inputs)
    scope.children[position] = {"": body}
    if scope.calls:
        memo.nested_nodes += len(body.rows) + _COST_OF_A_CALL
    mark = state.symbols.count
    yield body
    memo.finished[operation, inputs] = FinishedCall(body, mark)
    return body.outputs


def _bound_body(memo: CallMemo, operation: Operation, inputs: Inputs) -> FunctionProto | None:
    if operation.definition.method is Method.SCHEMA_BODY:
        return _schema_body(operation, inputs)
    if operation not in memo.bound:
        assert operation.definition.function is not None
        memo.bound[operation] = bound_function(operation.definition.function, operation.node)
    return memo.bound[operation]


def _schema_body(operation: Operation, inputs: Inputs) -> FunctionProto | None:
    schema = operation.definition.schema
    assert schema is not None
    types = [type_proto(known or UNTYPED) for known in inputs]
    return bound_body(schema, operation.definition.opset, operation.node, types)


def _with_new_symbols(state: RunState, call: FinishedCall) -> Outputs:
    """Equal input types do not mean equal data, so each call has its own sizes wherever they depend on data."""
    symbols = state.symbols
    renamed: dict[str, Dim] = {}

    def rename(dim: Dim) -> Dim:
        for name in symbols.made_since(call.mark, dim):
            if name not in renamed:
                renamed[name] = symbols.new(symbols.sources[name])
        return substitute(dim, renamed)

    return tuple([known.map_dims(rename) for known in call.scope.outputs])


def run_schema_function(
    state: RunState,
    infer_scope: Callable[[InferredBody], InferredBody],
    operation: Operation,
    scope: InferredBody,
    position: int,
    inputs: Inputs,
) -> Outputs:
    """Runs the function given to `OpSchema.set_type_and_shape_inference_function`."""
    node = scope.body.node[position]

    def infer_subgraph(attribute: str, types: Sequence[Type]) -> list[Type]:
        graph = next((each.g for each in node.attribute if each.name == attribute and each.HasField("g")), None)
        if graph is None:
            raise Contradiction("attribute-missing", f"the attribute {quote(attribute)} holds no graph")
        child = scope.subgraph(position, attribute, graph)
        state.enter_subgraph(child, types)
        return list(infer_scope(child).outputs)

    def stored(name: str) -> TensorProto | SparseTensorProto | None:
        if scope not in state.calls.stored:
            state.calls.stored[scope] = _stored_tensors(scope.body)
        return state.calls.stored[scope].get(name)

    assert operation.definition.schema is not None
    return tuple(run_inference_function(operation.definition.schema, node, inputs, infer_subgraph, stored))


def _stored_tensors(body: Body) -> dict[str, TensorProto | SparseTensorProto]:
    tensors: dict[str, TensorProto | SparseTensorProto] = {
        name: attribute.t
        for node in body.node
        if node.op_type == "Constant" and not canonical_domain(node.domain)
        for name in node.output
        for attribute in node.attribute
        if attribute.HasField("t")
    }
    if not isinstance(body, FunctionProto):
        tensors.update((tensor.name, tensor) for tensor in body.initializer)
        tensors.update((sparse.values.name, sparse) for sparse in body.sparse_initializer)
    return tensors
