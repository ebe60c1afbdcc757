"""The error that every text reader raises."""

_CONTEXT = 60  # characters shown on each side of the fault; a line of weights can be megabytes long


class ParseError(Exception):
    """The text is not a valid model, graph, function, node or other message.

    `line` and `column` count from 1, in characters. They are None where the message names a JSON path instead.
    """

    line: int | None = None
    column: int | None = None


def error_at(data: bytes, position: int, problem: str) -> ParseError:
    """The error for a fault at a byte offset of UTF-8 text, with the line quoted and the place marked."""
    before = data[data.rfind(b"\n", 0, position) + 1 : position].decode(errors="replace")
    after = data[position : position + 4 * _CONTEXT].partition(b"\n")[0].decode(errors="replace")[:_CONTEXT]
    line, column = data.count(b"\n", 0, position) + 1, len(before) + 1
    shown = before[-_CONTEXT:]
    excerpt = "".join(character if character.isprintable() else " " for character in shown + after).rstrip()
    marked = f"\n  {excerpt}\n  {' ' * len(shown)}^" if excerpt else ""
    error = ParseError(f"line {line}, column {column}: {problem}{marked}")
    error.line, error.column = line, column
    return error
