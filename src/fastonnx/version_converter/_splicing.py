"""Putting the nodes of recipes into a body, and clearing away what they no longer need."""

from __future__ import annotations

from collections.abc import Callable, Container

from fastonnx._element_types import DOUBLE, FLOAT, FLOAT16
from fastonnx._graph import (
    Body,
    call_keys,
    copy_of,
    declared_names,
    initializer_names,
    input_names,
    keep_only,
    replace_strings,
)
from fastonnx._graph.describe import printable
from fastonnx._graph.names import NODE_VALUES
from fastonnx._graph.order import reorder
from fastonnx._proto import GraphProto, NodeProto
from fastonnx.version_converter._rewrite import Recipe, stand_ins

_CONSTANT = ("", "Constant", "")
_FLOATS = (FLOAT16.number, FLOAT.number, DOUBLE.number)


class Splicer:
    """Nodes keep their positions until `finish`. The body gets one Constant for each distinct value."""

    def __init__(self, body: Body, fresh_name: Callable[[str], str]) -> None:
        self._body = body
        self._fresh_name = fresh_name
        self._constants: dict[bytes, str] = {}
        self._added: list[NodeProto] = []
        self._ranks: list[float] = []
        self.released: set[str] = set()

    def apply(self, recipe: Recipe, position: int, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
        names = dict(zip(stand_ins("i", inputs) + stand_ins("o", outputs), inputs + outputs, strict=True))
        self.released.update([names[name] for name in recipe.released])
        stem = printable(next(filter(None, outputs), ""))
        made = []
        for index, template in enumerate(recipe.nodes):
            value = template.attribute[0].SerializeToString() if template.op_type == "Constant" else None
            if value in self._constants and index != recipe.main:
                names[template.output[0]] = self._constants[value]
                continue
            for name in template.output:
                if name in recipe.hints:
                    names[name] = self._fresh_name(f"{stem}_{recipe.hints[name]}")
            made.append(copy_of(template))
            if index == recipe.main:
                main = made[-1]
                continue
            if value is not None:
                self._constants[value] = names[template.output[0]]
            self._added.append(made[-1])
            self._ranks.append(position - 0.25 if index < recipe.main else position + 0.25)
        replace_strings(made, {"input": names, "output": names})
        node = self._body.node[position]
        for field in ("input", "output", "attribute"):
            node.ClearField(field)
        node.MergeFrom(main)

    def finish(self) -> bool:
        """Returns whether any node was added."""
        if self._added:
            ranks = [*range(len(self._body.node)), *self._ranks]
            self._body.node.extend(self._added)
            reorder(self._body.node, sorted(range(len(ranks)), key=ranks.__getitem__))
        return bool(self._added)


def remove_unused(body: Body, unused: Container[str]) -> None:
    """Removes those Constant nodes and initializers, and the value_info of what is then not defined."""
    rows = NODE_VALUES.rows(body, "node")
    kept = [
        position
        for position, (key, (_, outputs)) in enumerate(zip(call_keys(body), rows, strict=True))
        if key != _CONSTANT or len(outputs) != 1 or outputs[0] not in unused
    ]
    keep_only(body.node, kept)
    defined = {*input_names(body), *(name for position in kept for name in rows[position][1])}

    def staying(names: list[str]) -> list[int]:
        return [position for position, name in enumerate(names) if name not in unused or name in defined]

    keep_only(body.value_info, staying(declared_names(body, "value_info")))
    if isinstance(body, GraphProto):
        keep_only(body.initializer, staying(initializer_names(body)[: len(body.initializer)]))


def non_float_constants(body: Body) -> list[int]:
    """The positions of the Constant nodes that need opset 9."""
    constants = [position for position, key in enumerate(call_keys(body)) if key == _CONSTANT]
    return [
        position
        for position in constants
        if len(body.node[position].output) == 1
        and any(each.HasField("t") and each.t.data_type not in _FLOATS for each in body.node[position].attribute)
    ]


def move_to_initializers(graph: GraphProto, positions: list[int]) -> None:
    for position in positions:
        node = graph.node[position]
        graph.initializer.append(next(each.t for each in node.attribute if each.HasField("t")))
        graph.initializer[-1].name = "?"
        replace_strings([graph.initializer[-1]], {"name": {"?": node.output[0]}})  # The name may be bytes.
    moved = set(positions)
    keep_only(graph.node, [position for position in range(len(graph.node)) if position not in moved])
