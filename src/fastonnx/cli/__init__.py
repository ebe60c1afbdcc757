"""The `fastonnx` command. It parses arguments and shows results; the library does the work."""

from fastonnx.cli._main import main

__all__ = ["main"]
