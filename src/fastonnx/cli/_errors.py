"""Errors and warnings as one line on stderr."""

import os
import sys

from fastonnx._errors import Error, InferenceError, ValidationError
from fastonnx.cli._output import safe

# These say what is wrong by themselves. Any other exception is shown with its class.
_EXPECTED = (Error, ValidationError, InferenceError, ValueError, OSError, ImportError, RuntimeError)


def report_error(error: Exception, command: str, status: int) -> int:
    """Show `error` and return the exit status: `status`, or 2 for wrong usage."""
    import click

    if os.environ.get("FASTONNX_TRACEBACK"):
        raise error
    if isinstance(error, click.ClickException):
        cause = error.format_message()
        _show("error", f"{cause}{'' if cause.endswith(('.', '?')) else '.'} See `{command} --help`.")
        return 2
    _show("error", describe_error(error))
    return status


def warn(message: object) -> None:
    _show("warning", str(message))


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Stands in for `warnings.showwarning`."""
    warn(message)


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "out of memory"
    text = str(error) if isinstance(error, _EXPECTED) else f"{type(error).__name__}: {error}"
    return " ".join([text, *getattr(error, "__notes__", ())])


def _show(kind: str, text: str) -> None:
    line = " ".join(part.strip() for part in text.split("\n"))
    print(f"fastonnx: {kind}: {safe(line)}", file=sys.stderr)
