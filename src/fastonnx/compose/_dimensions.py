"""Keeping one dimension name to one size when two graphs become one. Runtimes reuse buffers on the strength of that."""

from collections import defaultdict
from collections.abc import Iterable

from fastonnx._graph import NameSource
from fastonnx._proto import GraphProto, TensorShapeProto, TypeProto, find_messages
from fastonnx._symbolic import (
    UNKNOWN,
    Dim,
    Formula,
    is_identifier,
    parse_dim,
    read_type,
    substitute,
    symbol,
    symbol_name,
)
from fastonnx.graph import decoded, set_text


def separate_dimensions(first: GraphProto, second: GraphProto, links: Iterable[tuple[TypeProto, TypeProto]]) -> None:
    """Renames in `second` the dimensions that `first` names too. `links` has the types at both ends of each connection.

    A name that the connections tie to one size of `first` becomes that size, and any other gets a suffix.
    """
    own = _named_dimensions(second)
    theirs, ours = ({decoded(dim.dim_param) for dim in dims} for dims in (_named_dimensions(first) if own else (), own))
    taken, used = _symbols(theirs), _symbols(ours)
    tied, names = _tied_sizes(links), NameSource(taken | used)
    sizes = {name: tied[name] if name in tied else symbol(names.fresh(name)) for name in sorted(taken & used)}
    changes = {text: new for text in ours if (new := _respelled(text, sizes, text in theirs)) != text}
    for dim in own if changes else ():
        new = changes.get(decoded(dim.dim_param), dim.dim_param)
        if isinstance(new, int):
            dim.dim_value = new
        elif new is None:
            dim.ClearField("dim_param")
        elif new != dim.dim_param:
            set_text(dim, "dim_param", new)


def _named_dimensions(graph: GraphProto) -> list[TensorShapeProto.Dimension]:
    return find_messages(graph, TensorShapeProto.Dimension, having="dim_param")


def _symbols(texts: Iterable[str]) -> set[str]:
    return {name for size in map(parse_dim, texts) if isinstance(size, Formula) for name in size.symbols}


def _tied_sizes(links: Iterable[tuple[TypeProto, TypeProto]]) -> dict[str, Dim]:
    found: dict[str, set[Dim]] = defaultdict(set)
    for source, target in links:
        given, declared = list(read_type(source).all_dims()), list(read_type(target).all_dims())
        for size, dim in zip(given, declared, strict=True) if len(given) == len(declared) else ():
            if size is not UNKNOWN and (name := symbol_name(dim)):
                found[name].add(size)
    return {name: sizes.pop() for name, sizes in found.items() if len(sizes) == 1}


def _respelled(text: str, sizes: dict[str, Dim], is_shared: bool) -> str | int | None:
    """None for a size that is left unnamed, as `?` is if both graphs have one."""
    old = parse_dim(text)
    if old is UNKNOWN:
        return None if is_shared else text
    try:
        new = substitute(old, sizes)
    except ZeroDivisionError:
        return None
    if new == old:
        return text
    if isinstance(new, int):
        return new if 0 <= new < 2**63 else None
    is_writable = new is not UNKNOWN and all(map(is_identifier, new.symbols))
    return symbol_name(new) or (str(new) if is_writable else None)
