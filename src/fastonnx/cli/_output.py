"""Everything that commands print. Text from a model is data: it never reaches the terminal as codes or markup."""

import os
import sys
from collections.abc import Collection, Iterable, Sequence

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_WIDEST_ALIGNED_CELL = 60  # One long name must not push every other row off the screen.


def safe(text: object) -> str:
    """`text` with control characters, line breaks and direction overrides written as escapes."""
    plain = text if isinstance(text, bytes) else str(text)
    if isinstance(plain, str) and plain.isprintable():
        return plain
    from fastonnx._graph import printable  # Too slow to import for `--version`.

    return printable(plain)


def show(line: object = "", style: str | None = None) -> None:
    """Print one line, made safe. `style` is bold, dim, red, green, yellow or cyan, and applies on a terminal only."""
    text = safe(line)
    if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        text = f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
    print(text)


def show_heading(title: str) -> None:
    show()
    show(title, "bold")


def show_table(
    rows: Iterable[Sequence[object]], *, header: Sequence[str] = (), right: Collection[int] = (), indent: int = 2
) -> None:
    """Print rows in aligned columns, never wrapped or cut. `right` holds the indices of right-aligned columns."""
    table = [[safe(cell) for cell in row] for row in ([header, *rows] if header else rows)]
    widths = [
        max((width for width in map(_width, column) if width <= _WIDEST_ALIGNED_CELL), default=0)
        for column in zip(*table, strict=True)
    ]
    for number, row in enumerate(table):
        cells = []
        for index, cell in enumerate(row):
            padding = " " * (widths[index] - _width(cell))
            cells.append(padding + cell if index in right else cell + padding)
        show(" " * indent + "  ".join(cells).rstrip(), "dim" if header and number == 0 else None)


def show_json(value: object) -> None:
    """Print `value` as JSON in ASCII, which leaves no control character unescaped."""
    import json

    print(json.dumps(value, indent=2, default=safe))


def format_size(size: float) -> str:
    """A number of bytes in decimal units: `512 B`, `90.4 MB`."""
    if abs(size) < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        size /= 1000
        if abs(size) < 999.95:
            return f"{size:.1f} {unit}"
    return f"{size:,.0f} TB"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
