"""Copies to edit. They share the original's weights."""

from typing import TypeVar

from fastonnx._proto import Message

_Message = TypeVar("_Message", bound=Message)


def copy_of(message: _Message) -> _Message:
    """An independent message with the same content."""
    return message.__copy__()
