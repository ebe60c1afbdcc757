"""The standard operators by name, as in `from fastonnx.reference.ops._op_list import Celu, Pad_18`."""

from typing import Any

from fastonnx.reference.ops._classes import load_op


def __getattr__(name: str) -> Any:
    op_type, _, version = name.partition("_")
    try:
        return load_op("", op_type, int(version) if version else None)
    except (NotImplementedError, ValueError):
        raise AttributeError(f"there is no operator {name!r}") from None
