"""Which nodes use a weight: in subgraphs, in functions that it is passed to, and behind nodes that only relay it."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from fastonnx._graph import (
    Body,
    FunctionKey,
    FunctionTable,
    canonical_domain,
    defined_names,
    output_names,
    root_bodies,
    subgraphs_by_position,
)
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import FunctionProto, ModelProto, NodeProto, Projection
from fastonnx.analysis._nodes import KNOWN_DOMAINS, attributes_of
from fastonnx.analysis._weights import Weight, body_weights

_NODE = Projection(NodeProto, "name", "domain", "op_type", "overload", "input", "output")
_DEQUANTIZING = ("DequantizeLinear", "DequantizePacked", "QuantizeLinear")

_Value: TypeAlias = tuple[int, str]  # The id of the body that defines it, and its name.


@dataclass(eq=False, slots=True)
class Site:
    """A node, undecoded, and where it is."""

    name: str
    key: FunctionKey
    outputs: tuple[str, ...]
    body: Body = field(repr=False)
    position: int
    in_function: bool

    @property
    def node(self) -> NodeProto:
        return self.body.node[self.position]


class Reading(NamedTuple):
    """One use of a weight."""

    site: Site | None
    """None if it is the output of a graph or a function."""
    input: int
    axes: tuple[int, ...]
    """For each axis as the node sees it, the stored tensor's axis."""
    through: tuple[Site, ...]
    """The relaying nodes and the calls on the way."""
    dequantized: bool


class Readers:
    """Every node of a model as a `Site`, every weight, and the uses of each weight."""

    def __init__(self, model: ModelProto) -> None:
        self.functions = FunctionTable(model.functions)
        self.sites: list[Site] = []
        self.weights: list[Weight] = []
        self._readers: dict[_Value, list[tuple[Site | None, int]]] = defaultdict(list)
        for root in root_bodies(model):
            pending: list[tuple[Body, ChainMap[str, int]]] = [(root, ChainMap())]
            while pending:
                body, outer = pending.pop()
                scope = outer.new_child(dict.fromkeys(defined_names(body), id(body)))
                self._add(body, scope, isinstance(root, FunctionProto))
                nested = [graph for graphs in subgraphs_by_position(body).values() for graph in graphs]
                pending += [(graph, scope) for graph in reversed(nested)]

    def _add(self, body: Body, scope: ChainMap[str, int], in_function: bool) -> None:
        self.weights += body_weights(body, self.functions)
        own = scope.maps[0]
        for position, (name, domain, op_type, overload, inputs, outputs) in enumerate(_NODE.rows(body, "node")):
            site = Site(name, (canonical_domain(domain), op_type, overload), outputs, body, position, in_function)
            self.sites.append(site)
            for index, value in enumerate(inputs):
                self._readers[own.get(value) or scope.get(value, 0), value].append((site, index))
        for index, value in enumerate(output_names(body)):
            self._readers[scope.get(value, 0), value].append((None, index))

    def of(self, weight: Weight, is_use: Callable[[Site], bool]) -> Iterator[Reading]:
        """The uses of a weight.

        Identity, Cast, Transpose, (de)quantisation and calls are looked through. They are uses too if `is_use` says so.
        """
        if weight.source == "attribute":
            return
        start = (id(weight.body), weight.name)
        pending = [(start, Reading(None, 0, tuple(range(len(weight.shape))), (), False))]
        seen = {start}
        while pending:
            value, so_far = pending.pop()
            for site, index in self._readers.get(value, ()):
                onward = site and len(so_far.through) < MAX_NESTING and self._relay(site, index, so_far)
                if not onward or (site and is_use(site)):
                    yield Reading(site, index, so_far.axes, so_far.through, so_far.dequantized)
                if onward and onward[0] not in seen:
                    seen.add(onward[0])
                    pending.append(onward)

    def _relay(self, site: Site, index: int, so_far: Reading) -> tuple[_Value, Reading] | None:
        domain, op_type, _ = site.key
        axes, dequantized = so_far.axes, so_far.dequantized
        if site.key in self.functions:
            function = self.functions[site.key]
            if index >= len(function.input):
                return None
            value = (id(function), function.input[index])
        elif not site.outputs or domain not in KNOWN_DOMAINS:
            return None
        else:
            value = (id(site.body), site.outputs[0])
            if op_type == "Transpose":
                order = attributes_of(site.node).get("perm") or range(len(axes))[::-1]
                if not isinstance(order, tuple | range) or sorted(order) != list(range(len(axes))):
                    return None
                axes = tuple(axes[axis] for axis in order)
            elif op_type in _DEQUANTIZING and index == 0:
                dequantized = True
            elif op_type not in ("Identity", "Cast"):
                return None
        return value, Reading(None, 0, axes, (*so_far.through, site), dequantized)
