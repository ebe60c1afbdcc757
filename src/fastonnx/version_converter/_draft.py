"""A node on its way through the versions of its operator: all that a step reads and changes."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from functools import partial
from math import copysign, inf
from typing import TYPE_CHECKING, Any

from fastonnx._element_types import FLOAT, FLOAT16, INT64
from fastonnx._graph import quote
from fastonnx._proto import AttributeProto, TensorProto
from fastonnx._values import PLAIN_CONSTANTS
from fastonnx.defs import OpSchema, find_schema
from fastonnx.graph import Data, ElementLike, NodeWriter, Value, attribute_value, element_of, make_attribute, tensor_of
from fastonnx.shape_inference import Tensor
from fastonnx.version_converter._errors import Refusal, require

if TYPE_CHECKING:
    from fastonnx.version_converter._sketch import Sketch

_CAST_LIKE_SINCE = 15
_PLAIN_CONSTANTS_SINCE = 12
_EYE_LIKE_SINCE = 9
_FLOAT16_OVERFLOW = 65520


class Draft:
    """A node that is valid in `opset` and not yet written. A step makes it valid in `next_opset`."""

    def __init__(self, sketch: Sketch, op_type: str, inputs: Sequence[Value | None], outputs: list[str], opset: int):
        self.sketch, self.target = sketch, sketch.target
        self.op_type, self.inputs = op_type, list(inputs)
        self.outputs = outputs
        """A hint for the name of each, or "" if it is omitted."""
        self.attributes: dict[str, AttributeProto] = {}
        self.opset = self.next_opset = opset
        self.sequels: list[tuple[int, Callable[[Any], Value]]] = []

    def writer(self, opset: int = 0) -> NodeWriter:
        """For nodes of this opset, or else of `next_opset`. They are converted as they are written."""
        return self.sketch.writer(opset or self.next_opset)

    def then(self, write: Callable[[Any], Value], output: int = 0) -> None:
        """Once the node is written, `write` makes of an output what the node gave before this step."""
        self.sequels.append((output, write))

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

    def input(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def set_input(self, index: int, value: Value | None) -> None:
        self.inputs += [None] * (index + 1 - len(self.inputs))
        self.inputs[index] = value

    def is_read(self, output: int) -> bool:
        """Whether the output is there and anything may use it."""
        return any(self.outputs[output : output + 1]) and self.sketch.is_read(self, output)

    def tensor(self, index: int = 0) -> Tensor:
        """What is known about an input. The first question in a model costs a run of shape inference."""
        known = self.sketch.type_of(self.input(index))
        return known if isinstance(known, Tensor) else Tensor()

    def output_tensor(self, index: int) -> Tensor:
        """What is known about an output, as the node had it in the model."""
        known = self.sketch.situation().outputs[index : index + 1]
        return known[0] if known and isinstance(known[0], Tensor) else Tensor()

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
        return self.sketch.describe(self.input(index))

    # Values of the first input's element type

    @property
    def can_cast_like_input(self) -> bool:
        return bool(self.tensor().elem_type) or self.target >= _CAST_LIKE_SINCE

    def cast_output_like_input(self, output: int) -> None:
        """Only if `can_cast_like_input`."""
        self.then(self._caster(), output)

    def _caster(self) -> Callable[[Value], Value]:
        if elem_type := self.tensor().elem_type:
            return partial(self.writer().Cast, to=elem_type)
        return partial(self.writer(_CAST_LIKE_SINCE).CastLike, target_type=self.inputs[0])

    def _from_float(self, value: Value) -> Value:
        return value if self.tensor().elem_type == FLOAT.number else self._caster()(value)

    def scalar_like_input(self, hint: str, value: float) -> Value:
        op, elem_type = self.writer(), self.tensor().elem_type
        if elem_type == FLOAT16.number and abs(value) >= _FLOAT16_OVERFLOW:
            value = copysign(inf, value)
        if elem_type:
            return op.constant(value, elem_type, hint)
        if self.can_cast_like_input:
            return self._from_float(op.constant(value, FLOAT.number, hint))
        return self._scalar_without_a_cast(value)

    def _scalar_without_a_cast(self, value: float) -> Value:
        """Padding an empty slice of the input gives a zero of its type, whatever that is, and Gemm scales a one."""
        reason = f"the element type of {self.describe(0)} is needed and cannot be inferred; declare it"
        require(self.opset < self.target and self.target >= _EYE_LIKE_SINCE, reason)
        op = self.writer(_EYE_LIKE_SINCE)
        nothing = op.Slice(op.Flatten(self.inputs[0], axis=0), starts=[0], ends=[0], axes=[1])
        result = zero = op.Pad(nothing, pads=[0, 0, 0, 1])
        if value:
            one = op.EyeLike(zero)
            result = op.Gemm(one, one, zero, alpha=float(value))
        return op.Squeeze(result, axes=[0, 1])  # type: ignore[no-any-return]

    # Attributes that became inputs

    def attribute_to_input(self, name: str, index: int, *, like_input: bool = False) -> None:
        """If the attribute is there: as int64 or float, or as a scalar of the first input's element type."""
        if name not in self.attributes:
            return
        attribute = self.attributes[name]
        if self._stays_a_reference(attribute) and (not like_input or self.can_cast_like_input):
            value = self.writer(_PLAIN_CONSTANTS_SINCE).referenced(attribute_value(attribute))
            value = self._from_float(value) if like_input else value
        elif like_input:
            value = self.scalar_like_input(name, self.get(name))
        else:
            is_integer = attribute.type in (AttributeProto.INT, AttributeProto.INTS)
            value = self.writer().constant(self.get(name), INT64.number if is_integer else FLOAT.number, name)
        self.drop(name)
        self.set_input(index, value)

    def _stays_a_reference(self, attribute: AttributeProto) -> bool:
        return (
            attribute.ref_attr_name in self.sketch.always_bound
            and attribute.type in PLAIN_CONSTANTS.values()
            and self.target >= _PLAIN_CONSTANTS_SINCE
        )

    def input_to_attribute(self, index: int, name: str) -> None:
        """If the input is there. It must be a constant."""
        if self.input(index):
            self.set(**{name: self.contents(index)})
            self.inputs[index] = None


def default_of(schema: OpSchema, name: str) -> Any:
    default = schema.attributes[name].default_value
    return attribute_value(default) if default.type else None


def typed_tensor(values: Data, elem_type: ElementLike | None) -> TensorProto:
    """Both may come from a malformed node."""
    try:
        return tensor_of(values, None if elem_type is None else element_of(elem_type))
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None


def as_float32(number: float) -> float:
    """The value that a float attribute would hold."""
    return array("f", [number])[0]


def without_trailing_gaps(values: list[Any]) -> list[Any]:
    count = len(values)
    while count and not values[count - 1]:
        count -= 1
    return values[:count]
