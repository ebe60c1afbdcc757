"""The first and last step of every reader: text to UTF-8, and the encoding to a message."""

import codecs
from typing import TypeVar

from fastonnx._errors import DecodeError
from fastonnx._proto import Message
from fastonnx._storage import wide_encoding
from fastonnx._text.errors import TOO_DEEP, ParseError, error_at

_M = TypeVar("_M", bound=Message)


def utf8(text: str | bytes) -> bytes:
    """The text as valid UTF-8 without a byte order mark. Raises `ParseError` if it is in another encoding."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected the text as str or bytes, got {type(text).__name__}")
    if isinstance(text, bytes) and (encoding := wide_encoding(text)):
        raise ParseError(f"expected UTF-8 text, found {encoding}. Save the file as UTF-8")
    data = (text.encode(errors="surrogatepass") if isinstance(text, str) else text).removeprefix(codecs.BOM_UTF8)
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            raise error_at(data, error.start, f"expected UTF-8 text, found byte 0x{data[error.start]:02x}") from None
    return data


def merge_into(message: _M, encoded: bytes) -> _M:
    try:
        message.MergeFromString(encoded)
    except DecodeError as error:
        # The readers write valid encodings, so the decoder can object only to the last few levels of depth.
        raise ParseError(TOO_DEEP) from error
    return message
