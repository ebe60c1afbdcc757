"""Giving a model's inputs fixed sizes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from operator import index
from typing import TypeAlias

from fastonnx._graph import copy_of, expect, quote, quote_all
from fastonnx._proto import ModelProto, TensorShapeProto, ValueInfoProto, find_messages
from fastonnx._symbolic import Dim, Formula, read_dim, substitute, symbol_name
from fastonnx.shape_inference._engine.declared import declared_in

Sizes: TypeAlias = Mapping[str, int | Sequence[int]]


def input_symbols(model: ModelProto) -> list[str]:
    """The names in the shapes of the model's inputs, in order of first use."""
    dims = [dim for _, known in declared_in(model.graph, "input") for dim in known.all_dims()]
    return list(dict.fromkeys(name for dim in dims if isinstance(dim, Formula) for name in sorted(dim.symbols)))


def fix_input_sizes(model: ModelProto, sizes: Sizes) -> ModelProto:
    """A copy of the model, sharing its weights, with numbers in place of the given sizes wherever they are declared.

    `sizes` maps a dimension's name to a number, or an input's name to its whole shape, which also fixes dimensions that
    have no name. Run `infer_shapes` on the result to carry the numbers through the graph.

    Raises:
        ValueError: a name is not among the inputs', a size is negative, or sizes contradict each other or the model.
    """
    fixed = copy_of(expect(model, "model", ModelProto))
    symbols = input_symbols(model)
    inputs = {value.name: value for value in fixed.graph.input}
    texts = {dim.dim_param for value in inputs.values() for dim in _named_dims(value)}
    numbers: dict[str, int] = {}
    shapes = {}
    for name, size in sizes.items():
        if isinstance(size, Iterable):
            if name not in inputs:
                raise ValueError(f"the model has no input {quote(name)}; it has {quote_all(list(inputs)) or 'none'}")
            shapes[name] = [_checked(name, each) for each in size]
        elif name in symbols or name in texts:
            numbers[name] = _checked(name, size)
        else:
            raise ValueError(f"no input has a dimension named {quote(name)}; they have {quote_all(symbols) or 'none'}")
    for name, shape in shapes.items():
        for dim, size in zip(inputs[name].type.tensor_type.shape.dim, shape, strict=False):
            if symbol := symbol_name(read_dim(dim)):
                numbers.setdefault(symbol, size)
    for dim in _named_dims(fixed.graph):
        _put_numbers(dim, numbers)
    for name, shape in shapes.items():
        _set_shape(inputs[name], shape)
    return fixed


def _named_dims(root: object) -> list[TensorShapeProto.Dimension]:
    return find_messages(root, TensorShapeProto.Dimension, having="dim_param")


def _checked(name: str, size: int) -> int:
    if not 0 <= index(size) < 2**63:
        raise ValueError(f"the size of {quote(name)} must be a non-negative 64-bit integer, not {size}")
    return index(size)


def _put_numbers(dim: TensorShapeProto.Dimension, numbers: Mapping[str, int]) -> None:
    text, old = dim.dim_param, read_dim(dim)
    try:
        new: Dim = substitute(old, numbers)
    except ZeroDivisionError:
        raise ValueError(f"with these sizes, the dimension {quote(text)} divides by zero") from None
    if text in numbers:
        if isinstance(new, int) and new != numbers[text]:
            raise ValueError(f"{quote(text)} cannot be {numbers[text]}: the other sizes make it {new}")
        new = numbers[text]
    if isinstance(new, Formula):
        if new is not old:
            dim.dim_param = str(new)
    elif 0 <= new < 2**63:
        dim.dim_value = new
    else:
        raise ValueError(f"with these sizes, the dimension {quote(text)} would be {new}")


def _set_shape(value: ValueInfoProto, sizes: list[int]) -> None:
    if not value.type.HasField("tensor_type"):
        raise ValueError(f"the input {quote(value.name)} is not a tensor")
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        tensor.shape.SetInParent()
        for _ in sizes:
            tensor.shape.dim.add()
    if len(tensor.shape.dim) != len(sizes):
        raise ValueError(f"the input {quote(value.name)} has {len(tensor.shape.dim)} dimensions, not {len(sizes)}")
    for axis, (dim, size) in enumerate(zip(tensor.shape.dim, sizes, strict=True)):
        if isinstance(old := read_dim(dim), int) and old != size:
            raise ValueError(f"axis {axis} of the input {quote(value.name)} is already {old}, so it cannot be {size}")
        dim.dim_value = size
