"""Reductions, running totals, and the choice of the largest elements."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import INT64
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Tensor,
    at_least,
    expect_at_least,
    expect_axis,
    expect_min_rank,
    fresh,
    normalize_axis,
    scalar_of,
    sizes_in,
    unknown_dims,
    with_dim,
)
from fastonnx.shape_inference._rules._registry import rule

_REDUCTIONS = (
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSumSquare",
)


@rule(*_REDUCTIONS, until=17, elem_from=0)
@rule("ReduceSum", until=12, elem_from=0)
def reduce_by_attribute(x: Tensor, *, axes: Sequence[int] = (), keepdims: int = 1) -> Tensor:
    keep = keepdims == 1
    if not axes and not keep:
        return x.with_shape()
    reduced = {normalize_axis(axis, x.rank) for axis in axes or range(x.rank)}  # Runtimes allow a repeated axis.
    return x.with_shape(*[1 if i in reduced else dim for i, dim in enumerate(x.shape) if keep or i not in reduced])


@rule(*_REDUCTIONS, since=18, elem_from=0)
@rule("ReduceSum", since=13, elem_from=0)
def reduce(x: Tensor, axes: Tensor | None = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Tensor:
    if axes is not None:
        sizes_in(axes, "axes {1}")
    known = () if axes is None else axes.ints
    if known is not None:
        if noop_with_empty_axes == 1 and not known:
            return x.without_value()
        return reduce_by_attribute(x, axes=known, keepdims=keepdims)
    if keepdims == 1:
        return x.with_shape(*[1 if dim == 1 else UNKNOWN for dim in x.shape])
    count = UNKNOWN if axes is None else axes.size
    if not isinstance(count, int) or count > x.rank:
        return x.without_shape()
    alike = all(dim == x.shape[0] for dim in x.shape)
    return x.with_shape(*(x.shape[count:] if alike else unknown_dims(x.rank - count)))


@rule("ArgMax", "ArgMin")
def arg_extreme(x: Tensor, *, axis: int = 0, keepdims: int = 1) -> Tensor:
    if x.rank == 0:
        return x.with_elem_type(INT64.number)
    return reduce_by_attribute(x, axes=[axis], keepdims=keepdims).with_elem_type(INT64.number)


@rule("CumProd", "CumSum")
def running_total(x: Tensor, axis: Tensor) -> Tensor:
    expect_min_rank(x, 1, "input {0}")
    expect_axis(x, scalar_of(axis, "axis {1}"))
    return x.without_value()


@rule("LogCumSumExp")
def running_log_sum(x: Tensor, *, axis: int = 0) -> Tensor:
    expect_axis(x, axis)
    return x.without_value()


@rule("TopK", until=9)
def top_k_by_attribute(x: Tensor, *, k: int, axis: int = -1) -> tuple[Tensor, Tensor]:
    return _top(x, k, axis)


@rule("TopK", since=10)
def top_k(x: Tensor, k: Tensor, *, axis: int = -1) -> tuple[Tensor, Tensor]:
    count = scalar_of(k, "k {1}")
    return _top(x, fresh() if count is UNKNOWN else count, axis)


def _top(x: Tensor, k: Dim, axis: int) -> tuple[Tensor, Tensor]:
    expect_at_least(0, k=k)
    axis = normalize_axis(axis, x.rank)
    if at_least(k, x.shape[axis] + 1):
        raise Contradiction("top-k", f"k is {k}, but axis {axis} of input {{0}} has only {x.shape[axis]} elements")
    shape = with_dim(x.shape, axis, k)
    return x.with_shape(*shape), Tensor(INT64.number, shape)
