from itertools import product

import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers

PRODUCTS = [((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 4)), ((2, 1, 3, 4), (5, 4, 2)), ((2, 0), (0, 3))]
LARGE_PRODUCTS = [((3, 70, 90), (90, 80)), ((70, 90), (3, 90, 80)), ((2, 1, 70, 90), (3, 90, 80))]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
@pytest.mark.parametrize(("left", "right"), PRODUCTS + LARGE_PRODUCTS)
def test_matmul_broadcasts_stacks_and_takes_vectors(left, right, dtype):
    assert_like_onnxruntime("MatMul", numbers(left, dtype), numbers(right, dtype, 1), atol=1e-4)


def test_matmul_takes_any_strides():
    a, b = numbers((2, 200, 180))[:, ::-2, ::2], np.broadcast_to(numbers((80,)), (90, 80))
    np.testing.assert_allclose(run_node("MatMul", a, b)[0], a.astype(float) @ b, atol=1e-4)


@pytest.mark.parametrize("bias", [None, (), (4,), (2, 1), (2, 4)])
def test_gemm_scales_transposes_and_adds(bias):
    for swap_a, swap_b in product([0, 1], repeat=2):
        a, b = numbers((3, 2) if swap_a else (2, 3)), numbers((4, 3) if swap_b else (3, 4))
        c = None if bias is None else numbers(bias)
        assert_like_onnxruntime("Gemm", a, b, c, transA=swap_a, transB=swap_b, alpha=0.5, beta=2.0)


def test_gemm_of_one_sample_and_a_large_matrix_is_onnxruntimes():
    assert_like_onnxruntime(
        "Gemm", numbers((1, 700)), numbers((500, 700), seed=1), numbers((500,)), transB=1, atol=1e-4
    )


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("bhid, bhjd -> bhij", [(2, 3, 20, 16), (2, 3, 10, 16)]),
        ("...ii->...i", [(2, 3, 3)]),
        ("ij,ij,j->", [(2, 3), (2, 3), (3,)]),
        ("ca,ab", [(2, 3), (3, 4)]),
        ("...j,...j->...", [(1, 40, 30), (5, 1, 30)]),
    ],
)
def test_einsum_is_onnxruntimes(equation, shapes):
    assert_like_onnxruntime("Einsum", *map(numbers, shapes), equation=equation)


def test_einsum_sums_an_ellipsis_that_the_output_lacks():
    x = numbers((2, 3, 4))
    np.testing.assert_allclose(run_node("Einsum", x, equation="...i->i")[0], x.sum((0, 1)), 1e-5)


def test_det_takes_a_stack():
    for shape in [(3, 3), (2, 4, 4)]:
        assert_like_onnxruntime("Det", numbers(shape))
