"""Arrays to tensors and back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastonnx._element_types import STRING, element_type_of
from fastonnx._foreign import refuse_foreign
from fastonnx._proto import TensorProto, direct
from fastonnx._values import BaseDir, TensorReader, describe, encode_strings, to_raw


def to_array(tensor: TensorProto, base_dir: BaseDir = None) -> NDArray[Any]:
    """The tensor's values as an array. The tensor is not changed.

    Raw and external data come as a read-only view, with no copy. Typed fields and the packed 6-, 4- and 2-bit types
    come as a new, writable array, and strings as an object array of `str`. Types that numpy lacks use ml_dtypes.

    Args:
        tensor: The tensor.
        base_dir: The folder that the location of external data is relative to; "" is the working directory.

    Raises:
        TypeError: The element type is `UNDEFINED`.
        ValueError: The data does not match the shape, a string is not UTF-8, or the tensor is one of several segments.
    """
    refuse_foreign(tensor)
    reader = TensorReader(tensor, base_dir)
    values = reader.whole()
    if reader.element is STRING:
        values = _decoded(values, tensor)
    try:
        return values.reshape(reader.shape)
    except ValueError as error:  # an empty tensor may declare sizes that numpy cannot index
        raise ValueError(f"{describe(tensor)} cannot have the shape {list(reader.shape)}: {error}") from None


def from_array(array: NDArray[Any] | np.generic, /, name: str | None = None) -> TensorProto:
    """A tensor with a copy of the array's values, in `raw_data`, or in `string_data` for text, bytes and objects.

    The array may have any strides and either byte order.

    Raises:
        ValueError: ONNX has no element type for the dtype.
        NotImplementedError: An object array holds something other than `str` and `bytes`.
    """
    if not isinstance(array, np.ndarray):
        array = np.asarray(array)
    element = element_type_of(array.dtype)
    if element is STRING:
        return TensorProto(name=name or None, data_type=element.number, dims=array.shape, string_data=_encoded(array))
    data = to_raw(array, element)
    tensor: TensorProto | None = direct.tensor(name, element.number, array.shape, data)
    return tensor or TensorProto(name=name or None, data_type=element.number, dims=array.shape, raw_data=data)


def create_random_int(input_shape: Sequence[int], dtype: DTypeLike, seed: int = 1) -> NDArray[Any]:
    """Reproducible random integers from the part of the dtype's range that int32 shares, its top excluded.

    Raises:
        TypeError: `dtype` is not one of numpy's integer types.
    """
    wanted: np.dtype[Any] = np.dtype(dtype)
    if wanted.kind not in "iu":
        raise TypeError(f"{dtype} is not supported by create_random_int.")
    own, shared = np.iinfo(wanted), np.iinfo(np.int32)
    generator = np.random.RandomState(seed)
    return generator.randint(max(own.min, shared.min), min(own.max, shared.max), input_shape).astype(wanted)


def _decoded(strings: NDArray[Any], tensor: TensorProto) -> NDArray[Any]:
    try:
        return np.array([string.decode() for string in strings.tolist()], object)
    except UnicodeDecodeError as error:
        error.reason += f". {describe(tensor)} holds a string that is not UTF-8; its string_data has the bytes."
        raise


def _encoded(array: NDArray[Any]) -> list[bytes]:
    strings = encode_strings(array.ravel().tolist())
    for string in strings:
        if not isinstance(string, bytes):
            raise NotImplementedError(f"An object array must hold str or bytes, not {type(string).__name__}.")
    return strings
