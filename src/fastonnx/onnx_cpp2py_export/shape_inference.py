"""`shape_inference` on serialised messages."""

from collections.abc import Sequence

from fastonnx import shape_inference
from fastonnx._proto import AttributeProto, FunctionProto, TypeProto
from fastonnx.shape_inference import GraphInferencer, InferenceContext, InferenceError, infer_shapes_path

__all__ = [
    "GraphInferencer",
    "InferenceContext",
    "InferenceError",
    "infer_function_output_types",
    "infer_shapes",
    "infer_shapes_path",
]


def infer_shapes(bytes: bytes, check_type: bool = False, strict_mode: bool = False, data_prop: bool = False) -> bytes:
    return shape_inference.infer_shapes(bytes, check_type, strict_mode, data_prop).SerializeToString()


def infer_function_output_types(
    function: bytes, input_types: Sequence[bytes], attributes: Sequence[bytes], /
) -> list[bytes]:
    output_types = shape_inference.infer_function_output_types(
        FunctionProto.FromString(function),
        [TypeProto.FromString(input_type) for input_type in input_types],
        [AttributeProto.FromString(attribute) for attribute in attributes],
    )
    return [output_type.SerializeToString() for output_type in output_types]
