"""A function's body, and the copy of it that replaces one call."""

from typing import NamedTuple

from fastonnx._graph import (
    FunctionKey,
    attribute_graphs,
    bind_attributes,
    bound_function,
    call_keys,
    copy_of,
    defined_names,
    describe_function,
    describe_node,
    node_names,
    opset_versions,
    rename_values,
    replace_strings,
    resolve_attributes,
    subgraphs,
    walk_bodies,
    wired,
)
from fastonnx._proto import (
    FunctionProto,
    NodeProto,
    Projection,
    ShardingSpecProto,
    TensorProto,
    TensorShapeProto,
    ValueInfoProto,
    find_messages,
)

_IDENTITY = ("", "Identity", "")
_CALL = Projection(NodeProto, "input", "output", "attribute")


class Instance(NamedTuple):
    nodes: list[NodeProto]
    value_info: list[ValueInfoProto]
    is_flat: bool
    """Whether the nodes are known to have no subgraphs."""


def _without_dimension_names(function: FunctionProto) -> FunctionProto:
    """A name in a function is another size at each call, and in a graph it would be one size."""
    function = copy_of(function)
    for dim in find_messages(function, TensorShapeProto.Dimension, having="dim_param"):
        dim.ClearField("dim_param")
    return function


class Template:
    """What is worked out once for all the calls of a function."""

    def __init__(self, function: FunctionProto) -> None:
        self.function = function = _without_dimension_names(function)
        self.versions = opset_versions(function)
        bodies = list(walk_bodies(function))
        self.operators: set[FunctionKey] = {key for body in bodies for key in call_keys(body)}
        self._inputs, self._outputs = list(function.input), list(function.output)
        self._defined = defined_names(function)
        self._described = {info.name: info for info in function.value_info}
        self._labels = [name for body in bodies for name in node_names(body) if name]
        self._is_flat = len(bodies) == 1 and not find_messages(function, ShardingSpecProto)
        self._bound: dict[bytes | None, FunctionProto | None] = {None: None}
        if len({*self._inputs, *self._outputs}) < len(self._inputs) + len(self._outputs):
            self.operators.add(_IDENTITY)

    def instantiate(self, call: NodeProto, suffix: str) -> Instance:
        """The nodes that replace the call. Their names, and those of their own values, end in `suffix`."""
        inputs, outputs, attributes = _CALL(call)
        names, aliases = self._bind_values(call, inputs, outputs)
        own = {name: f"{name}{suffix}" for name in self._defined if name not in names}
        names |= own
        labels = {name: f"{name}{suffix}" for name in self._labels}
        if attributes not in self._bound:
            self._bound[attributes] = self._flat_body(call)
        if (flat := self._bound[attributes]) is not None:
            nodes = list(map(NodeProto.__copy__, flat.node))
            replace_strings(nodes, {"input": names, "output": names, "name": labels})
        else:
            nodes = self._nested_nodes(call, names, labels, suffix)
        for source, target in aliases:
            nodes.append(wired(NodeProto(op_type="Identity"), [source], [target]))
        described = []
        if self._described:
            described = [copy_of(info) for name, info in self._described.items() if name in own]
            replace_strings(described, {"name": own})
        return Instance(nodes, described, flat is not None)

    def _flat_body(self, call: NodeProto) -> FunctionProto | None:
        """The body for every call with these attributes, if it has no subgraphs. Encoded nodes are quick to copy."""
        if not self._is_flat or subgraphs(call) or find_messages(call, TensorProto, having="external_data"):
            return None
        body = bound_function(self.function, call)
        for node in body.node:
            if not find_messages(node, TensorProto):
                node.ParseFromString(node.SerializeToString())
        return body

    def _nested_nodes(
        self, call: NodeProto, names: dict[str, str], labels: dict[str, str], suffix: str
    ) -> list[NodeProto]:
        def suffixed(name: str) -> str:
            return f"{name}{suffix}"

        body = copy_of(self.function)
        rename_values(body, names, inner=suffixed)
        for default in body.attribute_proto:
            for graph in attribute_graphs(default):
                rename_values(graph, names | {name: suffixed(name) for name in defined_names(graph)}, inner=suffixed)
        for current in walk_bodies(body):
            replace_strings(current.node, {"name": labels})
        # After the renaming, because a graph that the call passes in reads the caller's values.
        resolve_attributes(body, bind_attributes(body, call))
        return list(body.node)

    def _bind_values(
        self, call: NodeProto, inputs: tuple[str, ...], outputs: tuple[str, ...]
    ) -> tuple[dict[str, str], list[tuple[str, str]]]:
        """The caller's name for each parameter, and the outputs that only repeat an input or another output."""
        for role, given, accepted in (("inputs", inputs, self._inputs), ("outputs", outputs, self._outputs)):
            if len(given) > len(accepted) and any(given[len(accepted) :]):
                raise RuntimeError(
                    f"{describe_node(call)} has {len(given)} {role}, "
                    f"but {describe_function(self.function)} has {len(accepted)}"
                )
        names = dict.fromkeys(self._inputs, "")
        names.update(zip(self._inputs, inputs, strict=False))
        aliases = []
        for formal, actual in zip(self._outputs, outputs, strict=False):
            if actual and names.setdefault(formal, actual) != actual:
                aliases.append((names[formal], actual))
        return names, aliases
