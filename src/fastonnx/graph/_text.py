"""Text between messages and the graph. What is not UTF-8 is decoded with `surrogateescape`, here and nowhere else."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._graph import replace_strings
from fastonnx._proto import Message


def decoded(text: str | bytes) -> str:
    """A string field that holds invalid UTF-8 reads as bytes."""
    return text if isinstance(text, str) else text.decode(errors="surrogateescape")


def encoded(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogateescape")


def as_stored(text: str) -> str | bytes:
    """What a string field that holds this text reads as."""
    if text.isascii():
        return text
    try:
        return encoded(text).decode()
    except UnicodeDecodeError:
        return encoded(text)


def set_text(message: Message, field: str, text: str) -> None:
    try:
        setattr(message, field, text)
    except UnicodeEncodeError:
        setattr(message, field, "?")
        replace_strings([message], {field: {"?": encoded(text)}})


def set_texts(message: Message, field: str, texts: Sequence[str]) -> None:
    try:
        getattr(message, field)[:] = texts
    except UnicodeEncodeError:
        placeholders = {str(position): as_stored(text) for position, text in enumerate(texts)}
        getattr(message, field)[:] = list(placeholders)
        replace_strings([message], {field: placeholders})
