"""What many rules need: axes, broadcasting, and checks that fail only when failure is certain."""

from __future__ import annotations

from collections.abc import Iterable

from fastonnx._errors import Contradiction
from fastonnx._symbolic.algebra import UNKNOWN, Dim, at_least, differ, maximum, minimum, unmarked
from fastonnx._symbolic.empty_axes import empty_axes_count
from fastonnx._symbolic.types import Shape, Tensor, shape_text


def normalize_axis(axis: int, rank: int, *, inclusive: bool = False) -> int:
    """The axis counted from the front; `inclusive` allows `rank` itself. Raises Contradiction if out of range."""
    if not -rank <= axis < rank + inclusive:
        raise Contradiction("axis-range", f"axis {axis} is out of range for rank {rank}")
    return axis + rank if axis < 0 else axis


def normalize_axes(axes: Iterable[int], rank: int) -> list[int]:
    """`normalize_axis` for each. Raises Contradiction if one is repeated."""
    normal = [axis if 0 <= axis < rank else normalize_axis(axis, rank) for axis in axes]
    if len(set(normal)) != len(normal):
        raise Contradiction("axis-repeated", f"the axes {normal} name one axis twice")
    return normal


def shape_of_rank(tensor: Tensor, rank: int, what: str) -> Shape:
    """The shape of a tensor that must have this rank; all `UNKNOWN` if its rank is not known.

    Raises Contradiction, starting with `what` (such as `"weight {1}"`), if it has another.
    """
    if tensor.dims is None:
        return (UNKNOWN,) * rank
    if len(tensor.dims) != rank:
        raise Contradiction("rank", f"{what} has rank {len(tensor.dims)}, but must have rank {rank}")
    return tensor.dims


def same_dim(first: Dim, second: Dim, code: str, cause: str) -> Dim:
    """The more precise of two sizes that must be equal.

    Raises `Contradiction(code, cause)` if they cannot be, with `{a}` and `{b}` in `cause` replaced by the two.
    """
    if first is second or first == second:
        return first
    if differ(first, second):
        raise Contradiction(code, cause.replace("{a}", str(first)).replace("{b}", str(second)))
    if first is UNKNOWN or isinstance(second, int):
        return second
    if isinstance(first, int) or second is UNKNOWN:
        return first
    return second if _vagueness(second.symbols) < _vagueness(first.symbols) else first


def _vagueness(symbols: frozenset[str]) -> int:
    return sum(name.startswith("unk__") for name in symbols)


def with_dim(shape: Shape, axis: int, dim: Dim) -> Shape:
    """The shape with one dimension replaced. `axis` is not negative."""
    return (*shape[:axis], dim, *shape[axis + 1 :])


def broadcast(*shapes: Shape) -> Shape:
    """The shape that these broadcast to, as in numpy. Raises Contradiction if they cannot."""
    result = shapes[0]
    for shape in shapes[1:]:
        longer, shorter = (result, shape) if len(result) >= len(shape) else (shape, result)
        extra = len(longer) - len(shorter)
        result = tuple(longer)
        for axis, second in enumerate(shorter, extra):
            first = result[axis]
            if first is second or second == 1 or first == second:
                continue
            dim = second if first == 1 else _broadcast_dim(first, second)
            if dim is None:
                listed = " and ".join(map(shape_text, shapes))
                raise Contradiction("broadcast", f"the shapes {listed} do not broadcast: {first} meets {second}")
            if dim is not first:
                result = with_dim(result, axis, dim)
    return result


def _broadcast_dim(first: Dim, second: Dim) -> Dim | None:
    """Neither is the number 1."""
    if isinstance(first, int) or isinstance(second, int):
        fixed, other = (first, second) if isinstance(first, int) else (second, first)
        return None if differ(other, fixed) and differ(other, 1) else fixed
    # A size that cannot be 1 is the result, whatever the other is.
    for dim, other in ((first, second), (second, first)):
        if at_least(dim, 2):
            return None if at_least(other, 2) and differ(dim, other) else dim
    # A slice of one element, `min(n, 1)`, gives way to the other size, even where that is 0.
    small = [at_least(1, dim) for dim in (first, second)]
    if any(small):
        return minimum(unmarked(first), unmarked(second)) if all(small) else second if small[0] else first
    first, second = unmarked(first), unmarked(second)
    if empty_axes_count() and minimum(first, 1) != minimum(second, 1):  # One may be 0 where the other is 1.
        return UNKNOWN
    return maximum(first, second)


def check_broadcasts_to(shape: Shape, target: Shape, what: str) -> None:
    """Raises Contradiction, starting with `what`, if `shape` cannot be broadcast one way, onto `target`."""
    if len(shape) <= len(target) and shape == target[len(target) - len(shape) :]:
        return
    pairs = zip(reversed(shape), reversed(target), strict=False)
    if len(shape) > len(target) or any(differ(dim, 1) and differ(dim, wanted) for dim, wanted in pairs):
        raise Contradiction(
            "broadcast", f"{what} has the shape {shape_text(shape)}, which does not broadcast to {shape_text(target)}"
        )


def sizes_in(tensor: Tensor, what: str) -> Shape | None:
    """`Tensor.sizes` of a list. Raises Contradiction, starting with `what`, if it has more than one axis."""
    if tensor.dims is not None and len(tensor.dims) > 1:
        raise Contradiction("rank", f"{what} has rank {len(tensor.dims)}, but must have rank 1")
    return tensor.sizes
