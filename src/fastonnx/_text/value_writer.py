"""Writes the names, types, tensors and notes of ONNX's text syntax. `syntax_writer` builds graphs on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, UNDEFINED, ElementType
from fastonnx._errors import EncodeError
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import Message, StringStringEntryProto, TensorProto, TypeProto, field_blob, field_length
from fastonnx._proto._text_format import BYTES, MESSAGE
from fastonnx._text.decimals import compact
from fastonnx._text.errors import TOO_DEEP
from fastonnx._text.scanner import NOTE
from fastonnx._text.textproto_writer import TextprotoWriter

REPLACED = "\ufffd"
"""Stands in the text for bytes that are not UTF-8. The field that held them goes into the element's note."""

_DOCUMENTATION = ("doc_string", "metadata_props")
_FIELD_DTYPES = dict(float_data="f4", double_data="f8", int32_data="i4", int64_data="i8", uint64_data="u8")  # noqa: C408
_VALUES_PER_STEP = 65536


class ValueWriter:
    def __init__(self, *, documentation: bool) -> None:
        self.documentation = documentation
        self._depth = 0
        self._type_is_exact = True

    def descend(self, levels: int) -> None:
        """Count messages inside messages; a negative number comes back up."""
        self._depth += levels
        if self._depth > MAX_NESTING:
            raise EncodeError(TOO_DEEP)

    def quoted(self, value: str | bytes) -> str:
        text = value if isinstance(value, str) else value.decode(errors="replace")
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    def name(self, value: str | bytes) -> str:
        return value if isinstance(value, str) and value.isidentifier() and value.isascii() else self.quoted(value)

    def dotted_name(self, value: str | bytes) -> str:
        if isinstance(value, str) and value.isascii() and all(part.isidentifier() for part in value.split(".")):
            return value
        return self.quoted(value)

    def string_pairs(self, entries: Iterable[StringStringEntryProto]) -> str:
        return "[" + ", ".join(f"{self.quoted(entry.key)}: {self.quoted(entry.value)}" for entry in entries) + "]"

    def note(self, message: Message, written: Collection[str], margin: str, *, even_if_zero: str = "") -> str:
        """The comment that holds the fields that were not `written`, and the `margin` for the next line; or ""."""
        writer = None
        for name, field, is_repeated, is_message in _fields(type(message)):
            if name in written or (not self.documentation and name in _DOCUMENTATION):
                continue
            if field.type == BYTES or is_repeated:
                is_set = field_length(message, name) > 0
            else:
                is_set = message.HasField(name) if is_message else getattr(message, name) not in (0, "")
            if is_set or name == even_if_zero:
                value = getattr(message, name)
                writer = writer or TextprotoWriter(one_line=True)
                writer.field(field, value if is_repeated else (value,), self._depth)
        return "" if writer is None else f"{NOTE.decode()}{writer.text().rstrip(' ')}\n{margin}"

    def type(self, type: TypeProto) -> tuple[str, bool]:
        """The text, and whether it says all that the message does."""
        self._type_is_exact = True
        text = self._type(type)
        return text, self._type_is_exact and REPLACED not in text

    def _type(self, type: TypeProto) -> str:
        if type.denotation:
            self._type_is_exact = False
        kind = type.WhichOneof("value")
        if kind is None:
            return ""
        value = getattr(type, kind)
        if kind == "tensor_type":
            return self._tensor_type(value)
        if kind == "sparse_tensor_type":
            return f"sparse_tensor({self._tensor_type(value)})"
        if kind == "opaque_type":
            domain = self.dotted_name(value.domain) + "," if value.domain else ""
            return f"opaque({domain}{self.dotted_name(value.name) if value.name else ''})"
        self.descend(2)
        if kind == "map_type":
            text = f"map({self._element(value.key_type)}, {self._type(value.value_type)})"
        else:
            text = f"{'seq' if kind == 'sequence_type' else 'optional'}({self._type(value.elem_type)})"
        self.descend(-2)
        return text

    def _element(self, number: int) -> str:
        if number not in ELEMENT_TYPES:
            self._type_is_exact = False
        return ELEMENT_TYPES.get(number, UNDEFINED).text_name

    def _tensor_type(self, type: TypeProto.Tensor) -> str:
        element = self._element(type.elem_type)
        if not type.HasField("shape"):
            return element + "[]"
        dims = []
        for dim in type.shape.dim:
            if dim.denotation:
                self._type_is_exact = False
            kind = dim.WhichOneof("value")
            dims.append(str(dim.dim_value) if kind == "dim_value" else self.name(dim.dim_param) if kind else "?")
        return f"{element}[{','.join(dims)}]" if dims else element

    def tensor(self, tensor: TensorProto, margin: str, *, is_initializer: bool) -> str:
        """`float[2] name = {1,2}`; in an attribute there is no `=`, and the name is optional."""
        written = {"dims", "data_type", "name"}
        element = ELEMENT_TYPES.get(tensor.data_type, UNDEFINED)
        is_external = tensor.data_location == TensorProto.EXTERNAL and len(tensor.external_data) > 0
        if is_external:
            data, held = self.string_pairs(tensor.external_data), ("external_data", "data_location")
            if REPLACED not in data:
                written.update(held)
        else:
            data, field = self.values(tensor, element)
            written.add(field)
        if element is UNDEFINED:
            element = FLOAT
            written.remove("data_type")

        name = self.name(tensor.name)
        if not is_initializer and name.startswith('"'):
            name = self.quoted_tensor_name(name) if tensor.name else ""
        if REPLACED in name or not name:
            written.remove("name")
        head = element.text_name + (f"[{','.join(map(str, tensor.dims))}]" if tensor.dims else "")
        head += f" {name}" if name else ""
        head += " = " if is_initializer or (is_external and not name) else ""
        return self.note(tensor, written, margin, even_if_zero="data_type") + self.with_data(head, data, element)

    def with_data(self, head: str, data: str, element: ElementType) -> str:
        return f"{head} {data}" if data.startswith("{") and element.kind != "string" else head + data

    def quoted_tensor_name(self, name: str) -> str:
        """onnx cannot read a quoted name on an attribute's tensor, so it is left to the note."""
        return ""

    def values(self, tensor: TensorProto, element: ElementType) -> tuple[str, str]:
        """`{1,2}`, and the field that this gives back exactly, if any."""
        if element is UNDEFINED:
            return "{}", ""
        has_raw_data = field_length(tensor, "raw_data") > 0
        if element.kind == "string":
            text = "{" + ", ".join(map(self.quoted, tensor.string_data)) + "}"
            return text, "" if REPLACED in text or has_raw_data else element.field
        if has_raw_data:
            stored, values = "raw_data", _raw_values(tensor, element)
            if field_length(tensor, element.field):
                stored = ""
        else:
            stored = element.field
            values = np.frombuffer(field_blob(tensor, stored).view(), _FIELD_DTYPES[stored])
        if values is None:
            return "{}", ""
        steps = [values[start : start + _VALUES_PER_STEP] for start in range(0, len(values), _VALUES_PER_STEP)]
        if values.dtype.kind != "f":
            return "{" + ",".join([str(step.tolist())[1:-1].replace(" ", "") for step in steps]) + "}", stored
        if has_raw_data and any(map(_has_nan_payload, steps)):
            stored = ""
        return "{" + ",".join(map(compact, steps)) + "}", stored


@cache
def _fields(cls: type[Message]) -> list[tuple[str, Any, bool, bool]]:
    return [(field.name, field, field.is_repeated, field.type == MESSAGE) for field in cls.DESCRIPTOR.fields]


def _raw_values(tensor: TensorProto, element: ElementType) -> NDArray[Any] | None:
    """`raw_data` as the entries of the typed field: narrow floats by their bits, 2- and 4-bit types still packed."""
    raw = field_blob(tensor, "raw_data")
    if element.bits == 6:
        from fastonnx.numpy_helper import to_array

        try:
            return to_array(tensor).reshape(-1).view(np.uint8)
        except ValueError:
            return None
    if element.field in ("float_data", "double_data"):
        dtype = np.dtype("<" + _FIELD_DTYPES[element.field])
    else:
        dtype = np.dtype(f"<{'i' if element.kind == 'int' and not element.is_packed else 'u'}{element.byte_size(1)}")
    return None if len(raw) % dtype.itemsize else np.frombuffer(raw.view(), dtype)


def _has_nan_payload(values: NDArray[Any]) -> bool:
    """Whether any NaN differs, other than in sign, from the one that `nan` reads as."""
    nans = values[np.isnan(values)]
    return len(nans) > 0 and np.abs(nans).tobytes() != np.full(len(nans), np.nan, values.dtype).tobytes()
