"""Putting a prefix before the names in a graph or a model."""

from functools import partial
from itertools import compress

from fastonnx._graph import (
    GraphError,
    all_names,
    captures,
    copy_of,
    declared_names,
    defined_names,
    expect,
    initializer_names,
    input_names,
    model_bodies,
    output_names,
    prefix_values,
    quote_all,
    rename_values,
    replace_strings,
    walk_bodies,
)
from fastonnx._proto import GraphProto, ModelProto
from fastonnx.defs import callable_functions


def add_prefix_graph(
    graph: GraphProto,
    prefix: str,
    rename_nodes: bool | None = True,
    rename_edges: bool | None = True,
    rename_inputs: bool | None = True,
    rename_outputs: bool | None = True,
    rename_initializers: bool | None = True,
    rename_value_infos: bool | None = True,
    inplace: bool | None = False,
    name_map: dict[str, str] | None = None,
) -> GraphProto:
    """The graph, or by default a copy, with `prefix` before its names. Empty names stay empty.

    A value is renamed, wherever it is referred to, if any of the flags selects it; edges are the outputs of nodes that
    are not outputs of the graph. The values that subgraphs define are always renamed. `name_map` gives new names for
    further values, such as captured ones, and receives the names that the flags select.

    Raises ValueError, and changes nothing, if a new name is that of a value that keeps its name.
    """
    expect(graph, "graph", GraphProto)
    expect(prefix, "prefix", str)
    flags = (rename_edges, rename_inputs, rename_outputs, rename_initializers, rename_value_infos)
    if all(flags) and name_map is None and not captures(graph):
        # Every name changes in the same way, so neither scopes nor a table are needed.
        graph = graph if inplace else copy_of(graph)
        prefix_values(graph, prefix, nodes=bool(rename_nodes))
    else:
        mapping = _new_names(graph, prefix, flags, name_map or {})
        if name_map is not None:
            name_map.update(mapping)
        graph = graph if inplace else copy_of(graph)
        rename_values(graph, mapping, inner=lambda name: f"{prefix}{name}")
        for body in walk_bodies(graph) if rename_nodes else ():
            replace_strings(body.node, {"name": prefix})
    if rename_initializers:
        replace_strings([sparse.indices for sparse in graph.sparse_initializer], {"name": prefix})
    return graph


def _new_names(graph: GraphProto, prefix: str, flags: tuple[bool | None, ...], given: dict[str, str]) -> dict[str, str]:
    inputs, outputs, initializers = input_names(graph), output_names(graph), initializer_names(graph)
    defined = defined_names(graph)
    not_edges = {*inputs, *outputs, *initializers}
    edges = [name for name in defined if name not in not_edges]
    groups = (edges, inputs, outputs, initializers, declared_names(graph, "value_info"))
    mapping = given | {name: f"{prefix}{name}" for names in compress(groups, flags) for name in names if name}
    _require_no_clash(graph, prefix, [name for name in defined if name not in mapping], mapping)
    return mapping


def _require_no_clash(graph: GraphProto, prefix: str, unchanged: list[str], mapping: dict[str, str]) -> None:
    if not prefix or not unchanged:
        return
    kept = {*unchanged, *(name for name in captures(graph) if name not in mapping)}
    new_names = {mapping.get(name, f"{prefix}{name}") for name in all_names(graph) - kept}
    if clashes := sorted(kept & new_names, key=str):
        raise GraphError(f"with this prefix, more than one value would be named {quote_all(clashes)}")


def add_prefix(
    model: ModelProto,
    prefix: str,
    rename_nodes: bool | None = True,
    rename_edges: bool | None = True,
    rename_inputs: bool | None = True,
    rename_outputs: bool | None = True,
    rename_initializers: bool | None = True,
    rename_value_infos: bool | None = True,
    rename_functions: bool | None = True,
    inplace: bool | None = False,
) -> ModelProto:
    """The model, or by default a copy, with `prefix` before the names in its graphs and of its local functions.

    The flags and errors are those of `add_prefix_graph`. Values inside functions keep their names.
    """
    expect(model, "model", ModelProto)
    if not inplace:
        model = copy_of(model)
    rename = partial(
        add_prefix_graph,
        prefix=prefix,
        rename_nodes=rename_nodes,
        rename_edges=rename_edges,
        rename_inputs=rename_inputs,
        rename_outputs=rename_outputs,
        rename_initializers=rename_initializers,
        rename_value_infos=rename_value_infos,
        inplace=True,
    )
    renamed: dict[str, str] = {}
    rename(model.graph, name_map=renamed if model.training_info else None)
    for training in model.training_info:
        # The algorithm continues the main graph. The initialization stands alone, and its outputs are bound to both.
        state, initial = dict(renamed), dict[str, str]()
        for field, names in (("algorithm", state), ("initialization", initial)):
            if training.HasField(field):
                rename(getattr(training, field), name_map=names)
        for bindings, sources in ((training.update_binding, state), (training.initialization_binding, initial)):
            for binding in bindings:
                binding.key = state.get(binding.key, binding.key)
                binding.value = sources.get(binding.value, binding.value)
    if rename_functions and model.functions:
        _prefix_functions(model, prefix)
    return model


def _prefix_functions(model: ModelProto, prefix: str) -> None:
    table = callable_functions(model)
    for body in model_bodies(model):
        for position, (_, name, _) in table.calls_by_position(body).items():
            body.node[position].op_type = f"{prefix}{name}"
    for function in model.functions:
        function.name = f"{prefix}{function.name}"
