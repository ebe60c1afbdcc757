"""Making nodes, graphs, functions and models, and editing their metadata."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from fastonnx._foreign import refuse_foreign
from fastonnx._proto import (
    IR_VERSION,
    AttributeProto,
    FunctionProto,
    GraphProto,
    Message,
    ModelProto,
    NodeProto,
    OperatorProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TrainingInfoProto,
    ValueInfoProto,
    direct,
    find_messages,
)
from fastonnx._releases import LATEST_OPSET
from fastonnx.helper._attributes import make_attribute
from fastonnx.helper._versions import find_min_ir_version_for

AssignmentBindingType = list[tuple[str, str]]

_DOCUMENTED_PARTS = (AttributeProto, FunctionProto, GraphProto, NodeProto, OperatorProto, TensorProto, ValueInfoProto)


def make_node(
    op_type: str,
    inputs: Iterable[str],
    outputs: Iterable[str],
    name: str | None = None,
    doc_string: str | None = None,
    domain: str | None = None,
    overload: str | None = None,
    **kwargs: Any,
) -> NodeProto:
    """A node. Other keywords become its attributes, sorted by name, as by `make_attribute`; None is left out."""
    node: NodeProto | None = direct.node(op_type, inputs, outputs, name, doc_string, domain, overload, kwargs)
    if node is not None:
        return node
    node = NodeProto(name=name or None, doc_string=doc_string or None, domain=domain, overload=overload)
    node.op_type = op_type
    node.input.extend(inputs)
    node.output.extend(outputs)
    node.attribute.extend([make_attribute(key, kwargs[key]) for key in sorted(kwargs) if kwargs[key] is not None])
    return node


def make_opsetid(domain: str, version: int) -> OperatorSetIdProto:
    """An entry for `opset_import`. The default domain is ""."""
    return OperatorSetIdProto(domain=domain, version=version)


make_operatorsetid = make_opsetid


def make_graph(
    nodes: Iterable[NodeProto],
    name: str,
    inputs: Iterable[ValueInfoProto],
    outputs: Iterable[ValueInfoProto],
    initializer: Iterable[TensorProto] | None = None,
    doc_string: str | None = None,
    value_info: Iterable[ValueInfoProto] | None = None,
    sparse_initializer: Iterable[SparseTensorProto] | None = None,
) -> GraphProto:
    """A graph that holds copies of its parts. The copies share the weights."""
    graph: GraphProto = direct.graph(nodes) or GraphProto(node=nodes)
    graph.name = name
    if doc_string:
        graph.doc_string = doc_string
    for field, parts in [
        ("input", inputs),
        ("output", outputs),
        ("initializer", initializer),
        ("value_info", value_info),
        ("sparse_initializer", sparse_initializer),
    ]:
        if parts is not None:
            getattr(graph, field).extend(parts)
    return graph


def make_function(
    domain: str,
    fname: str,
    inputs: Iterable[str],
    outputs: Iterable[str],
    nodes: Iterable[NodeProto],
    opset_imports: Iterable[OperatorSetIdProto],
    attributes: Iterable[str] | None = None,
    attribute_protos: Iterable[AttributeProto] | None = None,
    doc_string: str | None = None,
    overload: str | None = None,
    value_info: Iterable[ValueInfoProto] | None = None,
) -> FunctionProto:
    """A function. `attributes` names those without a default value, and `attribute_protos` gives those with one."""
    return FunctionProto(
        domain=domain,
        name=fname,
        input=inputs,
        output=outputs,
        node=nodes,
        opset_import=opset_imports,
        attribute=attributes,
        attribute_proto=attribute_protos,
        doc_string=doc_string or None,
        overload=overload,
        value_info=value_info,
    )


def make_model(graph: GraphProto, **kwargs: Any) -> ModelProto:
    """A model that holds a copy of `graph`, by default with the latest IR version and opset.

    The keywords are `opset_imports`, `functions` and any scalar field of `ModelProto`; another raises `AttributeError`.
    """
    opsets = kwargs.pop("opset_imports", None)
    if opsets is None:
        opsets = [OperatorSetIdProto(version=LATEST_OPSET)]
    model = ModelProto(ir_version=IR_VERSION, opset_import=opsets, functions=kwargs.pop("functions", None))
    model.graph.CopyFrom(graph)
    for field, value in kwargs.items():
        setattr(model, field, value)
    return model


def make_model_gen_version(graph: GraphProto, **kwargs: Any) -> ModelProto:
    """Like `make_model`, but the IR version defaults to the lowest that the given `opset_imports` allow."""
    model = make_model(graph, **kwargs)
    if "ir_version" not in kwargs:
        model.ir_version = find_min_ir_version_for(() if kwargs.get("opset_imports") is None else model.opset_import)
    return model


def make_training_info(
    algorithm: GraphProto,
    algorithm_bindings: AssignmentBindingType,
    initialization: GraphProto | None,
    initialization_bindings: AssignmentBindingType | None,
) -> TrainingInfoProto:
    """Training information. A binding pairs an initializer's name with the graph output that is assigned to it."""
    info = TrainingInfoProto(algorithm=algorithm, initialization=initialization)
    for key, value in algorithm_bindings:
        info.update_binding.add(key=key, value=value)
    for key, value in initialization_bindings or ():
        info.initialization_binding.add(key=key, value=value)
    return info


def set_metadata_props(
    proto: ModelProto | GraphProto | FunctionProto | NodeProto | TensorProto | ValueInfoProto,
    dict_value: Mapping[str, str],
) -> None:
    """Replace all of the message's `metadata_props`."""
    refuse_foreign(proto)
    del proto.metadata_props[:]
    for key, value in dict_value.items():
        proto.metadata_props.add(key=key, value=value)


def set_model_props(model: ModelProto, dict_value: Mapping[str, str]) -> None:
    """Replace all of the model's `metadata_props`."""
    set_metadata_props(model, dict_value)


def strip_doc_string(proto: Message) -> None:
    """Clear every `doc_string` in the message, at any depth. Raises `TypeError` if it is not a message."""
    if not isinstance(proto, Message):
        refuse_foreign(proto)
        raise TypeError(f"proto must be a message, not {type(proto).__name__}.")
    if "doc_string" in proto.DESCRIPTOR.fields_by_name:
        proto.ClearField("doc_string")
    for cls in _DOCUMENTED_PARTS:
        for part in find_messages(proto, cls, having="doc_string"):
            part.ClearField("doc_string")
