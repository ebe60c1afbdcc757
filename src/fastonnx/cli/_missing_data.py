"""Warnings for the commands that carry on without a model's data files."""

from collections.abc import Iterable

from fastonnx._proto import ModelProto, TensorProto
from fastonnx._storage import DataFiles, ExternalDataError, external_tensors
from fastonnx._symbolic import Tensor, is_followed
from fastonnx.cli._errors import warn


def warn_of_lost_sizes(model: ModelProto) -> None:
    """Says why shapes are vague if the small integer tensors, which hold sizes and axes, cannot be read."""
    integers = (tensor for tensor in external_tensors(model) if tensor.data_type == TensorProto.INT64)
    small = (tensor for tensor in integers if is_followed(Tensor(tensor.data_type, tuple(tensor.dims))))
    _warn_of_first(small, "The sizes that depend on its constants are unknown.")


def warn_of_lost_weights(model: ModelProto, consequence: str) -> None:
    _warn_of_first(external_tensors(model), consequence)


def _warn_of_first(tensors: Iterable[TensorProto], consequence: str) -> None:
    files = DataFiles()
    try:
        for tensor in tensors:
            files.locate(tensor)
    except ExternalDataError as error:
        warn(f"{str(error).removesuffix('.')}. {consequence}")
