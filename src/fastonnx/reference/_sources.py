"""Whatever an evaluator may be made from, as a model and the graph of it to run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from fastonnx._foreign import refuse_foreign
from fastonnx._graph import canonical_domain, opset_versions
from fastonnx._proto import IR_VERSION, FunctionProto, GraphProto, ModelProto, NodeProto, ValueInfoProto
from fastonnx.defs import schema_version_map
from fastonnx.graph import Graph, Model

Runnable = ModelProto | GraphProto | FunctionProto | NodeProto


def loaded(source: Any) -> Runnable:
    """A file's weights stay on disk until they are used."""
    if isinstance(source, Runnable):
        return source
    refuse_foreign(source)
    if not (isinstance(source, str | bytes) or hasattr(source, "__fspath__")):
        raise TypeError(
            f"expected a model, its path or bytes, a graph, a function or a node, not {type(source).__name__}"
        )
    from fastonnx._io import load_model

    return load_model(source, mmap=True)


def opsets_for(message: Runnable, given: Mapping[str, int] | None) -> dict[str, int]:
    """A model and a function have their own. A graph needs them given, and a node has the newest by default."""
    if isinstance(message, ModelProto | FunctionProto):
        if given is not None and isinstance(message, ModelProto):
            raise ValueError("a model has its own opsets, so `opsets` must be None")
        return {**(given or {}), **opset_versions(message)}
    if given is None and isinstance(message, GraphProto):
        raise TypeError("a graph has no opsets of its own, so `opsets` must be a dictionary of them")
    opsets = {canonical_domain(domain): version for domain, version in (given or {}).items()}
    for domain in ("", canonical_domain(message.domain)) if isinstance(message, NodeProto) else ():
        opsets.setdefault(domain, schema_version_map().get(domain, (1, 1))[1])
    return opsets


def opened(message: Runnable, opsets: Mapping[str, int], functions: Iterable[FunctionProto]) -> Graph:
    if isinstance(message, ModelProto):
        return Model(message, trust_declared=False).graph
    model = ModelProto(ir_version=IR_VERSION, functions=functions)
    for domain, version in opsets.items():
        model.opset_import.add(domain=domain, version=version)
    if isinstance(message, FunctionProto):
        model.functions.append(message)
    else:
        model.graph.CopyFrom(_around(message) if isinstance(message, NodeProto) else message)
    result = Model(model, trust_declared=False)
    return result.roots[-1] if isinstance(message, FunctionProto) else result.graph


def _around(node: NodeProto) -> GraphProto:
    inputs, outputs = [
        [ValueInfoProto(name=name) for name in dict.fromkeys(names) if name] for names in (node.input, node.output)
    ]
    return GraphProto(node=[node], input=inputs, output=outputs)
