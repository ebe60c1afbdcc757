"""Before opset 7, only a second operand was broadcast, on request, and along a run of axes that `axis` could place."""

from fastonnx.graph import Value
from fastonnx.shape_inference import Dim
from fastonnx.version_converter._draft import Draft
from fastonnx.version_converter._errors import Refusal, require
from fastonnx.version_converter._steps.registry import downgrade, upgrade

_COMMUTATIVE = ("Add", "And", "Equal", "Mul", "Or", "Xor")
_MIRRORED = {"Greater": "Less", "Less": "Greater", **{name: name for name in _COMMUTATIVE}}
_BINARY = (*_MIRRORED, "Div", "Pow", "Sub")


@upgrade(7, *_BINARY)
def align_from_the_back(node: Draft) -> None:
    broadcast, axis = node.pop("broadcast"), node.pop("axis")
    if broadcast and axis is not None:
        _place_second_operand(node, axis)


def _place_second_operand(node: Draft, axis: int) -> None:
    """Makes its first axis meet `axis` of the first operand."""
    first, second = node.tensor(0), node.tensor(1)
    if second.size == 1 or axis == -1:  # Exporters wrote -1 for "at the back".
        return
    op = node.writer()
    if axis >= 0 and (first.dims is None or second.dims is None):
        # With all axes reversed, the operands meet at the back, whatever their ranks.
        leading = op.Unsqueeze(node.inputs[1], axes=list(range(axis))) if axis else node.inputs[1]
        node.inputs = [op.Transpose(x) for x in (node.inputs[0], leading)]
        node.then(op.Transpose)
        return
    rank = node.rank(1)
    missing = (node.rank(0) - axis if axis >= 0 else -axis) - rank
    require(missing >= 0, f"{node.describe(1)} has rank {rank}, and does not fit {node.describe(0)} from axis {axis}")
    if missing:
        node.set_input(1, op.Unsqueeze(node.inputs[1], axes=list(range(rank, rank + missing))))


@downgrade(7, *_BINARY)
def broadcast_on_request(node: Draft) -> None:
    """What the older broadcast cannot do is left to Tile."""
    if node.tensor(1).dims == ():
        node.set(broadcast=None if node.tensor(0).dims == () else 1)
        return
    if node.op_type in _MIRRORED and node.tensor(0).dims == ():
        _swap(node)
        node.set(broadcast=1)
        return
    rank = max(node.rank(0), node.rank(1))
    first, second = ((1,) * (rank - node.rank(index)) + node.tensor(index).shape for index in (0, 1))
    result = tuple(map(_broadcast_size, first, second))
    if node.op_type in _MIRRORED and node.tensor(0).shape != result == node.tensor(1).shape:
        _swap(node)
        first, second = second, first
    shapes = node.tensor(0).shape, node.tensor(1).shape
    node.set_input(0, _repeated(node, node.inputs[0], shapes[0], result))
    if shapes[1] == result:
        return
    node.set(broadcast=1)
    if spanned := [axis for axis, size in enumerate(second) if size != 1]:
        start, stop = spanned[0], spanned[-1] + 1
        run, skipped = node.inputs[1], rank - len(shapes[1])
        if outside := [axis - skipped for axis in range(skipped, rank) if not start <= axis < stop]:
            run = node.writer().Squeeze(run, axes=outside)
        node.set_input(1, _repeated(node, run, second[start:stop], result[start:stop]))
        node.set(axis=start if stop < rank else None)


def _swap(node: Draft) -> None:
    node.op_type, node.inputs = _MIRRORED[node.op_type], node.inputs[::-1]


def _broadcast_size(first: Dim, second: Dim) -> Dim:
    known = first == second or 1 in (first, second)
    require(known, f"the sizes {first} and {second} are not known to be equal, and broadcasting either needs opset 7")
    return second if first == 1 else first


def _repeated(node: Draft, x: Value | None, shape: tuple[Dim, ...], wanted: tuple[Dim, ...]) -> Value | None:
    op = node.writer()
    if added := len(wanted) - len(shape):
        x = op.Unsqueeze(x, axes=list(range(added)))
    repeats = []
    for size, full in zip((1,) * added + shape, wanted, strict=True):
        count = full if size == 1 else 1
        if not isinstance(count, int):
            raise Refusal(f"this broadcast along an axis of size {count} needs opset 7")
        repeats.append(count)
    return x if set(repeats) <= {1} else op.Tile(x, repeats)


@upgrade(7, "Gemm")
def always_broadcast(node: Draft) -> None:
    node.drop("broadcast")


@downgrade(7, "Gemm")
def allow_broadcast(node: Draft) -> None:
    node.set(broadcast=1)


@upgrade(7, "PRelu")
def slope_of_each_channel(node: Draft) -> None:
    """A vector of slopes ran along the channels. One that fits only the last axis is left there."""
    x, slope = node.tensor(0).dims, node.tensor(1).dims
    if x is not None and len(x) <= 2:
        return
    if node.rank(1) == 1 and not (x and slope and isinstance(x[1], int) and x[1] != slope[0] == x[-1]):
        _place_second_operand(node, 1)


@downgrade(7, "PRelu")
def slopes_as_a_vector(node: Draft) -> None:
    """Slopes along several axes stay as they are: the older text neither defines nor forbids them."""
    rank = node.rank(1)
    spanned = [axis for axis, size in enumerate(node.tensor(1).shape) if size != 1]
    if len(spanned) != 1:
        return
    op = node.writer()
    if others := [axis for axis in range(rank) if axis != spanned[0]]:
        node.set_input(1, op.Squeeze(node.inputs[1], axes=others))
    order = list(range(node.rank(0)))
    axis = spanned[0] + len(order) - rank
    require(axis >= 0, f"{node.describe(1)} has more axes than {node.describe(0)}")
    if len(order) > 1 and axis != 1:
        order[1], order[axis] = axis, 1
        node.set_input(0, op.Transpose(node.inputs[0], perm=order))
        node.then(lambda y: op.Transpose(y, perm=order))
