"""Reading models and tensors."""

import errno
import io
import os
import stat
from typing import Any, TypeVar

from fastonnx._errors import DecodeError
from fastonnx._io.formats import PROTOBUF, File, choose_format, decode, name_of, path_of
from fastonnx._limits import MAX_LOAD_ATTEMPTS
from fastonnx._proto import Buffer, Message, ModelProto, TensorProto
from fastonnx._storage import (
    HEAD_BYTES,
    Origin,
    Version,
    describe_wrong_file,
    describe_wrong_text,
    errors_naming,
    external_tensors,
    file_origin,
    load_tensors,
    location_of,
    map_message,
    open_to_read,
    read_whole,
    regular_size,
)
from fastonnx.serialization import registry

_Message = TypeVar("_Message", bound=Message)


def load_model(
    f: File | bytes, format: str | None = None, load_external_data: bool = True, *, mmap: bool = False
) -> ModelProto:
    """Read a model of any size.

    Args:
        f: A path, a binary file object, or the bytes of a model.
        format: `protobuf`, `textproto`, `json`, `onnxtxt` or a registered one. By default the extension decides.
        load_external_data: Whether tensors that are stored in other files get their data. If not, they remember
            their folder: `numpy_helper.to_array` and `save` still find the data.
        mmap: Leave the weights on disk until they are used. Other programs must not write into the files meanwhile.
            Without it, the model does not depend on its files.

    Raises:
        DecodeError: The file is not a model. The message says what it is, or where it is damaged.
        OSError: The file cannot be read, or a tensor's external data is missing, short or outside the model's folder.
    """
    path = _path_to_read(f)
    for _ in range(MAX_LOAD_ATTEMPTS):
        model = _read(ModelProto, f, format, mmap)
        origin = file_origin(model)
        if origin is None or not (tensors := external_tensors(model)):
            return model
        origin.has_data_files = True
        # A save replaces the model before its data. So if the model is still in place afterwards, the data was its own.
        try:
            if mmap or not load_external_data:
                origin.leave_on_disk({location_of(tensor) for tensor in tensors})
            if load_external_data:
                load_tensors(tensors, origin.folder)
        except OSError:
            if path is None or not origin.was_saved_over():
                raise
        else:
            if path is None or not origin.was_saved_over():
                return model
    raise OSError(f"{path} was replaced each of the {MAX_LOAD_ATTEMPTS} times that it was being loaded")


def load_tensor(f: File | bytes, format: str | None = None) -> TensorProto:
    """Read a tensor, as `load` reads a model. External data is left unloaded."""
    tensor = _read(TensorProto, f, format, mapped=False)
    if tensor.external_data and (origin := file_origin(tensor)):
        origin.leave_on_disk([location_of(tensor)])
    return tensor


def load_model_from_string(s: bytes | str, format: str = PROTOBUF) -> ModelProto:
    """Parse a model. External data is left unloaded. Raises `DecodeError`."""
    return _parse(ModelProto, s, format)


def load_tensor_from_string(s: bytes, format: str = PROTOBUF) -> TensorProto:
    """Parse a tensor. Raises `DecodeError`."""
    return _parse(TensorProto, s, format)


def with_graph(model: ModelProto, file: object) -> ModelProto:
    """The model. Raises `ValueError` if it has no graph: a saved tensor or graph often parses as such a model."""
    if not model.HasField("graph"):
        raise ValueError(f"{file} has no graph, so it is not a model")
    return model


load = load_model
load_from_string = load_model_from_string


def _parse(cls: type[_Message], serialized: bytes | str, format: str) -> _Message:
    if isinstance(serialized, bytearray | memoryview):
        serialized = bytes(serialized)
    if format == PROTOBUF and isinstance(serialized, bytes) and serialized:
        return _decode(cls, Buffer(serialized), format, "the data")
    return registry.get(format).deserialize_proto(serialized, cls())


def _path_to_read(f: object) -> str | None:
    # Bytes may be a path too. But an encoded message has control characters, which file names avoid.
    if isinstance(f, bytearray | memoryview) or (isinstance(f, bytes) and (not f or min(f[:4096]) < 0x20)):
        return None
    return path_of(f, "read")


def _read(cls: type[_Message], f: Any, format: str | None, mapped: bool) -> _Message:
    path = _path_to_read(f)
    name = name_of(f) if path is None else path
    format = choose_format(format, name)
    if path is not None:
        contents = _open(cls, path, format, mapped)
    else:
        contents = _contents(f.read() if hasattr(f, "read") else f, format)
        if name is not None and os.path.isfile(name):
            Origin.attach(contents, name, Version.of(name), format=format, mapped=mapped)
        if not contents.size and isinstance(f, io.IOBase) and f.seekable() and f.tell():
            raise DecodeError(f"{name or 'the file object'} is at its end, so it reads as empty. Call seek(0) first.")
    return _decode(cls, contents, format, name or "the data")


def _open(cls: type[Message], path: str, format: str, mapped: bool) -> Buffer:
    with errors_naming(path), open_to_read(path) as file:
        version = Version.of(file.fileno())
        if stat.S_ISCHR(os.fstat(file.fileno()).st_mode):  # Some never end.
            raise OSError(errno.EINVAL, "Is a device, not a file")
        if mapped and format == PROTOBUF:
            contents = map_message(file)
        else:
            if format == PROTOBUF and (size := regular_size(file)) and describe_wrong_file(file.read(HEAD_BYTES), size):
                _decode(cls, map_message(file), format, path)  # Refuse a checkpoint before it fills the memory.
            contents = read_whole(file)
    Origin.attach(contents, path, version, format=format, mapped=mapped)
    return contents


def _contents(data: bytes | str, format: str) -> Buffer:
    if not isinstance(data, str):
        return Buffer(bytes(data))
    if format == PROTOBUF:
        raise TypeError('the file object gives text: open it in binary mode, "rb", or name a text format')
    return Buffer(data.encode())


def _decode(cls: type[_Message], contents: Buffer, format: str, name: str) -> _Message:
    def wrong_file() -> str | None:
        describe = describe_wrong_file if format == PROTOBUF else describe_wrong_text
        return describe(contents.read(0, min(HEAD_BYTES, contents.size)), contents.size)

    try:
        message = decode(cls, contents, format)
    except DecodeError as error:
        kind = wrong_file()
        error.args = (f"{name} {kind}" if kind else f"{name}: {error}",)
        raise
    # Files of other kinds can be valid protobuf by accident, as an empty one is.
    is_doubtful = not contents.size or (isinstance(message, ModelProto) and not message.HasField("graph"))
    if is_doubtful and (kind := wrong_file()):
        raise DecodeError(f"{name} {kind}")
    return message
