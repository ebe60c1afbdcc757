"""Writes protobuf's text format, with the shortest spelling of each float."""

from collections.abc import Sequence

from fastonnx._errors import EncodeError
from fastonnx._proto._text_format import TextFormatWriter
from fastonnx._text.decimals import shortest, spelled
from fastonnx._text.errors import TOO_DEEP


class TextprotoWriter(TextFormatWriter):
    def floats(self, values: Sequence[float]) -> list[str]:
        return spelled(shortest(values[:]))

    def doubles(self, values: Sequence[float]) -> list[str]:
        return spelled(values[:])

    def too_deep(self, depth: int) -> None:
        raise EncodeError(TOO_DEEP)
