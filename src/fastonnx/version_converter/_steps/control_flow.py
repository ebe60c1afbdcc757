"""If and Scan. Their subgraphs are converted before they are."""

from fastonnx._proto import AttributeProto, GraphProto, NodeProto, ValueInfoProto
from fastonnx.shape_inference import Contradiction
from fastonnx.shape_inference._lattice import merge
from fastonnx.shape_inference._type_protos import read_type
from fastonnx.version_converter._draft import Draft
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
    require(not node.inputs[0], "opset 9 has no sequence_lens")
    del node.inputs[0]
    node.set(scan_input_directions=node.attributes.pop("directions", None))
    inputs = [node.rewrite.fresh_name("sample_input") for _ in node.inputs]
    outputs = [node.rewrite.fresh_name("sample_output") for _ in node.outputs]
    per_sample = GraphProto(
        name="per_sample",
        node=[NodeProto(op_type="Scan", input=inputs, output=outputs, attribute=node.attributes.values())],
        input=[ValueInfoProto(name=name) for name in inputs],
        output=[ValueInfoProto(name=name) for name in outputs],
    )
    node.attributes = {}
    node.set(body=AttributeProto(type=AttributeProto.GRAPH, g=per_sample), num_scan_inputs=len(inputs))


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
    states = len(node.inputs) - node.get("num_scan_inputs")
    for attribute, names in (("scan_input_axes", node.inputs), ("scan_output_axes", node.outputs)):
        axes = list(node.get(attribute) or ())
        for index, (axis, name) in enumerate(zip(axes, names[states:], strict=False)):
            if axis < 0:
                dims = getattr(node.rewrite.type_of(name), "dims", None)
                if dims is None:
                    raise Refusal(f"negative {attribute} need opset 11, and the rank cannot be inferred")
                [axes[index]] = from_front([axis], len(dims))
                node.set(**{attribute: axes})
