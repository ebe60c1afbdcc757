"""Operators that have no kernel of their own."""

import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers


@pytest.mark.parametrize("op_type", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
@pytest.mark.parametrize("seed", range(12))
def test_losses_are_onnxruntimes(op_type, seed):
    rng = np.random.default_rng(seed)
    rest = rng.integers(1, 4, rng.integers(3))
    inputs = numbers((5, 4, *rest)), rng.integers(0, 4, (5, *rest)), rng.random(4, np.float32) if seed & 1 else None
    ignored = {"ignore_index": 2} if seed & 2 else {}
    assert_like_onnxruntime(op_type, *inputs, reduction=["none", "sum", "mean"][seed % 3], opset=13, **ignored)


@pytest.mark.parametrize("bits", [1, 3, 8])
def test_unpacking_undoes_packing(bits):
    codes = np.random.default_rng(bits).integers(0, 2**bits, (3, 11), np.uint8)
    [packed] = run_node("Pack", codes, bits=bits, opset=29)
    assert np.array_equal(run_node("Unpack", packed, np.int64(11), bits=bits, opset=29)[0], codes)
