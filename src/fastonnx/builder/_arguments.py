"""From the arguments of a call to the inputs, attributes and number of outputs of a node."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastonnx._graph import quote
from fastonnx._proto import AttributeProto, TensorProto
from fastonnx.builder._operands import Value, converted, element_of, is_typed, plain_array, preferred_element
from fastonnx.defs import OpSchema
from fastonnx.helper import make_attribute
from fastonnx.numpy_helper import from_array
from fastonnx.shape_inference import Tensor, formal_parameters

_LISTS = (AttributeProto.INTS, AttributeProto.FLOATS, AttributeProto.STRINGS)


def blamed(error: TypeError | ValueError, subject: str) -> TypeError | ValueError:
    """The error, saying which argument it is about."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{subject}: {error}")


def take_named_inputs(schema: OpSchema, inputs: list[Any], keywords: dict[str, Any]) -> None:
    """Moves the keywords that name inputs to their positions. So `axes=` works before and after it became an input."""
    for index, formal in enumerate(schema._inputs):
        if formal.name in keywords and formal.name not in schema._attributes:
            inputs += [None] * (index + 1 - len(inputs))
            if inputs[index] is not None:
                raise TypeError(f"{schema.name}: the input {quote(formal.name)} is given twice")
            inputs[index] = keywords.pop(formal.name)


def type_plain_operands(op_type: str, schema: OpSchema | None, operands: list[Any]) -> None:
    """Turns Python's numbers and lists into arrays, in place. Operands that the schema ties get one element type."""
    plain = [index for index, operand in enumerate(operands) if operand is not None and not is_typed(operand)]
    if not plain:
        return
    formals = formal_parameters(schema._inputs, len(operands)) if schema else []
    ties: list[object] = [formal.type_str if formal.is_homogeneous else index for index, formal in enumerate(formals)]
    ties += range(len(ties), len(operands))
    groups: dict[object, list[int]] = {}
    for index in plain:
        groups.setdefault(ties[index], []).append(index)
    for tie, members in groups.items():
        formal = formals[members[0]] if members[0] < len(formals) else None
        try:
            arrays = [plain_array(operands[index]) for index in members]
            if formal is not None and formal.name == "axes":  # Runtimes refuse a scalar there.
                arrays = [np.atleast_1d(array) for array in arrays]
            # Only a type variable ties: two inputs that are both fixed to int64 say nothing about each other.
            is_variable = formal is not None and len(formal._types) > 1
            peers = [each for each, other in zip(operands, ties, strict=True) if other == tie and is_typed(each)]
            if op_type == "Pow" and members == [0] and len(operands) == 2 and _holds_floats(operands[1]):
                peers = [operands[1]]  # The result has the base's type, so an integer would cut it off.
            if peers and is_variable:
                element = element_of(_shared_type(peers))
            else:
                element = preferred_element(arrays, formal._types if formal else ())
            for index, array in zip(members, arrays, strict=True):
                operands[index] = converted(array, element)
        except (TypeError, ValueError) as error:
            raise blamed(error, f"{op_type}, input {quote(formal.name) if formal else members[0]}") from None


def _holds_floats(operand: Any) -> bool:
    if not is_typed(operand) or (isinstance(operand, Value) and not operand.elem_type):
        return False
    return element_of(_shared_type([operand])).kind == "float"


def _shared_type(peers: Sequence[Any]) -> Any:
    for peer in peers:
        if not isinstance(peer, Value):
            return peer.data_type if isinstance(peer, TensorProto) else peer.dtype
        if peer.elem_type:
            return peer.elem_type
    raise ValueError(
        f"it must have the element type of {quote(peers[0].name)}, which is unknown; use declare(), or pass an array"
    )


def attribute_of(name: str, value: Any, kind: int | None) -> AttributeProto:
    """Converts what clearly means the declared `kind`. A mismatch is left for the check of the node to report."""
    if isinstance(value, Value):
        raise TypeError("an attribute is fixed when the graph is built, and cannot be a Value")
    if kind == AttributeProto.INT and isinstance(value, type | np.dtype):
        value = element_of(value).number
    elif kind == AttributeProto.INTS and name == "axes" and isinstance(value, Integral):
        value = [value]
    elif kind == AttributeProto.FLOAT and isinstance(value, Real):
        value = float(value)
    elif kind == AttributeProto.TENSOR and not isinstance(value, TensorProto):
        if not is_typed(value):
            array = plain_array(value)
            value = converted(array, preferred_element([array], ()))
        value = from_array(value)
    elif kind is None and isinstance(value, np.ndarray):
        value = from_array(value)
    elif kind in _LISTS and isinstance(value, Iterable) and not isinstance(value, str | bytes):
        value = list(value)
        if not value or (kind == AttributeProto.FLOATS and all(isinstance(each, Real) for each in value)):
            return make_attribute(name, value, attr_type=kind)
    return make_attribute(name, value)


def default_outputs(schema: OpSchema | None, inputs: Sequence[Value | None], attributes: dict[str, Any]) -> int | None:
    """The length of the tuple that a call returns when it does not say, or None if it returns one Value."""
    if schema is None or schema.max_output == 1:
        return None
    if not schema.is_infinite(schema.max_output):
        return None if schema.min_output == 1 else schema.min_output or schema.max_output
    if schema.name == "Split" and not schema.domain:
        return _parts(inputs, attributes)
    graphs = [attribute.g for attribute in attributes.values() if attribute.HasField("g")]
    if graphs:
        return max(1, len(graphs[0].output) - (schema.name == "Loop"))  # A loop's body returns its condition too.
    if any(declared.required and name not in attributes for name, declared in schema._attributes.items()):
        return 1  # The check of the node says what is missing.
    raise TypeError(f"{schema.name}: say how many outputs it has, with outputs=N")


def _parts(inputs: Sequence[Value | None], attributes: dict[str, AttributeProto]) -> int:
    if "num_outputs" in attributes:
        return max(1, attributes["num_outputs"].i)
    if "split" in attributes:
        return max(1, len(attributes["split"].ints))
    sizes = inputs[1].type if len(inputs) > 1 and inputs[1] else None
    if isinstance(sizes, Tensor) and isinstance(sizes.size, int):
        return max(1, sizes.size)
    raise TypeError("Split: say how many outputs it has, with outputs=N")
