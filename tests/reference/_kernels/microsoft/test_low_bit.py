from functools import partial

import ml_dtypes
import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support import evaluating
from support.operands import numbers
from support.oracle import run
from support.quantizing import codes, scales

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="com.microsoft", atol=1e-4)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("seed", range(8))
def test_matmul_n_bits_is_onnxruntimes(bits, seed):
    rng = np.random.default_rng(seed)
    block, depth, width = 16 << seed % 2, int(rng.integers(20, 100)), int(rng.integers(1, 9))
    blocks = -(-depth // block)
    inputs = [
        numbers((2, 3, depth)[seed % 3 :]),
        codes(rng, (width, blocks, block * bits // 8)),
        scales(rng, (width, blocks)),
    ]
    packed = codes(rng, (width, -(-blocks * bits // 8)))
    inputs += [[None, packed, packed, scales(rng, (width, blocks), 5) if bits == 4 else None][seed % 4]]
    inputs += [rng.integers(0, blocks, depth, np.int32) if bits == seed == 4 else None]  # Without zero points.
    inputs += [numbers((width,)) if seed & 4 else None]
    assert_like_onnxruntime("MatMulNBits", *inputs, K=depth, N=width, bits=bits, block_size=block)


def test_a_large_weight_is_decoded_in_bands():
    rng = np.random.default_rng(0)
    inputs = numbers((2, 1024)), codes(rng, (300, 8, 64)), scales(rng, 300 * 8), codes(rng, 300 * 4)
    assert_like_onnxruntime("MatMulNBits", *inputs, K=1024, N=300, block_size=128)


def test_a_weight_of_the_wrong_size_is_refused():
    inputs = numbers((1, 32)), np.zeros((2, 1, 8), np.uint8), np.ones(2, np.float32)
    with pytest.raises(EvaluationError, match="do not hold 2 rows of 2 blocks"):
        evaluating.run_node("MatMulNBits", *inputs, K=32, N=2, block_size=16, domain="com.microsoft")


@pytest.mark.parametrize("kind", [0, 1])
def test_bitsandbytes_products_are_onnxruntimes(kind):
    rng = np.random.default_rng(0)
    inputs = numbers((2, 21)), codes(rng, 53), scales(rng, 7, 1)
    assert_like_onnxruntime("MatMulBnb4", *inputs, K=21, N=5, block_size=16, quant_type=kind)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("has_zeros", [False, True])
def test_gathering_from_bytes_is_onnxruntimes(bits, has_zeros):
    rng = np.random.default_rng(0)
    inputs = codes(rng, (5, 6 * bits)), np.int64([[4, -1], [0, 2]]), scales(rng, (5, 3))
    zeros = codes(rng, (5, -(-3 * bits // 8))) if has_zeros else None
    assert_like_onnxruntime("GatherBlockQuantized", *inputs, zeros, bits=bits, block_size=16)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(("gathered", "blocked"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_gathering_four_bit_integers_is_onnxruntimes(dtype, gathered, blocked):
    rng = np.random.default_rng(0)
    blocks = (20, 2) if blocked else (2, 20)
    inputs = (
        codes(rng, (20, 20)).astype(dtype),
        np.int32([19, -20, 3, 25]),
        scales(rng, blocks),
        codes(rng, blocks).astype(dtype),
    )
    options = {"gather_axis": gathered, "quantize_axis": blocked, "block_size": 16, "constants": [0, 2, 3]}
    model, feeds = evaluating.node_model("GatherBlockQuantized", inputs, domain="com.microsoft", **options)
    evaluating.assert_close(evaluating.evaluate(model, feeds), run(model, feeds))
