"""Whose fault it is when a kernel raises."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from fastonnx._graph import listed, printable, quote
from fastonnx._proto import TensorProto
from fastonnx._symbolic import UNTYPED, Contradiction, Tensor, Type, constant_type
from fastonnx.graph import Node, Value, as_stored
from fastonnx.reference._errors import EvaluationError, RuntimeImplementationError
from fastonnx.reference._kernels._value_types import type_of

_NO_MEMORY_HOLDS = 2**56  # Elements.


def explained(error: Exception, node: Node, inputs: Sequence[Any]) -> Exception:
    """The error to raise for what a kernel of ours raised. The node's shape rule says whether the model is at fault."""
    from fastonnx.shape_inference import with_input_names

    known = {value: _type(node, value, given) for value, given in zip(node.inputs, inputs, strict=False) if value}
    pairs = [(value.name, each) for value, each in known.items() if each is not None]
    shown = f"; inputs: {listed(pairs, lambda pair: f'{quote(pair[0])} {pair[1]}')}" if pairs else ""
    if isinstance(error, MemoryError):
        return EvaluationError(f"there is not enough memory for it ({error}){shown}", str(node))
    if isinstance(error, ImportError):
        return type(error)(f"{node}: {error}", name=error.name)
    if fault := _contradiction(node, known) or (error if isinstance(error, Contradiction) else None):
        cause = with_input_names(fault.cause, [value.name if value else "" for value in node.inputs])
        return EvaluationError(f"{printable(cause)}{shown} [{fault.code}]", str(node))
    if isinstance(error, NotImplementedError):
        return RuntimeImplementationError(f"{node}: {error}{shown}")
    return RuntimeError(f"a bug in fastonnx: its kernel raised {error!r} at {node}{shown}")


def _type(node: Node, value: Value, given: Any) -> Type | None:
    """None for what the call of a function has omitted."""
    if given is not None or node.traits.sequences:
        return type_of(given)
    return constant_type(value.stored) if isinstance(value.stored, TensorProto) else None  # It is read in bands.


def _contradiction(node: Node, known: Mapping[Value, Type | None]) -> Contradiction | None:
    from fastonnx.shape_inference import NodeInferencer

    types: Any = {as_stored(value.name): known.get(value, UNTYPED) for value in node.reads}
    shapes = NodeInferencer({}).shapes(node.to_proto(), types, node.graph.opsets)
    for fault in shapes.faults:
        if len(fault.path) == 1:
            return Contradiction(fault.code, fault.cause)
    for value in filter(None, node.outputs):  # numpy has several ways to refuse a size that it cannot index.
        made = shapes.own_types.get(as_stored(value.name))  # type: ignore[arg-type]
        if (
            isinstance(made, Tensor)
            and prod([dim for dim in made.dims or () if type(dim) is int and dim]) > _NO_MEMORY_HOLDS
        ):
            return Contradiction("size-range", f"there is not enough memory for its output, which is {made}")
    return None
