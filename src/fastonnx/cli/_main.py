"""Finds the command, runs it, and turns every way it can end into an exit status."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, PathFinder

import fastonnx
from fastonnx._version import VERSION
from fastonnx.cli._errors import report_error, show_warning

_INTERRUPTED = 130  # What shells report for SIGINT, SIGPIPE and SIGTERM.
_PIPE_CLOSED = 141
_TERMINATED = 143


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with `arguments`, by default the process's own, and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        _prepare_process()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            return _run(list(arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED


def _prepare_process() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # A service may start us with the stream closed.
            setattr(sys, name, io.StringIO())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwinding lets a save remove its temporary files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    # The interpreter's last collections would visit every object, only to free what the system is about to.
    atexit.register(gc.freeze)


def _discard_output() -> None:
    """Keep the interpreter's last flush from failing again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: list[str]) -> int:
    if arguments == ["--version"]:  # Answered without importing click.
        try:
            print(version_line(), flush=True)
        except BrokenPipeError:
            raise
        except OSError as error:
            return report_error(error, "fastonnx", 1)
        return 0

    import click

    from fastonnx.cli._application import Application

    application = Application(arguments, version_line)
    try:
        try:
            application.run()
        finally:
            sys.stdout.flush()
    except click.exceptions.Exit as ending:
        return ending.exit_code
    except BrokenPipeError:
        raise
    except Exception as error:
        return report_error(error, application.invocation, application.error_status)
    return 0


def version_line() -> str:
    # Which file an import would take. The import itself would double the time of `--version`.
    core = PathFinder.find_spec("primitives", [os.path.join(folder, "_wire") for folder in fastonnx.__path__])
    is_compiled = core is not None and isinstance(core.loader, ExtensionFileLoader)
    return f"fastonnx {VERSION} ({'compiled' if is_compiled else 'plain Python'})"
