"""Convert between numpy arrays and tensors, and between Python containers and sequences, maps and optionals."""

from fastonnx._values import saturate_cast, to_float8e8m0, tobytes_little_endian
from fastonnx.numpy_helper._containers import from_dict, from_list, from_optional, to_dict, to_list, to_optional
from fastonnx.numpy_helper._segments import join_segments, split_segments
from fastonnx.numpy_helper._tensors import create_random_int, from_array, to_array

__all__ = [
    "create_random_int",
    "from_array",
    "from_dict",
    "from_list",
    "from_optional",
    "join_segments",
    "saturate_cast",
    "split_segments",
    "to_array",
    "to_dict",
    "to_float8e8m0",
    "to_list",
    "to_optional",
    "tobytes_little_endian",
]
