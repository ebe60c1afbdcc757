"""The formats that `load` and `save` know, and the registry to which you can add your own.

The built-in ones are `protobuf`, `textproto`, `json` and `onnxtxt`. docs/text.md describes the last three.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection
from typing import Any, Protocol, TypeVar

from fastonnx._foreign import refuse_foreign
from fastonnx._proto import FunctionProto, GraphProto, Message, ModelProto, NodeProto

__all__ = ["ProtoSerializer", "registry"]

_Proto = TypeVar("_Proto", bound=Message)


class ProtoSerializer(Protocol):
    """What `registry.register` takes."""

    supported_format: str
    """The name to give as `format=`."""
    file_extensions: Collection[str]
    """Those that select the format, each with its dot."""

    def serialize_proto(self, proto: _Proto) -> Any:
        """The message in this format."""

    def deserialize_proto(self, serialized: Any, proto: _Proto) -> _Proto:
        """The message that `serialized` holds. `proto` is an empty one of the right class, to fill and return."""


class _Registry:
    def __init__(self) -> None:
        self._serializers: dict[str, ProtoSerializer] = {}
        self._extension_to_format: dict[str, str] = {}

    def register(self, serializer: ProtoSerializer) -> None:
        """Add a format. It takes over its name and its extensions from any that had them."""
        self._serializers[serializer.supported_format] = serializer
        for extension in serializer.file_extensions:
            self._extension_to_format[extension.lower()] = serializer.supported_format

    def get(self, fmt: str) -> ProtoSerializer:
        """The serializer of a format. Raises `ValueError` if there is none."""
        if fmt not in self._serializers:
            raise ValueError(f"Unsupported format: {fmt!r}. Supported formats are: {', '.join(self._serializers)}")
        return self._serializers[fmt]

    def get_format_from_file_extension(self, file_extension: str) -> str | None:
        """The format that an extension such as `.json` or `.JSON` selects, or None."""
        return self._extension_to_format.get(file_extension.lower())


class _ProtobufSerializer:
    supported_format = "protobuf"
    file_extensions: Collection[str] = frozenset({".onnx", ".pb"})

    def serialize_proto(self, proto: Message) -> bytes:
        if not callable(getattr(proto, "SerializeToString", None)):
            raise TypeError(f"expected a message, got {type(proto).__name__}")
        return proto.SerializeToString()

    def deserialize_proto(self, serialized: bytes, proto: _Proto) -> _Proto:
        if not isinstance(serialized, bytes):
            raise TypeError(f"expected the encoded message as bytes, got {type(serialized).__name__}")
        proto.ParseFromString(serialized)
        return proto


class _TextProtoSerializer:
    supported_format = "textproto"
    file_extensions: Collection[str] = frozenset({".txtpb", ".textproto", ".prototxt", ".pbtxt"})

    def serialize_proto(self, proto: Message) -> bytes:
        from fastonnx._text import write_textproto

        return _as_text(proto, write_textproto, self)

    def deserialize_proto(self, serialized: bytes | str, proto: _Proto) -> _Proto:
        from fastonnx._text import merge_into, read_textproto, utf8

        return merge_into(proto, read_textproto(utf8(serialized), proto.DESCRIPTOR))


class _JsonSerializer:
    supported_format = "json"
    file_extensions: Collection[str] = frozenset({".json", ".onnxjson"})

    def serialize_proto(self, proto: Message) -> bytes:
        from fastonnx._text import write_json

        return _as_text(proto, write_json, self)

    def deserialize_proto(self, serialized: bytes | str, proto: _Proto) -> _Proto:
        from fastonnx._text import merge_into, read_json, utf8

        return merge_into(proto, read_json(utf8(serialized), proto.DESCRIPTOR))


class _TextualSerializer:
    supported_format = "onnxtxt"
    file_extensions: Collection[str] = frozenset({".onnxtxt", ".onnxtext"})

    def serialize_proto(self, proto: Message) -> bytes:
        from fastonnx._text import SyntaxWriter

        return _as_text(proto, SyntaxWriter(documentation=True).write, self)

    def deserialize_proto(self, serialized: bytes | str, proto: _Proto) -> _Proto:
        from fastonnx._text import read_syntax, utf8

        if not isinstance(proto, ModelProto | GraphProto | FunctionProto | NodeProto):
            raise ValueError(f"onnxtxt holds a model, a graph, a function or a node, not {type(proto).__name__}")
        data = utf8(serialized)
        # Strings may span lines. Where every line ends in CRLF, an editor or git put the CRs there, not the model.
        if b"\r" in data and data.count(b"\r\n") == data.count(b"\n"):
            data = data.replace(b"\r\n", b"\n")
        return read_syntax(data, type(proto))


def _as_text(proto: Message, write: Callable[[Message], str | bytes], serializer: ProtoSerializer) -> bytes:
    refuse_foreign(proto)
    if not isinstance(proto, Message):
        raise TypeError(f"expected a message, got {type(proto).__name__}")
    text = write(proto)
    if _has_unknown_fields(proto):
        warnings.warn(
            f"{serializer.supported_format} cannot hold the fields of this {type(proto).__name__} that come from "
            "a newer ONNX than fastonnx knows, so they are left out; the protobuf format keeps them",
            stacklevel=3,
        )
    return text.encode() if isinstance(text, str) else text


def _has_unknown_fields(proto: Message) -> bool:
    known = type(proto)()
    known.CopyFrom(proto)
    known.DiscardUnknownFields()
    return known != proto


registry = _Registry()
registry.register(_ProtobufSerializer())
registry.register(_TextProtoSerializer())
registry.register(_JsonSerializer())
registry.register(_TextualSerializer())
