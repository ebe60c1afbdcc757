"""Optimising a model that is given as text, and holding the result to ONNX Runtime."""

import numpy as np

from fastonnx import checker
from fastonnx.graph import Model
from fastonnx.optimizer import optimize
from support.graphs import parse, session_of


def noise(*dims, seed=0):
    return np.random.default_rng(seed).standard_normal(dims).astype(np.float32)


def optimized(text, *, feeds=({},), options=None, **arrays):
    """The result, which is valid, final, and computes the same. Inputs that are not given are noise, at two sizes."""
    model = parse(text, **arrays)
    result = optimize(model, **options or {})
    checker.check_model(result, full_check=True)
    assert optimize(result) == result
    before, after = session_of(model), session_of(result)
    for given in feeds:
        for size in (1, 3):
            inputs = {name: np.asarray(array) for name, array in given.items()}
            for seed, each in enumerate(before.get_inputs(), 50):
                dims = [dim if isinstance(dim, int) else size for dim in each.shape]
                inputs.setdefault(each.name, noise(*dims, seed=seed))
            for actual, expected in zip(after.run(None, inputs), before.run(None, inputs), strict=True):
                np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)
    return result


def left(text, **arguments):
    """The operators that are left, at any depth, as one string."""
    return " ".join(node.op_type for node in Model(optimized(text, **arguments)).all_nodes() if node.op != "Constant")
