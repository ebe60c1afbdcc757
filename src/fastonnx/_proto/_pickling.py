"""The state that a message is pickled as. Every later release must read it.

`serialized` is the message, as protobuf's pickles have it. If a reference to external data was read from a file, then
`origin` is the origin of the message, and `origins` has those of the references that differ, by their tensors' places.
"""

from copy import copy
from typing import Any

from fastonnx._proto._codec import parse_buffer
from fastonnx._proto._scanning import find_messages, origin_of
from fastonnx._wire import Buffer


def state_of(message: Any) -> dict[str, Any]:
    if not any(map(_reference_origin, _referring(message))):
        return {"serialized": message.SerializeToString()}
    message = copy(message)
    for tensor in _referring(message):
        if (origin := _reference_origin(tensor)) and not tensor.HasField("raw_data"):
            origin.make_portable(tensor)
    own = origin_of(message)
    origins = enumerate(map(_reference_origin, _referring(message)))
    return {
        "serialized": message.SerializeToString(),
        "origin": own,
        "origins": {place: origin for place, origin in origins if origin is not own},
    }


def message_from(cls: Any, state: dict[str, Any]) -> Any:
    message = _parse(cls, state["serialized"], state.get("origin"))
    if origins := state.get("origins"):
        tensors = _referring(message)
        for place, origin in origins.items():
            entry = tensors[place].external_data[0]
            entry.CopyFrom(_parse(type(entry), entry.SerializeToString(), origin))
    return message


def _parse(cls: Any, serialized: bytes, origin: object) -> Any:
    buffer = Buffer(serialized)
    buffer.origin = origin
    return parse_buffer(cls, buffer)


def _referring(message: Any) -> list[Any]:
    # The classes are built on the module that calls this one, so it cannot import them.
    tensor_class = message.DESCRIPTOR.file.message_types_by_name["TensorProto"]._concrete_class
    if isinstance(message, tensor_class):
        return [message] if message.external_data else []
    return find_messages(message, tensor_class, having="external_data")


def _reference_origin(tensor: Any) -> Any:
    return origin_of(tensor.external_data[0])
