"""Remembers the results for models of one node.

ONNX Runtime's symbolic inference and onnxslim wrap each node of a model in a model of its own, and setting up a run
costs far more than one rule does. Their nodes repeat, but for the names of the values.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable

from fastonnx._proto import ModelProto, NodeProto, Projection, TensorProto, field_length
from fastonnx.defs import generation
from fastonnx.shape_inference._engine.declared import encoded_types
from fastonnx.shape_inference._rules._registry import find_rule, find_value_rule

_CAPACITY = 2048

_NODE = Projection(NodeProto, "input", "output", "op_type", "attribute", "domain")
_STORED = Projection(TensorProto, "name", "data_type", "dims", "raw_data", "data_location")

_output_types: dict[Hashable, list[bytes]] = {}


def infer_remembering(model: ModelProto, options: Hashable, infer: Callable[[], None]) -> None:
    """Has the effect of `infer()`, which writes into `model` what inference finds with these options."""
    key = _key(model, options)
    if key is None:
        infer()
    elif (remembered := _output_types.get(key)) is None:
        infer()
        if len(_output_types) >= _CAPACITY:
            _output_types.clear()
        _output_types[key] = [encoded for _, encoded in encoded_types(model.graph, "output")]
    else:
        for output, encoded in zip(model.graph.output, remembered, strict=True):
            if encoded:
                output.type.ParseFromString(encoded)


def _key(model: ModelProto, options: Hashable) -> Hashable | None:
    """All that the result depends on. None unless that is small, and the result is only the types of the outputs."""
    graph = model.graph
    if (
        field_length(graph, "node") != 1
        or generation()
        or model.functions
        or graph.value_info
        or graph.sparse_initializer
    ):
        return None
    [(reads, writes, op_type, attributes, domain)] = _NODE.rows(graph, "node")
    opsets = tuple([(opset.domain, opset.version) for opset in model.opset_import])
    versions = [version for name, version in opsets if name == domain]
    # A rule sees no names and no subgraph's captures. It may read an attribute's external data, which can change.
    rule = find_rule(domain, op_type, versions[0]) if len(versions) == 1 else None
    if rule is None or attributes is None or b"location" in attributes:
        return None
    outputs, stored = encoded_types(graph, "output"), _STORED.rows(graph, "initializer")
    if writes != tuple([name for name, _ in outputs]) or any(not raw or external for *_, raw, external in stored):
        return None
    numbers = {"": 0}
    values = [
        tuple([(numbers.setdefault(row[0], len(numbers)), row[1:]) for row in rows])
        for rows in (encoded_types(graph, "input"), stored, outputs)
    ]
    wiring = tuple([numbers.setdefault(name, len(numbers)) for name in reads])
    value_rule = find_value_rule(domain, op_type, versions[0])
    return options, model.ir_version, opsets, domain, op_type, attributes, rule, value_rule, wiring, *values
