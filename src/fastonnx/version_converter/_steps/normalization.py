"""The Softmax family, and normalisation over batches and groups."""

from functools import partial

from fastonnx._element_types import DOUBLE
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._steps.axes import from_front
from fastonnx.version_converter._steps.registry import downgrade, upgrade

_ALLOWZERO_SINCE = 14


def _on_a_matrix(node: Draft, axis: object) -> None:
    """Makes the node work on its input flattened at `axis`, and gives the result the input's shape."""
    op = node.writer()
    shape = op.Shape(node.inputs[0])
    if node.target >= _ALLOWZERO_SINCE:
        node.then(lambda y: node.writer(_ALLOWZERO_SINCE).Reshape(y, shape, allowzero=1))
    else:
        node.then(lambda y: op.Reshape(y, shape))
    node.set_input(0, op.Flatten(node.inputs[0], axis=axis))


@upgrade(13, "Hardmax", "LogSoftmax", "Softmax")
def along_one_axis(node: Draft) -> None:
    """They worked on all the axes from `axis` on, together, and the default was 1."""
    if not node.is_reference("axis"):
        axis = node.get("axis")
        if axis == -1:
            return
        if (dims := node.tensor().dims) and -len(dims) <= axis < len(dims):
            spanned = [each for each in range(axis % len(dims), len(dims)) if dims[each] != 1]
            if len(spanned) <= 1:
                node.set(axis=spanned[0] if spanned else axis)
                return
    _on_a_matrix(node, node.attributes.get("axis"))
    node.set(axis=-1)


@downgrade(13, "Hardmax", "LogSoftmax", "Softmax")
def along_the_last_axes(node: Draft) -> None:
    axis = node.get("axis")
    node.set(axis=axis)
    if axis == -1:
        return
    rank = node.rank()
    [axis] = from_front([axis], rank)
    op = node.writer()
    if any(dim != 1 for dim in node.tensor().shape[axis + 1 :]):
        swap = list(range(rank))
        swap[axis], swap[-1] = swap[-1], swap[axis]
        node.set_input(0, op.Transpose(node.inputs[0], perm=swap))
        node.then(lambda y: op.Transpose(y, perm=swap))
        node.set(axis=rank - 1)


@upgrade(9, "BatchNormalization")
def always_spatial(node: Draft) -> None:
    """With `spatial = 0`, each position has its own statistics, as if it were a channel."""
    if node.pop("spatial"):
        return
    _on_a_matrix(node, 1)
    op = node.writer()
    for index in filter(node.is_read, range(1, len(node.outputs))):
        node.then(partial(op.Reshape, shape=op.Shape(node.inputs[1])), output=index)
    flat = op.constant([-1], hint="flat")
    node.inputs[1:] = [op.Reshape(x, flat) for x in node.inputs[1:]]


@upgrade(14, "BatchNormalization")
def training_as_an_attribute(node: Draft) -> None:
    if not any(node.outputs[1:]):
        return
    if node.is_read(3) or node.is_read(4):
        _compute_saved_statistics(node)
    node.outputs = filled_outputs(node, 3)
    node.set(training_mode=1)


def _compute_saved_statistics(node: Draft) -> None:
    """The specification does not define `saved_var`. In ONNX Runtime it is the inverse of the standard deviation."""
    op = node.writer()
    channels = op.Shape(node.inputs[1])
    shape = op.Concat(op.constant([0], hint="batch"), channels, op.constant([-1], hint="flat"), axis=0)
    samples = op.Reshape(node.inputs[0], shape)
    mean = op.ReduceMean(samples, axes=[0, 2])
    if node.is_read(3):
        node.then(lambda _: op.Reshape(mean, channels), output=3)
    if node.is_read(4):
        centered = op.Sub(samples, mean)
        variance = op.ReduceMean(op.Mul(centered, centered), axes=[0, 2], keepdims=0)
        padded = op.Add(variance, node.scalar_like_input("epsilon", node.get("epsilon")))
        node.then(lambda _: op.Reciprocal(op.Sqrt(padded)), output=4)


@downgrade(14, "BatchNormalization")
def training_by_outputs(node: Draft) -> None:
    node.outputs = filled_outputs(node, 5 if node.pop("training_mode") else 1)


def filled_outputs(node: Draft, count: int) -> list[str]:
    return [name or "unused" for name in [*node.outputs, *[""] * count][:count]]


@upgrade(21, "GroupNormalization")
def scale_each_channel(node: Draft) -> None:
    """The scale and the bias had one value for each group, and the statistics had the input's precision."""
    groups, x = node.get("num_groups"), node.tensor()
    require(groups > 0, f"num_groups is {groups}")
    if x.elem_type == DOUBLE.number:
        node.set(stash_type=DOUBLE.number)
    channels = x.dims[1] if x.dims and len(x.dims) > 1 else None
    if channels == groups:
        return
    op = node.writer()
    if isinstance(channels, int):
        repeats = op.constant([channels // groups], hint="repeats")
    else:
        size = op.Shape(node.inputs[0], start=1, end=2)
        repeats = op.Div(size, op.constant([groups], hint="groups"))
    column, flat = op.constant([-1, 1], hint="column"), op.constant([-1], hint="flat")
    for index in (1, 2):
        repeated = op.Expand(op.Reshape(node.inputs[index], column), repeats)
        node.set_input(index, op.Reshape(repeated, flat))
