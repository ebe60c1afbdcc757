"""What a model is, at a glance. No weights are read and no shapes are inferred."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from fastonnx._element_types import type_name
from fastonnx._graph import call_keys, expect, model_bodies, opset_versions
from fastonnx._proto import ModelProto, TypeProto, ValueInfoProto
from fastonnx.analysis._nodes import as_text, operator_name
from fastonnx.analysis._weights import model_weights

_DEFAULT_DOMAIN = "ai.onnx"


@dataclass(frozen=True, slots=True)
class ValueSummary:
    """An input or an output, as the model declares it."""

    name: str
    type: str
    """`float` for a tensor of floats; otherwise as in `seq(map(int64, float))`."""
    shape: tuple[int | str | None, ...] | None
    """None if it is not declared, or for what is not a tensor. An axis of unknown size is None."""

    @property
    def shape_text(self) -> str:
        """As in `[batch, ?, 3]`; empty if there is no shape."""
        return "" if self.shape is None else f"[{', '.join('?' if dim is None else str(dim) for dim in self.shape)}]"


@dataclass(frozen=True, slots=True)
class WeightTotal:
    """The stored tensors of one element type."""

    tensors: int
    elements: int
    bytes: int


@dataclass(frozen=True, slots=True)
class Summary:
    """The result of `summarize`. Counts cover subgraphs, and each function's body once."""

    producer_name: str
    producer_version: str
    ir_version: int
    opsets: dict[str, int]
    """By domain; the default one is `ai.onnx`."""
    inputs: list[ValueSummary]
    """Those that must be fed, which leaves out the ones that have an initializer."""
    outputs: list[ValueSummary]
    nodes: int
    functions: int
    operators: dict[str, int]
    """The commonest first. Outside the default domain, names are as in `com.microsoft.Attention`."""
    weights: dict[str, WeightTotal]
    """Initializers and constants by element type, the largest first."""


def summarize(model: ModelProto) -> Summary:
    """The model's producer, opsets, interface, operator counts and weights. External data need not be present."""
    graph = expect(model, "model", ModelProto).graph
    weights = model_weights(model)
    stored = {weight.name for weight in weights if weight.body is graph and weight.position is None}
    operators: Counter[str] = Counter()
    for body in model_bodies(model):
        for (domain, op_type, _), count in Counter(call_keys(body)).items():
            operators[operator_name(domain, op_type)] += count
    totals = {}
    for elem_type in {weight.elem_type for weight in weights}:
        alike = [weight for weight in weights if weight.elem_type == elem_type]
        totals[type_name(elem_type)] = WeightTotal(
            len(alike), sum(weight.elements for weight in alike), sum(weight.nbytes for weight in alike)
        )
    return Summary(
        producer_name=as_text(model.producer_name),
        producer_version=as_text(model.producer_version),
        ir_version=model.ir_version,
        opsets={as_text(domain) or _DEFAULT_DOMAIN: version for domain, version in opset_versions(model).items()},
        inputs=[_value(info) for info in graph.input if info.name not in stored],
        outputs=[_value(info) for info in graph.output],
        nodes=operators.total(),
        functions=len(model.functions),
        operators=dict(sorted(operators.items(), key=lambda item: (-item[1], item[0]))),
        weights=dict(sorted(totals.items(), key=lambda item: (-item[1].bytes, item[0]))),
    )


def _value(info: ValueInfoProto) -> ValueSummary:
    if not info.type.HasField("tensor_type"):
        return ValueSummary(as_text(info.name), _type_text(info.type), None)
    tensor = info.type.tensor_type
    dims = tuple(
        dim.dim_value if dim.HasField("dim_value") else as_text(dim.dim_param) or None for dim in tensor.shape.dim
    )
    return ValueSummary(as_text(info.name), type_name(tensor.elem_type), dims if tensor.HasField("shape") else None)


def _type_text(type: TypeProto) -> str:
    from fastonnx._text import ValueWriter

    return ValueWriter(documentation=False).type(type)[0] or "?"
