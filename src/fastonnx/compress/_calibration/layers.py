"""Products and convolutions seen alike: as rows of inputs times a matrix."""

from __future__ import annotations

from collections.abc import Hashable
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fastonnx._element_types import FLOAT
from fastonnx._symbolic import windows
from fastonnx.analysis import PlannedWeight
from fastonnx.compress._rounding import Floats
from fastonnx.graph import Node, Use, Value, Weight

_GEOMETRY = ("strides", "dilations", "pads", "auto_pad", "group")


class Layer(NamedTuple):
    """A weight, and the nodes that multiply their first input by it."""

    weight: Weight
    nodes: tuple[Node, ...]
    output_axis: int
    """Of the stored weight."""
    look_ups: tuple[Node, ...]
    """The Gather nodes that read it too, if it is a tied embedding."""

    @property
    def value(self) -> Value:
        assert self.weight.value is not None
        return self.weight.value

    @property
    def is_convolution(self) -> bool:
        return self.nodes[0].op == "Conv"

    @property
    def groups(self) -> int:
        return int(self.nodes[0].attributes.get("group", 1))

    @property
    def outputs(self) -> int:
        return self.weight.shape[self.output_axis]

    @property
    def depth(self) -> int:
        """How many products each output sums."""
        return self.weight.elements // self.outputs

    @property
    def channels(self) -> int:
        """Of the input."""
        return self.depth // self.taps * self.groups

    @property
    def taps(self) -> int:
        return prod(self.weight.shape[2:])

    @property
    def input_key(self) -> Hashable:
        """Equal for layers whose rows are the same."""
        views = ((node.input(0), node.graph, *map(node.attributes.get, _GEOMETRY)) for node in self.nodes)
        return frozenset(views), self.weight.shape[2:], self.depth

    @property
    def bias(self) -> Use | None:
        """The input that adds a float32 constant to each output, or in a convolution could."""
        node = self.nodes[0]
        is_scaled = any(node.attributes.get(name, 1) != 1 for name in ("alpha", "beta"))
        if len(self.nodes) > 1 or is_scaled or node.output.elem_type != FLOAT.number:
            return None
        use, after = Use(node, 2), node.output.only_reader
        if node.op == "MatMul" and after is not None and after.op == "Add":
            use = Use(after, int(after.input(0) is node.output))
        if (value := use.node.input(use.slot)) is None:
            return use if self.is_convolution else None
        return use if value.tensor is not None and list(value.tensor.dims) == [self.outputs] else None

    def rows(self, node: Node, x: NDArray[Any], most: int, random: np.random.Generator) -> Floats:
        """A sample of what the node multiplies by the matrix. A convolution's are [channel, tap], group by group."""
        places = x.reshape(-1, 1, x.shape[-1]) if not self.is_convolution else self._patches(node, x)
        grid = places.shape[: 2 if not self.is_convolution else x.ndim - 1]
        if prod(grid) > most:
            places = places[np.unravel_index(np.sort(random.choice(prod(grid), most, replace=False)), grid)]
        return np.array(places, np.float32).reshape(-1, self.depth * self.groups)

    def _patches(self, node: Node, x: NDArray[Any]) -> NDArray[Any]:
        """A view with the axes [batch, *positions, channel, *taps]."""
        get = node.attributes.get
        sides = windows(
            self.weight.shape[2:], get("strides", ()), get("dilations", ()), get("pads", ()), get("auto_pad", "")
        )
        padding = [side.padding(size) for side, size in zip(sides, x.shape[2:], strict=True)]
        x = np.pad(x, [(0, 0), (0, 0), *padding]) if np.any(padding) else x
        extents: Any = [side.extent for side in sides]
        view: Any = sliding_window_view(x, extents, tuple(range(2, x.ndim)))
        steps = [*(side.stride for side in sides), *(side.dilation for side in sides)]
        patches: NDArray[Any] = view[(..., *(slice(None, None, step) for step in steps))]
        return np.moveaxis(patches, 1, x.ndim - 1)


def layer_of(planned: PlannedWeight) -> Layer | None:
    """None for a table, and for a product that is not plain. What a function does depends on its call."""
    weight, uses = planned
    products = [use for use in uses if use.node.op != "Gather"]
    if not products or len({use.channel_axis for use in uses}) > 1:
        return None
    for node, slot, _, through in products:
        if node.op == "Conv":
            is_plain = not any(each.op == "Transpose" for each in through)
        else:
            is_plain = node.op in ("MatMul", "Gemm") and len(weight.shape) == 2 and not node.attributes.get("transA")
        is_alike = node.attributes.get("group") == products[0].node.attributes.get("group")
        if not (is_plain and is_alike and slot == 1) or node.graph.root.is_function:
            return None
    look_ups = tuple(use.node for use in uses if use.node.op == "Gather")
    return Layer(weight, tuple(dict.fromkeys(use.node for use in products)), products[0].channel_axis, look_ups)
