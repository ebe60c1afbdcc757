"""The inputs that the user gives, and fitting values to a model's input types."""

import io
import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, type_name
from fastonnx._graph import quote, quote_all
from fastonnx._symbolic import OptionalOf, SequenceOf, Tensor, Type
from fastonnx.compare._describing import describe_value
from fastonnx.compare._measuring import Array
from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import Subject, exchanged_dtype


def read_arrays(path: str | os.PathLike[str]) -> dict[str, Array]:
    """The arrays of a .npz file, or that of a .npy file as `arr_0`. Nothing is unpickled."""
    with open(path, "rb") as file:
        try:
            loaded = np.load(file if file.seekable() else io.BytesIO(file.read()), allow_pickle=False)
            arrays = {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            if str(error).startswith("Object arrays"):
                raise CompareError(
                    f"{path} holds pickled objects, which are not read. Save plain arrays with "
                    "numpy.savez(path, **inputs), and strings with dtype=str."
                ) from error
            arrays = {}
    if not arrays or not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise CompareError(
            f"{path} is not a whole .npz or .npy file of arrays. Write one with numpy.savez(path, **inputs)."
        )
    return arrays


def assign(
    values: Mapping[str, Any], required: Sequence[str], known: Sequence[str], notes: list[str]
) -> dict[str, Any]:
    """Those of the user's values that name a `known` input. Unnamed arrays go to the `required` inputs in order."""
    unnamed = [f"arr_{number}" for number in range(len(required))]
    if values.keys() == set(unnamed) and values.keys().isdisjoint(known):
        return {name: values[key] for name, key in zip(required, unnamed, strict=True)}
    given = {name: value for name, value in values.items() if name in known}
    ignored = [name for name in values if name not in given]
    if ignored and not given:
        raise CompareError(
            f"the given arrays are {quote_all(ignored)}, but the inputs are {quote_all(required) or 'none'}"
        )
    missing = [name for name in required if name not in given]
    if ignored and missing:
        raise CompareError(f"no input is named {quote_all(ignored)}, and {quote_all(missing)} has no value")
    defaults = [name for name in known if name not in given]
    for name in ignored:
        if meant := get_close_matches(str(name), defaults, 1, cutoff=0.75):
            raise CompareError(f"no input is named {quote(name)}. Is it {quote(meant[0])}?")
    if ignored:
        notes.append(f"no input is named {quote_all(ignored)}: ignored")
    if missing:
        notes.append(f"no value was given for {quote_all(missing)}: seeded")
    return given


def fitted(values: Mapping[str, Any], subject: Subject) -> dict[str, Any]:
    """Those values that are inputs of the model, in its element types. Raises CompareError if one does not fit."""
    feeds = {}
    for name, declared in subject.inputs.items():
        if name in values:
            try:
                feeds[name] = _fit(values[name], declared)
            except (ValueError, TypeError) as error:
                raise CompareError(f"the input {quote(name)} of {subject.label} is {declared}, but {error}") from None
    return feeds


def _fit(value: Any, declared: Type) -> Any:
    if isinstance(declared, OptionalOf):
        return None if value is None else _fit(value, declared.element)
    if isinstance(declared, SequenceOf):
        return [_fit(member, declared.element) for member in value]
    if not isinstance(declared, Tensor) or not declared.elem_type or declared.elem_type not in ELEMENT_TYPES:
        return value
    array, dims = np.asarray(value), declared.dims
    if dims is not None:
        if array.size == 1 and {array.ndim, len(dims)} == {0, 1}:  # `speed=1.0` for float[1], and the reverse
            array = array.reshape([1] * len(dims))
        if len(dims) != array.ndim or any(
            isinstance(d, int) and d != n for d, n in zip(dims, array.shape, strict=True)
        ):
            raise ValueError(f"its value is {describe_value(array)}")
    return _converted(array, declared.elem_type)


def _converted(array: Array, elem_type: int) -> Array:
    """Floats may be rounded. Anything else must keep its value."""
    dtype = exchanged_dtype(elem_type)
    if (array.dtype.kind in "OSU") != (dtype.kind == "O") or array.dtype.kind in "cmM":
        raise ValueError(f"its value holds {array.dtype.name}")
    if dtype.kind == "O":
        return np.asarray(np.char.decode(array) if array.dtype.kind == "S" else array).astype(object)
    with np.errstate(all="ignore"):
        converted = array.astype(ELEMENT_TYPES[elem_type].dtype, copy=False).astype(dtype, order="C", copy=False)
        lost = (
            np.isfinite(array) & ~np.isfinite(converted)
            if ELEMENT_TYPES[elem_type].kind == "float"
            else converted != array
        )
    if lost.any():
        raise ValueError(f"its value holds {array[lost].flat[0]}, which is no {type_name(elem_type)}")
    return converted
