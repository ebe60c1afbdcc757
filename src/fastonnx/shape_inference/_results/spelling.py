"""Which of a model's own names for sizes stay when inferred types are written over declared ones."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from fastonnx._proto import TensorShapeProto, TypeProto, find_messages
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Formula,
    Type,
    decode_type,
    is_identifier,
    merge,
    merge_dims,
    parse_dim,
    plain_type,
    read_dim,
    symbol_name,
    write_type,
)
from fastonnx.shape_inference._engine.constraints import type_string
from fastonnx.shape_inference._engine.fresh import PREFIX

if TYPE_CHECKING:
    from fastonnx.shape_inference._results.writing import TypeAnnotator


def declared_spellings(protos: Iterable[TypeProto]) -> dict[Dim, str]:
    """How the types spell each of their symbolic sizes. Others are to be given the same text."""
    dims = [dim for proto in protos for dim in find_messages(proto, TensorShapeProto.Dimension, having="dim_param")]
    return {size: dim.dim_param for dim in reversed(dims) if (size := read_dim(dim)) is not UNKNOWN}


def is_writable(dim: Formula) -> bool:
    """Whether its text reads back as the same formula."""
    return all(map(is_identifier, dim.symbols)) and (len(str(dim)) < 100 or parse_dim(str(dim)) is dim)


def revised(old: bytes, known: Type, annotator: TypeAnnotator, is_interface: bool) -> bytes:
    """A serialised type, brought up to what is known. The names in the model's outputs hold best."""
    plain = plain_type(old)
    declared = plain or decode_type(old)
    try:
        final = merge(known, declared, partial(_interface_dim if is_interface else _inner_dim, annotator))
    except Contradiction:
        final = known
    if final is declared or not type_string(final):
        return old
    if plain:
        return annotator.encode(final)
    proto = TypeProto.FromString(old)
    write_type(final, proto, annotator.__getitem__)
    return proto.SerializeToString()


def _inner_dim(annotator: TypeAnnotator, found: Dim, said: Dim) -> Dim:
    """A name of the model's own gives way to a formula, but not to a made-up name."""
    if isinstance(found, int) or found is UNKNOWN or found is said:
        return merge_dims(found, said)
    symbols = annotator.engine.symbols
    made_up = symbol_name(found) in symbols.sources or annotator.own_text(found) is None
    kept = made_up or not (annotator.formulas or PREFIX in str(said))
    if kept and isinstance(said, Formula) and said.symbols and said.symbols.isdisjoint(symbols.reserved()):
        return said
    return found


def _interface_dim(annotator: TypeAnnotator, found: Dim, said: Dim) -> Dim:
    made_up = (symbol_name(said) or "").startswith(PREFIX)
    return _inner_dim(annotator, found, said) if made_up else merge_dims(found, said)
