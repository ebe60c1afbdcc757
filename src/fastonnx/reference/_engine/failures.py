"""Whose fault it is when a kernel raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastonnx._graph import listed, printable, quote
from fastonnx._proto import TensorProto
from fastonnx._symbolic import Contradiction, Type, constant_type
from fastonnx.graph import Node, Value, as_stored
from fastonnx.reference._errors import EvaluationError, RuntimeImplementationError
from fastonnx.reference._kernels._value_types import type_of


def explained(error: Exception, node: Node, inputs: Sequence[Any]) -> Exception:
    """The error to raise for what a kernel of ours raised. The node's shape rule says whether the model is at fault."""
    from fastonnx.shape_inference import with_input_names

    pairs = [(value.name, _type(value, given)) for value, given in zip(node.inputs, inputs, strict=False) if value]
    shown = f"; inputs: {listed(pairs, lambda pair: f'{quote(pair[0])} {pair[1]}')}" if pairs else ""
    if isinstance(error, MemoryError):
        return EvaluationError(f"there is not enough memory for it ({error}){shown}", str(node))
    if isinstance(error, ImportError):
        return type(error)(f"{node}: {error}", name=error.name)
    if fault := _contradiction(node, dict(pairs)) or (error if isinstance(error, Contradiction) else None):
        cause = with_input_names(fault.cause, [value.name if value else "" for value in node.inputs])
        return EvaluationError(f"{printable(cause)}{shown} [{fault.code}]", str(node))
    if isinstance(error, NotImplementedError):
        return RuntimeImplementationError(f"{node}: {error}{shown}")
    return RuntimeError(f"a bug in fastonnx: its kernel raised {error!r} at {node}{shown}")


def _type(value: Value, given: Any) -> Type:
    """A step that reads a weight in parts is not given it."""
    return constant_type(value.stored) if given is None and isinstance(value.stored, TensorProto) else type_of(given)


def _contradiction(node: Node, types: dict[str, Any]) -> Contradiction | None:
    from fastonnx.shape_inference import NodeInferencer

    if node.subgraphs:
        return None
    given: dict[Any, Any] = {as_stored(name): known for name, known in types.items()}
    faults = NodeInferencer({}).shapes(node.to_proto(), given, node.graph.opsets).faults
    return Contradiction(faults[0].code, faults[0].cause) if faults else None
