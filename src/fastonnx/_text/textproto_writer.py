"""Writes protobuf's text format, with the shortest spelling of each float."""

from fastonnx._errors import EncodeError
from fastonnx._proto import Message, TextFormatWriter
from fastonnx._text.decimals import shortest, spelled
from fastonnx._text.errors import TOO_DEEP


def write_textproto(message: Message) -> str:
    writer = TextprotoWriter()
    writer.message(message, 0)
    return writer.text()


class TextprotoWriter(TextFormatWriter):
    def spell_float(self, value: float) -> str:
        return spelled(shortest(value))

    def spell_double(self, value: float) -> str:
        return spelled(value)

    def too_deep(self) -> str:
        raise EncodeError(TOO_DEEP)
