"""The old, lossy text form of graphs and their parts. `fastonnx.printer` writes the one that can be parsed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import Any

from fastonnx._element_types import type_name
from fastonnx._foreign import refuse_foreign
from fastonnx._proto import (
    AttributeProto,
    GraphProto,
    NodeProto,
    TensorProto,
    TensorShapeProto,
    TypeProto,
    ValueInfoProto,
)
from fastonnx.helper._dtypes import tensor_dtype_to_field

_SHOWN_CHARACTERS = 64


def printable_attribute(attr: AttributeProto, subgraphs: bool = False) -> str | tuple[str, list[GraphProto]]:
    """The attribute as `name = value`. With `subgraphs`, a pair of that and the graphs it holds."""
    refuse_foreign(attr)
    text = f"{attr.name} = {_attribute_value(attr)}"
    return (text, _graphs_of([attr])) if subgraphs else text


def printable_dim(dim: TensorShapeProto.Dimension) -> str:
    """The dimension's size or name, or `?`."""
    refuse_foreign(dim)
    field = dim.WhichOneof("value")
    return "?" if field is None else str(getattr(dim, field))


def printable_type(t: TypeProto) -> str:
    """A tensor type as `FLOAT, 2x3`. Any other kind is only named."""
    refuse_foreign(t)
    kind = t.WhichOneof("value")
    if kind != "tensor_type":
        return "" if kind is None else f"Unknown type {kind}"
    tensor = t.tensor_type
    if not tensor.HasField("shape"):
        return type_name(tensor.elem_type).upper()
    return _type_and_shape(tensor.elem_type, map(printable_dim, tensor.shape.dim))


def printable_value_info(v: ValueInfoProto) -> str:
    """The value as `%name[FLOAT, 2x3]`."""
    refuse_foreign(v)
    return f"%{v.name}[{printable_type(v.type)}]"


def printable_tensor_proto(t: TensorProto) -> str:
    """The tensor as `%name[FLOAT, 2x3]`."""
    refuse_foreign(t)
    return f"%{t.name}[{_type_and_shape(t.data_type, map(str, t.dims))}]"


def printable_node(node: NodeProto, prefix: str = "", subgraphs: bool = False) -> str | tuple[str, list[GraphProto]]:
    """The node as `%y = Op[attributes](%x)`. With `subgraphs`, a pair of that and the graphs in its attributes."""
    refuse_foreign(node)
    outputs = f"{_references(node.output)} = " if node.output else ""
    attributes = ", ".join(sorted(str(printable_attribute(attr)) for attr in node.attribute))
    text = f"{prefix}{outputs}{node.op_type}{attributes and f'[{attributes}]'}({_references(node.input)})"
    return (text, _graphs_of(node.attribute)) if subgraphs else text


def printable_graph(graph: GraphProto, prefix: str = "") -> str:
    """The graph with `prefix` before each line, then its subgraphs. Deprecated: use `printer.to_text`."""
    refuse_foreign(graph)
    warnings.warn("printable_graph is deprecated. Use printer.to_text instead.", DeprecationWarning, stacklevel=2)
    texts = []
    pending = [(graph, prefix)]
    while pending:
        graph, prefix = pending.pop()
        returned = _references(output.name for output in graph.output)
        body = [*(printable_node(node) for node in graph.node), f"return {returned}" if returned else "return"]
        texts.append(f"{prefix}graph {graph.name}{_signature(graph, prefix)} {{{_indented(body, prefix)}}}")
        inner = _graphs_of(attr for node in graph.node for attr in node.attribute)
        pending.extend((subgraph, "") for subgraph in reversed(inner))
    return "\n\n".join(texts)


def _signature(graph: GraphProto, prefix: str) -> str:
    if not graph.input:
        return ""
    initialized = {tensor.name for tensor in graph.initializer}
    declared = {info.name for info in graph.input}
    required = [printable_value_info(info) for info in graph.input if info.name not in initialized]
    optional = [printable_value_info(info) for info in graph.input if info.name in initialized]
    constants = [printable_tensor_proto(tensor) for tensor in graph.initializer if tensor.name not in declared]
    text = f" ({_indented(required, prefix)})" if required else " ( )"
    for title, lines in (("optional inputs with matching initializers", optional), ("initializers", constants)):
        if lines:
            text += f" {title} ({_indented(lines, prefix)})"
    return text


def _indented(lines: Iterable[object], prefix: str) -> str:
    return "".join(f"\n{prefix}  {line}" for line in lines) + f"\n{prefix}"


def _references(names: Iterable[str]) -> str:
    return ", ".join(f"%{name}" for name in names)


def _type_and_shape(elem_type: int, dims: Iterable[str]) -> str:
    sizes = list(dims)
    return f"{type_name(elem_type).upper()}, {'x'.join(sizes) if sizes else 'scalar'}"


def _graphs_of(attributes: Iterable[AttributeProto]) -> list[GraphProto]:
    return [graph for attr in attributes for graph in ([attr.g] if attr.HasField("g") else attr.graphs)]


def _attribute_value(attr: AttributeProto) -> str:
    """Goes by the field that is set, because the oldest models have no `type`."""
    for field, show in _SINGLE_FORMS.items():
        if attr.HasField(field):
            return show(getattr(attr, field))
    for field, (template, show_item) in _LIST_FORMS.items():
        if values := getattr(attr, field):
            return template.format(", ".join(map(show_item, values)))
    return "<Unknown>"


def _string(value: bytes) -> str:
    text = value.decode(errors="ignore")
    hidden = len(text) - _SHOWN_CHARACTERS
    return repr(text if hidden < 0 else f"{text[:_SHOWN_CHARACTERS]}...<+len={hidden}>")


def _tensor(tensor: TensorProto) -> str:
    if tensor.dims:
        return "<Tensor>"
    return f"<Scalar Tensor {list(getattr(tensor, tensor_dtype_to_field(tensor.data_type)))}>"


_SINGLE_FORMS: dict[str, Callable[[Any], str]] = {
    "f": "{:.15g}".format,
    "i": str,
    "s": _string,
    "t": _tensor,
    "sparse_tensor": lambda _: "<Sparse Tensor>",
    "g": "<graph {0.name}>".format,
    "tp": "<Type Proto {}>".format,
}

# Each list's brackets, and the form of its items.
_LIST_FORMS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "floats": ("[{}]", _SINGLE_FORMS["f"]),
    "ints": ("[{}]", str),
    "strings": ("[{}]", _string),
    "tensors": ("[<Tensor>, ...]", lambda _: ""),
    "sparse_tensors": ("[<Sparse Tensor>, ...]", lambda _: ""),
    "type_protos": ("[ {} ]", _SINGLE_FORMS["tp"]),
    "graphs": ("[ {} ]", _SINGLE_FORMS["g"]),
}
