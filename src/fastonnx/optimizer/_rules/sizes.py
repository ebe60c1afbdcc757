"""The arithmetic on sizes that exporters write out, shortened by what inference knows."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence

from fastonnx._element_types import BOOL, ELEMENT_TYPES, INT64, is_integer
from fastonnx._symbolic import UNKNOWN, Dim, Tensor, Type
from fastonnx.graph import Graph, Model, Node, NodeWriter, Value, erase_unused, replace_uses, sorted_nodes, tensor_of
from fastonnx.optimizer._facts import byte_size, is_formula, is_plain
from fastonnx.optimizer._rules.folding import replace_by_constant
from fastonnx.optimizer._steps import Pass
from fastonnx.optimizer._tensors import SMALL_BYTES

_SHAPE_SLICES_SINCE = 15
_LONGEST_VECTOR = 8


@Pass
def known_sizes(model: Model) -> int:
    """A size that the shapes decide becomes a constant."""
    count = 0
    for node in list(model.all_nodes()):
        value = node.outputs[0] if len(node.outputs) == 1 and not node.is_erased else None
        known = None if value is None else _contents(value)
        if value is None or known is None or node.op in ("Constant", "Identity") or not value.is_used:
            continue
        if known.ints is not None and (byte_size(value) or 0) <= SMALL_BYTES:
            tensor = tensor_of(known.ints, ELEMENT_TYPES[known.elem_type])
            tensor.dims[:] = known.shape  # type: ignore[assignment]
            replace_by_constant(value, tensor)
            erase_unused([value])
            count += 1
    return count


@Pass
def equal_sizes(model: Model) -> int:
    """Sizes with equal formulas are computed once, and in the fewest steps."""
    return sum(_Sources().shorten(root) for root in model.roots)


def _contents(value: Value) -> Tensor | None:
    """The type of a tensor of integers or truth values, if all its elements are known."""
    known = value.type
    if type(known) is not Tensor or not known.value or UNKNOWN in known.value:
        return None
    return known if is_integer(known.elem_type) or known.elem_type == BOOL.number else None


class _Sources:
    """Where sizes can be had, at the node that a walk in the order of the graph has come to."""

    def __init__(self, outer: _Sources | None = None) -> None:
        self._values: ChainMap[Type, Value] = outer._values.new_child() if outer else ChainMap()
        self._shaped: ChainMap[tuple[Dim, ...], Value] = outer._shaped.new_child() if outer else ChainMap()
        # For a size: the tensors with such an axis, one for each shape.
        self._having: dict[Dim, list[Value]] = {dim: each[:] for dim, each in outer._having.items()} if outer else {}

    def shorten(self, graph: Graph) -> int:
        count = 0
        for given in graph.inputs:
            self._note(given)
        for node in sorted_nodes(graph):
            if node.is_erased:
                continue
            for subgraph in node.subgraphs:
                count += _Sources(self).shorten(subgraph)
            for value in node.outputs:
                if value is not None and not value.is_erased:
                    better = self._better(node, value) if value.is_used and _contents(value) else None
                    if better is not None:
                        replace_uses(value, better, equal=True)
                        erase_unused([value])
                        count += 1
                    self._note(better or value)
        return count

    def _note(self, value: Value) -> None:
        known = value.type
        if _contents(value) and ((former := self._values.get(known)) is None or former.is_erased):
            self._values[known] = value
        if type(known) is Tensor and known.dims and UNKNOWN not in known.dims:
            former = self._shaped.get(known.dims)
            if former is None or former.is_erased:
                self._shaped[known.dims] = value
                for dim in set(filter(is_formula, known.dims)):
                    if len(having := self._having.setdefault(dim, [])) < _LONGEST_VECTOR:
                        having.append(value)

    def _value(self, known: Type) -> Value | None:
        found = self._values.get(known)
        return None if found is None or found.is_erased else found

    def _better(self, node: Node, value: Value) -> Value | None:
        known = value.type
        assert isinstance(known, Tensor)
        sizes = known.sizes or ()
        if not any(map(is_formula, sizes)) or not is_plain(node) or (value.is_output and node.op == "Identity"):
            return None
        if (earlier := self._value(known)) is not None:
            return earlier
        if known.elem_type != INT64.number or known.rank != 1 or len(sizes) > _LONGEST_VECTOR:
            return None
        op = NodeWriter(node.graph, before=node)
        made = self._from_a_shape(op, node, sizes) or self._from_pieces(op, node, sizes)
        if made is not None and made.producer is not None:
            made.producer.take_description(node)
        return made

    def _from_a_shape(self, op: NodeWriter, node: Node, sizes: Sequence[Dim]) -> Value | None:
        """As some axes of the earliest tensor that has them."""
        whole = self._shaped.get(tuple(sizes))
        tensors = [whole] if whole is not None else []
        if op.graph.opset() >= _SHAPE_SLICES_SINCE:
            tensors += self._having.get(next(filter(is_formula, sizes)), ())
        source = node.inputs[0] if node.op == "Shape" else None
        if source is not None and (source.producer is None or source.only_reader is not node):
            return None  # It is one step, and nothing is computed just for it.
        for tensor in tensors:
            dims = () if tensor.is_erased or tensor is source else tensor.shape or ()
            if source is not None and dims and not tensor.is_used:
                continue
            for start in range(len(dims) - len(sizes) + 1):
                if list(dims[start : start + len(sizes)]) == list(sizes):
                    stop = start + len(sizes)
                    return op.Shape(tensor, start=start or None, end=None if stop == len(dims) else stop)
        return None

    def _from_pieces(self, op: NodeWriter, node: Node, sizes: Sequence[Dim]) -> Value | None:
        """By joining constants and sizes that are at hand, where the node took a longer way."""
        if node.op in ("Shape", "Concat", "Gather") or len(sizes) < 2:
            return None
        pieces: list[Value | list[Dim]] = []
        for size in sizes:
            if not is_formula(size):
                last = pieces[-1] if pieces else None
                last.append(size) if isinstance(last, list) else pieces.append([size])
            elif (piece := self._value(Tensor(INT64.number, [1], [size]))) is not None:
                pieces.append(piece)
            else:
                return None
        return op.Concat(*pieces, axis=0)
