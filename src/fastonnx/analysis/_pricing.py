"""Types at the given sizes, and the costs of nodes, each worked out once for a model's repeated layers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastonnx._symbolic import UNTYPED, Contradiction, Dim, Formula, Tensor, Type, substitute, unmarked
from fastonnx.analysis._costs import Cost, node_cost
from fastonnx.analysis._figures import Amount, Uncountable
from fastonnx.analysis._operands import Operands, value_bytes
from fastonnx.analysis._operators import work_of
from fastonnx.graph import Node, Operator, Reference

_ALSO_RELAYING = ("BitCast", "Constant", "Pack", "ScatterElements", "ScatterND", "Unpack", "ai.onnx.ml.Scaler")


class Sized(NamedTuple):
    """A type at the given sizes."""

    type: Type
    nbytes: Amount | None
    is_known: bool
    """Whether inference follows its contents, as in the arithmetic on shapes."""
    is_impossible: bool = False


class Price(NamedTuple):
    cost: Cost
    relays: bool
    """Whether, given only weights, its result is still a weight."""
    unpacked: tuple[int, int] | None
    """If an input's bytes hold narrower values: which input, and how many values."""
    sizes: tuple[Sized, ...]
    """For each output."""
    types: tuple[Type, ...]
    """For each output that is not omitted."""


@dataclass(eq=False, slots=True)
class Call:
    """All calls of one function with the same attributes."""

    attributes: Mapping[str, Any]


def attributes_in(call: Call | None, node: Node) -> Mapping[str, Any]:
    """The node's, with the call's values for references."""
    given = {} if call is None else call.attributes
    bound = dict(node.operator.defaults)
    for name, value in node.given_attributes.items():
        if not isinstance(value, Reference):
            bound[name] = value
        elif value.name in given:
            bound[name] = given[value.name]
    return bound


class Pricer:
    def __init__(self, dims: Mapping[str, int]) -> None:
        self._dims = dims
        self._sized: dict[Type, Sized] = {}
        self._prices: dict[tuple[Any, ...], Price] = {}
        self._calls: dict[tuple[Any, ...], Call] = {}
        self.symbols: dict[str, str] = {}
        """Every symbol so far, bound or not, with the name of the first value that had it."""

    def sized(self, known: Type, name: str) -> Sized:
        if known not in self._sized:
            self._sized[known] = self._bind(known, name)
        return self._sized[known]

    def _bind(self, known: Type, name: str) -> Sized:
        def note(dim: Dim) -> Dim:
            for symbol in sorted(dim.symbols) if isinstance(dim, Formula) else ():
                self.symbols.setdefault(symbol, name)
            return dim

        known.map_dims(note)  # Unlike all_dims, it reaches contents and the lengths of sequences.
        try:
            bound = known.map_dims(lambda dim: unmarked(substitute(dim, self._dims))) if self._dims else known
        except (Contradiction, ZeroDivisionError):
            return Sized(UNTYPED, None, False, True)
        try:
            nbytes = value_bytes(bound)
        except Uncountable:
            nbytes = None
        return Sized(bound, nbytes, isinstance(known, Tensor) and bool(known.value))

    def price(self, node: Node, call: Call | None, types: Mapping[str, Type | None], runs: Amount) -> Price:
        """For all of the node's runs. `types` are by name, without the given sizes, and None for an omitted value."""
        operator, inputs = node.operator, node.inputs
        traits = operator.traits
        ignores_attributes = traits.elementwise or traits.control_flow or traits.generates
        signature: list[Any] = [operator, ignores_attributes or node.attribute_key, call, len(inputs), runs]
        for value in inputs + node.outputs:
            signature.append(value and types[value.name])
        price = self._prices.get(key := tuple(signature))
        if price is None:
            attributes = {} if ignores_attributes else attributes_in(call, node)
            price = self._prices[key] = self._new_price(node, attributes, signature[5:], runs)
        return price

    def call(self, node: Node, around: Call | None) -> Call:
        key = (node.operator, node.attribute_key, around)
        if key not in self._calls:
            self._calls[key] = Call(attributes_in(around, node))
        return self._calls[key]

    def _new_price(self, node: Node, attributes: Mapping[str, Any], types: list[Type | None], runs: Amount) -> Price:
        count, names = len(node.inputs), [value.name if value else "" for value in node.inputs + node.outputs]
        sizes = [self.sized(known or UNTYPED, name) for known, name in zip(types, names, strict=True)]
        bound = tuple([known and sized.type for known, sized in zip(types, sizes, strict=True)])
        operands = Operands(node.op_type, bound[:count], bound[count:], attributes)
        cost = Cost() if node.op == "Constant" else node_cost(node.operator, operands)
        if cost.problem and any(sized.is_impossible for sized in sizes):
            cost = cost._replace(problem="it cannot run at these sizes")
        given = tuple([sized.type for sized, value in zip(sizes[count:], node.outputs, strict=True) if value])
        return Price(cost.times(runs), _relays(node.operator), _unpacked(operands), tuple(sizes[count:]), given)


def _relays(operator: Operator) -> bool:
    work = work_of(operator)
    converts = work.casts or work.quantizes or work.dequantizes
    rearranges = work.moves and not (work.spreads or work.sequences)
    keeps_shape = work.elementwise or work.sweeps or work.normalizes
    return converts or rearranges or keeps_shape or operator.name in _ALSO_RELAYING


def _unpacked(node: Operands) -> tuple[int, int] | None:
    try:
        if node.op_type in ("MatMulNBits", "MatMulBnb4"):
            return 1, node.integer("K") * node.integer("N")
        if node.op_type in ("DequantizePacked", "Unpack"):
            count = node.result_size
        elif node.op_type == "GatherBlockQuantized" and value_bytes(node.inputs[0] or UNTYPED) == node.size(0):
            count = node.size(0) * (8 // max(node.integer("bits", 4), 1))
        else:
            return None
    except (Uncountable, IndexError):
        return None
    return (0, count) if isinstance(count, int) else None
