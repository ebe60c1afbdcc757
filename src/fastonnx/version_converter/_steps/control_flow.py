"""If and Scan. Their subgraphs are converted before they are."""

from collections.abc import Callable

from fastonnx._element_types import BOOL, INT64, STRING
from fastonnx._proto import GraphProto, ValueInfoProto
from fastonnx._symbolic import merge, read_type
from fastonnx.graph import make_attribute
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
    sample = _Subgraph(node.rewrite.fresh_name)
    inputs = [sample.input() for _ in node.inputs]
    outputs = [node.rewrite.fresh_name("sample_output") for _ in node.outputs]
    if lengths:
        outputs = _scan_a_prefix(node, sample, inputs, outputs, states)
        node.inputs.append(lengths)
    else:
        sample.graph.node.add(op_type="Scan", input=inputs, output=outputs, attribute=node.attributes.values())
    sample.graph.output.extend(ValueInfoProto(name=name) for name in outputs)
    node.attributes = {}
    node.set(body=sample.graph, num_scan_inputs=len(node.inputs))


def _count_states(node: Draft) -> int:
    count, scanned, body = len(node.inputs), node.get("num_scan_inputs"), node.attributes["body"]
    require(0 < scanned <= count, f"num_scan_inputs is {scanned}, but it has {count} inputs")
    taken = len(body.g.input) - len(body.g.initializer)  # At least: before IR version 4 they were inputs too.
    require(taken <= count, f"its body takes {len(body.g.input)} inputs, but is given {count}")
    return int(count - scanned)


class _Subgraph:
    """Nothing converts its nodes, so they must be of operators that have no upgrade step from opset 9 on."""

    def __init__(self, fresh_name: Callable[[str], str]) -> None:
        self.graph = GraphProto(name="per_sample")
        self._fresh_name = fresh_name

    def input(self) -> str:
        return self.graph.input.add(name=self._fresh_name("sample_input")).name

    def add(self, op_type: str, *inputs: str, **attributes: object) -> str:
        output = self._fresh_name(f"sample_{op_type}")
        made = [make_attribute(name, value) for name, value in attributes.items()]
        self.graph.node.add(op_type=op_type, input=inputs, output=[output], attribute=made)
        return output


def _scan_a_prefix(node: Draft, sample: _Subgraph, inputs: list[str], outputs: list[str], states: int) -> list[str]:
    """Scans as many elements as one more input says. Like ONNX Runtime, it fills the rest of each output with zeros."""
    add = sample.add
    first = typed_tensor([0], INT64.number)
    length = add("Reshape", sample.input(), add("Constant", value=typed_tensor([1], INT64.number)))
    in_use = add("ConstantOfShape", length, value=typed_tensor([1], BOOL.number))
    prefixes = [*inputs[:states], *(add("Compress", name, in_use, axis=0) for name in inputs[states:])]
    sample.graph.node.add(op_type="Scan", input=prefixes, output=outputs, attribute=node.attributes.values())
    results = outputs[:states]
    if outputs[states:]:
        longest = add("Gather", add("Shape", inputs[states]), add("Constant", value=first))
        spare = add("ConstantOfShape", add("Sub", longest, length), value=first)
    for index, name in enumerate(outputs[states:], states):
        filler = add("Gather", name, spare)
        # Where the type is unknown the first element is repeated, which the specification allows too.
        if elem_type := getattr(node.rewrite.type_of(node.outputs[index]), "elem_type", 0):
            zero = typed_tensor("" if elem_type == STRING.number else 0, elem_type)
            filler = add("Expand", add("Constant", value=zero), add("Shape", filler))
        results.append(add("Concat", name, filler, axis=0))
    return results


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
