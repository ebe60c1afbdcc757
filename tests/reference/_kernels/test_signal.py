import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers


@pytest.mark.parametrize("seed", range(24))
def test_dft_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    inverse, onesided = seed % 2, seed // 2 % 2
    parts = 1 + (inverse if onesided else int(rng.integers(2)))
    x = numbers((2, *rng.integers(3, 9, rng.integers(1, 3)), parts), np.float64 if seed % 3 else np.float32)
    axis, length = int(rng.integers(1, x.ndim - 1)), np.int64(rng.integers(3, 12)) if seed & 4 else None
    if inverse and onesided and length is not None:  # At other lengths ONNX Runtime differs from numpy and onnx.
        length = np.int64(2 * x.shape[axis] - 1)
    options = {"inverse": inverse, "onesided": onesided, "atol": 2e-4}
    assert_like_onnxruntime("DFT", x, length, np.int64(axis - x.ndim), **options)
    assert_like_onnxruntime("DFT", x, length, opset=17, axis=axis, **options)


@pytest.mark.parametrize("seed", range(12))
def test_stft_is_onnxruntimes(seed):
    x, size = numbers((2, 40, 1)), 5 + seed
    window = numbers((size,)) if seed % 3 else None
    assert_like_onnxruntime(
        "STFT", x, np.int64(1 + seed % 4), window, np.int64(size), onesided=seed // 2 % 2, atol=2e-4
    )


@pytest.mark.parametrize(
    ("bands", "length", "rate", "low", "high"), [(8, 16, 8192, 0, 4096), (80, 400, 16000, 20, 7600)]
)
def test_mel_weights_are_onnxruntimes(bands, length, rate, low, high):
    assert_like_onnxruntime("MelWeightMatrix", *np.int64([bands, length, rate]), *np.float32([low, high]))


def test_mel_bands_above_half_the_sample_rate_are_refused():
    with pytest.raises(EvaluationError, match="half the sample rate"):
        run_node("MelWeightMatrix", *np.int64([4, 16, 100]), *np.float32([0, 90]))


@pytest.mark.parametrize("op_type", ["BlackmanWindow", "HammingWindow", "HannWindow"])
@pytest.mark.parametrize("periodic", [0, 1])
def test_windows_are_onnxruntimes(op_type, periodic):
    assert_like_onnxruntime(op_type, np.int64(11), periodic=periodic)


def test_a_real_signal_needs_no_last_axis():
    x, sizes = numbers((2, 40)), (np.int64(3), None, np.int64(8))
    assert np.array_equal(run_node("STFT", x, *sizes), run_node("STFT", x[..., None], *sizes))


def test_stft_loses_nothing_to_float32():
    x, window = np.ones((1, 20, 1), np.float32), np.hanning(21)[:20].astype(np.float32)
    [y] = run_node("STFT", x, np.int64(5), window)
    np.testing.assert_allclose(y[0, 0, :, 0], np.fft.rfft(window.astype(np.float64)).real, rtol=1e-6)
