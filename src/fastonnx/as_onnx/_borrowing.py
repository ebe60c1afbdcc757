"""The undocumented names of onnx that its own `reference` and `backend` use, and so need from us."""

import sys
from functools import partial
from typing import Any


def prepare_for(module_name: str) -> None:
    """Called before a module of the installed onnx is imported."""
    if module_name == "onnx.reference":
        from fastonnx import defs

        vars(defs)["onnx"] = sys.modules["onnx"]  # it writes `onnx.defs.onnx.defs`
    elif module_name == "onnx.backend.test":
        from fastonnx import numpy_helper

        vars(numpy_helper).update(_pack_2bitx4=partial(_packed, 2), _pack_4bitx2=partial(_packed, 4))


def _packed(bits: int, array: Any) -> Any:
    from fastonnx._values import pack

    return pack(array.ravel().view("uint8"), bits)
