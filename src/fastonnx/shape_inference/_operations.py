"""An operator with its attributes: finding how it is inferred, and applying its rule."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from fastonnx._errors import InferenceError
from fastonnx._graph import FunctionTable, canonical_domain, quote
from fastonnx._proto import NodeProto
from fastonnx.defs import OpSchema
from fastonnx.defs._registry import find_schema
from fastonnx.shape_inference._attributes import keyword_arguments
from fastonnx.shape_inference._constants import is_followed
from fastonnx.shape_inference._constraints import check_constraints, implied_outputs
from fastonnx.shape_inference._failures import Contradiction, UnknownRank
from fastonnx.shape_inference._registry import Rule, Signature, find_rule, find_value_rule
from fastonnx.shape_inference._scope import Inputs, Outputs, Scope
from fastonnx.shape_inference._types import UNTYPED, Tensor, Type

_CONTROL_FLOW = frozenset(("If", "Loop", "Scan", "SequenceMap"))

# What a built-in rule can trip on in a node that breaks its schema in a way that no rule looks for.
_MALFORMED = (ArithmeticError, LookupError, TypeError, ValueError)


class Method(Enum):
    """How a node is inferred."""

    RULE = auto()
    NONE = auto()
    CONTROL_FLOW = auto()
    LOCAL_FUNCTION = auto()
    SCHEMA_FUNCTION = auto()
    SCHEMA_BODY = auto()


class Options(NamedTuple):
    check_type: bool
    read_external: bool = True


class Outcome(NamedTuple):
    outputs: Outputs
    failure: Contradiction | None = None


class Operators:
    """What the nodes of a model or function mean under its opset imports, and what has been worked out for them."""

    def __init__(self, opsets: Mapping[str, int], functions: FunctionTable, options: Options) -> None:
        self.opsets, self.functions, self.options = opsets, functions, options
        self.schemas: dict[tuple[str, str], OpSchema] = {}  # These win over the registry.
        self.memo: dict[tuple[Any, ...], Outputs | Outcome] = {}
        self._operations: dict[tuple[Any, ...], Operation] = {}

    def operation(self, scope: Scope, position: int) -> Operation:
        _, outputs, op_type, attributes, domain, overload = scope.rows[position]
        key = (op_type, attributes, domain, overload, len(outputs))
        operation = self._operations.get(key)
        if operation is None:
            operation = Operation(self, scope.body.node[position], canonical_domain(domain), op_type, len(outputs))
            if attributes is not None:
                self._operations[key] = operation
        return operation


class Operation:
    def __init__(self, operators: Operators, node: NodeProto, domain: str, op_type: str, output_count: int) -> None:
        self.node, self.domain, self.op_type, self.output_count = node, domain, op_type, output_count
        self.options = operators.options
        self.function = operators.functions.called_by(node)
        self.imported = domain in operators.opsets
        self.opset = opset = operators.opsets.get(domain, 0)
        self.schema = operators.schemas.get((domain, op_type)) or find_schema(op_type, opset, domain)
        self.rule = find_rule(domain, op_type, opset)
        self.value_rule = find_value_rule(domain, op_type, opset)
        self.method = self._method()

    def _method(self) -> Method:
        schema, rule = self.schema, self.rule
        if rule is not None and not rule.built_in:
            return Method.RULE
        if schema is None and self.function is not None:
            return Method.LOCAL_FUNCTION
        if schema is not None and schema._inference_function is not None:
            return Method.SCHEMA_FUNCTION
        if rule is not None:
            return Method.RULE
        if schema is not None and not self.domain and self.op_type in _CONTROL_FLOW:
            return Method.CONTROL_FLOW
        if self.function is not None:
            return Method.LOCAL_FUNCTION
        return Method.SCHEMA_BODY if schema is not None and schema.all_function_opset_versions else Method.NONE

    @cached_property
    def _keywords(self) -> dict[str, Any]:
        assert self.rule is not None
        return keyword_arguments(self.rule.signature, self.node, self.opset, read_external=self.options.read_external)

    @cached_property
    def _value_keywords(self) -> dict[str, Any]:
        assert self.value_rule is not None
        return keyword_arguments(
            self.value_rule.signature, self.node, self.opset, read_external=self.options.read_external
        )

    def apply(self, inputs: Inputs) -> Outcome:
        """The outputs of a node whose method is `RULE` or `NONE`."""
        if not self.imported:
            domain = quote(self.domain or "ai.onnx")
            return self.failed(inputs, Contradiction("opset-import", f"there is no opset import for domain {domain}"))
        try:
            result = None if self.rule is None else _call(self.rule, inputs, self._keywords)
            if result is None:
                return self.finish(inputs, self._element_types(inputs))
            return self.finish(inputs, (result,) if isinstance(result, Type) else result)
        except InferenceError as failure:
            return self.failed(inputs, failure)

    def finish(self, inputs: Inputs, outputs: Outputs) -> Outcome:
        """Completes what a method found, and checks its types if asked to."""
        count = self.output_count
        if len(outputs) != count:
            outputs = outputs[:count] if len(outputs) > count else outputs + self._element_types(inputs)[len(outputs) :]
        if self.value_rule is not None and count:
            first = outputs[0]
            if isinstance(first, Tensor) and first.value is None and is_followed(first):
                outputs = (_with_contents(first, self.value_rule, inputs, self._value_keywords), *outputs[1:])
        return Outcome(outputs, self._broken_constraint(inputs, outputs))

    def failed(self, inputs: Inputs, failure: InferenceError) -> Outcome:
        """The outputs keep their element types. A wrong type is the likelier cause, so it is reported first."""
        if not isinstance(failure, Contradiction):
            failure = Contradiction("inference", str(failure))
        failure = self._broken_constraint(inputs, ()) or failure
        return Outcome(self._element_types(inputs), Contradiction(failure.code, failure.cause))

    def _broken_constraint(self, inputs: Inputs, outputs: Outputs) -> Contradiction | None:
        if self.options.check_type and self.schema is not None:
            try:
                check_constraints(self.schema, inputs, outputs)
            except Contradiction as failure:
                return Contradiction(failure.code, failure.cause)  # Without the traceback, which holds the model.
        return None

    def _element_types(self, inputs: Inputs) -> Outputs:
        outputs = list(implied_outputs(self.schema, inputs, self.output_count))
        sources = self.rule.elem_from if self.rule is not None and self.method is Method.RULE else None
        if sources is not None:
            for index, source in enumerate([sources] * len(outputs) if isinstance(sources, int) else sources):
                if index < len(outputs) and source < len(inputs) and isinstance(known := inputs[source], Tensor):
                    outputs[index] = known.without_shape()
        return tuple(outputs)


def _with_contents(output: Tensor, rule: Rule, inputs: Inputs, keywords: dict[str, Any]) -> Tensor:
    contents = _call(rule, inputs, keywords)
    if contents is None or (rule.built_in and len(contents) != output.size):
        return output
    return output.with_value(contents)


def _call(rule: Rule, inputs: Inputs, keywords: dict[str, Any]) -> Any:
    """What the rule returns, with an iterable run to its end. None if it read a shape of unknown rank."""
    arguments = _arguments(rule.signature, inputs)
    try:
        result = rule.function(*arguments, **keywords)
        return result if result is None or isinstance(result, Type) else tuple(result)
    except UnknownRank:
        return None
    except _MALFORMED as error:
        if not rule.built_in:
            raise
        raise Contradiction("malformed-node", f"its inputs and attributes do not fit together ({error})") from error


def _arguments(signature: Signature, inputs: Inputs) -> list[Type | None]:
    parameters = signature.inputs
    arguments = list(inputs)
    if len(inputs) < len(parameters):
        arguments += [None] * (len(parameters) - len(inputs))
    elif len(inputs) > len(parameters):
        if signature.variadic is not None:
            parameters += (signature.variadic,) * (len(inputs) - len(parameters))
        elif any(inputs[len(parameters) :]):
            raise Contradiction("input-count", f"it has {len(inputs)} inputs, but takes at most {len(parameters)}")
        else:
            del arguments[len(parameters) :]
    for index, parameter in enumerate(parameters):
        known = arguments[index]
        if isinstance(known, parameter.kinds):
            continue
        if known is UNTYPED:
            arguments[index] = parameter.blank
        elif known is not None:
            wanted = " or ".join(kind.kind for kind in parameter.kinds)
            raise Contradiction("type-constraint", f"input {{{index}}} has type {known}, but must be a {wanted}")
        elif not parameter.optional:
            raise Contradiction("input-missing", f"input number {index} is missing")
    return arguments
