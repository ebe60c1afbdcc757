"""Values on their way into a run and out of it. The caller and the run never share memory that either may write."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, STRING, element_type_of, type_name
from fastonnx._graph import quote
from fastonnx._symbolic import UNTYPED, MapOf, OptionalOf, SequenceOf, SparseTensor, Tensor, Type, shape_text
from fastonnx.reference._errors import InputError
from fastonnx.reference._kernels._buffers import is_sole_owner
from fastonnx.reference._kernels._registry import Array


def admitted(value: Any, declared: Type, name: str) -> Any:
    """The value as kernels take it, with its arrays read-only. Raises InputError if it is not what is declared."""
    try:
        return _admitted(value, declared)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"the input {quote(name)} {error}") from None


def _admitted(value: Any, declared: Type) -> Any:
    if isinstance(declared, OptionalOf):
        return None if value is None else _admitted(value, declared.element)
    if isinstance(declared, Tensor | SparseTensor):
        return _tensor(value, declared.elem_type, declared.dims)
    if isinstance(declared, SequenceOf) or (declared is UNTYPED and isinstance(value, list)):
        if not isinstance(value, list | tuple):
            raise TypeError(f"is {_kind(value)}, but must be a list, since the model declares {declared}")
        member = declared.element if isinstance(declared, SequenceOf) else UNTYPED
        # The members of a sequence are often declared with the shape of one of them.
        return [_admitted(each, member.without_shape() if isinstance(member, Tensor) else member) for each in value]
    if isinstance(declared, MapOf) and not isinstance(value, Mapping):
        raise TypeError(f"is {_kind(value)}, but must be a dict, since the model declares {declared}")
    if isinstance(declared, MapOf) and isinstance(declared.element, Tensor):
        return {key: _tensor(each, declared.element.elem_type, None)[()] for key, each in value.items()}
    if isinstance(value, Mapping):
        return dict(value)
    return _tensor(value, 0, None) if isinstance(value, np.ndarray | np.generic | int | float | str) else value


def _kind(value: Any) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _tensor(value: Any, elem_type: int, dims: tuple[Any, ...] | None) -> Array:
    array = np.asarray(value) if hasattr(value, "__array__") else _from_python(value, elem_type)
    try:
        element = element_type_of(array.dtype)
    except ValueError:
        raise TypeError(f"has the dtype {array.dtype}, which is none of ONNX's") from None
    if elem_type not in (0, element.number):
        raise TypeError(f"has the element type {element.text_name}, but the model declares {type_name(elem_type)}")
    if dims is not None and not _fits(array.shape, dims):
        raise ValueError(f"has the shape {list(array.shape)}, but the model declares {shape_text(dims)}")
    if element is STRING:
        array = np.array(list(map(_text, array.ravel().tolist())), object).reshape(array.shape)
    elif not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(element.dtype)
    array = array.view()
    array.flags.writeable = False
    return array


def _fits(shape: tuple[int, ...], dims: tuple[Any, ...]) -> bool:
    """A name allows any size: exporters often give one name to sizes that differ."""
    return len(dims) == len(shape) and all(type(dim) is not int or dim == shape[at] for at, dim in enumerate(dims))


def _from_python(value: Any, elem_type: int) -> Array:
    """Python's numbers have no element type, so they take the declared one if it can hold them."""
    if not isinstance(value, list | tuple | int | float | complex | str | bytes):
        raise TypeError(f"is {_kind(value)}, but must be an array")
    try:
        array = np.array(value)
    except ValueError:
        raise ValueError("has lists of different lengths") from None
    element = ELEMENT_TYPES.get(elem_type) if elem_type else None
    if element is None or (array.size and (element is STRING or array.dtype.kind not in "biuf")):
        return array
    converted = array.astype(element.dtype)
    return converted if element.kind in ("float", "complex") or converted.tolist() == array.tolist() else array


def _text(element: Any) -> str:
    if isinstance(element, bytes):
        return element.decode(errors="surrogateescape")
    if not isinstance(element, str):
        raise TypeError(f"is an array of objects that holds {_kind(element)}, but may hold only strings")
    return element


def detach(values: list[Any]) -> None:
    """Makes each value the caller's own: a copy, unless it is contiguous and nothing else leads to its memory."""
    for index in range(len(values)):
        if isinstance(values[index], np.ndarray):
            if not is_sole_owner(values, index) or _wastes_memory(values[index]):
                values[index] = values[index].copy()
        elif isinstance(values[index], list):
            values[index] = values[index].copy()
            detach(values[index])
        elif isinstance(values[index], dict):
            values[index] = values[index].copy()


def _wastes_memory(array: Array) -> bool:
    return array.base is not None and array.base.nbytes > 3 * array.nbytes
