"""Turning inputs into constants."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from typing import Any

from fastonnx._graph import GraphError, copy_of, quote
from fastonnx._proto import ModelProto, TensorProto
from fastonnx._symbolic import UNKNOWN, Dim, Formula, Tensor, shape_text
from fastonnx.editing._interface import fix_dims
from fastonnx.graph import (
    Data,
    Model,
    NodeWriter,
    Value,
    edit,
    element_of,
    erase_unused,
    one_of,
    replace_uses,
    tensor_of,
)

_OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul"}


def freeze_inputs(model: ModelProto, values: Mapping[str, Data]) -> None:
    """Turns inputs into constants. If it raises, the model is unchanged.

    A single number fills the input's shape, whose sizes a run then takes from the other inputs. An array must have the
    input's shape, and fixes its named sizes throughout the model. Either is converted to the input's element type.

    Raises:
        ValueError: a name is not an input's, the data does not fit it, or the other inputs do not imply a size.
    """
    inputs = Model(model).graph.inputs
    tensors = {name: _fitted(one_of(inputs, name, "input"), data) for name, data in values.items()}
    result = copy_of(model)
    if shapes := {name: list(tensor.dims) for name, tensor in tensors.items() if tensor.dims}:
        fix_dims(result, shapes)
    with edit(result) as graph:
        others = [value for value in graph.inputs if value.name not in tensors]
        with NodeWriter(graph, before=next(iter(graph), None)) as op:
            for name, tensor in tensors.items():
                _freeze(op, graph.value(name), tensor, others)
    model.CopyFrom(result)


def _fitted(value: Value, data: Data) -> TensorProto:
    declared = value.declared_type
    if not isinstance(declared, Tensor) or not declared.elem_type:
        raise GraphError(f"the input {quote(value.name)} is {declared}, and only a tensor can be frozen")
    try:
        return tensor_of(data, element_of(declared.elem_type))
    except (TypeError, ValueError) as error:
        raise type(error)(f"the input {quote(value.name)} is {declared}: {error}") from None


def _freeze(op: NodeWriter, value: Value, tensor: TensorProto, others: list[Value]) -> None:
    graph, name, declared = op.graph, value.name, value.declared_type
    dims = declared.dims if isinstance(declared, Tensor) else None
    graph.set_initializer(value, tensor)
    graph.remove_input(value)
    if not tensor.dims and dims != () and value.is_used:
        filled = op.Expand(value, _shape(op, name, dims, others))
        replace_uses(value, filled)
        if value.name == name:
            value.name, filled.name = graph.fresh_name(f"{name}_fill"), name
    erase_unused([value])


def _shape(op: NodeWriter, name: str, dims: tuple[Dim, ...] | None, others: list[Value]) -> Any:
    """The input's shape, as numbers or as computed from the shapes of the others."""
    if dims is None or UNKNOWN in dims:
        raise GraphError(f"a size of the input {quote(name)} has no name, so a number cannot fill it: give an array")
    if all(isinstance(dim, int) for dim in dims):
        return list(dims)
    declared = {each: known.dims for each in others if isinstance(known := each.declared_type, Tensor) and known.dims}
    for other, its_dims in declared.items():
        if its_dims == dims:
            return op.Shape(other)
    axes = {str(dim): (each, axis) for each in reversed(declared) for axis, dim in enumerate(declared[each])}

    def size(text: str) -> Value:
        if text in axes:
            return op.Gather(op.Shape(axes[text][0]), [axes[text][1]])  # type: ignore[no-any-return]
        match _parsed(text):
            case ast.Constant(int(number)):
                return op.constant([number])
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return op.call(_OPERATORS[type(operator)], size(ast.unparse(left)), size(ast.unparse(right)))  # type: ignore[no-any-return]
        raise GraphError(
            f"the input {quote(name)} has the shape {shape_text(dims)}, and no other input has the size {quote(text)}: "
            "fix that size too, or give an array"
        )

    return op.Concat(*[size(str(dim)) if isinstance(dim, Formula) else [dim] for dim in dims], axis=0)


def _parsed(formula: str) -> ast.expr | None:
    try:
        return ast.parse(formula, mode="eval").body
    except (SyntaxError, ValueError):  # A name that is no identifier.
        return None
