"""Writes what was inferred into the graphs that it was inferred from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter

from fastonnx._proto import GraphProto, Projection, TensorShapeProto, TypeProto, ValueInfoProto, direct, find_messages
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Formula,
    Tensor,
    Type,
    is_identifier,
    merge,
    merge_dims,
    parse_dim,
    read_dim,
    symbol_name,
    type_proto,
    write_type,
)
from fastonnx.shape_inference._engine.constraints import type_string
from fastonnx.shape_inference._engine.declared import decode_type, encoded_types
from fastonnx.shape_inference._engine.fresh import PREFIX, FreshSymbols
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.sweep import new_entries, stale_entries

_TYPE = Projection(ValueInfoProto, "type")
_VALUE_INFO = GraphProto.DESCRIPTOR.fields_by_name["value_info"].number


def declared_spellings(protos: Iterable[TypeProto]) -> dict[Dim, str]:
    """How the types spell each of their symbolic sizes. Others are to be given the same text."""
    dims = [dim for proto in protos for dim in find_messages(proto, TensorShapeProto.Dimension, having="dim_param")]
    return {size: dim.dim_param for dim in reversed(dims) if (size := read_dim(dim)) is not UNKNOWN}


def _is_writable(dim: Formula) -> bool:
    """Whether its text reads back as the same formula."""
    return all(map(is_identifier, dim.symbols)) and (len(str(dim)) < 100 or parse_dim(str(dim)) is dim)


class TypeAnnotator:
    def __init__(self, root: InferredBody, symbols: FreshSymbols, *, formulas: bool) -> None:
        assert isinstance(root.body, GraphProto)
        self._root, self._symbols, self._formulas = root, symbols, formulas
        inputs = {encoded for _, encoded in encoded_types(root.body, "input")}
        self._spellings = declared_spellings(map(TypeProto.FromString, sorted(inputs)))
        self._input_symbols = {name for dim in self._spellings if isinstance(dim, Formula) for name in dim.symbols}
        self._aliases: dict[Formula, str] = {}
        self._encoded: dict[Type, bytes] = {}

    def write(self) -> None:
        """Function bodies are left alone: each call has other types."""
        pending = [self._root]
        while pending:
            scope = pending.pop()
            self._write_graph(scope)
            pending += [child for held in scope.children.values() for name, child in held.items() if name]

    def _write_graph(self, scope: InferredBody) -> None:
        graph, is_main = scope.body, scope is self._root
        described: set[str] = set()
        for field in ("value_info", "output") if is_main else ("input", "value_info", "output"):
            entries = encoded_types(graph, field)
            described.update(map(itemgetter(0), entries))
            choose = self._interface_dim if is_main and field == "output" else self._inner_dim
            for position, new in stale_entries(scope, entries, partial(self._update, choose)):
                getattr(graph, field)[position].type.ParseFromString(new)
        names, payloads = new_entries(scope, described, self._encoded, self._encode)
        if names:
            graph.MergeFromString(direct.entries(_VALUE_INFO, names, payloads))

    def _own_text(self, dim: Formula) -> str | None:
        text = self._spellings.get(dim) or symbol_name(dim)
        return str(dim) if text is None and self._formulas and _is_writable(dim) else text

    def _spell(self, dim: Formula) -> str:
        text = self._aliases.get(dim)
        if text is None:
            text = self._aliases[dim] = self._own_text(dim) or self._symbols.unused_name()
        return text

    def _encode(self, known: Type) -> bytes:
        """Empty for a type that is not complete, because runtimes refuse those."""
        if type(known) is Tensor and known.elem_type > 0:
            dims = known.dims and [dim if isinstance(dim, int) else self._spell(dim) for dim in known.dims]
            encoded: bytes | None = _TYPE(direct.value_info("", known.elem_type, dims))[0]
            if encoded is not None:
                return encoded
        return type_proto(known, self._spell).SerializeToString() if type_string(known) else b""

    def _update(self, choose: Callable[[Dim, Dim], Dim], old: bytes, known: Type) -> bytes:
        declared = decode_type(old)
        try:
            final = merge(known, declared, choose)
        except Contradiction:
            final = known
        if final is declared or not type_string(final):
            return old
        proto = TypeProto.FromString(old)
        write_type(final, proto, self._spell)
        return proto.SerializeToString()

    def _inner_dim(self, found: Dim, said: Dim) -> Dim:
        """A name of the model's own gives way to a formula, but not to a made-up name."""
        if isinstance(found, int) or found is UNKNOWN:
            return merge_dims(found, said)
        made_up = symbol_name(found) in self._symbols.sources or self._own_text(found) is None
        kept = made_up or not (self._formulas or PREFIX in str(said))
        if kept and isinstance(said, Formula) and said.symbols and said.symbols.isdisjoint(self._input_symbols):
            return said
        return found

    def _interface_dim(self, found: Dim, said: Dim) -> Dim:
        made_up = (symbol_name(said) or "").startswith(PREFIX)
        return self._inner_dim(found, said) if made_up else merge_dims(found, said)
