"""Writes what was inferred into the graphs that it was inferred from."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from fastonnx._proto import TensorShapeProto, TypeProto, direct, find_messages
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Formula,
    Tensor,
    Type,
    decode_type,
    encode_tensor,
    is_identifier,
    is_plain,
    merge,
    merge_dims,
    parse_dim,
    read_dim,
    symbol_name,
    type_proto,
    write_type,
)
from fastonnx.shape_inference._engine.constraints import type_string
from fastonnx.shape_inference._engine.fresh import PREFIX, FreshSymbols, symbols_in
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.sweep import new_entries, stale_entries


def declared_spellings(protos: Iterable[TypeProto]) -> dict[Dim, str]:
    """How the types spell each of their symbolic sizes. Others are to be given the same text."""
    dims = [dim for proto in protos for dim in find_messages(proto, TensorShapeProto.Dimension, having="dim_param")]
    return {size: dim.dim_param for dim in reversed(dims) if (size := read_dim(dim)) is not UNKNOWN}


def _is_writable(dim: Formula) -> bool:
    """Whether its text reads back as the same formula."""
    return all(map(is_identifier, dim.symbols)) and (len(str(dim)) < 100 or parse_dim(str(dim)) is dim)


class _Texts(dict[Dim, str]):
    """What is written for each symbolic size. It is chosen when first asked for."""

    __slots__ = ("formulas", "spellings", "symbols")

    def __init__(self, spellings: dict[Dim, str], symbols: FreshSymbols, formulas: bool) -> None:
        self.spellings, self.symbols, self.formulas = spellings, symbols, formulas

    def __missing__(self, dim: Formula) -> str:
        text = self[dim] = self.own(dim) or self.symbols.unused_name()
        return text

    def own(self, dim: Formula) -> str | None:
        """None if it needs a made-up name."""
        text = self.spellings.get(dim) or symbol_name(dim)
        return str(dim) if text is None and self.formulas and _is_writable(dim) else text


class TypeAnnotator:
    def __init__(self, root: InferredBody, symbols: FreshSymbols, *, formulas: bool) -> None:
        self._root, self._symbols, self._formulas = root, symbols, formulas
        # In a plain type each name is spelled as it is.
        others = [encoded for _, encoded in root.declared_inputs if not is_plain(encoded)]
        self.texts = _Texts(declared_spellings(map(TypeProto.FromString, others)) if others else {}, symbols, formulas)
        self._encoded: dict[Type, bytes] = {}

    def write(self) -> None:
        """Function bodies are left alone: each call has other types."""
        pending = [self._root]
        while pending:
            scope = pending.pop()
            self._write_graph(scope)
            if scope.children:
                pending += [child for held in scope.children.values() for name, child in held.items() if name]

    def _write_graph(self, scope: InferredBody) -> None:
        graph, is_main = scope.body, scope is self._root
        described: set[str] = set()
        for field, entries, update in (
            ("input", () if is_main else scope.declared_inputs, self._update),
            ("value_info", scope.value_info, self._update),
            ("output", scope.declared_outputs, self._update_interface if is_main else self._update),
        ):
            for position, new in stale_entries(scope, entries, described, update) if entries else ():
                getattr(graph, field)[position].type.ParseFromString(new)
        names, payloads = new_entries(scope, described, self._encoded, self)
        if names:
            graph.MergeFrom(direct.value_infos(names, payloads))

    def encode(self, known: Type) -> bytes:
        """Empty for a type that is not complete, because runtimes refuse those."""
        if type(known) is Tensor and known.elem_type > 0:
            return encode_tensor(known, self.texts)
        return type_proto(known, self.texts.__getitem__).SerializeToString() if type_string(known) else b""

    def _update_interface(self, old: bytes, known: Type) -> bytes:
        return self._update(old, known, self._interface_dim)

    def _update(self, old: bytes, known: Type, choose: Callable[[Dim, Dim], Dim] | None = None) -> bytes:
        if not old:
            return self.encode(known)
        declared = decode_type(old)
        try:
            final = merge(known, declared, choose or self._inner_dim)
        except Contradiction:
            final = known
        if final is declared or not type_string(final):
            return old
        if is_plain(old):
            return self.encode(final)
        proto = TypeProto.FromString(old)
        write_type(final, proto, self.texts.__getitem__)
        return proto.SerializeToString()

    @cached_property
    def _input_symbols(self) -> set[str]:
        return {name for _, encoded in self._root.declared_inputs for name in symbols_in(decode_type(encoded))}

    def _inner_dim(self, found: Dim, said: Dim) -> Dim:
        """A name of the model's own gives way to a formula, but not to a made-up name."""
        if isinstance(found, int) or found is UNKNOWN:
            return merge_dims(found, said)
        made_up = symbol_name(found) in self._symbols.sources or self.texts.own(found) is None
        kept = made_up or not (self._formulas or PREFIX in str(said))
        if kept and isinstance(said, Formula) and said.symbols and said.symbols.isdisjoint(self._input_symbols):
            return said
        return found

    def _interface_dim(self, found: Dim, said: Dim) -> Dim:
        made_up = (symbol_name(said) or "").startswith(PREFIX)
        return self._inner_dim(found, said) if made_up else merge_dims(found, said)
