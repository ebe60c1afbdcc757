"""Putting the nodes of recipes into a body."""

from __future__ import annotations

from collections.abc import Callable

from fastonnx._graph import (
    Body,
    copy_of,
    declared_names,
    keep_only,
    printable,
    reorder,
    replace_strings,
)
from fastonnx._proto import NodeProto
from fastonnx.version_converter._rewrite import Recipe, stand_ins


class Splicer:
    """Nodes keep their positions until `finish`. The body gets one Constant for each distinct value."""

    def __init__(self, body: Body, fresh_name: Callable[[str], str]) -> None:
        self._body = body
        self._fresh_name = fresh_name
        self._constants: dict[bytes, str] = {}
        self._added: list[NodeProto] = []
        self._ranks: list[float] = []
        self._unmade: set[str] = set()
        self.released: set[str] = set()
        """The values that a node no longer reads."""

    def apply(self, recipe: Recipe, position: int, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> None:
        names = dict(zip(stand_ins("i", inputs) + stand_ins("o", outputs), inputs + outputs, strict=True))
        for name in recipe.released:
            (self.released if name.startswith("i") else self._unmade).add(names[name])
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
        if self._unmade:
            described = declared_names(self._body, "value_info")
            keep_only(
                self._body.value_info, [index for index, name in enumerate(described) if name not in self._unmade]
            )
        if self._added:
            ranks = [*range(len(self._body.node)), *self._ranks]
            self._body.node.extend(self._added)
            reorder(self._body.node, sorted(range(len(ranks)), key=ranks.__getitem__))
        return bool(self._added)
