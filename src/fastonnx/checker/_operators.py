"""Whether a node's operator exists at the imported opset, and the node fits its schema or its function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from fastonnx._graph import FunctionKey, call_key, describe_function, quote, quote_all
from fastonnx._proto import AttributeProto, FunctionProto, NodeProto
from fastonnx.checker._attributes import kind_name
from fastonnx.checker._problems import Problem, counted, error, warning
from fastonnx.checker._run import Run
from fastonnx.checker._spelling import Speller, did_you_mean
from fastonnx.defs import (
    ONNX_DOMAIN,
    ONNX_ML_DOMAIN,
    OpSchema,
    find_schema,
    operator_names,
    operator_versions,
    schema_version_map,
)

# The domains in which every operator has a schema.
CLOSED_DOMAINS = (ONNX_DOMAIN, ONNX_ML_DOMAIN, "ai.onnx.training")
# Dropped from the standard in ONNX 1.5. Old models still have them, and ONNX Runtime runs several.
EXPERIMENTAL_OPERATORS = frozenset(
    "ATen Affine ConstantFill Crop DynamicSlice GRUUnit GivenTensorFill ImageScaler ParametricSoftplus Scale "  # noqa: SIM905
    "ScaledTanh".split()
)
_SUCCESSORS = {"Upsample": "Resize", "Scatter": "ScatterElements"}
_SUCCESSORS |= dict.fromkeys(["TreeEnsembleClassifier", "TreeEnsembleRegressor"], "TreeEnsemble")


def operator_problems(run: Run, node: NodeProto, opsets: Mapping[str, int]) -> Iterator[Problem]:
    key = domain, op_type, _ = call_key(node)
    if not op_type:
        yield error("required-field-empty", "the node has no op_type")
        return
    if not node.input and not node.output:
        yield error("node-empty", "the node has neither inputs nor outputs")
        return
    if domain != node.domain:
        yield warning("domain-alias", 'onnx does not accept "ai.onnx" as the domain of a node', 'Use the domain ""')

    opset = opsets.get(domain)
    if opset is None:
        imported = _speller(run, "domains", lambda: opsets)
        fix = did_you_mean(imported.nearest(domain, among=opsets.__contains__))
        message = f"the domain {quote(domain or 'ai.onnx')} is not imported"
        yield error("opset-import-missing", message, fix or "Add it to opset_import")
    elif (schema := find_schema(op_type, opset, domain)) is not None:
        yield from schema_problems(node, schema, opset)
    elif domain == ONNX_DOMAIN and op_type in EXPERIMENTAL_OPERATORS:
        yield warning("operator-experimental", f"{op_type} was experimental, and is no longer in the standard")
    elif key in run.functions and domain not in CLOSED_DOMAINS:
        yield from _call_problems(run, node, key)
    elif domain in CLOSED_DOMAINS or run.custom_domains:
        message = f"there is no operator {quote(op_type)} in opset {opset} of {quote(domain or 'ai.onnx')}"
        yield error("operator-not-registered", message, _operator_fix(run, key))
    elif run.collect and (fix := _function_fix(run, key)):
        yield warning("function-not-found", "the model has no such function", fix)


def _speller(run: Run, key: object, names: Callable[[], Iterable[str]]) -> Speller:
    if key not in run.spellers:
        run.spellers[key] = Speller(names())
    return run.spellers[key]


def _operator_fix(run: Run, key: FunctionKey) -> str | None:
    domain, op_type, _ = key
    if versions := operator_versions(op_type, domain):
        return f"It exists from opset {versions[0]}"
    if key in run.functions:
        return "A local function needs a domain of its own"
    for other in schema_version_map():
        if operator_versions(op_type, other):
            return f"It is in the domain {quote(other)}"
    nearest = _speller(run, ("operators", domain), lambda: operator_names(domain)).nearest(op_type)
    return did_you_mean(nearest) or _function_fix(run, key)


def _function_fix(run: Run, key: FunctionKey) -> str | None:
    """The local function that a call was probably meant for."""
    if not run.functions or not all(isinstance(part, str) for part in key):
        return None
    speller = _speller(run, "functions", lambda: map(_spelled, run.functions))
    return did_you_mean(speller.nearest(_spelled(key), typos_only=True))


def _spelled(key: FunctionKey) -> str:
    domain, name, overload = key
    return f"{domain}.{name}:{overload}" if overload else f"{domain}.{name}"


def _call_problems(run: Run, node: NodeProto, key: FunctionKey) -> Iterator[Problem]:
    function = run.functions[key]
    for noun, given, formal in (("input", node.input, function.input), ("output", node.output, function.output)):
        if any(given[len(formal) :]):
            message = f"it has {counted(len(given), noun)}, but {describe_function(function)} has {len(formal):,}"
            yield error("function-call-mismatch", message)
    if run.collect and node.attribute:
        declared = _speller(run, key, lambda: attribute_parameters(function))
        for attribute in node.attribute:
            if attribute.name not in declared:
                message = f"{describe_function(function)} has no attribute {quote(attribute.name)}, and ignores it"
                yield warning("function-attribute-unknown", message, did_you_mean(declared.nearest(attribute.name)))


def attribute_parameters(function: FunctionProto) -> list[str]:
    return [*function.attribute, *(default.name for default in function.attribute_proto)]


def schema_problems(node: NodeProto, schema: OpSchema, opset: int) -> Iterator[Problem]:
    if schema.deprecated:
        successor = _SUCCESSORS.get(schema.name)
        fix = f"Use {successor}" if successor else _other_opsets(schema, lambda other: True, "It is valid")
        yield error("operator-deprecated", f"{schema.name} is deprecated in opset {opset}", fix)
        return
    inputs, outputs = list(node.input), list(node.output)
    if not (schema.min_input <= len(inputs) <= schema.max_input and all(inputs)):
        yield from _arity_problems(schema, opset, "input", inputs)
    if not (len(outputs) == schema.min_output and all(outputs)):
        yield from _arity_problems(schema, opset, "output", outputs)
    pairs_caches = schema.name == "Attention" and schema.domain == ONNX_DOMAIN and opset >= 25
    if pairs_caches and sum(map(bool, outputs[1:3])) == 1:
        yield error("node-schema-mismatch", "present_key and present_value must be outputs together or not at all")
    given = {attribute.name: attribute for attribute in node.attribute}
    declared = schema.attributes
    for attribute in given.values():
        yield from _attribute_problems(schema, opset, attribute, declared)
    for name, formal in declared.items():
        if formal.required and name not in given:
            yield _absent_attribute(schema, name)


def _absent_attribute(schema: OpSchema, name: str) -> Problem:
    def is_needless(other: OpSchema) -> bool:
        return name not in other.attributes or not other.attributes[name].required

    fix = _other_opsets(schema, is_needless, "It is not needed")
    return error("node-schema-mismatch", f"the required attribute {quote(name)} is missing", fix)


def _allowed_counts(schema: OpSchema, noun: str) -> Sequence[int]:
    if noun == "input":
        return range(schema.min_input, schema.max_input + 1)
    if schema.name == "BatchNormalization" and schema.domain == ONNX_DOMAIN:
        return 1, schema.max_output  # The statistics of training come all together or not at all.
    return range(schema.min_output, schema.max_output + 1)


def _arity_problems(schema: OpSchema, opset: int, noun: str, names: list[str]) -> Iterator[Problem]:
    allowed = _allowed_counts(schema, noun)
    if len(names) not in allowed:
        least, most = allowed[0], allowed[-1]
        if schema.is_infinite(most):
            expected = f"at least {least}"
        else:
            expected = str(most) if least == most else f"{least} {'or' if len(allowed) == 2 else 'to'} {most}"
        yield error(
            "node-schema-mismatch",
            f"it has {counted(len(names), noun)}, but {schema.name} has {expected} in opset {opset}",
            _other_opsets(schema, lambda other: len(names) in _allowed_counts(other, noun), "That number is allowed"),
        )
    if not all(names):
        formals = schema.inputs if noun == "input" else schema.outputs
        for position, (name, formal) in enumerate(zip(names, formals, strict=False)):
            if not name and formal.option == OpSchema.FormalParameterOption.Single:
                yield error("node-schema-mismatch", f"{noun} {position} ({formal.name}) is required, but has no name")


def _attribute_problems(
    schema: OpSchema, opset: int, attribute: AttributeProto, declared: dict[str, OpSchema.Attribute]
) -> Iterator[Problem]:
    name, kind = attribute.name, attribute.type
    formal = declared.get(name)
    if formal is None:
        # Two underscores mark a tool's private attribute. ONNX Runtime had LayerNormalization before the standard did.
        is_open = schema.name == "LayerNormalization" and schema.domain == ONNX_DOMAIN
        if name and name[:2] not in ("__", b"__"):
            message = f"{schema.name} has no attribute {quote(name)} in opset {opset}"
            fix = _attribute_fix(schema, name)
            yield warning("attribute-ignored", message, fix) if is_open else error("node-schema-mismatch", message, fix)
    elif kind != formal.type and kind != AttributeProto.UNDEFINED:

        def has_that_kind(other: OpSchema) -> bool:
            return name in other.attributes and other.attributes[name].type == kind

        message = f"the attribute {quote(name)} must be {formal.type.name}, not {kind_name(kind)}"
        yield error("node-schema-mismatch", message, _other_opsets(schema, has_that_kind, "It has that type"))


def _attribute_fix(schema: OpSchema, name: str) -> str | None:
    if elsewhere := _other_opsets(schema, lambda other: name in other.attributes, "It exists"):
        is_input = any(formal.name == name for formal in schema.inputs)
        return f"{elsewhere}; here it is an input" if is_input else elsewhere
    names = list(schema.attributes)
    return did_you_mean(Speller(names).nearest(name)) or (f"It has {quote_all(names)}" if names else None)


def _other_opsets(schema: OpSchema, fits: Callable[[OpSchema], bool], subject: str) -> str | None:
    """A sentence that gives the first run of opsets in which the operator's schema fits."""
    first = None
    for version in operator_versions(schema.name, schema.domain):
        other = find_schema(schema.name, version, schema.domain)
        if other is not None and not other.deprecated and fits(other):
            first = version if first is None else first
        elif first is not None:
            last = version - 1
            return f"{subject} in opset {first}" if first == last else f"{subject} in opsets {first} to {last}"
    return None if first is None else f"{subject} from opset {first}"
