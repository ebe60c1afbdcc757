"""The types that a graph declares, and giving a graph other inputs and outputs."""

from collections.abc import Collection, Sequence

from fastonnx._graph.describe import quote_all
from fastonnx._graph.errors import GraphError
from fastonnx._graph.names import NameSource, all_names, declared_names, initializer_names
from fastonnx._graph.prune import backward_slice, keep_only, keep_slice
from fastonnx._graph.scopes import data_flow
from fastonnx._graph.walk import Body
from fastonnx._proto import GraphProto, ValueInfoProto


def declared_types(body: Body, names: Collection[str] | None = None) -> dict[str, ValueInfoProto]:
    """What the body itself says about the types of its values (or of `names`), initializers included."""
    found: dict[str, ValueInfoProto] = {}
    fields = ["value_info"]
    if isinstance(body, GraphProto):
        fields += ["output", "input"]
        dense = len(body.initializer)
        for position, name in enumerate(initializer_names(body)):
            if names is None or name in names:
                if position < dense:
                    tensor = body.initializer[position]
                    found[name] = _tensor_info(name, tensor.data_type, tensor.dims)
                else:
                    sparse = body.sparse_initializer[position - dense]
                    found[name] = _tensor_info(name, sparse.values.data_type, sparse.dims)
    for field in fields:
        for position, name in enumerate(declared_names(body, field)):
            if names is None or name in names:
                info = getattr(body, field)[position]
                if info.type.WhichOneof("value"):
                    found[name] = info
    return found


def _tensor_info(name: str, element_type: int, dims: Sequence[int]) -> ValueInfoProto:
    info = ValueInfoProto(name=name)
    info.type.tensor_type.elem_type = element_type
    shape = info.type.tensor_type.shape
    shape.SetInParent()
    for size in dims:
        shape.dim.add(dim_value=size)
    return info


def cut(graph: GraphProto, inputs: Sequence[ValueInfoProto], outputs: Sequence[ValueInfoProto]) -> None:
    """Reduce the graph, in place, to what computes `outputs` from `inputs`.

    Raises GraphError, naming the inputs that are missing, and then changes nothing.
    """
    given = {value.name for value in inputs}
    wanted = [value.name for value in outputs]
    flow = data_flow(graph)
    part = backward_slice(graph, [*wanted, *given], given, flow=flow)
    available = given.union(initializer_names(graph))
    if missing := sorted(name for name in part.sources if name not in available):
        raise GraphError(f"the outputs also depend on {quote_all(missing)}, which must be among the inputs")

    # A node can be needed for one output while another of its outputs becomes an input.
    if not given.isdisjoint(part.made):
        names = NameSource(all_names(graph))
        for position in part.positions:
            if not given.isdisjoint(made := flow[position][1]):
                graph.node[position].output[:] = [names.fresh(name) if name in given else name for name in made]

    keep_slice(graph, part)
    boundary = given.union(wanted)
    described = declared_names(graph, "value_info")
    keep_only(graph.value_info, [position for position, name in enumerate(described) if name not in boundary])
    for field, values in ((graph.input, list(inputs)), (graph.output, list(outputs))):
        del field[:]
        field.extend(values)
