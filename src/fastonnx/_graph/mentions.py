"""The places where a value's name is written, so that it can be changed without searching for it again."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from fastonnx._graph.names import defined_names
from fastonnx._graph.walk import Body, deeper, subgraphs
from fastonnx._proto import FunctionProto, NodeProto, RepeatedScalars, ShardingSpecProto

Mention: TypeAlias = tuple[Any, int | str]
"""A repeated field and a position in it, or a message and one of its fields."""

Mentions: TypeAlias = dict[str, list[Mention]]


def write(mention: Mention, name: str) -> None:
    holder, key = mention
    if isinstance(key, int):
        holder[key] = name
    else:
        setattr(holder, key, name)


def declaring_fields(body: Body) -> list[tuple[Iterable[Any], str]]:
    """Where a body has names of values outside its nodes: groups of messages, and the field of each that has them."""
    if isinstance(body, FunctionProto):
        return [([body], "input"), ([body], "output"), (body.value_info, "name")]
    annotations = body.quantization_annotation
    return [
        (body.input, "name"),
        (body.output, "name"),
        (body.value_info, "name"),
        (body.initializer, "name"),
        ([sparse.values for sparse in body.sparse_initializer], "name"),
        (annotations, "tensor_name"),
        ([parameter for note in annotations for parameter in note.quant_parameter_tensor_names], "value"),
    ]


def declarations(body: Body) -> Iterator[tuple[str, Mention]]:
    """Each name in `declaring_fields`, and where it is."""
    for messages, field in declaring_fields(body):
        for message in messages:
            value = getattr(message, field)
            if isinstance(value, RepeatedScalars):
                yield from _listed(value)
            else:
                yield value, (message, field)


def sharding_specs(node: NodeProto) -> list[ShardingSpecProto]:
    """The parts of a node's device configurations that name one of its inputs or outputs."""
    return [spec for configuration in node.device_configurations for spec in configuration.sharding_spec]


def _listed(field: Any) -> Iterator[tuple[str, Mention]]:
    for position, name in enumerate(field):
        yield name, (field, position)


def outer_mentions(node: NodeProto, depth: int = 0) -> Mentions:
    """Where a node and its subgraphs name the values of the node's own graph and those around it."""
    found: Mentions = {}
    for name, mention in (*_listed(node.input), *_listed(node.output)):
        found.setdefault(name, []).append(mention)
    for spec in sharding_specs(node):
        found.setdefault(spec.tensor_name, []).append((spec, "tensor_name"))
    for graph in subgraphs(node):
        own = set(defined_names(graph))
        for name, mention in declarations(graph):
            if name not in own:
                found.setdefault(name, []).append(mention)
        for member in graph.node:
            for name, mentions in outer_mentions(member, deeper(depth)).items():
                if name not in own:
                    found.setdefault(name, []).extend(mentions)
    return found
