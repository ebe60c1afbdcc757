"""Writes the text syntax for people: large values are left out and never read, and long lists are broken up."""

from __future__ import annotations

from collections.abc import Collection

from fastonnx._element_types import ElementType, type_name
from fastonnx._proto import (
    AttributeProto,
    GraphProto,
    Message,
    SparseTensorProto,
    TensorProto,
    field_length,
)
from fastonnx._text import syntax_words as kinds
from fastonnx._text.syntax_words import AttributeKind
from fastonnx._text.syntax_writer import INDENT, SyntaxWriter

_LEFT_OUT = "{...}"
_LINE_WIDTH = 100
_LONGEST_STRING = 1000


class OutlineWriter(SyntaxWriter):
    def __init__(self, max_values: int) -> None:
        super().__init__(documentation=False)
        self._max_values = max_values

    def quoted(self, value: str | bytes) -> str:
        text = super().quoted(value[:_LONGEST_STRING]) + ("..." if len(value) > _LONGEST_STRING else "")
        return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

    def note(self, message: Message, written: Collection[str], margin: str, *, even_if_zero: str = "") -> str:
        return ""

    def subgraph_name(self, name: str | bytes) -> str:
        return self.name(name)

    def quoted_tensor_name(self, name: str) -> str:
        return name

    def with_data(self, head: str, data: str, element: ElementType) -> str:
        return f"{head.rstrip()} {data}"

    def enclose(self, brackets: str, items: list[str], margin: str) -> str:
        if sum(map(len, items)) <= _LINE_WIDTH // 2:
            return super().enclose(brackets, items, margin)
        lines = ",\n".join(f"{margin}{INDENT}{item.lstrip()}" for item in items)
        return f"{brackets[0]}\n{lines}\n{margin}{brackets[1]}"

    def graph_values(self, values: list[str], margin: str) -> str:
        return self.enclose("<>", values, margin) + " "

    def initializers(self, graph: GraphProto, margin: str) -> list[str]:
        sparse = [self._sparse(tensor, f" {self.name(tensor.values.name)} =") for tensor in graph.sparse_initializer]
        return super().initializers(graph, margin) + sparse

    def _sparse(self, tensor: SparseTensorProto, name: str = "") -> str:
        return (
            f"sparse_tensor({type_name(tensor.values.data_type)}[{','.join(map(str, tensor.dims))}]){name} {_LEFT_OUT}"
        )

    def values(self, tensor: TensorProto, element: ElementType) -> tuple[str, str]:
        count = 1
        for size in tensor.dims:
            count = min(count * max(size, 0), self._max_values + 1)
        # The dims are asked first, because counting packed integers reads them. They may understate the data, too.
        if (
            count > self._max_values
            or not element.field
            or field_length(tensor, "raw_data") > element.byte_size(self._max_values)
            or field_length(tensor, element.field) > element.field_size(self._max_values)
        ):
            return _LEFT_OUT, ""
        return super().values(tensor, element)

    def attribute_value(
        self, attribute: AttributeProto, kind: AttributeKind, field: str, is_list: bool, margin: str
    ) -> tuple[str, bool]:
        if kind is kinds.SPARSE_TENSOR:
            texts = ", ".join(map(self._sparse, attribute.sparse_tensors if is_list else [attribute.sparse_tensor]))
            return f"[{texts}]" if is_list else texts, False
        is_scalars = is_list and kind in kinds.SCALARS
        if is_scalars and (count := field_length(attribute, field)) > max(self._max_values, 16):
            return f"[... {count} values]", False
        return super().attribute_value(attribute, kind, field, is_list, margin)
