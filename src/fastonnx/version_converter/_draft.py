"""A node on its way through the versions of its operator: all that a step reads and changes."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import partial
from math import copysign, inf
from typing import TYPE_CHECKING, Any

from fastonnx._element_types import FLOAT, FLOAT16, INT64
from fastonnx._graph import quote
from fastonnx._proto import AttributeProto, NodeProto, TensorProto
from fastonnx._values import PLAIN_CONSTANTS
from fastonnx.defs import OpSchema, find_schema
from fastonnx.graph import Data, attribute_value, element_of, make_attribute, tensor_of
from fastonnx.shape_inference import Tensor
from fastonnx.version_converter._errors import Refusal, require

if TYPE_CHECKING:
    from fastonnx.version_converter._rewrite import Rewrite

_CAST_LIKE_SINCE = 15
_PLAIN_CONSTANTS_SINCE = 12
_EYE_LIKE_SINCE = 9
_CONSTANT_ATTRIBUTES = {kind: name for name, kind in PLAIN_CONSTANTS.items()}
_FLOAT16_OVERFLOW = 65520


class Draft:
    """It is valid in `opset`. A step makes it valid in `next_opset`, and writes the nodes that it adds for that one.

    Values have stand-in names, so that one result serves every node that differs only in its names.
    """

    def __init__(self, rewrite: Rewrite, op_type: str, inputs: Sequence[str], outputs: Sequence[str], opset: int):
        self.rewrite = rewrite
        self.op_type = op_type
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        self.attributes: dict[str, AttributeProto] = {}
        self.opset = self.next_opset = opset
        self.earlier: list[Draft] = []
        self.later: list[Draft] = []

    @property
    def target(self) -> int:
        return self.rewrite.target

    def proto(self) -> NodeProto:
        """Omitted inputs and outputs at the end are left out, unless their number has a meaning."""
        schema = find_schema(self.op_type, self.opset)
        assert schema is not None
        inputs = self.inputs[: max(schema.min_input, len(without_trailing_gaps(self.inputs)))]
        outputs = self.outputs if schema.is_infinite(schema.max_output) else without_trailing_gaps(self.outputs)
        return NodeProto(op_type=self.op_type, input=inputs, output=outputs, attribute=self.attributes.values())

    # Attributes

    def get(self, name: str) -> Any:
        """A number, a str or a tuple of them: the attribute's value, or else its default, or else None."""
        if name in self.attributes:
            require(not self.is_reference(name), f"its attribute {quote(name)} depends on a call, and there is none")
            return attribute_value(self.attributes[name])
        schema = find_schema(self.op_type, self.opset)
        return default_of(schema, name) if schema else None

    def is_reference(self, name: str) -> bool:
        return name in self.attributes and bool(self.attributes[name].ref_attr_name)

    def pop(self, name: str) -> Any:
        value = self.get(name)
        self.drop(name)
        return value

    def drop(self, *names: str) -> None:
        for name in names:
            self.attributes.pop(name, None)

    def set(self, **values: Any) -> None:
        """Each value is a number, a str, a list of numbers, a tensor, or an attribute to copy. None removes one."""
        for name, value in values.items():
            if value is None:
                self.drop(name)
            else:
                self.attributes[name] = make_attribute(name, value)

    # Inputs and outputs

    def input(self, index: int) -> str:
        """The name of an input, or "" if it is omitted."""
        return self.inputs[index] if index < len(self.inputs) else ""

    def set_input(self, index: int, name: str) -> None:
        self.inputs += [""] * (index + 1 - len(self.inputs))
        self.inputs[index] = name

    def is_read(self, output: int) -> bool:
        """Whether the output is there and anything may use it."""
        return output < len(self.outputs) and self.rewrite.is_read(self.outputs[output])

    def tensor(self, index: int = 0) -> Tensor:
        """What is known about an input. The first question in a model costs a run of shape inference."""
        known = self.rewrite.type_of(self.input(index))
        return known if isinstance(known, Tensor) else Tensor()

    def rank(self, index: int = 0) -> int:
        dims = self.tensor(index).dims
        if dims is None:
            raise Refusal(f"the rank of {self.describe(index)} is needed and cannot be inferred; declare its shape")
        return len(dims)

    def known_contents(self, index: int) -> tuple[Any, ...] | None:
        """The elements of an input, if they are the same in every run."""
        value = self.tensor(index).value
        return value if value is not None and all(isinstance(each, int | float) for each in value) else None

    def contents(self, index: int) -> tuple[Any, ...]:
        value = self.known_contents(index)
        if value is None:
            raise Refusal(f"{self.describe(index)} must be a constant before opset {self.next_opset + 1}")
        return value

    def scalar(self, index: int) -> Any:
        value = self.contents(index)
        require(len(value) == 1, f"{self.describe(index)} has {len(value)} elements, but must have one")
        return value[0]

    def describe(self, index: int) -> str:
        return self.rewrite.describe(self.input(index))

    # New nodes

    def before(self, op_type: str, *inputs: str, since: int = 0, hint: str = "", **attributes: Any) -> str:
        """Adds a node before this one and returns its output. It is written for `since`, or else `next_opset`."""
        output = self.rewrite.new_value(hint or op_type)
        self.earlier.append(self._added(op_type, inputs, output, since, attributes))
        return output

    def after(self, op_type: str, *more_inputs: str, output: int = 0, since: int = 0, **attributes: Any) -> None:
        """Passes an output through a new node, which takes over its name. At most once per output and step."""
        final, self.outputs[output] = self.outputs[output], self.rewrite.new_value(self.op_type)
        self.later.append(self._added(op_type, [self.outputs[output], *more_inputs], final, since, attributes))

    def instead(self, output: int, op_type: str, *inputs: str, **attributes: Any) -> None:
        """A new node makes the output, and this one no longer does."""
        self.later.append(self._added(op_type, inputs, self.outputs[output], 0, attributes))
        self.outputs[output] = ""

    def _added(self, op_type: str, inputs: Sequence[str], output: str, since: int, attributes: dict[str, Any]) -> Draft:
        added = Draft(self.rewrite, op_type, inputs, [output], since or self.next_opset)
        added.set(**attributes)
        return added

    def constant(self, hint: str, values: Data, elem_type: int = INT64.number) -> str:
        return self.before("Constant", hint=hint, value=typed_tensor(values, elem_type))

    # Values of the first input's element type

    @property
    def can_cast_like_input(self) -> bool:
        return bool(self.tensor().elem_type) or self.target >= _CAST_LIKE_SINCE

    def cast_output_like_input(self, output: int) -> None:
        """Only if `can_cast_like_input`."""
        if elem_type := self.tensor().elem_type:
            self.after("Cast", output=output, to=elem_type)
        else:
            self.after("CastLike", self.inputs[0], output=output, since=_CAST_LIKE_SINCE)

    def scalar_like_input(self, hint: str, value: float) -> str:
        elem_type = self.tensor().elem_type
        if elem_type == FLOAT16.number and abs(value) >= _FLOAT16_OVERFLOW:
            value = copysign(inf, value)
        if elem_type:
            return self.constant(hint, value, elem_type)
        if self.can_cast_like_input:
            return self._like_input(self.constant(hint, value, FLOAT.number))
        return self._scalar_without_a_cast(hint, value)

    def _like_input(self, name: str) -> str:
        elem_type = self.tensor().elem_type
        if not elem_type:
            return self.before("CastLike", name, self.inputs[0], since=_CAST_LIKE_SINCE)
        return name if elem_type == FLOAT.number else self.before("Cast", name, to=elem_type)

    def _scalar_without_a_cast(self, hint: str, value: float) -> str:
        """Padding an empty slice of the input gives a zero of its type, whatever that is, and Gemm scales a one."""
        reason = f"the element type of {self.describe(0)} is needed and cannot be inferred; declare it"
        require(self.opset < self.target and self.target >= _EYE_LIKE_SINCE, reason)
        add = partial(self.before, since=_EYE_LIKE_SINCE)
        nothing = add("Slice", add("Flatten", self.inputs[0], axis=0), starts=[0], ends=[0], axes=[1])
        result = zero = add("Pad", nothing, pads=[0, 0, 0, 1])
        if value:
            one = add("EyeLike", zero)
            result = add("Gemm", one, one, zero, alpha=float(value))
        return add("Squeeze", result, hint=hint, axes=[0, 1])

    # Attributes that became inputs

    def attribute_to_input(self, name: str, index: int, *, like_input: bool = False) -> None:
        """If the attribute is there: as int64 or float, or as a scalar of the first input's element type."""
        if name not in self.attributes:
            return
        attribute = self.attributes[name]
        if self._stays_a_reference(attribute) and (not like_input or self.can_cast_like_input):
            reference = {_CONSTANT_ATTRIBUTES[attribute.type]: attribute}
            made = self._added("Constant", (), self.rewrite.new_value(name), _PLAIN_CONSTANTS_SINCE, reference)
            self.earlier.append(made)
            value = self._like_input(made.outputs[0]) if like_input else made.outputs[0]
        elif like_input:
            value = self.scalar_like_input(name, self.get(name))
        else:
            is_integer = attribute.type in (AttributeProto.INT, AttributeProto.INTS)
            value = self.constant(name, self.get(name), INT64.number if is_integer else FLOAT.number)
        self.drop(name)
        self.set_input(index, value)

    def _stays_a_reference(self, attribute: AttributeProto) -> bool:
        return (
            attribute.ref_attr_name in self.rewrite.always_bound
            and attribute.type in _CONSTANT_ATTRIBUTES
            and self.target >= _PLAIN_CONSTANTS_SINCE
        )

    def input_to_attribute(self, index: int, name: str) -> None:
        """If the input is there. It must be a constant."""
        if self.input(index):
            self.set(**{name: self.contents(index)})
            self.inputs[index] = ""


def default_of(schema: OpSchema, name: str) -> Any:
    default = schema.attributes[name].default_value
    return attribute_value(default) if default.type else None


def typed_tensor(values: Data, elem_type: int) -> TensorProto:
    """Both may come from a malformed node."""
    try:
        return tensor_of(values, element_of(elem_type))
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None


def as_float32(number: float) -> float:
    """The value that a float attribute would hold."""
    return array("f", [number])[0]


def without_trailing_gaps(names: list[str]) -> list[str]:
    count = len(names)
    while count and not names[count - 1]:
        count -= 1
    return names[:count]
