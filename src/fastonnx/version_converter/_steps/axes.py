"""Axes that may count from the back since opset 11, and lists of axes or sizes that became inputs."""

from collections.abc import Sequence

from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._steps.registry import downgrade, upgrade

_PLAIN_REDUCTIONS = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd")
_MAPPING_REDUCTIONS = ("ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare")
_SPLIT_INPUT_SINCE = 13


def from_front(axes: Sequence[int], rank: int) -> list[int]:
    for axis in axes:
        require(-rank <= axis < rank, f"the axis {axis} is out of range for rank {rank}")
    return [axis % rank for axis in axes]


@downgrade(11, "ArgMax", "ArgMin", "Compress", "Concat", "Flatten", "Hardmax", "LogSoftmax", "Softmax", "Split")
def axis_from_front(node: Draft) -> None:
    if (axis := node.get("axis") or 0) < 0:
        node.set(axis=from_front([axis], node.rank())[0])


@downgrade(11, "Squeeze", "Unsqueeze", "ReduceSum", *_PLAIN_REDUCTIONS, *_MAPPING_REDUCTIONS)
def axes_from_front(node: Draft) -> None:
    axes = node.get("axes") or ()
    if any(axis < 0 for axis in axes):
        node.set(axes=from_front(axes, node.rank() + (len(axes) if node.op_type == "Unsqueeze" else 0)))


@upgrade(13, "Squeeze", "Unsqueeze", "ReduceSum")
@upgrade(18, *_PLAIN_REDUCTIONS, *_MAPPING_REDUCTIONS)
def axes_to_input(node: Draft) -> None:
    if node.op_type != "Unsqueeze" and not node.is_reference("axes") and not node.get("axes"):
        node.drop("axes")
    node.attribute_to_input("axes", 1)


@downgrade(13, "Squeeze", "Unsqueeze")
def axes_to_attribute(node: Draft) -> None:
    node.input_to_attribute(1, "axes")


@downgrade(13, "ReduceSum")
@downgrade(18, *_PLAIN_REDUCTIONS, *_MAPPING_REDUCTIONS)
def reduced_axes_to_attribute(node: Draft) -> None:
    node.input_to_attribute(1, "axes")
    if "axes" in node.attributes and node.get("axes"):
        node.drop("noop_with_empty_axes")
        return
    node.drop("axes")
    if node.op_type not in _MAPPING_REDUCTIONS and node.pop("noop_with_empty_axes"):
        node.op_type = "Identity"
        node.drop("keepdims")


@upgrade(13, "Split")
def split_to_input(node: Draft) -> None:
    if not node.is_reference("split") and not node.get("split"):
        node.drop("split")
    node.attribute_to_input("split", 1)


@downgrade(13, "Split")
def split_to_attribute(node: Draft) -> None:
    node.input_to_attribute(1, "split")


@upgrade(18, "Split")
def count_outputs(node: Draft) -> None:
    if not node.input(1):
        node.set(num_outputs=len(node.outputs))


@downgrade(18, "Split")
def spell_out_uneven_parts(node: Draft) -> None:
    """With `num_outputs` the last part may be smaller. Before, the parts had to be equal or listed."""
    count = node.pop("num_outputs")
    if count is None or count == 1:
        return
    require(count == len(node.outputs), f"num_outputs is {count}, but it has {len(node.outputs)} outputs")
    axis, dims = node.get("axis"), node.tensor().dims
    size = None if dims is None else dims[from_front([axis], len(dims))[0]]
    if size is not None and size % count == 0:
        return
    op = node.writer()
    if isinstance(size, int):
        part = -(-size // count)
        node.set_input(1, op.constant([part] * (count - 1) + [size - part * (count - 1)], hint="split"))
        return
    reason = f"the size of {node.describe(0)} is not known to divide by {count}, and uneven parts must be listed"
    require(node.target >= _SPLIT_INPUT_SINCE, reason)
    whole = op.Gather(op.Shape(node.inputs[0]), [axis])
    others = op.constant([count - 1], hint="others")
    each = op.Div(op.Add(whole, others), op.constant([count], hint="count"))
    last = op.Sub(whole, op.Mul(each, others))
    node.set_input(1, op.Concat(*[each] * (count - 1), last, axis=0))


@upgrade(20, "DFT")
def dft_axis_to_input(node: Draft) -> None:
    """The default changed too, from 1 to -2."""
    node.set_input(2, node.writer().constant(node.pop("axis"), hint="axis"))


@downgrade(20, "DFT")
def dft_axis_to_attribute(node: Draft) -> None:
    axis, dims = node.scalar(2) if node.input(2) else -2, node.tensor().dims
    node.set(axis=axis if dims is None else from_front([axis], len(dims))[0])
    del node.inputs[2:]
