"""The types that a graph declares."""

from collections.abc import Collection, Sequence

from fastonnx._graph.names import declared_names, initializer_names
from fastonnx._graph.string_fields import replace_strings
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
                    found[name] = tensor_info(name, tensor.data_type, tensor.dims)
                else:
                    sparse = body.sparse_initializer[position - dense]
                    found[name] = tensor_info(name, sparse.values.data_type, sparse.dims)
    for field in fields:
        for position, name in enumerate(declared_names(body, field)):
            if names is None or name in names:
                info = getattr(body, field)[position]
                if info.type.WhichOneof("value"):
                    found[name] = info
    return found


def declare_required_inputs(graph: GraphProto, ir_version: int) -> None:
    """Before IR version 4, every initializer is also an input. Add those that are not."""
    if ir_version < 4:
        declared = set(declared_names(graph, "input"))
        undeclared = [name for name in initializer_names(graph) if name not in declared]
        types = declared_types(graph, set(undeclared))
        graph.input.extend(types[name] for name in undeclared)


def tensor_info(name: str, element_type: int, dims: Sequence[int]) -> ValueInfoProto:
    """The description of a stored tensor."""
    info = ValueInfoProto(name="?")
    replace_strings([info], {"name": {"?": name}})  # unlike assignment, this takes a name of invalid UTF-8
    info.type.tensor_type.elem_type = element_type
    shape = info.type.tensor_type.shape
    shape.SetInParent()
    for size in dims:
        shape.dim.add(dim_value=size)
    return info
