"""An operator with its attributes: finding how it is inferred, and applying its rule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from fastonnx._errors import InferenceError
from fastonnx._graph import Body, FunctionTable, canonical_domain, quote
from fastonnx._proto import NodeProto
from fastonnx._symbolic import Contradiction, Tensor, Type, UnknownRank, held_tensor, inline_constant_type, is_followed
from fastonnx._wire import primitives
from fastonnx.defs import OpSchema, called_function, choices_of, generation, unknown_word
from fastonnx.shape_inference._engine.definitions import Definition, Method, Options, registered
from fastonnx.shape_inference._rules._registry import Inputs, Outputs, Rule

try:
    import cython
except ImportError:
    from fastonnx._wire import _uncompiled as cython

Row: TypeAlias = tuple[tuple[str, ...], tuple[str, ...], str, bytes | None, str, str]


@cython.freelist(4)
@cython.no_gc
@cython.cclass
class Outcome:
    def __init__(self, outputs: Outputs, failure: Contradiction | None) -> None:
        self.outputs, self.failure = outputs, failure


class Operators:
    """What the nodes of a model or function mean under its opset imports, and what has been worked out for them."""

    def __init__(self, opsets: Mapping[str, int], functions: FunctionTable, options: Options) -> None:
        self.opsets, self.functions, self.options = opsets, functions, options
        self.schemas: dict[tuple[str, str], OpSchema] = {}  # These win over the registry.
        self._definitions: dict[tuple[str, str, str], Definition] = {}
        self._operations: dict[object, Operation] = {}
        self._constants: dict[bytes, Type] = {}

    def constant(self, row: Row) -> Type | None:
        """The output of a usual Constant, read as an initializer is. Exports are full of them, and many differ."""
        _, outputs, op_type, attributes, domain, overload = row
        if attributes is None or len(outputs) != 1 or not self._definition(domain, op_type, overload).is_constant:
            return None
        known = self._constants.get(attributes)
        if known is None:
            encoded = held_tensor(attributes)
            known = None if encoded is None else inline_constant_type(encoded)
            if known is None or known.has_unnamed:
                return None
            self._constants[attributes] = known
        return known

    def operation(self, body: Body, row: Row, position: int) -> Operation:
        _, outputs, op_type, attributes, domain, overload = row
        is_usual = len(outputs) == 1 and not domain and not overload
        key = op_type if is_usual and attributes == b"" else (op_type, attributes, domain, overload, len(outputs))
        operation = self._operations.get(key)
        if operation is None:
            definition = self._definition(domain, op_type, overload)
            if attributes != b"" and definition.ignores_attributes:
                operation = self.operation(body, ((), outputs, op_type, b"", domain, overload), position)
            else:
                operation = Operation(definition, body, position, row)
            if attributes is not None:
                primitives.untrack(key)
                self._operations[key] = operation
        return operation

    def _definition(self, domain: str, op_type: str, overload: str) -> Definition:
        name = (domain, op_type, overload)
        definition = self._definitions.get(name)
        if definition is None:
            domain = domain and canonical_domain(domain)
            opset, functions = self.opsets.get(domain), self.functions
            function = called_function((domain, op_type, overload), opset or 0, functions) if functions else None
            schema = self.schemas.get((domain, op_type)) if self.schemas else None
            if function is None and schema is None:
                definition = registered(domain, op_type, opset, self.options, generation(), Rule.registered)
            else:
                definition = Definition(domain, op_type, opset, self.options, function, schema)
            self._definitions[name] = definition
        return definition


@cython.no_gc
@cython.cclass
class _BoundRule:
    """A rule with a node's attributes."""

    def __init__(self, rule: Rule, keywords: dict[str, Any]) -> None:
        self.rule, self.function = rule, rule.function
        self.names, self.attributes = tuple(keywords), tuple(keywords.values())
        primitives.untrack(self.names)
        primitives.untrack(self.attributes)
        self.required, self.named, self.most = rule.tensor_counts

    def arguments(self, inputs: Inputs) -> Inputs:
        """Tensors that the rule has room for are passed as they are."""
        given = len(inputs)
        if not self.required <= given <= self.most:
            return self.rule.arguments(inputs)
        for index in range(given):
            known = inputs[index]
            if type(known) is not Tensor and not (known is None and self.required <= index < self.named):
                return self.rule.arguments(inputs)
        return inputs if given >= self.named else inputs + (None,) * (self.named - given)


@cython.no_gc
@cython.cclass
class Operation:
    """An operator with its attributes and number of outputs, as the first node that has them gives them."""

    def __init__(self, definition: Definition, body: Body, position: int, row: Row) -> None:
        self.definition, self.output_count = definition, len(row[1])
        self.stands_alone = definition.stands_alone
        self.memo: dict[Inputs, Outputs | Outcome] = {}
        self._body, self._position, self._has_attributes = body, position, row[3] != b""
        self._checks_types = definition.options.check_type
        self._value_rule = definition.value_rule
        self._shape_rule: _BoundRule | None = None
        self._other_rules: dict[Rule, _BoundRule] = {}

    @property
    def node(self) -> NodeProto:
        return self._body.node[self._position]

    def _bind(self, rule: Rule) -> _BoundRule:
        """The node is decoded only if the rule reads an attribute, and it has one."""
        definition = self.definition
        is_bare = not (self._has_attributes and rule.signature.keywords)
        bound = definition.bare_rules.get(rule) if is_bare and self.output_count == 1 else None
        if bound is None:
            attributes = () if is_bare else self.node.attribute
            keywords = rule.keywords(attributes, definition.opset, self.output_count, definition.options.read_external)
            bound = _BoundRule(rule, keywords)
            if is_bare and self.output_count == 1:
                definition.bare_rules[rule] = bound
        return bound

    def _bound(self, rule: Rule) -> _BoundRule:
        bound = self._other_rules.get(rule)
        if bound is None:
            bound = self._other_rules[rule] = self._bind(rule)
        return bound

    def _call(self, bound: _BoundRule, inputs: Inputs) -> Outputs | None:
        """What the rule returns, as a tuple. None if it has no answer, or read a shape of unknown rank."""
        arguments = bound.arguments(inputs)
        try:
            result = primitives.call(bound.function, arguments + bound.attributes, bound.names)
            if result is None:
                return None
            return (result,) if type(result) is Tensor or isinstance(result, Type) else tuple(result)
        except UnknownRank:
            return None
        except InferenceError:
            raise
        except Exception as error:
            if not bound.rule.built_in:
                raise
            self.definition.warn_of_bug(error, self.node)
            return None

    def apply(self, inputs: Inputs) -> Outcome:
        """The outputs of a node whose method is `RULE` or `NONE`."""
        definition = self.definition
        try:
            if self._shape_rule is None:
                if not definition.imported:
                    domain = quote(definition.domain or "ai.onnx")
                    raise Contradiction("opset-import", f"there is no opset import for domain {domain}")
                if definition.rule is not None:
                    self._shape_rule = self._bind(definition.rule)
            outputs = None if self._shape_rule is None else self._call(self._shape_rule, inputs)
            return self.finish(inputs, outputs or ())
        except InferenceError as failure:
            return self.failed(inputs, failure)

    def finish(self, inputs: Inputs, outputs: Outputs) -> Outcome:
        """Completes what a method found, and checks its types if asked to."""
        count = self.output_count
        if len(outputs) > count:
            outputs = outputs[:count]
        elif len(outputs) < count:
            outputs += self.definition.element_types(inputs, count)[len(outputs) :]
        rule = self._value_rule
        if rule is not None and count:
            first = outputs[0]
            if isinstance(first, Tensor) and first.value is None and is_followed(first):
                contents: Any = self._call(self._bound(rule), inputs)
                if contents is not None and (not rule.built_in or len(contents) == first.size):
                    outputs = (first.with_value(contents), *outputs[1:])
        if not self._checks_types:
            return Outcome(outputs, None)
        return Outcome(outputs, self.definition.broken_constraint(inputs, outputs) or self._unmet_requirement(inputs))

    def failed(self, inputs: Inputs, failure: InferenceError) -> Outcome:
        """The outputs keep their element types."""
        definition = self.definition
        return Outcome(definition.element_types(inputs, self.output_count), definition.explain(inputs, failure))

    def _unmet_requirement(self, inputs: Inputs) -> Contradiction | None:
        """A fault that leaves the outputs' shapes plain to see. A user's own definition of an operator has none."""
        definition = self.definition
        if not (definition.method is Method.RULE and definition.rule and definition.rule.built_in):
            return None
        has_words = choices_of(definition.domain, definition.op_type)  # Else the node need not be decoded.
        if has_words and (cause := unknown_word(self.node, definition.opset, tolerant=True)):
            return Contradiction("attribute-value", cause)
        try:
            for check in definition.requirements:
                self._call(self._bound(check), inputs)
        except Contradiction as failure:
            return Contradiction(failure.code, failure.cause)
        return None
