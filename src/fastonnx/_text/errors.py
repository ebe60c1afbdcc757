"""The errors of the text readers and writers."""

from fastonnx._errors import DecodeError
from fastonnx._limits import MAX_NESTING

TOO_DEEP = f"nested too deeply: the limit is {MAX_NESTING} messages"

_CONTEXT = 40  # characters quoted on each side of the fault; a line of weights can be megabytes long


class ParseError(DecodeError):
    """The text is not a valid model, graph, function, node or other message.

    `line` and `column` count from 1, in characters. They are None if the fault has no one place.
    """

    line: int | None = None
    column: int | None = None


def error_at(data: bytes, position: int, problem: str) -> ParseError:
    """The error for a fault at a byte offset of UTF-8 text, quoting the line around it."""
    before = data[data.rfind(b"\n", 0, position) + 1 : position].decode(errors="replace")
    after = data[position : position + 4 * _CONTEXT].partition(b"\n")[0].decode(errors="replace")
    line, column = data.count(b"\n", 0, position) + 1, len(before) + 1
    excerpt = "".join(c if c.isprintable() else " " for c in before[-_CONTEXT:] + after[:_CONTEXT]).strip()
    if unseen := next((c for c in after[:_CONTEXT] if not c.isascii() and not c.isprintable()), None):
        problem += f" (the line has the invisible character U+{ord(unseen):04X})"
    error = ParseError(f"line {line}, column {column}: {problem}" + (f", in `{excerpt}`" if excerpt else ""))
    error.line, error.column = line, column
    return error
