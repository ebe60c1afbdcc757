"""From nodes and values to messages. What has not changed keeps its bytes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from fastonnx._graph import (
    FIRST_IR_WITH_DEFAULTS,
    Body,
    attribute_graphs,
    copy_of,
    keep_only,
    opset_versions,
    set_node_names,
    set_opset_version,
    sharding_specs,
    tensor_info,
)
from fastonnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto
from fastonnx._proto import ValueInfoProto as Info
from fastonnx.graph import _links as links
from fastonnx.graph._body import Graph
from fastonnx.graph._links import INPUT
from fastonnx.graph._node import Node
from fastonnx.graph._ordering import written_order
from fastonnx.graph._text import decoded, set_text, set_texts
from fastonnx.graph._value import Value

_Named = TypeVar("_Named", Info, TensorProto)


def encode_graph(graph: Graph) -> Body:
    """Raises CycleError if the edits have left a cycle."""
    if not graph._changed:
        return copy_of(graph._message)
    _unhide(graph)
    return _encoded(graph)


def encode_node(node: Node) -> NodeProto:
    return _completed(node, copy_of(node._message))


def write_opsets(owner: ModelProto | FunctionProto, opsets: Mapping[str, int]) -> None:
    written = opset_versions(owner)
    for domain, version in opsets.items():
        if written.get(domain) != version:
            set_opset_version(owner, domain, version)


def _unhide(top: Graph) -> None:
    """Renames each value of a subgraph that hides an outer one, if that is read there or either name is new."""
    for graph in top.walk():
        if graph.outer is None:
            continue
        for name, value in list(graph._values.items()):
            hidden = graph.outer.find(name)
            if hidden is not None and (value._was != name or hidden._was != name or hidden in graph.captures):
                value.name = graph.fresh_name(name)


def _encoded(graph: Graph) -> Body:
    message = copy_of(graph._message)
    if not graph._changed:
        return message
    nodes = written_order(graph)
    messages, rows, holders = links.messages_of(nodes)
    _replace(message, "node", messages)
    written = message.node
    for position in holders + set_node_names(written, rows):
        _completed(nodes[position], written[position])
    if isinstance(message, FunctionProto):
        set_texts(message, "input", [value._name for value, _ in graph._inputs])
        set_texts(message, "output", [value._name for value in graph._outputs])
        _write_graphs(message.attribute_proto, graph._default_graphs)
        write_opsets(message, graph._operators.opsets)
    else:
        _replace(message, "input", _inputs(graph))
        _replace(message, "output", list(map(_named, graph._output_infos, graph._outputs)))  # type: ignore[arg-type]
        _write_initializers(graph, message)
        _write_annotations(graph, message)
    _replace(message, "value_info", _descriptions(graph))
    return message


def _replace(message: Body, field: str, members: Sequence[Any]) -> None:
    if members or getattr(message, field):
        message.ClearField(field)
        getattr(message, field).extend(members)


def _completed(node: Node, message: NodeProto) -> NodeProto:
    """A copy of the node's message, with its names and subgraphs as they are now."""
    if message.device_configurations:
        slots = [*zip(message.input, node._inputs, strict=False), *zip(message.output, node._outputs, strict=False)]
        renamed = {old: value._name for old, value in slots if value}
        for spec in sharding_specs(message):
            set_text(spec, "tensor_name", renamed.get(spec.tensor_name) or decoded(spec.tensor_name))
    if node._graphs:
        _write_graphs(message.attribute, node._graphs)
    return node._wired(message)


def _write_graphs(attributes: Iterable[Any], held: Mapping[str, tuple[Graph, ...]]) -> None:
    by_name = {decoded(attribute.name): attribute for attribute in attributes}
    for name, graphs in held.items():
        for target, graph in zip(attribute_graphs(by_name[name]), graphs, strict=True):
            if graph._changed:
                target.CopyFrom(_encoded(graph))  # type: ignore[arg-type]


def _named(message: _Named, value: Value) -> _Named:
    if message.name != value._name and decoded(message.name) != value._name:
        message = copy_of(message)
        set_text(message, "name", value._name)
    return message


def _inputs(graph: Graph) -> list[Info]:
    """Before IR version 4, the main graph lists its initializers too."""
    lists_stored = graph is graph.model.graph and 0 < graph.model.ir_version < FIRST_IR_WITH_DEFAULTS
    infos = {value: info for value, info in graph._inputs if info is not None}
    listed = [value for value in infos if value._role & INPUT or (lists_stored and value._graph)]
    for value in graph._initializers if lists_stored else ():
        tensor, info = value._stored, infos.get(value)
        if isinstance(tensor, TensorProto) and (info is None or tensor.name != value._was):
            infos[value] = tensor_info("?", tensor.data_type, tensor.dims)
            listed += [value] if info is None else []
    return [_named(infos[value], value) for value in listed]


def _write_initializers(graph: Graph, message: GraphProto) -> None:
    dense, sparse = [], []
    for value in graph._initializers:
        if isinstance(value._stored, TensorProto):
            dense.append(_named(value._stored, value))
        elif isinstance(value._stored, SparseTensorProto):
            sparse.append(copy_of(value._stored))
            sparse[-1].values.CopyFrom(_named(value._stored.values, value))
    _replace(message, "initializer", dense)
    _replace(message, "sparse_initializer", sparse)


def _write_annotations(graph: Graph, message: GraphProto) -> None:
    kept = []
    for position, annotation in enumerate(message.quantization_annotation):
        fields: list[Any] = [
            (annotation, "tensor_name"),
            *((e, "value") for e in annotation.quant_parameter_tensor_names),
        ]
        values = [graph._annotated.get(decoded(getattr(holder, field))) for holder, field in fields]
        if not any(value is not None and value._graph is None for value in values):
            kept.append(position)
            for (holder, field), value in zip(fields, values, strict=True):
                if value is not None and value._name != value._was:
                    set_text(holder, field, value._name)
    keep_only(message.quantization_annotation, kept)


def _descriptions(graph: Graph) -> list[Info]:
    """Those that were read stay in their order, and new ones follow."""
    holders = {id(value._info): value for value in graph._values.values() if value._info is not None}
    infos, others = [], set(map(id, graph._other_descriptions))
    for info in graph._message.value_info:
        if id(info) in others:
            infos.append(info)
        elif id(info) in holders:
            infos.append(_named(info, holders.pop(id(info))))
    return infos + [_named(value._info, value) for value in holders.values() if value._info is not None]
