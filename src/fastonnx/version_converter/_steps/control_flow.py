"""If and Scan. Their subgraphs are converted before they are."""

from fastonnx._element_types import STRING
from fastonnx._symbolic import UNTYPED, merge, read_type
from fastonnx.graph import NodeWriter, Value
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
    op = NodeWriter(node.sketch.graph.new_subgraph("per_sample"))
    inputs = [_sample_input(op) for _ in node.inputs]
    for output in _scan_a_prefix(node, op, inputs, states) if lengths else _scan(node, op, inputs):
        op.graph.add_output(output, UNTYPED)
    if lengths:
        node.inputs.append(lengths)
    node.attributes = {}
    node.set(body=op.graph.to_proto(), num_scan_inputs=len(node.inputs))


def _count_states(node: Draft) -> int:
    count, scanned, body = len(node.inputs), node.get("num_scan_inputs"), node.attributes["body"]
    require(0 < scanned <= count, f"num_scan_inputs is {scanned}, but it has {count} inputs")
    taken = len(body.g.input) - len(body.g.initializer)  # At least: before IR version 4 they were inputs too.
    require(taken <= count, f"its body takes {len(body.g.input)} inputs, but is given {count}")
    return int(count - scanned)


def _sample_input(op: NodeWriter) -> Value:
    return op.graph.add_input(op.graph.fresh_name("sample"))


def _scan(like: Draft, op: NodeWriter, inputs: list[Value]) -> list[Value]:
    return list(filter(None, op.graph.add_node("Scan", inputs, like.attributes, outputs=len(like.outputs)).outputs))


def _scan_a_prefix(node: Draft, op: NodeWriter, inputs: list[Value], states: int) -> list[Value]:
    """Scans as many elements as one more input says. Like ONNX Runtime, it fills the rest of each output with zeros.

    Nothing converts these nodes, so they must be of operators that have no upgrade step from opset 9 on.
    """
    length = op.Reshape(_sample_input(op), op.Constant(value=[1]))
    in_use = op.ConstantOfShape(length, value=[True])
    outputs = _scan(node, op, [*inputs[:states], *(op.Compress(each, in_use, axis=0) for each in inputs[states:])])
    if outputs[states:]:
        longest = op.Gather(op.Shape(inputs[states]), op.Constant(value=[0]))
        spare = op.ConstantOfShape(op.Sub(longest, length), value=[0])
    for index in range(states, len(outputs)):
        filler = op.Gather(outputs[index], spare)
        # Where the type is unknown the first element is repeated, which the specification allows too.
        if elem_type := node.output_tensor(index).elem_type:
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
    op = node.writer()
    node.inputs = [None, *(op.Unsqueeze(x, axes=[0]) for x in node.inputs)]
    for index, name in enumerate(node.outputs):
        if name:
            node.then(lambda y: op.Squeeze(y, axes=[0]), output=index)


@downgrade(11, "Scan")
def scanned_axes_from_front(node: Draft) -> None:
    states = _count_states(node)
    for attribute, tensor in (("scan_input_axes", node.tensor), ("scan_output_axes", node.output_tensor)):
        axes = list(node.get(attribute) or ())
        for index, axis in enumerate(axes):
            if axis < 0:
                dims = tensor(states + index).dims
                if dims is None:
                    raise Refusal(f"negative {attribute} need opset 11, and the rank cannot be inferred")
                [axes[index]] = from_front([axis], len(dims))
                node.set(**{attribute: axes})
