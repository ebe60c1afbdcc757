"""Writing nodes as Python calls: `op.Where(x < 0, x * alpha, x)`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

from fastonnx._element_types import ELEMENT_TYPES, ElementType
from fastonnx._graph import GraphError, quote
from fastonnx._proto import GraphProto
from fastonnx._symbolic import Tensor
from fastonnx._values import PLAIN_CONSTANTS
from fastonnx.defs import OpSchema, find_schema, operator_versions
from fastonnx.graph._attributes import Reference
from fastonnx.graph._body import Graph
from fastonnx.graph._constants import Data, ElementLike, element_of, exact_element, own_element, preferred_element
from fastonnx.graph._node import Node
from fastonnx.graph._value import Value

_CAST_LIKE_SINCE = 15
_CONSTANT_ATTRIBUTES = {kind: name for name, kind in PLAIN_CONSTANTS.items()}


class OpsetError(GraphError):
    """The graph's opset has no such operator, or cannot express the call."""


class NodeWriter:
    """`op.Name(*inputs, **keywords)` adds a node to `graph`, ahead of `before` or else last, and returns its output.

    The operator's schema decides the rest, so that one call serves many opsets. A keyword is an attribute or an input,
    whichever it is in that version, and None omits it. Numbers, lists and arrays among the inputs become constants;
    numbers get the element type of another input where the schema ties the two.

    Three keywords are the writer's own: `domain`, `name` for the node, and `outputs`, a number or a hint for each name.
    The call returns a tuple if `outputs` is given or the operator always has several.

    Inside `with`, arithmetic on values writes through it too.
    """

    def __init__(self, graph: Graph, *, before: Node | None = None) -> None:
        self.graph, self.before = graph, before
        self.written: list[Node] = []
        """The nodes that it has added, in order."""
        self.constants: list[Value] = []
        """The constants that it has added or found."""
        self._former: list[NodeWriter | None] = []

    def __enter__(self) -> Self:
        self._former.append(self.graph.model._writer)
        self.graph.model._writer = self
        return self

    def __exit__(self, *error: object) -> None:
        self.graph.model._writer = self._former.pop()

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        if not op_type[:1].isupper():
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {op_type!r}")
        return partial(self.call, op_type)

    def schema(self, op_type: str, domain: str = "") -> OpSchema | None:
        """The one that calls follow. Raises OpsetError if the operator exists in other opsets only."""
        operator = self.graph.operator(op_type, domain)
        schema, opset = operator.schema, operator.opset
        if schema is None and operator.function is None:
            versions = operator_versions(op_type, domain)
            if versions and not opset:
                self.graph.require_opset(domain, versions[-1])
                return find_schema(op_type, versions[-1], domain)
            if versions:
                raise OpsetError(f"{op_type} exists from opset {versions[0]}, but {self.graph.root} has opset {opset}")
            if not domain:
                raise OpsetError(f"there is no operator {quote(op_type)}; for one of another domain, say domain=")
        return schema

    def has(self, op_type: str, domain: str = "") -> bool:
        """Whether the graph's opset has the operator."""
        return find_schema(op_type, self.graph.opset(domain), domain) is not None

    def call(
        self,
        op_type: str,
        /,
        *operands: Any,
        domain: str = "",
        name: str = "",
        outputs: int | Sequence[str | None] | None = None,
        **keywords: Any,
    ) -> Any:
        """What `op.Name(...)` does. A domain that is not imported yet is imported.

        Raises:
            OpsetError: the opset lacks the operator, or the call needs an attribute where it has a computed value.
            TypeError, ValueError: an argument does not fit; it is named.
        """
        schema, given = self.schema(op_type, domain), list(operands)
        if schema is not None:
            _place_keywords(schema, given, keywords)
        inputs = self._as_values(op_type, schema, given)
        while inputs and inputs[-1] is None and len(inputs) > (schema.min_input if schema else 0):
            inputs.pop()
        count = _output_count(schema, inputs, keywords) if outputs is None else outputs
        if op_type == "Split" and len(inputs) < 2 and schema and schema.attribute("num_outputs"):
            keywords.setdefault("num_outputs", count if isinstance(count, int) else len(count or ()))
        self.graph.require_opset(domain)
        node = self.add_node(op_type, inputs, keywords, 1 if count is None else count, domain, name)
        return node.output if count is None else node.outputs

    def add_node(
        self,
        op_type: str,
        inputs: Sequence[Value | None],
        attributes: dict[str, Any],
        outputs: int | Sequence[str | None],
        domain: str,
        name: str,
    ) -> Node:
        """Every node goes through here, and every constant through `constant`: a subclass may do more in either."""
        schema = self.graph.operator(op_type, domain).schema if attributes else None
        for key, value in attributes.items():
            if schema is not None and schema.is_standard and value is not None and schema.attribute(key) is None:
                raise OpsetError(f"{op_type} has no attribute or input {quote(key)} in version {schema.since_version}")
        node = self.graph.add_node(
            op_type, inputs, attributes, outputs=outputs, domain=domain, name=name, before=self.before
        )
        self.written.append(node)
        return node

    def constant(self, data: Data, dtype: ElementLike | None = None, hint: str = "constant") -> Value:
        """`Graph.constant`."""
        self.constants.append(self.graph.constant(data, dtype, hint))
        return self.constants[-1]

    def cast(self, x: Value, dtype: ElementLike) -> Value:
        """`x` in this element type, which it may have already."""
        number = element_of(dtype).number
        return x if x.elem_type == number else self.call("Cast", x, to=number)

    def like(self, operand: Any, model: Value) -> Value:
        """A value, number, array or `Reference` in the element type of `model`, whether or not that is known."""
        if isinstance(operand, Reference):
            operand = self.referenced(operand)
        if model.elem_type:
            convert = self.cast if isinstance(operand, Value) else self.constant
            return convert(operand, model.elem_type)
        if self.graph.opset() < _CAST_LIKE_SINCE:
            raise OpsetError(f"the element type of {quote(model.name)} is needed and cannot be inferred; declare it")
        if not isinstance(operand, Value):
            operand = self.constant(operand, own_element(operand) or exact_element(operand))
        return self.call("CastLike", operand, model)  # type: ignore[no-any-return]

    def referenced(self, reference: Reference) -> Value:
        """In a function, the value of one of its attributes."""
        field = _CONSTANT_ATTRIBUTES.get(reference.type, "value")
        return self.add_node("Constant", [], {field: reference}, [reference.name], "", "").output

    def _as_values(self, op_type: str, schema: OpSchema | None, operands: list[Any]) -> list[Value | None]:
        untyped = [slot for slot, each in enumerate(operands) if each is not None and not isinstance(each, Value)]
        if not untyped:
            return operands
        declared = schema.inputs if schema else []
        formals = [declared[min(slot, len(declared) - 1)] if declared else None for slot in range(len(operands))]
        ties = [each.type_str if each and each.is_homogeneous else slot for slot, each in enumerate(formals)]
        if op_type == "Pow" and len(operands) == 2 and _takes_type_of(operands[0], operands[1]):
            ties[1] = ties[0]
        values = list(operands)
        for slot in untyped:
            formal = formals[slot]
            allowed = formal.types if formal else set()
            # Only a type variable ties: two inputs that are both fixed to int64 say nothing about each other.
            tied = [each for each, tie in zip(operands, ties, strict=True) if tie == ties[slot] and each is not None]
            try:
                hint = formal.name.lower() if formal else "constant"
                values[slot] = self._as_value(
                    operands[slot], tied if len(allowed) > 1 else [operands[slot]], allowed, hint
                )
            except (TypeError, ValueError) as error:
                subject = f"{op_type}, input {quote(formal.name) if formal else slot}"
                raise type(error)(f"{subject}: {error}") from None
        return values

    def _as_value(self, operand: Any, tied: list[Any], allowed: set[str], hint: str) -> Value:
        if own_element(operand) is not None:
            return self.constant(operand, hint=hint)
        if hint == "axes" and isinstance(operand, int):  # Runtimes refuse a scalar there.
            operand = [operand]
        models = [each for each in tied if isinstance(each, Value)]
        element = next(filter(None, map(_known_element, tied)), None)
        if isinstance(operand, Reference):
            value = self.referenced(operand)
            return (
                self.like(value, models[0])
                if models
                else value
                if element is None
                else self.cast(value, element.number)
            )
        if element is None and models:
            return self.like(operand, models[0])
        plain = [each for each in tied if not isinstance(each, Reference)]
        return self.constant(operand, (element or preferred_element(plain, allowed)).number, hint)


def _known_element(operand: Any) -> ElementType | None:
    if isinstance(operand, Value):
        return ELEMENT_TYPES.get(operand.elem_type) if operand.elem_type else None
    return own_element(operand)


def _takes_type_of(base: Any, exponent: Any) -> bool:
    """A plain base would cut off the result if it stayed an integer, and a plain exponent runs best as its base."""
    element = _known_element(exponent) or _known_element(base)
    return element is not None and element.kind == "float"


def _place_keywords(schema: OpSchema, inputs: list[Any], keywords: dict[str, Any]) -> None:
    """Moves the keywords that name inputs to their positions, and gives those that name attributes their numbers."""
    if not keywords:
        return
    for slot, formal in enumerate(schema.inputs):
        if formal.name in keywords and schema.attribute(formal.name) is None:
            inputs += [None] * (slot + 1 - len(inputs))
            if inputs[slot] is not None:
                raise TypeError(f"{schema.name}: the input {quote(formal.name)} is given twice")
            inputs[slot] = keywords.pop(formal.name)
    for name, value in keywords.items():
        if isinstance(value, Value):
            if value.constant is None:
                raise OpsetError(f"{schema.name}: {quote(name)} is an attribute here, and cannot be a computed Value")
            keywords[name] = value.constant


def _output_count(schema: OpSchema | None, inputs: Sequence[Value | None], attributes: dict[str, Any]) -> int | None:
    """The length of the tuple that a call returns when it does not say, or None if it returns one Value."""
    if schema is None or schema.max_output == 1:
        return None
    if not schema.is_infinite(schema.max_output):
        return None if schema.min_output == 1 else schema.min_output or schema.max_output
    for graph in attributes.values():
        if isinstance(graph, Graph | GraphProto):
            count = len(graph.outputs if isinstance(graph, Graph) else graph.output)
            return max(1, count - (schema.name == "Loop"))  # A loop's body returns its condition too.
    if schema.name == "Split":
        sizes = inputs[1].type if len(inputs) > 1 and inputs[1] else None
        parts = sizes.size if isinstance(sizes, Tensor) else attributes.get("num_outputs")
        parts = len(attributes["split"]) if attributes.get("split") is not None else parts
        if isinstance(parts, int):
            return max(1, parts)
    if any(declared.required and attributes.get(name) is None for name, declared in schema.attributes.items()):
        return 1  # The node is invalid, and whoever checks it can say what is missing.
    raise TypeError(f"{schema.name}: say how many outputs it has, with outputs=N")
