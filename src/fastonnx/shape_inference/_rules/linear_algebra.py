"""Matrix products, determinants and Einsum."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise

from fastonnx._element_types import INT32
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Shape,
    Tensor,
    broadcast,
    check_broadcasts_to,
    differ,
    expect_min_rank,
    expect_shape,
    same_dim,
    shape_of_rank,
    shape_text,
)
from fastonnx.shape_inference._rules._registry import requirement, rule

_ELLIPSIS = "."


def multiplied(a: Shape, b: Shape, b_at: int = 1) -> Shape:
    """The shape of `a @ b`, as in numpy. `b_at` is the position of `b` among the node's inputs."""
    if not a or not b:
        raise Contradiction("rank", f"input {{{b_at if a else 0}}} is a scalar, but must have rank 1 or more")
    columns, rows = a[-1], b[-2] if len(b) > 1 else b[0]
    if columns != rows and differ(columns, rows):
        raise Contradiction(
            "matmul-inner",
            f"input {{0}} {shape_text(a)} has {columns} columns, but input {{{b_at}}} {shape_text(b)} has {rows} rows",
        )
    if len(b) == 2:
        return (*a[:-1], b[1])
    return (*broadcast(a[:-2], b[:-2]), *a[-2:-1], *(b[-1:] if len(b) > 1 else ()))


def transposed(shape: Shape, swap: int) -> Shape:
    """The shape with its last two axes swapped if asked, and if it has two."""
    return (*shape[:-2], shape[-1], shape[-2]) if swap and len(shape) > 1 else shape


@rule("MatMul", elem_from=0)
def matmul(a: Tensor, b: Tensor) -> Tensor:
    return (a if a.elem_type else b).with_shape(*multiplied(a.shape, b.shape))


@rule("MatMulInteger")
def matmul_integer(a: Tensor, b: Tensor, *zero_points: Tensor | None) -> Tensor:
    return Tensor(INT32.number, None if a.dims is None or b.dims is None else multiplied(a.dims, b.dims))


@rule("QLinearMatMul", elem_from=7)
def quantized_matmul(
    a: Tensor,
    a_scale: Tensor,
    a_zero_point: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero_point: Tensor,
    y_scale: Tensor,
    y_zero_point: Tensor,
) -> Tensor:
    return y_zero_point.with_shape(*multiplied(a.shape, b.shape, 3))


@rule("Gemm", since=29, elem_from=0)
def gemm(a: Tensor, b: Tensor, c: Tensor | None = None, *, transA: int = 0, transB: int = 0) -> Tensor:
    shape = multiplied(transposed(a.shape, transA), transposed(shape_of_rank(b, 2, "input {1}"), transB))
    if c is not None and c.dims is not None:
        check_broadcasts_to(c.dims, shape, "bias {2}")
    return a.with_shape(*shape)


@rule("Gemm", until=28)
def gemm_of_matrices(a: Tensor, b: Tensor, c: Tensor | None = None, *, transA: int = 0, transB: int = 0) -> Tensor:
    return gemm(a.with_shape(*shape_of_rank(a, 2, "input {0}")), b, c, transA=transA, transB=transB)


@rule("GroupedMatMul")
def grouped_matmul(
    x: Tensor, weights: Tensor, indices: Tensor, bias: Tensor | None = None, *, transB: int = 0
) -> Tensor:
    groups, *matrix = transposed(shape_of_rank(weights, 3, "weights {1}"), transB)
    tokens, width = multiplied(shape_of_rank(x, 2, "input {0}"), tuple(matrix))
    tokens, selections = expect_shape(indices, (tokens, UNKNOWN), "indices-shape", "group indices {2}")
    _, width = expect_shape(bias, (groups, width), "matmul-bias", "bias {3}")
    return x.with_shape(tokens, selections, width)


@rule("Det", elem_from=0)
def det(x: Tensor) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    same_dim(x.shape[-2], x.shape[-1], "not-square", "the matrices of input {0} are {a} by {b}, but must be square")
    return x.with_shape(*x.shape[:-2])


@rule("Einsum", elem_from=0)
def einsum(first: Tensor, *others: Tensor, equation: str) -> Tensor:
    operands = (first, *others)
    terms, output = _parse_equation(equation, len(operands))
    sizes: dict[str, Shape] = {}  # One size for a letter, and any number for the ellipsis.
    for position, (term, operand) in enumerate(zip(terms, operands, strict=True)):
        if operand.dims is None and _ELLIPSIS not in output:
            term = term.replace(_ELLIPSIS, "")  # Axes that are summed away need not be counted.
        own: dict[str, Shape] = {}
        for label, dims in _labelled_dims(term, operand, f"input {{{position}}}"):
            cause = f"input {{{position}}} repeats {label!r} on axes of {{a}} and {{b}}"
            own[label] = (same_dim(own[label][0], dims[0], "einsum-sizes", cause),) if label in own else dims
        for label, dims in own.items():
            try:
                sizes[label] = broadcast(sizes.get(label, ()), dims)
            except Contradiction:
                name, earlier, now = label.replace(_ELLIPSIS, "..."), shape_text(sizes[label]), shape_text(dims)
                cause = f"{name!r} is {now} in input {{{position}}}, but {earlier} in an earlier input"
                raise Contradiction("einsum-sizes", cause) from None
    sizes.setdefault(_ELLIPSIS, ())
    return first.with_shape(*[dim for label in output for dim in sizes[label]])


@requirement("Einsum")
def one_ellipsis_rank(*operands: Tensor, equation: str) -> None:
    """Unlike numpy, the specification does not broadcast an ellipsis over another of more axes."""
    terms, _ = _parse_equation(equation, len(operands))
    ranks = {
        position: operand.rank - len(term) + 1
        for position, (term, operand) in enumerate(zip(terms, operands, strict=True))
        if _ELLIPSIS in term and operand.dims is not None
    }
    for (first, earlier), (second, later) in pairwise(ranks.items()):
        if earlier != later:
            cause = f"the ellipsis stands for {earlier} axes in input {{{first}}}, but {later} in input {{{second}}}"
            raise Contradiction("einsum-sizes", cause)


def _parse_equation(equation: str, count: int) -> tuple[list[str], str]:
    """The labels of each input and of the output, with one character for an ellipsis."""

    def invalid(cause: str) -> Contradiction:
        return Contradiction("einsum-equation", f"the equation {equation!r} {cause}")

    left, arrow, output = equation.replace(" ", "").partition("->")
    *terms, output = [*left.split(","), output]
    for term in (*terms, output):
        letters = term.replace("...", "", 1)
        if letters and not (letters.isascii() and letters.isalpha()):
            raise invalid(f"has the term {term!r}, but a term is letters and at most one ellipsis")
    *terms, output = [term.replace("...", _ELLIPSIS) for term in (*terms, output)]
    if len(terms) != count:
        raise invalid(f"has {len(terms)} input terms, but the node has {count} inputs")
    uses = Counter("".join(terms))
    if not arrow:
        return terms, "".join(sorted(label for label, used in uses.items() if used == 1 or label == _ELLIPSIS))
    if len(set(output)) != len(output) or not set(output) <= {*uses, _ELLIPSIS}:
        raise invalid("has an output label that is repeated, or that no input has")
    return terms, output


def _labelled_dims(term: str, operand: Tensor, what: str) -> list[tuple[str, Shape]]:
    if _ELLIPSIS not in term:
        return [(label, (dim,)) for label, dim in zip(term, shape_of_rank(operand, len(term), what), strict=True)]
    expect_min_rank(operand, len(term) - 1, what)
    shape, start = operand.shape, term.index(_ELLIPSIS)
    end = start + len(shape) - len(term) + 1
    parts = [*zip(shape[:start]), shape[start:end], *zip(shape[end:])]
    return list(zip(term, parts, strict=True))
