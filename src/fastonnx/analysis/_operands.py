"""What a counting rule may know of a node, and the bytes that the node moves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._symbolic import Dim, OptionalOf, SequenceOf, Shape, Tensor, Type
from fastonnx.analysis._figures import Amount, Uncountable, bytes_of, count_of, total

# Inputs of which a node reads no element, and those of which it reads one for each element of its result.
_UNREAD = {
    **dict.fromkeys(("Shape", "Size", "SequenceLength", "OptionalHasElement"), 0),
    **dict.fromkeys(("EyeLike", "RandomNormalLike", "RandomUniformLike"), 0),
    "CastLike": 1,
}
_PICKED_FROM: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "Slice", "ArrayFeatureExtractor"), (0,)),
    **dict.fromkeys(("EmbedLayerNormalization", "QEmbedLayerNormalization"), (2, 3, 4)),
}


@dataclass(slots=True)
class Operands:
    """A node's operator, types and attributes. An omitted input or output is None."""

    op_type: str
    inputs: tuple[Type | None, ...]
    outputs: tuple[Type | None, ...]
    attributes: Mapping[str, Any]

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def shape(self, index: int) -> Shape:
        """The dimensions of an input. Raises Uncountable."""
        return _shape(self.inputs, index, "input")

    def dim(self, index: int, axis: int) -> Dim:
        """One dimension of an input. Raises Uncountable."""
        return _axis(self.shape(index), axis)

    def size(self, index: int) -> Amount:
        """The elements of an input. Raises Uncountable."""
        return count_of(*self.shape(index))

    @property
    def result_shape(self) -> Shape:
        """The dimensions of the first output. Raises Uncountable."""
        return _shape(self.outputs, 0, "output")

    @property
    def result_size(self) -> Amount:
        return count_of(*self.result_shape)

    def integer(self, name: str, default: int | None = None) -> int:
        """A count in an attribute. Raises Uncountable if it has no default and is missing, or is not one."""
        value = self.attributes.get(name, default)
        if not isinstance(value, int) or value < 0:
            raise Uncountable(f"its attribute {name} is missing or invalid")
        return value

    def listed(self, name: str, kind: type, default: tuple[()] | None = None) -> tuple[Any, ...]:
        """A list attribute. Raises Uncountable if it has no default and is missing, or has members of another kind."""
        value = self.attributes.get(name, default)
        if isinstance(value, tuple) and (isinstance(value[0], kind) if value else default is not None):
            return value
        raise Uncountable(f"its attribute {name} is missing or invalid")


def _shape(types: tuple[Type | None, ...], index: int, side: str) -> Shape:
    found = types[index] if index < len(types) else None
    if not isinstance(found, Tensor) or found.dims is None:
        raise Uncountable(f"the shape of its {side} {index} is unknown")
    return found.dims


def _axis(shape: Shape, axis: int) -> Dim:
    if not -len(shape) <= axis < len(shape):
        raise Uncountable("an input has too few axes")
    return shape[axis]


def value_bytes(value: Type) -> Amount:
    """The memory that a value of this type takes. Raises Uncountable."""
    if isinstance(value, Tensor):
        if value.dims is None:
            raise Uncountable("the shape of one of its values is unknown")
        return bytes_of(value.dims, _bits(value))
    if isinstance(value, SequenceOf):
        if value.members is not None:
            return total(count * value_bytes(member) for member, count in Counter(value.members).items())
        return count_of(value.length) * value_bytes(value.element)
    if isinstance(value, OptionalOf):
        return 0 if value.present is False else value_bytes(value.element)
    raise Uncountable(f"the size of a value of {value.kind} type cannot be told")


def _bits(tensor: Type | None) -> int:
    element = ELEMENT_TYPES.get(tensor.elem_type) if isinstance(tensor, Tensor) else None
    if element is None or not element.bits:
        is_text = element is not None and element.kind == "string"
        raise Uncountable("strings have no fixed size" if is_text else "an element type is unknown")
    return element.bits


def bytes_read(node: Operands) -> Amount:
    """The whole of each input, but of a table only the rows that are looked up. Raises Uncountable."""
    return total(_read_from(node, index, value) for index, value in enumerate(node.inputs) if value is not None)


def _read_from(node: Operands, index: int, value: Type) -> Amount:
    if _UNREAD.get(node.op_type) == index:
        return 0
    if index in _PICKED_FROM.get(node.op_type, ()):
        return bytes_of(node.result_shape, _bits(value))
    if node.op_type == "SequenceAt" and index == 0:
        return bytes_written(node)
    if node.op_type == "GatherBlockQuantized" and index != 1 and node.attributes.get("gather_axis", 0) == 0:
        return bytes_of((*node.shape(1), *node.shape(index)[1:]), _bits(value))
    return value_bytes(value)


def bytes_written(node: Operands) -> Amount:
    """The whole of each output. Raises Uncountable."""
    return total(value_bytes(value) for value in node.outputs if value is not None)
