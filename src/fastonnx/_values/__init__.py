"""Tensor values in and out of their storage. `numpy_helper`, `helper` and every tool that reads weights share it."""

from typing import TYPE_CHECKING

from fastonnx._lazy import lazy_exports

if TYPE_CHECKING:
    from fastonnx._values.attributes import PLAIN_CONSTANTS, PLAIN_FIELDS, SINGLE_TYPES, plain_tensor
    from fastonnx._values.casting import saturate_cast, to_float8e8m0
    from fastonnx._values.layout import (
        ENTRY_DTYPES,
        encode_strings,
        from_raw,
        to_entries,
        to_raw,
        tobytes_little_endian,
    )
    from fastonnx._values.members import member_field
    from fastonnx._values.packing import pack, unpack
    from fastonnx._values.quantizing import centered, dequantized, nearest_codes
    from fastonnx._values.reading import BLOCK_ELEMENTS, BaseDir, TensorReader, describe
else:
    __getattr__ = lazy_exports(
        __name__,
        attributes="PLAIN_CONSTANTS PLAIN_FIELDS SINGLE_TYPES plain_tensor",
        casting="saturate_cast to_float8e8m0",
        layout="ENTRY_DTYPES encode_strings from_raw to_entries to_raw tobytes_little_endian",
        members="member_field",
        packing="pack unpack",
        quantizing="centered dequantized nearest_codes",
        reading="BLOCK_ELEMENTS BaseDir TensorReader describe",
    )

__all__ = [
    "BLOCK_ELEMENTS",
    "ENTRY_DTYPES",
    "PLAIN_CONSTANTS",
    "PLAIN_FIELDS",
    "SINGLE_TYPES",
    "BaseDir",
    "TensorReader",
    "centered",
    "dequantized",
    "describe",
    "encode_strings",
    "from_raw",
    "member_field",
    "nearest_codes",
    "pack",
    "plain_tensor",
    "saturate_cast",
    "to_entries",
    "to_float8e8m0",
    "to_raw",
    "tobytes_little_endian",
    "unpack",
]
