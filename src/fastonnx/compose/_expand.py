"""Adding an axis of size 1 to every output."""

from fastonnx._graph import NameSource, copy_of, expect, node_names, opset_version, printable, quote, set_opset_version
from fastonnx._proto import GraphProto, ModelProto, TensorProto, TensorShapeProto, ValueInfoProto
from fastonnx.graph import Model, NodeWriter, Value, set_text

_AXES_BECOME_AN_INPUT = 13


def expand_out_dim_graph(graph: GraphProto, dim_idx: int, inplace: bool | None = False) -> GraphProto:
    """The graph, or by default a copy, with an axis of size 1 inserted at `dim_idx` in every output.

    A negative `dim_idx` counts from the end of the result. The new Unsqueeze nodes need opset 13 or later. The outputs
    keep their names, except one that is also an input, which gets a suffix.

    Raises ValueError, and changes nothing, if an output is not a tensor or has too few axes.
    """
    expect(graph, "graph", GraphProto)
    graph = graph if inplace else copy_of(graph)
    _expand_outputs(graph, dim_idx, _AXES_BECOME_AN_INPUT)
    return graph


def expand_out_dim(model: ModelProto, dim_idx: int, inplace: bool | None = False) -> ModelProto:
    """The model, or by default a copy, changed as by `expand_out_dim_graph` but with nodes that suit its opset."""
    expect(model, "model", ModelProto)
    model = model if inplace else copy_of(model)
    version = opset_version(model)
    _expand_outputs(model.graph, dim_idx, version or _AXES_BECOME_AN_INPUT)
    if version is None:
        set_opset_version(model, "", _AXES_BECOME_AN_INPUT)
    return model


def _expand_outputs(message: GraphProto, dim_idx: int, opset: int) -> None:
    axes = [_axis_in(output, dim_idx) for output in message.output]
    graph, labels = Model.around(message, {"": opset}).graph, NameSource(node_names(message))
    op, shared = NodeWriter(graph), None
    if opset >= _AXES_BECOME_AN_INPUT:
        hint = f"{printable(message.name)}_expand_out_dim_idx"
        tensor = TensorProto(name=f"{hint}-value", data_type=TensorProto.INT64, dims=[1], int64_data=[dim_idx])
        [shared] = op.Constant(value=tensor, name=labels.fresh(f"{hint}-constant"), outputs=[hint])

    expanded: dict[Value, Value] = {}
    for value, axis in dict(zip(graph.outputs, axes, strict=True)).items():
        name = value.name
        label = labels.fresh(f"unsqueeze-{name}")
        [expanded[value]] = op.Unsqueeze(value, axes=shared or [axis], name=label, outputs=[f"{name}_expanded"])
        if not value.is_input:
            value.name = graph.fresh_name(f"{name}_collapsed_dim_{dim_idx}")
            expanded[value].name = name

    message.CopyFrom(graph.to_proto())  # type: ignore[arg-type]
    for output, value, axis in zip(message.output, graph.outputs, axes, strict=True):
        set_text(output, "name", expanded[value].name)
        if output.type.tensor_type.HasField("shape"):
            output.type.tensor_type.shape.dim.insert(axis, TensorShapeProto.Dimension(dim_value=1))


def _axis_in(output: ValueInfoProto, dim_idx: int) -> int:
    """`dim_idx` counted from the front, where the rank is known: opsets before 11 have no negative axes."""
    if output.type.WhichOneof("value") not in ("tensor_type", None):
        raise ValueError(f"output {quote(output.name)} is not a tensor, so it cannot be given an axis")
    if not output.type.tensor_type.HasField("shape"):
        return dim_idx
    rank = len(output.type.tensor_type.shape.dim) + 1
    if not -rank <= dim_idx < rank:
        raise ValueError(f"dim_idx must be from {-rank} to {rank - 1} for output {quote(output.name)}, not {dim_idx}")
    return dim_idx % rank
