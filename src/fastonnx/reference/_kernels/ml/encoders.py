"""Categories, labels and maps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, INT64, STRING
from fastonnx._symbolic import Contradiction, MapOf, Tensor, expect_choice
from fastonnx.reference._kernels._indexing import zero_of
from fastonnx.reference._kernels._registry import Array, Compute, Operand, specialization
from fastonnx.reference._kernels.casting import cast
from fastonnx.reference._kernels.ml._domain import kernel, prepared


def _finder(keys: Sequence[Any]) -> Callable[[Array], Array]:
    """Gives each element's position among the keys, or -1. A NaN finds a NaN, and the first of equal keys is found."""
    positions = {key if key == key else None: at for at, key in reversed(list(enumerate(keys)))}

    def find(x: Array) -> Array:
        found = np.fromiter(map(positions.get, x.ravel().tolist(), repeat(-1)), np.intp, x.size).reshape(x.shape)
        return np.where(np.isnan(x), positions[None], found) if None in positions else found

    return find


def _encoder(keys: Array, values: Array, default: Any) -> Compute:
    if len(keys) != len(values):
        raise Contradiction("attribute-length", f"there are {len(keys)} keys, but {len(values)} values")
    find, table = _finder(keys.tolist()), np.append(values, np.array(default, values.dtype))

    def encode(x: Array) -> Array:
        if x.dtype != keys.dtype:
            raise Contradiction("type-mismatch", "input {0} is not of the type of the keys")
        return table[find(x).ravel()].reshape(x.shape)

    return encode


@prepared("CategoryMapper")
def category_mapper(
    *, cats_int64s: Sequence[int], cats_strings: Sequence[str], default_int64: int = -1, default_string: str = "_Unused"
) -> Compute:
    # Of equal keys, the last one counts.
    numbers, strings = np.array(cats_int64s[::-1], np.int64), np.array(cats_strings[::-1], object)
    to_number, to_string = _encoder(strings, numbers, default_int64), _encoder(numbers, strings, default_string)
    return lambda x: to_number(x) if x.dtype.hasobject else to_string(x)


@prepared("LabelEncoder", until=1)
def class_numbers(
    *, classes_strings: Sequence[str] = (), default_int64: int = -1, default_string: str = "_Unused"
) -> Compute:
    return category_mapper(
        cats_int64s=range(len(classes_strings)),
        cats_strings=classes_strings,
        default_int64=default_int64,
        default_string=default_string,
    )


def _column(name: str, tensor: Array | None, *lists: Sequence[object] | None) -> Array:
    """Whichever attribute is given: a tensor, floats, integers or strings."""
    typed = zip((FLOAT, INT64, STRING), lists, strict=True)
    given = [np.array(values, element.dtype) for element, values in typed if values is not None]
    given += [] if tensor is None else [tensor.ravel()]
    if len(given) != 1:
        raise Contradiction("attribute-value", f"it needs exactly one {name}_* attribute, but has {len(given)}")
    return given[0]


@prepared("LabelEncoder", since=2)
def label_encoder(
    *,
    default_float: float = -0.0,
    default_int64: int = -1,
    default_string: str = "_Unused",
    default_tensor: Array | None = None,
    keys_floats: Sequence[float] | None = None,
    keys_int64s: Sequence[int] | None = None,
    keys_strings: Sequence[str] | None = None,
    keys_tensor: Array | None = None,
    values_floats: Sequence[float] | None = None,
    values_int64s: Sequence[int] | None = None,
    values_strings: Sequence[str] | None = None,
    values_tensor: Array | None = None,
) -> Compute:
    keys = _column("keys", keys_tensor, keys_floats, keys_int64s, keys_strings)
    values = _column("values", values_tensor, values_floats, values_int64s, values_strings)
    default = {"f": default_float, "O": default_string}.get(values.dtype.kind, default_int64)
    return _encoder(keys, values, default if default_tensor is None else default_tensor.item())


@prepared("OneHotEncoder")
def one_hot_encoder(
    *, cats_int64s: Sequence[int] = (), cats_strings: Sequence[str] = (), zeros: bool = True
) -> Compute:
    categories = cats_int64s or cats_strings
    find = _finder(categories)

    def encode(x: Array) -> Array:
        found = find(x.astype(np.int64) if x.dtype.kind == "f" else x)
        if not zeros and (found < 0).any():
            raise Contradiction("input-value", "input {0} holds an unknown category, and `zeros` is 0")
        return (found[..., None] == np.arange(len(categories))).astype(np.float32)

    return encode


@kernel("DictVectorizer")
def dict_vectorizer(
    x: Mapping[Any, Any], *, int64_vocabulary: Sequence[int] = (), string_vocabulary: Sequence[str] = ()
) -> Array:
    values = _values_of(x)
    table = np.append(values, zero_of(values.dtype))
    return table[_finder(list(x))(np.array([string_vocabulary or int64_vocabulary], object))]


@specialization("DictVectorizer", domain="ai.onnx.ml")
def dict_vectorizer_of_declared_type(
    x: Operand, *, int64_vocabulary: Sequence[int] = (), string_vocabulary: Sequence[str] = ()
) -> Compute | None:
    """It reads only the keys that are there, and knows the type of an empty map."""
    if not (isinstance(x.type, MapOf) and isinstance(x.type.element, Tensor) and x.type.element.elem_type):
        return None
    vocabulary, dtype = string_vocabulary or int64_vocabulary, ELEMENT_TYPES[x.type.element.elem_type].dtype
    columns = {key: column for column, key in enumerate(vocabulary)}

    def vectorize(x: Mapping[Any, Any]) -> Array:
        y = np.full((1, len(vocabulary)), zero_of(dtype))
        for key in x.keys() & columns.keys():
            y[0, columns[key]] = x[key]
        return y

    return vectorize if len(columns) == len(vocabulary) else None


def _values_of(x: Mapping[Any, Any]) -> Array:
    values = np.array(list(x.values())) if x else np.zeros(0, np.float32)
    return values.astype(object).ravel() if values.dtype.kind == "U" else values.ravel()


@kernel("CastMap")
def cast_map(x: Mapping[int, Any], *, cast_to: str = "TO_FLOAT", map_form: str = "DENSE", max_map: int = 1) -> Array:
    types = {"TO_FLOAT": FLOAT, "TO_STRING": STRING, "TO_INT64": INT64}
    expect_choice("cast_to", cast_to, types)
    expect_choice("map_form", map_form, ("DENSE", "SPARSE"))
    target, values = types[cast_to], _values_of(x)
    if target is STRING and not values.dtype.hasobject:
        values = np.array([f"{value:f}" for value in values.tolist()], object)
    table = np.append(
        cast(values, to=target.number, opset=19), np.array("0.f" if target is STRING else 0, target.dtype)
    )
    return table[_finder(list(x))(np.array([sorted(x)]) if map_form == "DENSE" else np.arange(max_map)[None])]


@kernel("ZipMap")
def zip_map(
    x: Array, *, classlabels_int64s: Sequence[int] = (), classlabels_strings: Sequence[str] = ()
) -> list[dict[Any, float]]:
    return [dict(zip(classlabels_strings or classlabels_int64s, row, strict=True)) for row in np.atleast_2d(x).tolist()]
