"""Types at the given sizes, and the costs of nodes, each worked out once for a model's repeated layers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from fastonnx import op_types
from fastonnx._graph import Body
from fastonnx._symbolic import UNTYPED, Contradiction, Dim, Formula, Tensor, Type, substitute, unmarked
from fastonnx.analysis._costs import Cost, node_cost
from fastonnx.analysis._figures import Amount, Uncountable
from fastonnx.analysis._nodes import KNOWN_DOMAINS, as_text, attributes_of
from fastonnx.analysis._operands import Operands, value_bytes

_RELAYING = {"conversion", "copy", "pointwise_or_elementwise"}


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


class Pricer:
    def __init__(self, dims: Mapping[str, int]) -> None:
        self._dims = dims
        self._sized: dict[Type, Sized] = {}
        self._prices: dict[tuple[Any, ...], Price] = {}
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

    def price(self, body: Body, position: int, signature: tuple[Any, ...]) -> Price:
        """`signature` is the domain, the operator, the serialised attributes or None, and the types in and out."""
        price = self._prices.get(signature)
        if price is None:
            domain, op_type, attributes, inputs, outputs = signature
            node = Operands(as_text(op_type), inputs, outputs, attributes_of(body.node[position]))
            categories = op_types.categories(op_type) if domain in KNOWN_DOMAINS else frozenset()
            relays = bool(categories & _RELAYING) and not categories & {"modifier", "generator"}
            price = Price(node_cost(domain, node), relays or (domain, op_type) == ("", "Identity"), _unpacked(node))
            if attributes is not None:
                self._prices[signature] = price
        return price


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
