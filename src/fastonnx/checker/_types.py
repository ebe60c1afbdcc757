"""Element types, and the types declared for values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._proto import TensorProto, TypeProto, ValueInfoProto
from fastonnx.checker._problems import MessagePath, Problem, error
from fastonnx.checker._run import Run

_REQUIRED_FIELDS = {
    "tensor_type": ("elem_type", "shape"),
    "sparse_tensor_type": ("elem_type", "shape"),
    "sequence_type": ("elem_type",),
    "optional_type": ("elem_type",),
    "map_type": ("key_type", "value_type"),
    "opaque_type": (),
}
_UNKNOWN_SIZES = "Give its rank at least: a dimension may be a name, or None for an unknown size"


def check_declarations(run: Run, body: MessagePath, field: str, *, complete: bool = False) -> list[str]:
    """Check a body's `input`, `output` or `value_info`, and return the names of the first two.

    `complete` requires whole types.
    """
    forms, named = run.forms, field != "value_info"

    def inspect(position: int, value: ValueInfoProto) -> bool:
        mark = run.mark()
        problems = declaration_problems(run, value, named=named, complete=complete)
        run.report_all(MessagePath(value, body, field, position), problems)
        return run.mark() == mark

    sound = forms.complete_values if complete else forms.named_values if named else forms.value_infos
    names: list[str] = []
    forms.scan(body.message, field, sound, inspect, names if named else None)
    return names


def declaration_problems(run: Run, value: ValueInfoProto, *, named: bool, complete: bool) -> Iterator[Problem]:
    if named and not value.name:
        yield error("required-field-empty", "the value has no name")
    if complete:
        yield from _missing_parts(value)
    for number in _element_types(value.type):
        yield from element_type_problems(run, number)


def element_type_problems(run: Run, number: int) -> Iterator[Problem]:
    element = ELEMENT_TYPES.get(number)
    if element is None:
        yield error("data-type-invalid", f"{number} is not an element type")
        return
    run.uses_ir_version(element.ir_version)
    if element.ir_version > run.ir_version:
        yield error(
            "data-type-requires-newer-ir-version",
            f"the element type {element.text_name} does not exist in IR version {run.ir_version}",
            f"Set ir_version to {element.ir_version} or higher",
        )


def _missing_parts(value: ValueInfoProto) -> Iterator[Problem]:
    """The interface of the main graph must be typed, down to the rank."""
    if not value.HasField("type"):
        yield error("required-field-missing", "it has no type")
        return
    kind = value.type.WhichOneof("value")
    if kind is None:
        yield error("type-invalid", "its type is empty: not a tensor, a sequence, a map or any other kind")
        return
    declared = getattr(value.type, kind)
    missing = [field for field in _REQUIRED_FIELDS[kind] if not declared.HasField(field)]
    for field in missing:
        yield error("required-field-missing", f"it has no {field}", _UNKNOWN_SIZES if field == "shape" else None)
    if not missing and TensorProto.UNDEFINED in _element_types(value.type):
        yield error("data-type-invalid", "its element type is UNDEFINED")
    if kind == "opaque_type" and not declared.name:
        yield error("required-field-empty", "its opaque type has no name")


def _element_types(declared: TypeProto) -> Iterator[int]:
    while (kind := declared.WhichOneof("value")) not in (None, "opaque_type"):
        inner: Any = getattr(declared, str(kind))
        if kind == "map_type":
            yield inner.key_type
            declared = inner.value_type
        elif kind in ("sequence_type", "optional_type"):
            declared = inner.elem_type
        else:
            yield inner.elem_type
            return
