"""Fourier transforms and the mel scale. The windows run their function bodies."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._symbolic import Contradiction, element_type, expect_at_least, normalize_axis
from fastonnx.reference._kernels._operands import single
from fastonnx.reference._kernels._registry import Array, kernel


def _numbers(parts: Array) -> Array:
    """The last axis holds a real part, and maybe an imaginary one."""
    if parts.shape[-1] not in (1, 2):
        raise Contradiction("signal-shape", f"the last axis of input {{0}} is {parts.shape[-1]}, but must be 1 or 2")
    if parts.shape[-1] == 1:
        return parts[..., 0]
    return np.ascontiguousarray(parts).view(np.result_type(parts.dtype, np.complex64))[..., 0]


def _parts(numbers: Array, dtype: np.dtype[Any]) -> Array:
    return np.ascontiguousarray(numbers, np.result_type(dtype, np.complex64))[..., None].view(dtype)


@kernel("DFT", until=19, widen=True)
def dft_by_attribute(
    x: Array, length: Array | None = None, *, axis: int = 1, inverse: bool = False, onesided: bool = False
) -> Array:
    signal, axis = _numbers(x), normalize_axis(axis, x.ndim)
    size = None if length is None else length.item()
    if onesided and inverse:
        return np.fft.irfft(signal, size, axis).astype(x.dtype, copy=False)[..., None]
    if onesided and x.shape[-1] == 2:
        raise Contradiction("signal-shape", "input {0} is complex, so its transform cannot be one-sided")
    transform = np.fft.rfft if onesided else np.fft.ifft if inverse else np.fft.fft
    return _parts(transform(signal, size, axis), x.dtype)


@kernel("DFT", since=20, widen=True)
def dft(
    x: Array, length: Array | None = None, axis: Array | None = None, *, inverse: bool = False, onesided: bool = False
) -> Array:
    return dft_by_attribute(x, length, axis=-2 if axis is None else axis.item(), inverse=inverse, onesided=onesided)


@kernel("STFT", widen=True)
def stft(
    x: Array, step: Array, window: Array | None = None, length: Array | None = None, *, onesided: bool = True
) -> Array:
    signal = x if x.ndim == 2 else _numbers(x)
    size = length.item() if length is not None else signal.shape[1] if window is None else len(window)
    expect_at_least(1, frame_step=step.item(), frame_length=size)
    frames = np.lib.stride_tricks.sliding_window_view(signal, size, 1)[:, :: step.item()]
    # In float32, both parts of a bin that is nearly empty can round to 0, and models divide one by the other.
    frames = frames * (np.ones(size) if window is None else window.reshape(size).astype(np.float64))
    spectra = np.fft.rfft(frames) if onesided and frames.dtype.kind == "f" else np.fft.fft(frames)
    return _parts(spectra[..., : size // 2 + 1] if onesided else spectra, x.dtype)


@kernel("MelWeightMatrix", widen=(None,))
def mel_weight_matrix(
    bands: Array, length: Array, rate: Array, lowest: Array, highest: Array, *, output_datatype: int = FLOAT.number
) -> Array:
    count, size = bands.item(), length.item()
    rate, lowest, highest = [single(each, "a frequency") for each in (rate, lowest, highest)]
    expect_at_least(1, sample_rate=rate.item())
    if not 0 <= lowest.item() <= highest.item() or (size + 1) * highest.item() // rate.item() > size // 2:
        cause = f"the bands from {lowest.item()} to {highest.item()} Hz are not within half the sample rate {{2}}"
        raise Contradiction("input-value", cause)
    low, high = 2595 * np.log10(1 + np.array([lowest.item(), highest.item()]) / 700)
    # The steps stop one short of the top edge, as in ONNX Runtime and the standard's test.
    hertz = 700 * (10 ** (np.linspace(low, high, count + 2, endpoint=False) / 2595) - 1)
    edges, bins = (size + 1) * hertz // rate.item(), np.arange(size // 2 + 1)[:, None]
    left, peak, right = edges[:-2], edges[1:-1], edges[2:]
    slopes = np.where(bins < peak, (bins - left) / (peak - left), (right - bins) / (right - peak))
    weights = np.where(bins == peak, 1, np.maximum(slopes, 0))
    return weights.astype(ELEMENT_TYPES[element_type("output_datatype", output_datatype)].dtype)
