"""An operator with its attributes: finding how it is inferred, and applying its rule."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from fastonnx._errors import InferenceError
from fastonnx._graph import Body, FunctionTable, canonical_domain, describe_node, quote
from fastonnx._proto import NodeProto
from fastonnx._symbolic import UNTYPED, Contradiction, Tensor, Type, UnknownRank, is_followed
from fastonnx.defs import OpSchema, called_function, choices_of, find_schema, generation, unknown_word
from fastonnx.shape_inference._engine.constraints import check_constraints, implied_outputs
from fastonnx.shape_inference._rules._registry import (
    Inputs,
    Outputs,
    Rule,
    find_requirements,
    find_rule,
    find_value_rule,
)

Row: TypeAlias = tuple[tuple[str, ...], tuple[str, ...], str, bytes | None, str, str]

_CONTROL_FLOW = frozenset(("If", "Loop", "Scan", "SequenceMap"))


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
    trust_declared: bool = True  # Whether shapes in `value_info`, outputs and the inputs of subgraphs fill gaps.
    exact: bool = False  # Whether to claim only what holds in every run, also with empty axes.


class Outcome:
    def __init__(self, outputs: Outputs, failure: Contradiction | None) -> None:
        self.outputs, self.failure = outputs, failure


class Operators:
    """What the nodes of a model or function mean under its opset imports, and what has been worked out for them."""

    def __init__(self, opsets: Mapping[str, int], functions: FunctionTable, options: Options) -> None:
        self.opsets, self.functions, self.options = opsets, functions, options
        self.schemas: dict[tuple[str, str], OpSchema] = {}  # These win over the registry.
        self.memo: dict[tuple[Any, ...], Outputs | Outcome] = {}
        self._definitions: dict[tuple[str, str, str], Definition] = {}
        self._operations: dict[tuple[Any, ...], Operation] = {}

    def operation(self, body: Body, row: Row, position: int) -> Operation:
        _, outputs, op_type, attributes, domain, overload = row
        key = (op_type, attributes, domain, overload, len(outputs))
        operation = self._operations.get(key)
        if operation is None:
            name = (canonical_domain(domain), op_type, overload)
            definition = self._definitions.get(name)
            if definition is None:
                definition = self._definitions[name] = Definition(self, *name)
            operation = Operation(definition, body, position, len(outputs))
            if attributes is not None:
                self._operations[key] = operation
        return operation


class Definition:
    """What an operator's name stands for."""

    def __init__(self, operators: Operators, domain: str, op_type: str, overload: str) -> None:
        self.domain, self.op_type, self.options = domain, op_type, operators.options
        self.imported = domain in operators.opsets
        self.opset = operators.opsets.get(domain, 0)
        self.function = called_function((domain, op_type, overload), self.opset, operators.functions)
        self.rule = find_rule(domain, op_type, self.opset)
        self.value_rule = find_value_rule(domain, op_type, self.opset)
        self.requirements = find_requirements(domain, op_type, self.opset) if self.options.check_type else []
        self._given_schema = operators.schemas.get((domain, op_type))
        self.method = self._method()
        self.stands_alone = self.method in (Method.RULE, Method.NONE)

    @cached_property
    def schema(self) -> OpSchema | None:
        return self._given_schema or find_schema(self.op_type, self.opset, self.domain)

    def _method(self) -> Method:
        rule = self.rule
        if rule is not None and not rule.built_in:
            return Method.RULE
        is_control_flow = not self.domain and self.op_type in _CONTROL_FLOW and self.imported
        built_in = Method.RULE if rule is not None else Method.CONTROL_FLOW if is_control_flow else None
        # To read the schemas takes longer than to infer a small model, and only a user's can change the answer.
        if built_in and self.function is None and self._given_schema is None and not generation():
            return built_in
        schema = self.schema
        if schema is None and self.function is not None:
            return Method.LOCAL_FUNCTION
        if schema is not None and schema.has_own_inference:
            return Method.SCHEMA_FUNCTION
        if built_in:
            return built_in
        return Method.SCHEMA_BODY if schema is not None and schema.all_function_opset_versions else Method.NONE


class Operation:
    """An operator with its attributes and number of outputs, as the first node that has them gives them."""

    def __init__(self, definition: Definition, body: Body, position: int, output_count: int) -> None:
        self.definition, self.output_count = definition, output_count
        self._body, self._position = body, position
        self._keywords: dict[Rule, dict[str, Any]] = {}

    @property
    def node(self) -> NodeProto:
        return self._body.node[self._position]

    def _call(self, rule: Rule, inputs: Inputs) -> Any:
        """What the rule returns, with an iterable run to its end. None if it read a shape of unknown rank."""
        keywords = self._keywords.get(rule)
        if keywords is None:
            keywords = self._keywords[rule] = self._read_attributes(rule)
        arguments = _arguments(rule, inputs)
        try:
            result = rule.function(*arguments, **keywords)
            return result if result is None or isinstance(result, Type) else tuple(result)
        except UnknownRank:
            return None
        except InferenceError:
            raise
        except Exception as error:
            if not rule.built_in:
                raise
            warnings.warn(
                f"a bug in fastonnx: the shape rule of {self.definition.op_type} raised {error!r} at "
                f"{describe_node(self.node)}, whose shapes are left unknown",
                RuntimeWarning,
                stacklevel=1,
            )
            return None

    def _read_attributes(self, rule: Rule) -> dict[str, Any]:
        if not rule.signature.keywords:  # The node need not be decoded.
            return {}
        return rule.keywords(self.node, self.definition.opset, read_external=self.definition.options.read_external)

    def apply(self, inputs: Inputs) -> Outcome:
        """The outputs of a node whose method is `RULE` or `NONE`."""
        definition = self.definition
        if not definition.imported:
            domain = quote(definition.domain or "ai.onnx")
            return self.failed(inputs, Contradiction("opset-import", f"there is no opset import for domain {domain}"))
        try:
            result = None if definition.rule is None else self._call(definition.rule, inputs)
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
        rule = self.definition.value_rule
        if rule is not None and count:
            first = outputs[0]
            if isinstance(first, Tensor) and first.value is None and is_followed(first):
                contents = self._call(rule, inputs)
                if contents is not None and (not rule.built_in or len(contents) == first.size):
                    outputs = (first.with_value(contents), *outputs[1:])
        return Outcome(outputs, self._broken_constraint(inputs, outputs) or self._unmet_requirement(inputs))

    def failed(self, inputs: Inputs, failure: InferenceError) -> Outcome:
        """The outputs keep their element types. A wrong type is the likelier cause, so it is reported first."""
        if not isinstance(failure, Contradiction):
            failure = Contradiction("inference", str(failure))
        failure = self._broken_constraint(inputs, ()) or failure
        return Outcome(self._element_types(inputs), Contradiction(failure.code, failure.cause))

    def _broken_constraint(self, inputs: Inputs, outputs: Outputs) -> Contradiction | None:
        if self.definition.options.check_type and (schema := self.definition.schema) is not None:
            try:
                check_constraints(schema, inputs, outputs)
            except Contradiction as failure:
                return Contradiction(failure.code, failure.cause)  # Without the traceback, which holds the model.
        return None

    def _unmet_requirement(self, inputs: Inputs) -> Contradiction | None:
        """A fault that leaves the outputs' shapes plain to see. A user's own definition of an operator has none."""
        definition = self.definition
        rule = definition.rule
        if not (definition.options.check_type and definition.method is Method.RULE and rule and rule.built_in):
            return None
        has_words = choices_of(definition.domain, definition.op_type)  # Else the node need not be decoded.
        if has_words and (cause := unknown_word(self.node, definition.opset, tolerant=True)):
            return Contradiction("attribute-value", cause)
        try:
            for check in definition.requirements:
                self._call(check, inputs)
        except Contradiction as failure:
            return Contradiction(failure.code, failure.cause)
        return None

    def _element_types(self, inputs: Inputs) -> Outputs:
        definition = self.definition
        outputs = list(implied_outputs(definition.schema, inputs, self.output_count))
        sources = definition.rule.elem_from if definition.rule and definition.method is Method.RULE else None
        if sources is not None:
            for index, source in enumerate([sources] * len(outputs) if isinstance(sources, int) else sources):
                if index < len(outputs) and source < len(inputs) and isinstance(known := inputs[source], Tensor):
                    outputs[index] = known.without_shape()
        return tuple(outputs)


def _arguments(rule: Rule, inputs: Inputs) -> list[Type | None]:
    parameters = rule.inputs
    arguments = list(inputs)
    if len(inputs) < len(parameters):
        arguments += [None] * (len(parameters) - len(inputs))
    elif len(inputs) > len(parameters):
        if rule.variadic is not None:
            parameters += (rule.variadic,) * (len(inputs) - len(parameters))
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
