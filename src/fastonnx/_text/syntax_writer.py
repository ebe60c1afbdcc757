"""Writes nodes, graphs, functions and models in ONNX's text syntax, laid out as onnx lays them out.

What the syntax has no form for goes into a note: a comment before the element, which other parsers skip.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

from fastonnx._errors import EncodeError
from fastonnx._foreign import refuse_foreign
from fastonnx._proto import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    Projection,
    ValueInfoProto,
    field_length,
)
from fastonnx._text import syntax_words as kinds
from fastonnx._text.decimals import listed
from fastonnx._text.errors import TOO_DEEP
from fastonnx._text.syntax_words import TYPE_WORDS, AttributeKind
from fastonnx._text.value_writer import REPLACED, ValueWriter

INDENT = "   "

_NODE_NAMES = ("input", "output", "name", "op_type", "domain", "overload")
_NODE = Projection(NodeProto, *_NODE_NAMES, "attribute", "doc_string", "metadata_props", "device_configurations")
_VALUE_INFO = Projection(ValueInfoProto, "name", "type", "doc_string", "metadata_props")
_ATTRIBUTE_TYPES = {kind.type: (kind, False) for kind in kinds.ATTRIBUTE_KINDS} | {
    kind.list_type: (kind, True) for kind in kinds.ATTRIBUTE_KINDS
}
_GRAPH_TYPES = (kinds.GRAPH.type, kinds.GRAPH.list_type)
_LIKE_A_NUMBER = re.compile(r"[0-9]|(?:inf|infinity|nan)(?![a-z0-9])|$", re.IGNORECASE)


class SyntaxWriter(ValueWriter):
    def __init__(self, *, documentation: bool) -> None:
        """Without `documentation`, doc strings and metadata appear only where the syntax has a place for them."""
        super().__init__(documentation=documentation)
        self._attribute_lists: dict[bytes | None, str] = {b"": ""}
        self._types: dict[bytes | None, tuple[str, bool]] = {b"": ("", True)}
        self._operators: dict[tuple[str, str, str], str] = {}

    def write(self, proto: object) -> str:
        try:
            return self.completed(self._message(proto))
        except RecursionError:  # a projection serialises a node's edited subgraphs before their depth is counted
            raise EncodeError(TOO_DEEP) from None

    def _message(self, proto: object) -> str:
        if isinstance(proto, ModelProto):
            return self.model(proto)
        if isinstance(proto, GraphProto):
            return self.graph(proto)
        if isinstance(proto, FunctionProto):
            return self.function(proto)
        if isinstance(proto, NodeProto):
            return self._node_lines([_NODE(proto)], [proto], 0, INDENT)
        refuse_foreign(proto)
        raise TypeError(f"the text syntax holds a model, a graph, a function or a node, not {type(proto).__name__}")

    def model(self, model: ModelProto) -> str:
        header = {"ir_version": str(model.ir_version), "opset_import": self._opsets(model.opset_import)}
        for name in ("producer_name", "producer_version", "domain", "model_version", "doc_string"):
            if model.HasField(name):
                value = getattr(model, name)
                header[name] = str(value) if isinstance(value, int) else self.quoted(value)
        if model.metadata_props:
            header["metadata_props"] = self.string_pairs(model.metadata_props)
        head = self.note(model, {"graph", "functions", *_exact(header)}, "") + _header(header, INDENT)
        parts = self._graph_parts(model.graph, "")
        return "".join([head, "\n", *parts, *["\n" + self.function(function) for function in model.functions]])

    def _opsets(self, opsets: Iterable[OperatorSetIdProto]) -> str:
        return "[" + ", ".join(f"{self.quoted(opset.domain)} : {opset.version}" for opset in opsets) + "]"

    def function(self, function: FunctionProto) -> str:
        header = {"domain": self.quoted(function.domain)}
        if function.overload:
            header["overload"] = self.quoted(function.overload)
        header["opset_import"] = self._opsets(function.opset_import)
        if function.doc_string:
            header["doc_string"] = self.quoted(function.doc_string)
        parts = {
            "name": self.name(function.name),
            "attribute": ",".join([self.name(name) for name in function.attribute]),
            "input": ", ".join(map(self._untyped_name, function.input)),
            "output": ", ".join(map(self._untyped_name, function.output)),
        }
        defaults = [self._attribute(attribute, INDENT) for attribute in function.attribute_proto]
        attributes = ", ".join(filter(None, [parts["attribute"], *defaults]))
        values = self._value_infos(function, "value_info", INDENT)
        return "".join(
            [
                self.note(function, {"node", "attribute_proto", "value_info", *_exact(header | parts)}, ""),
                _header(header, "  "),
                f"\n{parts['name']} {f'<{attributes}>' if attributes else ''}",
                f"({parts['input']}) => ({parts['output']})\n",
                f"{INDENT}{self.enclose('<>', values, INDENT)}\n" if values else "",
                *("{\n", *self._nodes(function, INDENT), "}"),
            ]
        )

    def graph(self, graph: GraphProto, margin: str = "") -> str:
        """`margin` is the indentation of the node that holds the graph, if one does."""
        return "".join(self._graph_parts(graph, margin))

    def _graph_parts(self, graph: GraphProto, margin: str) -> list[str]:
        inner = margin + INDENT
        name = self.subgraph_name(graph.name) if margin else self.name(graph.name)
        written = {"node", "initializer", "input", "output", "value_info"}
        if name == self.name(graph.name) and REPLACED not in name:
            written.add("name")
        inputs = self.enclose("()", self._value_infos(graph, "input", inner), margin)
        outputs = self.enclose("()", self._value_infos(graph, "output", inner), margin)
        values = self.initializers(graph, inner) + self._value_infos(graph, "value_info", inner)
        return [
            self.note(graph, written, margin, even_if_zero="name"),
            f"{name} {inputs} => {outputs} ",
            self.graph_values(values, margin) if values else "",
            *("{\n", *self._nodes(graph, inner), margin, "}"),
        ]

    def subgraph_name(self, name: str | bytes) -> str:
        """onnx reads only a plain word here, and none that it could take for a type or a number."""
        word = re.sub(r"\W", "_", name, flags=re.ASCII) if isinstance(name, str) else ""
        return "_" + word if word in TYPE_WORDS or _LIKE_A_NUMBER.match(word) else word

    def initializers(self, graph: GraphProto, margin: str) -> list[str]:
        return [self.tensor(tensor, margin, is_initializer=True) for tensor in graph.initializer]

    def graph_values(self, values: list[str], margin: str) -> str:
        return f"\n{margin}{INDENT}{self.enclose('<>', values, margin)}\n"

    def enclose(self, brackets: str, items: list[str], margin: str) -> str:
        return f"{brackets[0]}{', '.join(items)}{brackets[1]}"

    def _untyped_name(self, name: str) -> str:
        return self.quoted(name) if name in TYPE_WORDS else self.name(name)

    def _value_infos(self, owner: GraphProto | FunctionProto, field: str, margin: str) -> list[str]:
        texts = []
        infos = getattr(owner, field)
        for index, (name, key, doc_string, metadata) in enumerate(_VALUE_INFO.rows(owner, field)):
            known = self._types.get(key)
            if known is None:
                known = self.type(infos[index].type)
                if key is not None:
                    self._types[key] = known
            type, is_exact = known
            text = f"{type} {self.name(name) if type else self._untyped_name(name)}"
            if not is_exact or REPLACED in text:
                text = self.note(infos[index], (), margin) + text
            elif self.documentation and (doc_string or metadata != b""):
                text = self.note(infos[index], ("name", "type"), margin) + text
            texts.append(text)
        return texts

    def _nodes(self, owner: GraphProto | FunctionProto, margin: str) -> list[str]:
        texts = []
        first = 0
        for rows in _NODE.batches(owner, "node"):
            texts.append(self._node_lines(rows, owner.node, first, margin))
            first += len(rows)
        return texts

    def _node_lines(self, rows: Iterable[tuple[Any, ...]], nodes: Sequence[NodeProto], first: int, margin: str) -> str:
        """`rows` are those of `nodes[first:]`."""
        lines = []
        for index, row in enumerate(rows, first):
            inputs, outputs, name, op_type, domain, overload, key, doc_string, metadata, devices = row
            operator = self._operators.get((domain, op_type, overload)) or self._operator(domain, op_type, overload)
            head = f"{self.names(outputs)} = {operator}"
            if name:
                head = f"[{self.name(name)}] {head}"
            arguments = self.names(inputs)
            if REPLACED in head or REPLACED in arguments:
                head = self.note(nodes[index], ("attribute",), margin) + head
            elif devices != b"" or (self.documentation and (doc_string or metadata != b"")):
                head = self.note(nodes[index], ("attribute", *_NODE_NAMES), margin) + head
            attributes = self._attribute_lists.get(key)
            if attributes is None:
                members = nodes[index].attribute
                attributes = f" <{', '.join([self._attribute(member, margin) for member in members])}>"
                if _holds_graphs(members):
                    lines.append(f"{margin}{head} ({arguments}){attributes}\n")
                    continue
                if key is not None:
                    self._attribute_lists[key] = attributes
            lines.append(f"{margin}{head}{attributes} ({arguments})\n")
        return "".join(lines)

    def _operator(self, domain: str, op_type: str, overload: str) -> str:
        text = self.dotted_name(domain) + "." if domain else ""
        text += self.name(op_type) + (f":{self.name(overload)}" if overload else "")
        self._operators[domain, op_type, overload] = text
        return text

    def _attribute(self, attribute: AttributeProto, margin: str) -> str:
        declared = _ATTRIBUTE_TYPES.get(attribute.type)
        kind, is_list = declared or _stored_kind(attribute)
        parts = {"name": self.name(attribute.name)}
        written = set()
        if attribute.ref_attr_name:
            value = parts["ref_attr_name"] = "@" + self.name(attribute.ref_attr_name)
            written.add("type")
        else:
            field = kind.word + "s" if is_list else kind.field
            value, is_exact = self.attribute_value(attribute, kind, field, is_list, margin)
            if is_exact:
                written.add(field)
            if not value:  # an empty list stands in for a value that only the note can hold
                value, is_list = "[]", True
            elif declared:
                written.add("type")
        type = f": {kind.word}{'s' if is_list else ''}" if declared or not attribute.ref_attr_name else ""
        note = self.note(attribute, {*written, *_exact(parts)}, margin + INDENT, even_if_zero="type")
        return f"{note}{parts['name']}{type} = {value}"

    def attribute_value(
        self, attribute: AttributeProto, kind: AttributeKind, field: str, is_list: bool, margin: str
    ) -> tuple[str, bool]:
        """The text ("" if the syntax has none), and whether it says all that the field does."""
        if kind is kinds.SPARSE_TENSOR or not (is_list or kind in kinds.SCALARS or attribute.HasField(field)):
            return "[]" if is_list else "", False
        values = getattr(attribute, field) if is_list else [getattr(attribute, field)]
        is_exact = True
        if kind is kinds.INT:
            texts = list(map(str, values))
        elif kind is kinds.FLOAT:
            texts = [piece.replace(",", ", ") for piece in listed(array("f", values), "f4")]
        elif kind is kinds.STRING:
            texts = [self.quoted(value) for value in values]
            is_exact = not any(REPLACED in text for text in texts)
        elif kind is kinds.TENSOR:
            texts = [self.tensor(value, margin + INDENT, is_initializer=False) for value in values]
        elif kind is kinds.GRAPH:
            self.descend(3)
            texts = [self.graph(value, margin) for value in values]
            self.descend(-3)
        else:
            types = list(map(self.type, values))
            texts = [text for text, _ in types if text]
            is_exact = all(text and exact for text, exact in types)
        text = ", ".join(texts)
        return f"[{text}]" if is_list else text, is_exact


def _holds_graphs(attributes: Iterable[AttributeProto]) -> bool:
    return any(attribute.type in _GRAPH_TYPES for attribute in attributes)


def _stored_kind(attribute: AttributeProto) -> tuple[AttributeKind, bool]:
    """The kind of value in an attribute that declares no type, as those of IR version 1 do."""
    for kind in kinds.ATTRIBUTE_KINDS:
        if attribute.HasField(kind.field):
            return kind, False
        if field_length(attribute, kind.word + "s"):
            return kind, True
    return kinds.INT, True


def _exact(texts: dict[str, str]) -> list[str]:
    return [field for field, text in texts.items() if REPLACED not in text]


def _header(entries: dict[str, str], margin: str) -> str:
    return "<\n" + ",\n".join(f"{margin}{key}: {value}" for key, value in entries.items()) + "\n>"
