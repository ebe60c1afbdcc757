"""What a model is, at a glance. No weights are read and no shapes are inferred."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from fastonnx._element_types import type_name
from fastonnx._graph import opset_versions
from fastonnx._proto import ModelProto, TypeProto, ValueInfoProto
from fastonnx.analysis._models import model_weights, opened
from fastonnx.analysis._operators import qualified
from fastonnx.graph import Model, decoded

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


def summarize(model: ModelProto | Model) -> Summary:
    """The model's producer, opsets, interface, operator counts and weights. External data need not be present."""
    model = opened(model)
    message, weights = model.to_proto(), model_weights(model)
    stored = {value.name for value in model.graph.initializers}
    operators: Counter[str] = Counter()
    for operator, count in Counter([node.operator for node in model.all_nodes()]).items():
        operators[qualified(operator.domain, operator.op_type)] += count
    totals = {}
    for elem_type in {weight.elem_type for weight in weights}:
        alike = [weight for weight in weights if weight.elem_type == elem_type]
        totals[type_name(elem_type)] = WeightTotal(
            len(alike), sum(weight.elements for weight in alike), sum(weight.nbytes for weight in alike)
        )
    return Summary(
        producer_name=decoded(message.producer_name),
        producer_version=decoded(message.producer_version),
        ir_version=model.ir_version,
        opsets={decoded(domain) or _DEFAULT_DOMAIN: version for domain, version in opset_versions(message).items()},
        inputs=[_value(info) for info in message.graph.input if decoded(info.name) not in stored],
        outputs=[_value(info) for info in message.graph.output],
        nodes=operators.total(),
        functions=len(message.functions),
        operators=dict(sorted(operators.items(), key=lambda item: (-item[1], item[0]))),
        weights=dict(sorted(totals.items(), key=lambda item: (-item[1].bytes, item[0]))),
    )


def _value(info: ValueInfoProto) -> ValueSummary:
    if not info.type.HasField("tensor_type"):
        return ValueSummary(decoded(info.name), _type_text(info.type), None)
    tensor = info.type.tensor_type
    dims = tuple(
        dim.dim_value if dim.HasField("dim_value") else decoded(dim.dim_param) or None for dim in tensor.shape.dim
    )
    return ValueSummary(decoded(info.name), type_name(tensor.elem_type), dims if tensor.HasField("shape") else None)


def _type_text(type: TypeProto) -> str:
    from fastonnx._text import ValueWriter

    return ValueWriter(documentation=False).type(type)[0] or "?"
