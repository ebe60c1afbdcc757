"""If and Scan. Their subgraphs are converted before they are."""

from collections.abc import Callable, Sequence
from typing import Any

from fastonnx._element_types import STRING
from fastonnx._proto import GraphProto, ValueInfoProto
from fastonnx._symbolic import merge, read_type
from fastonnx.graph import Model, Node, NodeWriter, Value
from fastonnx.shape_inference import Contradiction
from fastonnx.version_converter._draft import Draft, typed_tensor
from fastonnx.version_converter._errors import Refusal, require
from fastonnx.version_converter._steps.axes import from_front
from fastonnx.version_converter._steps.registry import downgrade, upgrade


@downgrade(11, "If")
def refuse_unlike_branches(node: Draft) -> None:
    branches = [node.attributes[name].g.output for name in ("then_branch", "else_branch")]
    for first, second in zip(*branches, strict=False):
        try:
            merge(read_type(first.type), read_type(second.type))
        except Contradiction:
            raise Refusal("branches that return different shapes need opset 11") from None


@upgrade(9, "Scan")
def scan_the_batch(node: Draft) -> None:
    """Scan had a batch axis before the sequence axis. An outer Scan now takes that one apart."""
    node.set(scan_input_directions=node.attributes.pop("directions", None))
    lengths = node.inputs.pop(0)
    states = _count_states(node)
    op = _SampleWriter(node.rewrite.fresh_name)
    inputs = [op.input() for _ in node.inputs]
    outputs = _scan_a_prefix(node, op, inputs, states) if lengths else op.scan(node, inputs)
    if lengths:
        node.inputs.append(lengths)
    body = op.graph.to_proto()
    assert isinstance(body, GraphProto)
    body.output.extend(ValueInfoProto(name=value.name) for value in outputs)
    node.attributes = {}
    node.set(body=body, num_scan_inputs=len(node.inputs))


def _count_states(node: Draft) -> int:
    count, scanned, body = len(node.inputs), node.get("num_scan_inputs"), node.attributes["body"]
    require(0 < scanned <= count, f"num_scan_inputs is {scanned}, but it has {count} inputs")
    taken = len(body.g.input) - len(body.g.initializer)  # At least: before IR version 4 they were inputs too.
    require(taken <= count, f"its body takes {len(body.g.input)} inputs, but is given {count}")
    return int(count - scanned)


class _SampleWriter(NodeWriter):
    """Nothing converts its nodes, so they must be of operators that have no upgrade step from opset 9 on."""

    def __init__(self, fresh_name: Callable[[str], str]) -> None:
        super().__init__(Model.around(GraphProto(name="per_sample"), {"": 9}).graph)
        self._fresh_name = fresh_name

    def input(self) -> Value:
        return self.graph.add_input(self._fresh_name("sample_input"))

    def scan(self, like: Draft, inputs: list[Value]) -> list[Value]:
        return list(filter(None, self.add_node("Scan", inputs, like.attributes, len(like.outputs), "", "").outputs))

    def add_node(
        self,
        op_type: str,
        inputs: Sequence[Value | None],
        attributes: dict[str, Any],
        outputs: Any,
        domain: str,
        name: str,
    ) -> Node:
        """Its names are new to the whole model."""
        names = [self._fresh_name(f"sample_{op_type}") for _ in range(outputs)]
        return super().add_node(op_type, inputs, attributes, names, domain, name)


def _scan_a_prefix(node: Draft, op: _SampleWriter, inputs: list[Value], states: int) -> list[Value]:
    """Scans as many elements as one more input says. Like ONNX Runtime, it fills the rest of each output with zeros."""
    length = op.Reshape(op.input(), op.Constant(value=[1]))
    in_use = op.ConstantOfShape(length, value=[True])
    outputs = op.scan(node, [*inputs[:states], *(op.Compress(each, in_use, axis=0) for each in inputs[states:])])
    if outputs[states:]:
        longest = op.Gather(op.Shape(inputs[states]), op.Constant(value=[0]))
        spare = op.ConstantOfShape(op.Sub(longest, length), value=[0])
    for index in range(states, len(outputs)):
        filler = op.Gather(outputs[index], spare)
        # Where the type is unknown the first element is repeated, which the specification allows too.
        if elem_type := getattr(node.rewrite.type_of(node.outputs[index]), "elem_type", 0):
            zero = typed_tensor("" if elem_type == STRING.number else 0, elem_type)
            filler = op.Expand(op.Constant(value=zero), op.Shape(filler))
        outputs[index] = op.Concat(outputs[index], filler, axis=0)
    return outputs


@downgrade(9, "Scan")
def scan_a_batch_of_one(node: Draft) -> None:
    for name in ("scan_input_axes", "scan_output_axes", "scan_output_directions"):
        if not any(node.get(name) or ()):
            node.drop(name)
    node.set(directions=node.attributes.pop("scan_input_directions", None))
    node.inputs = ["", *(node.before("Unsqueeze", name, axes=[0]) for name in node.inputs)]
    for index, name in enumerate(node.outputs):
        if name:
            node.after("Squeeze", output=index, axes=[0])


@downgrade(11, "Scan")
def scanned_axes_from_front(node: Draft) -> None:
    states = _count_states(node)
    for attribute, names in (("scan_input_axes", node.inputs), ("scan_output_axes", node.outputs)):
        axes = list(node.get(attribute) or ())
        for index, (axis, name) in enumerate(zip(axes, names[states:], strict=False)):
            if axis < 0:
                dims = getattr(node.rewrite.type_of(name), "dims", None)
                if dims is None:
                    raise Refusal(f"negative {attribute} need opset 11, and the rank cannot be inferred")
                [axes[index]] = from_front([axis], len(dims))
                node.set(**{attribute: axes})
