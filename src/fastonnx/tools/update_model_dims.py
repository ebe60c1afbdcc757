"""Setting the sizes of a model's inputs and outputs."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from fastonnx._graph import ValueIndex, copy_of, expect, initializer_names, quote, subgraphs, walk_bodies
from fastonnx._proto import GraphProto, ModelProto, NodeProto, TensorShapeProto, ValueInfoProto

__all__ = ["update_inputs_outputs_dims"]


def update_inputs_outputs_dims(
    model: ModelProto, input_dims: dict[str, list[Any]], output_dims: dict[str, list[Any]]
) -> ModelProto:
    """Set the axes of every input and output, in place, then check and return the model.

    Each axis is a size, a name, or a negative number for the new name `<value>_<axis>`. Inputs that have an
    initializer may be left out. Where an input's fixed size becomes a name, the shapes recorded for the values that
    depend on that input no longer hold, and are removed.

    Raises, before changing anything, KeyError for a value that is left out, IndexError for too many axes, TypeError for
    an axis of another type, and ValueError for a size that contradicts a fixed one or a new name that is in use.
    Raises ValidationError if the model is not valid.
    """
    from fastonnx.checker import check_model

    graph = expect(model, "model", ModelProto).graph
    values = (*graph.input, *graph.output, *graph.value_info)
    symbols = {dim.dim_param for value in values for dim in value.type.tensor_type.shape.dim}
    optional = set(initializer_names(graph))
    inputs = _new_shapes(
        [v for v in graph.input if v.name in input_dims or v.name not in optional], input_dims, symbols
    )
    outputs = _new_shapes(graph.output, output_dims, symbols)

    _forget_dependent_shapes(graph, [value.name for value, shape in inputs if _frees_an_axis(value, shape)])
    for value, shape in inputs + outputs:
        value.type.tensor_type.shape.CopyFrom(shape)
    check_model(model)
    return model


def _new_shapes(
    values: Iterable[ValueInfoProto], requested: dict[str, list[Any]], symbols: set[str]
) -> list[tuple[ValueInfoProto, TensorShapeProto]]:
    shapes = []
    for value in values:
        is_tensor = value.type.HasField("tensor_type")
        if is_tensor and value.name not in requested:
            raise KeyError(f"no axes are given for {quote(value.name)}")
        if axes := list(requested.get(value.name, ())):
            if not is_tensor:
                raise ValueError(f"{quote(value.name)} is not a tensor, so it has no axes to set")
            shapes.append((value, _new_shape(value, axes, symbols)))
    return shapes


def _new_shape(value: ValueInfoProto, axes: list[Any], symbols: set[str]) -> TensorShapeProto:
    shape = copy_of(value.type.tensor_type.shape)
    if not value.type.tensor_type.HasField("shape"):
        shape.dim.extend(TensorShapeProto.Dimension() for _ in axes)
    if len(axes) > len(shape.dim):
        raise IndexError(f"{len(axes)} axes are given for {quote(value.name)}, which has {len(shape.dim)}")
    for axis, (dim, size) in enumerate(zip(shape.dim, axes, strict=False)):
        place = f"axis {axis} of {quote(value.name)}"
        if isinstance(size, str):
            dim.dim_param = size
        elif not isinstance(size, Integral):
            raise TypeError(f"{place} must be an int or a str, not {type(size).__name__}")
        elif int(size) < 0:
            dim.dim_param = f"{value.name}_{axis}"
            if dim.dim_param in symbols:
                raise ValueError(f"the name {quote(dim.dim_param)} is in use: give a name for {place}")
        elif _is_fixed(dim) and dim.dim_value != int(size):
            raise ValueError(f"{place} is fixed at {dim.dim_value}, so it cannot be set to {size}")
        else:
            dim.dim_value = int(size)
    return shape


def _is_fixed(dim: TensorShapeProto.Dimension) -> bool:
    return dim.HasField("dim_value") and dim.dim_value >= 0  # some exporters write -1 for an unknown size


def _frees_an_axis(value: ValueInfoProto, shape: TensorShapeProto) -> bool:
    pairs = zip(value.type.tensor_type.shape.dim, shape.dim, strict=False)
    return any(_is_fixed(old) and not _is_fixed(new) for old, new in pairs)


def _forget_dependent_shapes(graph: GraphProto, freed: list[str]) -> None:
    if not freed:
        return
    index = ValueIndex(graph)
    dependent, reached, pending = set(freed), dict[int, NodeProto](), list(freed)
    while pending:
        for node in index.consumers(pending.pop()):
            if id(node) not in reached:
                reached[id(node)] = node
                dependent.update(node.output)
                pending += node.output

    for value in graph.value_info:
        if value.name in dependent:
            _forget_shape(value, keep_rank=False)
    for node in reached.values():
        for body in (body for subgraph in subgraphs(node) for body in walk_bodies(subgraph)):
            assert isinstance(body, GraphProto)
            for value in body.value_info:
                _forget_shape(value, keep_rank=False)
            for value in (*body.input, *body.output):  # Runtimes need these ranks, such as that of a Loop's counter.
                _forget_shape(value, keep_rank=True)


def _forget_shape(value: ValueInfoProto, *, keep_rank: bool) -> None:
    kind = value.type
    while (wrapper := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
        kind = getattr(kind, wrapper).elem_type
    if keep_rank:
        for dim in kind.tensor_type.shape.dim:
            dim.ClearField("value")
    elif kind.HasField("tensor_type"):
        kind.tensor_type.ClearField("shape")
