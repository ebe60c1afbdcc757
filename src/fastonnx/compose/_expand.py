"""Adding an axis of size 1 to every output."""

from fastonnx._graph import (
    NameSource,
    all_names,
    copy_of,
    expect,
    input_names,
    node_names,
    opset_version,
    output_names,
    quote,
    rename_values,
    replace_strings,
    set_opset_version,
    wired,
)
from fastonnx._proto import AttributeProto, GraphProto, ModelProto, TensorProto, TensorShapeProto, ValueInfoProto

_AXES_BECOME_AN_INPUT = 13


def expand_out_dim_graph(graph: GraphProto, dim_idx: int, inplace: bool | None = False) -> GraphProto:
    """The graph, or by default a copy, with an axis of size 1 inserted at `dim_idx` in every output.

    A negative `dim_idx` counts from the end of the result. The new Unsqueeze nodes need opset 13 or later. The outputs
    keep their names, except one that is also an input, which gets a suffix.

    Raises ValueError, and changes nothing, if an output is not a tensor or has too few axes.
    """
    expect(graph, "graph", GraphProto)
    graph = graph if inplace else copy_of(graph)
    _expand_outputs(graph, dim_idx, axes_as_input=True)
    return graph


def expand_out_dim(model: ModelProto, dim_idx: int, inplace: bool | None = False) -> ModelProto:
    """The model, or by default a copy, changed as by `expand_out_dim_graph` but with nodes that suit its opset."""
    expect(model, "model", ModelProto)
    model = model if inplace else copy_of(model)
    version = opset_version(model)
    _expand_outputs(model.graph, dim_idx, axes_as_input=version is None or version >= _AXES_BECOME_AN_INPUT)
    if version is None:
        set_opset_version(model, "", _AXES_BECOME_AN_INPUT)
    return model


def _expand_outputs(graph: GraphProto, dim_idx: int, *, axes_as_input: bool) -> None:
    axes = [_axis_in(output, dim_idx) for output in graph.output]
    values, nodes = NameSource(all_names(graph)), NameSource(node_names(graph))
    results, inputs = output_names(graph), set(input_names(graph))
    collapsed = {name: values.fresh(f"{name}_collapsed_dim_{dim_idx}") for name in results if name not in inputs}
    rename_values(graph, collapsed)

    extra_inputs = []
    if axes_as_input:
        name = values.fresh(f"{graph.name}_expand_out_dim_idx")
        tensor = TensorProto(name=f"{name}-value", data_type=TensorProto.INT64, dims=[1], int64_data=[dim_idx])
        constant = graph.node.add(op_type="Constant", output=[name], name=nodes.fresh(f"{name}-constant"))
        constant.attribute.add(name="value", type=AttributeProto.TENSOR, t=tensor)
        extra_inputs.append(name)

    expanded: dict[str, str] = {}
    for output, name, axis in zip(graph.output, results, axes, strict=True):
        if name not in expanded:
            expanded[name] = values.fresh(f"{name}_expanded") if name in inputs else name
            node = graph.node.add(op_type="Unsqueeze", name=nodes.fresh(f"unsqueeze-{name}"))
            wired(node, [collapsed.get(name, name), *extra_inputs], [expanded[name]])
            if not axes_as_input:
                node.attribute.add(name="axes", type=AttributeProto.INTS, ints=[axis])
        replace_strings([output], {"name": {output.name: expanded[name]}})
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
