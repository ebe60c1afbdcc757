"""Feeding the outputs of one graph or model to the inputs of another."""

import warnings
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from fastonnx._element_types import type_name
from fastonnx._graph import (
    NameSource,
    Unhider,
    canonical_domain,
    copy_of,
    declare_required_inputs,
    declared_names,
    defined_names,
    describe_function,
    expect,
    function_key,
    initializer_names,
    input_names,
    keep_only,
    node_names,
    opset_versions,
    output_names,
    quote,
    quote_all,
    rename_values,
    replace_strings,
    wired,
)
from fastonnx._proto import GraphProto, ModelProto, ValueInfoProto
from fastonnx.compose._dimensions import separate_dimensions
from fastonnx.compose._overlap import check_overlapping_names
from fastonnx.compose._prefix import add_prefix, add_prefix_graph
from fastonnx.graph import Model, Value, erase_unused, remove_dead

_Entry = TypeVar("_Entry")
_PRODUCER_NAME, _PRODUCER_VERSION = "onnx.compose.merge_models", "1.0"


def merge_graphs(
    g1: GraphProto,
    g2: GraphProto,
    io_map: list[tuple[str, str]],
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
) -> GraphProto:
    """A new graph that runs `g1` and then `g2`, with each (output of `g1`, input of `g2`) in `io_map` connected.

    A pair may also start with an input of `g1`, which then feeds both graphs. The inputs and outputs that are not
    connected remain. `inputs` and `outputs` choose among them (a connected output may be chosen too), and what the
    chosen outputs do not need is dropped. `prefix1` and `prefix2` go before all the names in each graph: `io_map` has
    the names without them, `inputs` and `outputs` with them.

    A dimension name that both graphs use stays in `g2` only where the connections show that it is the same size.

    Raises ValueError if `io_map` is wrong, if the graphs share a name, or if the outputs need an input left out.
    """
    expect(g1, "g1", GraphProto)
    expect(g2, "g2", GraphProto)
    io_map = _prefixed_connections(g1, g2, io_map, prefix1, prefix2)
    merged = add_prefix_graph(g1, prefix1) if prefix1 else copy_of(g1)
    second = add_prefix_graph(g2, prefix2) if prefix2 else copy_of(g2)
    _join(merged, second, io_map, inputs, outputs, name, doc_string)
    return merged


def merge_models(
    m1: ModelProto,
    m2: ModelProto,
    io_map: list[tuple[str, str]],
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    prefix1: str | None = None,
    prefix2: str | None = None,
    name: str | None = None,
    doc_string: str | None = None,
    producer_name: str | None = _PRODUCER_NAME,
    producer_version: str | None = _PRODUCER_VERSION,
    domain: str | None = "",
    model_version: int | None = 1,
) -> ModelProto:
    """A new, checked model with the graphs merged as by `merge_graphs`, and the functions and metadata of both.

    Unless another producer is given, that of `m1` stays, or if it has none, that of `m2`. So does the doc string.

    Raises ValueError as `merge_graphs` does, and if the models differ in IR version, in the version of a domain, or in
    what they hold under one function name or metadata key. Raises ValidationError if the result is not valid.
    """
    from fastonnx.checker import check_model

    expect(m1, "m1", ModelProto)
    expect(m2, "m2", ModelProto)
    _require_same_versions(m1, m2)
    io_map = _prefixed_connections(m1.graph, m2.graph, io_map, prefix1, prefix2)
    first = add_prefix(m1, prefix1) if prefix1 else copy_of(m1)
    second = add_prefix(m2, prefix2) if prefix2 else copy_of(m2)
    opsets = {canonical_domain(opset.domain): opset for opset in (*m1.opset_import, *m2.opset_import)}
    if producer_name == _PRODUCER_NAME and (made := m1 if m1.producer_name else m2).producer_name:
        producer_name = made.producer_name
        producer_version = made.producer_version if producer_version == _PRODUCER_VERSION else producer_version
    merged = ModelProto(
        ir_version=m1.ir_version,
        opset_import=opsets.values(),
        producer_name=producer_name,
        producer_version=producer_version,
        domain=domain,
        model_version=model_version,
        doc_string=m1.doc_string or m2.doc_string or None,
        graph=first.graph,
        functions=_union(first.functions, second.functions, function_key, describe_function),
        metadata_props=_union(
            m1.metadata_props, m2.metadata_props, lambda p: p.key, lambda p: f"metadata property {quote(p.key)}"
        ),
        configuration=_union(
            m1.configuration, m2.configuration, lambda c: c.name, lambda c: f"device configuration {quote(c.name)}"
        ),
    )
    _join(merged.graph, second.graph, io_map, inputs, outputs, name, doc_string)
    declare_required_inputs(merged.graph, merged.ir_version)
    check_model(merged)
    return merged


def _require_same_versions(m1: ModelProto, m2: ModelProto) -> None:
    if m1.ir_version != m2.ir_version:
        raise ValueError(f"IR version mismatch {m1.ir_version} != {m2.ir_version}: give both models the higher one")
    second = opset_versions(m2)
    for domain, version in opset_versions(m1).items():
        if second.get(domain, version) != version:
            raise ValueError(
                f"the models import versions {version} and {second[domain]} of the operator set "
                f"{quote(domain or 'ai.onnx')}: convert one with version_converter.convert_version"
            )


def _union(
    first: Iterable[_Entry],
    second: Iterable[_Entry],
    key: Callable[[_Entry], Hashable],
    describe: Callable[[_Entry], str],
) -> list[_Entry]:
    entries = {key(entry): entry for entry in first}
    for entry in second:
        if entries.setdefault(key(entry), entry) != entry:
            raise ValueError(f"both models have {describe(entry)}, with different contents")
    return list(entries.values())


def _prefixed_connections(
    g1: GraphProto, g2: GraphProto, io_map: list[tuple[str, str]], prefix1: str | None, prefix2: str | None
) -> list[tuple[str, str]]:
    offered, accepted = output_names(g1), input_names(g2)
    sources, targets = {*offered, *input_names(g1)}, set(accepted)
    connected: dict[str, str] = {}
    for source, target in io_map:
        if source not in sources:
            raise ValueError(
                f"Output {quote(source)} is not present in g1, whose outputs are {quote_all(offered)} "
                f"and whose inputs are {quote_all(input_names(g1))}"
            )
        if target not in targets:
            raise ValueError(f"Input {quote(target)} is not present in g2, whose inputs are {quote_all(accepted)}")
        if connected.setdefault(target, source) != source:
            raise ValueError(f"io_map connects more than one output to the input {quote(target)}")
    return [
        (f"{prefix1}{source}" if prefix1 else source, f"{prefix2}{target}" if prefix2 else target)
        for target, source in connected.items()
    ]


def _join(
    graph: GraphProto,
    second: GraphProto,
    io_map: list[tuple[str, str]],
    inputs: list[str] | None,
    outputs: list[str] | None,
    name: str | None,
    doc_string: str | None,
) -> None:
    """Append `second` to `graph`. Both are copies, and both are changed."""
    if overlaps := check_overlapping_names(graph, second, io_map):
        kind, names = overlaps[0]
        shared = [each for each in names if each in input_names(graph) and each in input_names(second)]
        hint = (
            f". To feed both from one input, add ({quote(shared[0])}, {quote(shared[0])}) to io_map" if shared else ""
        )
        raise ValueError(
            f"cannot merge graphs with overlapping names: both have the {kind} names {quote_all(names)}. "
            f"Pass prefix1 or prefix2, or use compose.add_prefix{hint}"
        )
    source_of, shared_inputs = {target: source for source, target in io_map}, set(input_names(graph))
    offered = {value.name: value for value in (*graph.output, *graph.input)}
    links = [(offered[source_of[value.name]], value) for value in second.input if value.name in source_of]
    for source, target in links:
        if source.name in shared_inputs:
            _require_same_element_type(source, target)
    separate_dimensions(graph, second, [(source.type, target.type) for source, target in links])
    _remove_inputs(second, source_of)
    _connect(graph, second, source_of)
    _separate_node_names(graph, second)

    hidden = set(source_of.values()).difference(outputs or ())
    described = set(declared_names(graph, "value_info"))
    graph.value_info.extend(value for value in graph.output if value.name in hidden and value.name not in described)
    keep_only(graph.output, [position for position, value in enumerate(graph.output) if value.name not in hidden])
    if doc_string is None:
        parts = (graph.name, graph.doc_string, second.name, second.doc_string)
        doc_string = f"Graph combining {graph.name} and {second.name}\n" + "\n\n".join(parts)
    name = f"{graph.name}_{second.name}" if name is None else name

    keys = {entry.key for entry in graph.metadata_props}
    keep_only(second.metadata_props, [i for i, entry in enumerate(second.metadata_props) if entry.key not in keys])
    graph.MergeFrom(second)
    graph.name, graph.doc_string = name, doc_string
    if inputs or outputs:
        _choose_boundary(graph, inputs, outputs)


def _require_same_element_type(first: ValueInfoProto, second: ValueInfoProto) -> None:
    given, wanted = first.type.tensor_type.elem_type, second.type.tensor_type.elem_type
    if given and wanted and given != wanted:
        raise ValueError(
            f"the inputs {quote(first.name)} and {quote(second.name)} cannot be one: "
            f"their element types are {type_name(given)} and {type_name(wanted)}"
        )


def _remove_inputs(graph: GraphProto, removed: dict[str, str]) -> None:
    """Remove these inputs, their defaults and their descriptions."""
    stored, dense = initializer_names(graph), len(graph.initializer)
    for field, names in (
        (graph.input, input_names(graph)),
        (graph.initializer, stored[:dense]),
        (graph.sparse_initializer, stored[dense:]),
        (graph.value_info, declared_names(graph, "value_info")),
    ):
        keep_only(field, [position for position, name in enumerate(names) if name not in removed])


def _connect(first: GraphProto, second: GraphProto, source_of: dict[str, str]) -> None:
    """Make `second` read the outputs of `first`, and keep each one's subgraphs from hiding the other's values."""
    taken = set(defined_names(first))
    annotated = {annotation.tensor_name for annotation in first.quantization_annotation}
    results = output_names(second)
    rename_values(second, source_of, inner=Unhider(second, taken))
    # An input that `second` returns unchanged is still an output under its own name.
    returned = [name for name in dict.fromkeys(results) if name in source_of and name not in taken]
    for name in returned:
        wired(second.node.add(op_type="Identity"), [source_of[name]], [name])
    for value, name in zip(second.output, results, strict=True):
        if name in source_of and name not in taken:
            replace_strings([value], {"name": {value.name: name}})
    annotations = second.quantization_annotation
    keep_only(annotations, [i for i, annotation in enumerate(annotations) if annotation.tensor_name not in annotated])
    rename_values(first, {}, inner=Unhider(first, defined_names(second)))


def _separate_node_names(first: GraphProto, second: GraphProto) -> None:
    """Runtimes refuse a graph in which two nodes have one name."""
    taken, own = set(node_names(first)) - {""}, node_names(second)
    if not taken.isdisjoint(own):
        names = NameSource(taken.union(own))
        for position, name in enumerate(own):
            if name in taken:
                second.node[position].name = names.fresh(name)


def _choose_boundary(message: GraphProto, inputs: list[str] | None, outputs: list[str] | None) -> None:
    def left_out(values: list[Value], names: list[str] | None, role: str) -> set[Value]:
        available = dict.fromkeys(value.name for value in values)
        if unknown := [name for name in names or () if name not in available]:
            problem = f"the merged graph has no {role} {quote_all(unknown)}; it has {quote_all(list(available))}"
            if role == "output" and len(unknown) == len(names or ()):
                raise ValueError(problem)
            warnings.warn(problem, stacklevel=5)
        wanted = set(names or available)
        return {value for value in values if value.name not in wanted}

    graph = Model.around(message, {}).graph
    dropped, unwanted = left_out(graph.inputs, inputs, "input"), left_out(graph.outputs, outputs, "output")
    for position, value in reversed(list(enumerate(graph.outputs))):
        if value in unwanted:
            graph.remove_output(position)
    remove_dead(graph)
    if missing := sorted(value.name for value in dropped if value.is_used and not value.is_initializer):
        raise ValueError(f"the outputs also depend on {quote_all(missing)}, which must be among the inputs")
    for value in dropped:
        graph.remove_input(value)
    erase_unused(dropped)
    message.CopyFrom(graph.to_proto())  # type: ignore[arg-type]
