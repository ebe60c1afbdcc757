"""Writing models and tensors."""

import os
import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from typing import IO, Any, TypeVar

from fastonnx._foreign import refuse_foreign
from fastonnx._io.formats import PROTOBUF, File, choose_format, encode, name_of, path_of
from fastonnx._io.loading import load_model_from_string
from fastonnx._io.placement import DEFAULT_THRESHOLD, Placement, WeightLayout
from fastonnx._io.references import references_in, refuse_data_file
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import Blob, Message, ModelProto, TensorProto, field_blob
from fastonnx._storage import (
    DataFile,
    Origin,
    Progress,
    check_location,
    embed,
    external_tensors,
    file_origin,
    is_stream,
    transaction,
    write_file,
    write_stream,
)

_Message = TypeVar("_Message", bound=Message)


def save_model(
    proto: ModelProto | bytes,
    f: File,
    format: str | None = None,
    *,
    save_as_external_data: bool = False,
    all_tensors_to_one_file: bool = True,
    location: str | None = None,
    size_threshold: int = DEFAULT_THRESHOLD,
    convert_attribute: bool = False,
    shard_size: int | None = None,
    progress: Progress | None = None,
) -> None:
    """Write a model, without changing it. However this ends, a path holds a complete model, the old or the new.

    A model past 2 GiB that goes to a path gets external data even unasked, with a warning.

    Args:
        proto: The model, or its bytes.
        f: A path or a binary file object.
        format: `protobuf`, `textproto`, `json`, `onnxtxt` or a registered one. By default the extension decides.
        save_as_external_data: Put the initializers' `raw_data` in data files beside the model, replacing those files.
        all_tensors_to_one_file: If false, each tensor gets a file that is named after it.
        location: The data file, relative to the model's folder. By default `<file name>.data`.
        size_threshold: Tensors of fewer bytes stay in the model file.
        convert_attribute: Move the tensors in nodes' attributes too.
        shard_size: The most bytes in a data file, unless one tensor has more. Further files are `<location>_1` and so
            on. It implies `save_as_external_data`.
        progress: Called with the bytes written so far and the total.

    Raises:
        OSError: A file cannot be written, or a mapped file that the model comes from has been written into.
        EncodeError: The model is nested too deep to be loaded again.
        ValueError: An argument is invalid, such as a location outside the model's folder.
    """
    if shard_size is not None and shard_size < 1:
        raise ValueError(f"shard_size must be at least one byte, not {shard_size}")
    if shard_size is not None and not all_tensors_to_one_file:
        raise ValueError("shard_size cannot be combined with all_tensors_to_one_file=False")
    layout = WeightLayout()
    if save_as_external_data or shard_size is not None:
        if location and all_tensors_to_one_file:
            check_location(os.fspath(location))
        layout = WeightLayout(
            external=True,
            file_per_tensor=not all_tensors_to_one_file,
            location=os.fspath(location) if location else None,
            threshold=size_threshold,
            attributes=convert_attribute,
            shard_size=shard_size,
        )
    model = load_model_from_string(proto) if isinstance(proto, bytes) else _message(ModelProto, proto)
    write_model(model, f, format, layout, progress)


save = save_model


def save_tensor(proto: TensorProto, f: File, format: str | None = None) -> None:
    """Write a tensor as it is. A path is replaced in one step."""
    path = path_of(f, "write")
    format = choose_format(format, name_of(f) if path is None else path)
    _write_alone(encode(_message(TensorProto, proto), format), f, path, format, file_origin(proto), None)


def write_model(model: ModelProto, f: Any, format: str | None, layout: WeightLayout, progress: Progress | None) -> None:
    """What `save_model` does once its arguments are checked. Warnings point at the caller's caller."""
    path = path_of(f, "write")
    name = name_of(f) if path is None else path
    format = choose_format(format, name)
    source = file_origin(model)
    stream: IO[bytes] | None = f if path is None else None
    if name is None or is_stream(name) or (stream is not None and not os.path.isfile(name)):
        if layout.external and not (name and os.path.isdir(name)):
            warnings.warn("a stream has no folder for external data, so the weights are written inline", stacklevel=3)
        _write_alone(encode(_without_marks(model), format), f, path, format, source, progress)
        return

    refuse_data_file(model, name)
    limit = MAX_PROTOBUF_BYTES if format == PROTOBUF and stream is None else None
    if not layout.external and not external_tensors(model):
        pieces = encode(model, format)
        if limit is None or sum(map(len, pieces)) <= limit:
            _write_alone(pieces, f, path, format, source, progress)
            return

    with transaction(name, partial(references_in, name, format)) as pending:
        placement = Placement(model, name, format, layout, limit)
        if placement.warning:
            warnings.warn(placement.warning, stacklevel=3)

        def encode_at(locations: Mapping[DataFile, str]) -> list[Blob]:
            return encode(placement.model_at(locations), format)

        files, obsolete = placement.files(), placement.obsolete()
        pending.commit(encode_at, files, source=source, obsolete=obsolete, stream=stream, progress=progress)


def _write_alone(
    pieces: Sequence[Blob], f: Any, path: str | None, format: str, source: Origin | None, progress: Progress | None
) -> None:
    """Write a file that has no data files."""
    if path is None:
        write_stream(f, pieces, source=source, progress=progress)
    else:
        write_file(path, pieces, source=source, files_in_use=partial(references_in, path, format), progress=progress)


def _without_marks(model: ModelProto) -> ModelProto:
    """The model with the data inline of the tensors that wait to be written to a data file."""
    model = copy(model)
    for tensor in external_tensors(model):
        if tensor.HasField("raw_data"):
            embed(tensor, field_blob(tensor, "raw_data"))
    return model


def _message(cls: type[_Message], proto: Any) -> _Message:
    if isinstance(proto, Message):
        return proto  # type: ignore[return-value]  # onnx writes any message that it is given
    refuse_foreign(proto)
    raise TypeError(f"expected a {cls.__name__}, got {type(proto).__name__}")
