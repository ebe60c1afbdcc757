"""Fitting a function's nodes to the opsets of the model or function that they move into."""

from collections.abc import Container, Mapping

from fastonnx._graph import FunctionKey, all_names, captures, defined_names, rename_values
from fastonnx._proto import IR_VERSION, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, ValueInfoProto
from fastonnx.defs import find_schema
from fastonnx.helper import make_node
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

    graph = GraphProto(name="call", node=nodes)
    graph.output.extend(ValueInfoProto(name=name) for name in defined_names(graph))
    graph.input.extend([types.get(name, ValueInfoProto(name=name)) for name in captures(graph)])
    known = all_names(graph)
    opsets = [OperatorSetIdProto(domain=domain, version=version) for domain, version in written.items()]

    graph = convert_version(ModelProto(ir_version=IR_VERSION, opset_import=opsets, graph=graph), target).graph
    added = {name: f"{name}{suffix}" for name in all_names(graph) - known}
    rename_values(graph, added, inner=lambda name: added.get(name, name))
    constants = [make_node("Constant", [], [tensor.name], value=tensor) for tensor in graph.initializer]
    return [*constants, *graph.node]
