"""What `importlib.metadata` finds of onnx where it is not installed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from fastonnx._version import ONNX_API_VERSION

if TYPE_CHECKING:
    from importlib.metadata import Distribution


def distribution() -> Distribution:
    """The package metadata of an onnx that has no files."""
    from importlib.metadata import Distribution

    class Absent(Distribution):
        def read_text(self, filename: str) -> str | None:
            return f"Name: onnx\nVersion: {ONNX_API_VERSION}\n" if filename == "METADATA" else None

        def locate_file(self, path: Any) -> NoReturn:
            raise FileNotFoundError(path)

    return Absent()
