"""The IR version that opsets need."""

from __future__ import annotations

from collections.abc import Iterable

from fastonnx._foreign import refuse_foreign
from fastonnx._proto import OperatorSetIdProto
from fastonnx._releases import OLDEST_IR_VERSION, OP_SET_ID_VERSION_MAP


def find_min_ir_version_for(opsetidlist: Iterable[OperatorSetIdProto], ignore_unknown: bool = False) -> int:
    """The lowest IR version that a model with these opsets can declare.

    Raises:
        ValueError: No release had one of the opsets, and `ignore_unknown` is false.
    """
    needed = OLDEST_IR_VERSION
    for opset in opsetidlist:
        refuse_foreign(opset)
        key = (opset.domain or "ai.onnx", opset.version)
        if key in OP_SET_ID_VERSION_MAP:
            needed = max(needed, OP_SET_ID_VERSION_MAP[key])
        elif not ignore_unknown:
            raise ValueError(f"Unsupported opset-version: {key[0]!r} {key[1]}. Pass ignore_unknown=True to skip it.")
    return needed
