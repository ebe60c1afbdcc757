"""Writes the names, types, tensors and notes of ONNX's text syntax. `syntax_writer` builds graphs on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, UNDEFINED, ElementType
from fastonnx._errors import EncodeError
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import (
    Message,
    StringStringEntryProto,
    TensorProto,
    TypeProto,
    field_blob,
    field_length,
    set_fields,
)
from fastonnx._text.decimals import listed
from fastonnx._text.errors import TOO_DEEP
from fastonnx._text.scanner import NOTE
from fastonnx._text.textproto_writer import TextprotoWriter

REPLACED = "\ufffd"
"""Stands in the text for bytes that are not UTF-8. The field that held them goes into the element's note."""

# The text of a weight would be copied again by each element around it. It is set aside instead, and its index stands
# in for it between two of these, which no string field can hold.
_SET_ASIDE = "\ud800"

_DOCUMENTATION = ("doc_string", "metadata_props")
_FIELD_DTYPES = dict(float_data="f4", double_data="f8", int32_data="i4", int64_data="i8", uint64_data="u8")  # noqa: C408


class ValueWriter:
    def __init__(self, *, documentation: bool) -> None:
        self.documentation = documentation
        self._depth = 0
        self._type_is_exact = True
        self._set_aside: list[list[str]] = []

    def descend(self, levels: int) -> None:
        """Count messages inside messages; a negative number comes back up."""
        self._depth += levels
        if self._depth > MAX_NESTING:
            raise EncodeError(TOO_DEEP)

    def completed(self, text: str) -> str:
        """The text with the values that were set aside put in their places."""
        if not self._set_aside:
            return text
        first, *rest = text.split(_SET_ASIDE)
        parts = [first]
        for index, following in zip(rest[::2], rest[1::2], strict=True):
            for piece in self._set_aside[int(index)]:
                parts += [piece, ","]
            parts[-1] = following
        return "".join(parts)

    def _braced(self, pieces: list[str]) -> str:
        if len(pieces) <= 1:
            return f"{{{''.join(pieces)}}}"
        self._set_aside.append(pieces)
        return f"{{{_SET_ASIDE}{len(self._set_aside) - 1}{_SET_ASIDE}}}"

    def quoted(self, value: str | bytes) -> str:
        text = value if isinstance(value, str) else value.decode(errors="replace")
        if "\\" in text or '"' in text:
            text = text.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{text}"'

    def name(self, value: str | bytes) -> str:
        return value if isinstance(value, str) and _is_word(value) else self.quoted(value)

    def names(self, values: tuple[str | bytes, ...]) -> str:
        if len(values) == 1:
            return self.name(values[0])
        return ", ".join([self.name(value) for value in values])

    def dotted_name(self, value: str | bytes) -> str:
        if isinstance(value, str) and all(_is_word(part) for part in value.split(".")):
            return value
        return self.quoted(value)

    def string_pairs(self, entries: Iterable[StringStringEntryProto]) -> str:
        return "[" + ", ".join(f"{self.quoted(entry.key)}: {self.quoted(entry.value)}" for entry in entries) + "]"

    def note(self, message: Message, written: Collection[str], margin: str, *, even_if_zero: str = "") -> str:
        """The comment that holds the fields that were not `written`, and the `margin` for the next line; or ""."""
        names = [
            name
            for name in set_fields(message)
            if name not in written
            and (self.documentation or name not in _DOCUMENTATION)
            and getattr(message, name) not in (0, "", b"")
        ]
        if even_if_zero and even_if_zero not in written and even_if_zero not in names:
            names.append(even_if_zero)
        if not names:
            return ""
        writer = TextprotoWriter(one_line=True)
        for name in names:
            writer.field(message, name, self._depth)
        return f"{NOTE.decode()}{writer.text().rstrip(' ')}\n{margin}"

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
        dims = ",".join([f"{size}" for size in tensor.dims])
        head = f"{element.text_name}[{dims}]" if dims else element.text_name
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
            text = "{" + ", ".join([self.quoted(value) for value in tensor.string_data]) + "}"
            return text, "" if REPLACED in text or has_raw_data else element.field
        if not has_raw_data:
            pieces = listed(field_blob(tensor, element.field).view(), _FIELD_DTYPES[element.field])
            return self._braced(pieces), element.field
        code = _RAW_DTYPES[element.number]
        raw = _unpacked(tensor) if element.bits == 6 else field_blob(tensor, "raw_data").view()
        if raw is None or len(raw) % int(code[1]):
            return "{}", ""
        pieces = listed(raw, code)
        has_nan = any(["a" in piece for piece in pieces])  # noqa: C419 - one letter is the quickest to search for
        loses_bits = has_nan and _has_nan_payload(raw, code)
        return self._braced(pieces), "" if loses_bits or field_length(tensor, element.field) else "raw_data"


def _is_word(text: str) -> bool:
    for character in text:
        if not ("a" <= character <= "z" or "A" <= character <= "Z" or "0" <= character <= "9" or character == "_"):
            return False
    return text != "" and not "0" <= text[0] <= "9"


def _raw_dtype(element: ElementType) -> str:
    """How `raw_data` reads as entries of the typed field: narrow floats by their bits, 2- and 4-bit types packed."""
    if element.field in ("float_data", "double_data"):
        return _FIELD_DTYPES[element.field]
    return f"{'i' if element.kind == 'int' and not element.is_packed else 'u'}{element.byte_size(1)}"


_RAW_DTYPES = {number: _raw_dtype(element) for number, element in ELEMENT_TYPES.items()}


def _unpacked(tensor: TensorProto) -> memoryview | None:
    """6-bit values one to a byte, as their typed field has them; None if they do not match the dims."""
    from fastonnx.numpy_helper import to_array

    try:
        return memoryview(to_array(tensor).tobytes())
    except ValueError:
        return None


def _has_nan_payload(raw: memoryview, code: str) -> bool:
    """Whether any NaN differs, other than in sign, from the one that `nan` reads as."""
    import numpy as np

    values = np.frombuffer(raw, code)
    nans = values[np.isnan(values)]
    return bool(np.abs(nans).tobytes() != np.full(len(nans), np.nan, code).tobytes())
