"""The first and last step of every reader: text to UTF-8, and the encoding to a message."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager

from fastonnx._errors import DecodeError
from fastonnx._limits import MAX_NESTING
from fastonnx._text.errors import ParseError, error_at

TOO_DEEP = f"the text is nested too deeply: the limit is {MAX_NESTING} messages"


def utf8(text: str | bytes) -> bytes:
    """The text as valid UTF-8 without a byte order mark. Raises `ParseError` if it is in another encoding."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected the text as str or bytes, got {type(text).__name__}")
    data = (text.encode(errors="surrogatepass") if isinstance(text, str) else text).removeprefix(codecs.BOM_UTF8)
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            raise error_at(data, error.start, f"expected UTF-8 text, found byte 0x{data[error.start]:02x}") from None
    return data


@contextmanager
def refusing_deep_nesting() -> Iterator[None]:
    """The readers write valid encodings, so the decoder can object only to the last few levels of depth."""
    try:
        yield
    except DecodeError as error:
        raise ParseError(TOO_DEEP) from error
