"""onnx's functions that infer one node or one function, outside any model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy

from fastonnx._errors import ValidationError
from fastonnx._foreign import refuse_foreign
from fastonnx._graph import (
    FunctionTable,
    bound_function,
    canonical_domain,
    describe_node,
    expect,
    node_reads,
    opset_versions,
    quote,
)
from fastonnx._proto import (
    IR_VERSION,
    AttributeProto,
    FunctionProto,
    NodeProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TypeProto,
)
from fastonnx._symbolic import (
    UNTYPED,
    Dim,
    Formula,
    Tensor,
    Type,
    constant_type,
    encode_tensor,
    plain_type,
    read_type,
    symbol_name,
    type_proto,
)
from fastonnx.defs import OpSchema, find_schema
from fastonnx.shape_inference._engine.constraints import type_string
from fastonnx.shape_inference._engine.context import InferenceContext
from fastonnx.shape_inference._engine.definitions import Options
from fastonnx.shape_inference._engine.engine import Engine
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.visits import Visit
from fastonnx.shape_inference._nodes import NodeInferencer
from fastonnx.shape_inference._results.faults import faults_in, raise_faults
from fastonnx.shape_inference._results.spelling import declared_spellings

_SCHEMA_FAULTS = ("type-constraint", "attribute-missing", "attribute-type", "input-missing", "input-count")


class _Declarations:
    """Reads the types that a caller gives, and writes those that it gets back with the same spelling of each size."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._spellings: dict[Dim, str] = {}

    def read(self, proto: TypeProto) -> Type:
        known = plain_type(proto.SerializeToString())
        if known is None:
            self._spellings = declared_spellings([proto]) | self._spellings
        return known or read_type(proto)

    def __getitem__(self, dim: Formula) -> str:
        """With no graph in which to be unique, a made-up name means nothing: such a size is left without one."""
        name = self._spellings.get(dim) or symbol_name(dim) or ""
        return "" if name in self._engine.symbols.sources else name

    def write(self, known: Type) -> TypeProto:
        if type(known) is Tensor and known.elem_type > 0:
            return TypeProto.FromString(encode_tensor(known, self))
        return type_proto(known, self.__getitem__) if type_string(known) else TypeProto()


def _schema_breaches(schema: OpSchema, node: NodeProto) -> Iterator[str]:
    """Those that inference would pass over."""
    if not schema.min_output <= len(node.output) <= schema.max_output:
        yield f"{len(node.output)} is not a number of outputs that its schema allows"
    for name, formal in zip(node.output, schema.outputs, strict=False):
        if not name and formal.option is OpSchema.FormalParameterOption.Single:
            yield f"its output {quote(formal.name)} is required, but has no name"
    if (schema.domain, schema.name) != ("", "LayerNormalization"):  # It may have ONNX Runtime's attributes too.
        for attribute in node.attribute:
            if attribute.name not in schema.attributes and attribute.name[:2] not in ("__", b"__"):
                yield f"its schema has no attribute {quote(attribute.name)}"


def infer_node_outputs(
    schema: OpSchema,
    node: NodeProto,
    input_types: dict[str, TypeProto],
    input_data: dict[str, TensorProto] | None = None,
    input_sparse_data: dict[str, SparseTensorProto] | None = None,
    opset_imports: list[OperatorSetIdProto] | None = None,
    ir_version: int = IR_VERSION,
) -> dict[str, TypeProto]:
    """The types of a node's outputs by name, as far as they can be inferred.

    `input_types` has the inputs and what the node's subgraphs capture, and `input_data` the contents of any inputs.
    `opset_imports` apply to the subgraphs. No rule needs `input_sparse_data` or `ir_version`.

    Raises:
        KeyError: an input is not in `input_types`.
        ValidationError: the node breaks its schema.
        InferenceError: the node cannot run on these inputs.
    """
    refuse_foreign(
        *input_types.values(), *(input_data or {}).values(), *(input_sparse_data or {}).values(), *opset_imports or ()
    )
    expect(node, "node", NodeProto)
    for name in filter(None, node.input):
        if name not in input_types:
            raise KeyError(name)
    if cause := next(_schema_breaches(schema, node), None):
        raise ValidationError(f"{describe_node(node)}: {cause}")
    domain = canonical_domain(node.domain)
    opsets = {canonical_domain(opset.domain): opset.version for opset in opset_imports or ()}
    in_force = find_schema(schema.name, opsets.setdefault(domain, schema.since_version), schema.domain)
    if in_force is None or in_force.since_version != schema.since_version:
        opsets[domain] = schema.since_version
    inferencer = NodeInferencer(opsets)
    if in_force is None or (domain, node.op_type) != (schema.domain, schema.name) or vars(in_force) != vars(schema):
        inferencer._operators.schemas[domain, node.op_type] = schema

    declarations = _Declarations(inferencer._engine)
    types = {name: declarations.read(input_types[name]) for name in node_reads(node) if name in input_types}
    for name, tensor in (input_data or {}).items():
        if (declared := types.get(name)) is not None:
            stored = constant_type(tensor)
            if declared is UNTYPED or (isinstance(declared, Tensor) and declared.elem_type in (0, stored.elem_type)):
                types[name] = stored
    scope = inferencer._run(node, types)
    faults = faults_in(Visit(scope)) if scope.findings or scope.children else []
    if faults and faults[0].code in _SCHEMA_FAULTS:
        raise ValidationError(str(faults[0]))
    raise_faults(faults)
    return {name: declarations.write(scope.types[name] or UNTYPED) for name in node.output if name}


def infer_function_output_types(
    function: FunctionProto, input_types: Sequence[TypeProto], attributes: Sequence[AttributeProto]
) -> list[TypeProto]:
    """The types of a function's outputs, for inputs of these types and these attributes.

    An empty `TypeProto` stands for an omitted input.

    Raises:
        InferenceError: the body cannot run on these inputs.
    """
    refuse_foreign(*input_types)
    body = bound_function(expect(function, "function", FunctionProto), NodeProto(attribute=attributes))
    engine = Engine([body], FunctionTable(), Options(check_type=True))
    scope = InferredBody(body, engine.operators(opset_versions(body)))
    declarations = _Declarations(engine)
    inputs = list(map(declarations.read, input_types))
    engine.given.update(inputs)
    engine.enter_function(scope, tuple([None if known is UNTYPED else known for known in inputs]))
    raise_faults(faults_in(Visit(engine.run(scope))))
    return list(map(declarations.write, scope.outputs))


def _infer_as_standard(schema: OpSchema, context: InferenceContext) -> None:
    """Lets a user's function hand its node to a standard operator's."""
    node, standard = copy(context._node), schema.without_own_inference()
    domain, node.op_type = schema.standard_key
    node.domain = domain
    inferencer = NodeInferencer({domain: schema.since_version}, check_type=False)
    inferencer._operators.schemas[domain, node.op_type] = standard
    types = {name: known for name, known in zip(node.input, context._inputs, strict=True) if known is not None}
    made_up = inferencer._engine.symbols
    context._outputs = [made_up.forget_since(0, known) for known in inferencer.infer(node, types)]


OpSchema.standard_inference = _infer_as_standard
