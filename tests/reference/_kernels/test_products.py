import numpy as np
import pytest

from fastonnx.reference._kernels import _products
from fastonnx.reference._kernels.linear_algebra import matmul
from support.evaluating import assert_like_onnxruntime
from support.operands import numbers, window_attributes


@pytest.fixture(autouse=True, params=["this processor", "without AVX-512"])
def processor(request, monkeypatch):
    if request.param == "without AVX-512":
        monkeypatch.setattr(_products, "is_available", lambda: False)


def stored(rng, shape):
    """Whole numbers, whose sums are exact, in one of several layouts, and with NaN all around them."""
    swapped, step = rng.random() < 0.4, rng.choice([1, 1, 1, 2, -1])
    *stack, rows, columns = (*shape[:-2], shape[-1], shape[-2]) if swapped else shape
    x = np.full((*stack, rows + 2, abs(step) * columns + 3), np.nan, np.float32)[..., 1:-1, 1:-2][..., ::step]
    x[...] = rng.integers(-3, 4, x.shape)
    return x.swapaxes(-1, -2) if swapped else x


@pytest.mark.parametrize("seed", range(60))
def test_large_products_are_exact_for_any_edges_and_strides(seed):
    rng = np.random.default_rng(seed)
    rows, depth, columns = rng.integers([2, 1, 8], [60, 2300 if seed % 3 else 90, 200]).tolist()
    left, right = [((), ()), ((3,), ()), ((), (3,)), ((2, 1), (3,))][seed % 4]
    a, b = stored(rng, (*left, rows, depth)), stored(rng, (*right, depth, columns))
    np.testing.assert_array_equal(matmul(a, b), a.astype(np.float64) @ b.astype(np.float64))


def test_an_infinity_reaches_only_its_own_row_and_column():
    a, b = np.ones((70, 100), np.float32), np.ones((100, 90), np.float32)
    a[-1, -1] = b[-1, -1] = np.inf
    with np.errstate(all="ignore"):
        y = matmul(a, b)
    assert (y[:-1, :-1] == 100).all()
    assert (y[-1] == np.inf).all()
    assert (y[:, -1] == np.inf).all()


@pytest.mark.parametrize("image", [(2, 32, 70, 90), (1, 64, 9000), (9, 64, 20, 20), (1, 16, 9, 30, 30)])
def test_an_image_too_large_to_unfold_at_once_is_convolved_in_parts(image):
    rank = len(image) - 2
    w = numbers((4, image[1], *[3] * rank))
    assert_like_onnxruntime("Conv", numbers(image), w, pads=[1] * rank + [2] * rank, atol=2e-4)


@pytest.mark.parametrize("seed", range(30))
def test_large_convolutions_are_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    rank, batch, group, depth, maps = rng.integers([1, 1, 1, 20, 10], [3, 3, 3, 200, 40]).tolist()
    kernel, attributes = window_attributes(rng, rank)
    x = numbers((batch, group * depth, *rng.integers(7, [400, 40][rank - 1], rank)))
    w, bias = numbers((group * maps, depth, *kernel), seed=1), numbers((group * maps,)) if seed % 2 else None
    assert_like_onnxruntime("Conv", x, w, bias, group=group, atol=3e-4, **attributes)
