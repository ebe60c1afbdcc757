"""Seeded arrays for the tests of kernels."""

import numpy as np

SHAPES = [(), (0,), (5,), (2, 0, 3), (2, 3, 4)]
SHAPE_PAIRS = [((), ()), ((3,), ()), ((), (2, 3)), ((2, 1, 4), (3, 1)), ((0, 3), (1, 3))]
ODD_FLOATS = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, -1e-42, 3e38, -3e38, 88.7, -88.7, -103], np.float32)


def numbers(shape, dtype=np.float32, seed=0):
    """Floats from the normal distribution, or small integers."""
    rng = np.random.default_rng(seed)
    kind = np.dtype(dtype).kind
    return np.asarray(rng.integers(-9 * (kind == "i"), 10, shape) if kind in "iu" else rng.normal(size=shape), dtype)


def window_attributes(rng, rank, *, dilate=True):
    """A kernel, and attributes that fit it on any axis of 7 or more."""
    kernel = rng.integers(1, 4, rank)
    attributes = {"strides": rng.integers(1, 4, rank).tolist()}
    if rng.random() < 0.3:
        return kernel.tolist(), attributes | {"auto_pad": str(rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"]))}
    if dilate:
        attributes["dilations"] = rng.integers(1, 4, rank).tolist()
    return kernel.tolist(), attributes | {"pads": rng.integers(0, np.tile(kernel, 2)).tolist()}
