"""Fourier transforms and their windows."""

from __future__ import annotations

from fastonnx._element_types import FLOAT
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Tensor,
    at_least,
    differ,
    element_type,
    expect_at_least,
    expect_min_rank,
    expect_shape,
    normalize_axis,
    scalar_of,
    shape_of_rank,
    unknown_dims,
    with_dim,
)
from fastonnx.shape_inference._rules._registry import rule


def _expect_parts(parts: Dim, allowed: tuple[int, ...]) -> None:
    if all(differ(parts, count) for count in allowed):
        wanted = " or ".join("1 (real)" if count == 1 else "2 (complex)" for count in allowed)
        raise Contradiction("signal-shape", f"the last axis of input {{0}} is {parts}, but must be {wanted}")


def _transform(x: Tensor, length: Tensor | None, axis: Dim, inverse: int, onesided: int) -> Tensor:
    expect_min_rank(x, 2, "input {0}")
    to_real = inverse and onesided
    _expect_parts(x.shape[-1], (2,) if to_real else (1,) if onesided else (1, 2))
    signal, parts = x.shape[:-1], 1 if to_real else 2
    if not isinstance(axis, int):
        return x.with_shape(*(signal if length is None and not onesided else unknown_dims(len(signal))), parts)
    axis = normalize_axis(axis, x.rank)
    if axis == len(signal):
        raise Contradiction("axis-range", "the last axis holds the real and imaginary parts, and cannot be transformed")
    size = 2 * (signal[axis] - 1) if to_real else signal[axis]
    if length is not None:
        size = scalar_of(length, "length {1}")
        expect_at_least(1, dft_length=size)
    return x.with_shape(*with_dim(signal, axis, size // 2 + 1 if onesided and not inverse else size), parts)


@rule("DFT", until=19, elem_from=0)
def dft_by_attribute(
    x: Tensor, length: Tensor | None = None, *, axis: int = 1, inverse: int = 0, onesided: int = 0
) -> Tensor:
    return _transform(x, length, axis, inverse, onesided)


@rule("DFT", since=20, elem_from=0)
def dft(
    x: Tensor, length: Tensor | None = None, axis: Tensor | None = None, *, inverse: int = 0, onesided: int = 0
) -> Tensor:
    return _transform(x, length, -2 if axis is None else scalar_of(axis, "axis {2}"), inverse, onesided)


@rule("STFT")
def stft(
    x: Tensor, step: Tensor, window: Tensor | None = None, length: Tensor | None = None, *, onesided: int = 1
) -> Tensor:
    # PyTorch exports a real signal without its last axis, and ONNX Runtime takes it.
    batch, samples, parts = (*x.dims, 1) if x.dims and x.rank == 2 else shape_of_rank(x, 3, "signal {0}")
    _expect_parts(parts, (1, 2))
    hop = scalar_of(step, "frame step {1}")
    frame = scalar_of(length, "frame length {3}") if length is not None else samples if window is None else UNKNOWN
    [frame] = expect_shape(window, (frame,), "signal-shape", "for this frame length, window {2}")
    expect_at_least(1, frame_step=hop, frame_length=frame)
    if at_least(frame, samples + 1):
        raise Contradiction("window-size", f"a frame has {frame} samples, but signal {{0}} has only {samples}")
    return x.with_shape(batch, (samples - frame) // hop + 1, frame // 2 + 1 if onesided else frame, 2)


@rule("BlackmanWindow", "HammingWindow", "HannWindow")
def window(size: Tensor, *, output_datatype: int = FLOAT.number) -> Tensor:
    return Tensor(element_type("output_datatype", output_datatype), (scalar_of(size, "size {0}"),))


@rule("MelWeightMatrix")
def mel_weight_matrix(
    bins: Tensor, length: Tensor, *frequencies: Tensor, output_datatype: int = FLOAT.number
) -> Tensor:
    shape = scalar_of(length, "length {1}") // 2 + 1, scalar_of(bins, "number of bins {0}")
    return Tensor(element_type("output_datatype", output_datatype), shape)
