"""Fitting a function's nodes to the opsets of the model or function that they move into."""

from collections.abc import Container, Mapping

from fastonnx._graph import (
    FunctionKey,
    all_names,
    captures,
    defined_names,
    node_names,
    rename_values,
    replace_strings,
    set_opset_version,
    walk_bodies,
)
from fastonnx._proto import IR_VERSION, AttributeProto, ModelProto, NodeProto, ValueInfoProto
from fastonnx.defs import find_schema
from fastonnx.inliner._template import Template


def changed_operators(
    template: Template, versions: Mapping[str, int], local: Container[FunctionKey]
) -> list[FunctionKey]:
    """The function's operators that might mean something else under the opset `versions`."""
    changed = []
    for key in sorted(template.operators, key=str):
        domain, name, _ = key
        written, wanted = template.versions.get(domain), versions.get(domain)
        if written is not None and wanted is not None and written != wanted and key not in local:
            schema = find_schema(name, written, domain)
            if schema is None or schema is not find_schema(name, wanted, domain):
                changed.append(key)
    return changed


def convert_nodes(
    nodes: list[NodeProto],
    written: Mapping[str, int],
    target: int,
    types: Mapping[str, ValueInfoProto],
    suffix: str,
) -> list[NodeProto]:
    """The nodes, written for the opsets `written`, converted to version `target` of the default domain."""
    from fastonnx.version_converter import convert_version

    model = ModelProto(ir_version=IR_VERSION)
    for domain, version in written.items():
        set_opset_version(model, domain, version)
    graph = model.graph
    graph.name = "call"
    graph.node.extend(nodes)
    graph.output.extend(ValueInfoProto(name=name) for name in defined_names(graph))
    graph.input.extend([types.get(name, ValueInfoProto(name=name)) for name in captures(graph)])
    known = all_names(graph)
    labels = {"", *(name for body in walk_bodies(graph) for name in node_names(body))}

    graph = convert_version(model, target).graph
    added = {name: f"{name}{suffix}" for name in all_names(graph) - known}
    rename_values(graph, added, inner=lambda name: added.get(name, name))
    for body in walk_bodies(graph):
        renamed = {name: f"{name}{suffix}" for name in node_names(body) if name not in labels}
        replace_strings(body.node, {"name": renamed})
    constants = [NodeProto(op_type="Constant", output=[tensor.name]) for tensor in graph.initializer]
    for node, tensor in zip(constants, graph.initializer, strict=True):
        node.attribute.add(name="value", type=AttributeProto.TENSOR, t=tensor)
    return [*constants, *graph.node]
