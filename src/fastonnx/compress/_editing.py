"""The changes to a model's graphs that every conversion makes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from fastonnx._graph import (
    Body,
    NameSource,
    all_names,
    initializer_names,
    input_names,
    keep_only,
    model_bodies,
    node_names,
    opset_version,
    remove_dead_nodes,
    replace_strings,
    root_bodies,
    set_opset_version,
    walk_bodies,
    wired,
)
from fastonnx._graph.describe import printable
from fastonnx._graph.opsets import FIRST_IR_WITH_DEFAULTS
from fastonnx._graph.order import reorder
from fastonnx._proto import GraphProto, ModelProto, NodeProto, TensorProto
from fastonnx.compress._pipeline import Section
from fastonnx.helper import make_node


class Editor:
    """Adds nodes and tensors to any graph or function of a model. Nodes keep their positions until `finish`."""

    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self._values = NameSource(name for root in root_bodies(model) for name in all_names(root))
        self._nodes = NameSource(name for body in model_bodies(model) for name in node_names(body))
        self._bodies: dict[int, Body] = {}
        self._added: dict[int, list[tuple[int, NodeProto]]] = defaultdict(list)

    def name(self, stem: str, suffix: str) -> str:
        """A name for a new value."""
        return self._values.fresh(f"{printable(stem)}_{suffix}")

    def add_node(
        self, body: Body, before: int, op_type: str, inputs: Sequence[str], output: str, **attributes: Any
    ) -> str:
        """Add a node ahead of the one at position `before`, after those added there so far. Returns `output`."""
        node = wired(make_node(op_type, [], [], self._nodes.fresh(printable(output)), **attributes), inputs, [output])
        self._bodies[id(body)] = body
        self._added[id(body)].append((before, node))
        return output

    def rename_last(self, body: Body, output: str) -> None:
        """Give another name to the output of the node that was added last."""
        _, node = self._added[id(body)][-1]
        replace_strings([node], {"output": {node.output[0]: output}})

    def add_tensor(self, body: Body, name: str, tensor: TensorProto) -> str:
        """Store a tensor under a new name. Returns the name."""
        if not isinstance(body, GraphProto):
            return self.add_node(body, 0, "Constant", [], name, value=tensor)
        tensor.name = name
        body.initializer.append(tensor)
        return name

    def finish(self) -> None:
        for key, added in self._added.items():
            nodes = self._bodies[key].node
            ranks = [*range(len(nodes)), *(before - 0.5 for before, _ in added)]
            nodes.extend([node for _, node in added])
            reorder(nodes, sorted(range(len(ranks)), key=ranks.__getitem__))
        version = opset_version(self._model)
        for function in self._model.functions:
            if version and opset_version(function) is None:
                set_opset_version(function, "", version)


def tensor_of(section: Section, dims: Sequence[int]) -> TensorProto:
    tensor = TensorProto(data_type=section.element.number, dims=dims)
    tensor.raw_data = section.data  # type: ignore[assignment]  # that it takes a Blob is private
    return tensor


def at_least_opset(model: ModelProto, version: int) -> ModelProto:
    """The model itself if its opset is high enough, else a converted copy."""
    if (opset_version(model) or 0) >= version:
        return model
    from fastonnx.version_converter import convert_version

    return convert_version(model, version)


def unlist_initializers(model: ModelProto) -> None:
    """Before IR version 4, each initializer had to be listed as an input without being one. Leave that behind."""
    if model.ir_version < FIRST_IR_WITH_DEFAULTS:
        for graph in walk_bodies(model.graph):
            remove_inputs(graph, set(initializer_names(graph)).__contains__)
        model.ir_version = FIRST_IR_WITH_DEFAULTS


def remove_unused(model: ModelProto) -> None:
    """Drop the nodes and tensors that no output depends on."""
    for body in root_bodies(model):
        remove_dead_nodes(body)


def remove_inputs(graph: Body, is_removed: Callable[[str], bool]) -> list[str]:
    """Returns the names of those removed."""
    names = input_names(graph)
    keep_only(graph.input, [index for index, name in enumerate(names) if not is_removed(name)])
    return list(filter(is_removed, names))
