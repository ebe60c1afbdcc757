import ml_dtypes
import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers, window_attributes
from support.quantizing import assert_codes_like_onnxruntime, codes, grid, scales, weights


@pytest.mark.parametrize("seed", range(36))
def test_quantizing_and_dequantizing_are_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    dtype, shape = [np.uint8, np.int8, np.uint16, np.int16][seed % 4], rng.integers(2, 8, rng.integers(1, 5)).tolist()
    axis = int(rng.integers(-len(shape), len(shape)))
    block = int(rng.integers(1, shape[axis]))
    blocks = [-(-size // block) if at == axis % len(shape) else size for at, size in enumerate(shape)]
    each, attributes = [((), {}), (shape[axis], {"axis": axis}), (blocks, {"axis": axis, "block_size": block})][
        seed % 3
    ]
    parameters = scales(rng, each), codes(rng, each, dtype)
    assert_like_onnxruntime("QuantizeLinear", numbers(shape), *parameters, **attributes)
    assert_like_onnxruntime("DequantizeLinear", codes(rng, shape, dtype), *parameters, **attributes)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_tensors_are_quantized(shape):
    assert_like_onnxruntime("QuantizeLinear", np.ones(shape, np.float32), np.float32(0.1))
    assert_like_onnxruntime("DequantizeLinear", np.ones(shape, np.int32), np.float32(0.1))


def test_ties_round_to_even_before_the_zero_point_is_added():
    [y] = run_node("QuantizeLinear", np.float32([0.5, 1.5, 2.5, np.inf, -np.inf]), np.float32(1), np.uint8(3))
    assert y.tolist() == [3, 5, 5, 255, 0]


@pytest.mark.parametrize(("dtype", "ends"), [(ml_dtypes.int2, [-2, 1]), (ml_dtypes.float4_e2m1fn, [-6, 6])])
def test_narrow_types_saturate(dtype, ends):
    [y] = run_node("QuantizeLinear", np.float32([-99, 99]), np.float32(1), np.zeros((), dtype), opset=25)
    assert (y.dtype, y.astype(np.float32).tolist()) == (dtype, ends)


def test_scales_for_another_axis_are_refused():
    with pytest.raises(EvaluationError, match="axis 1"):
        run_node("DequantizeLinear", np.zeros((3, 1), np.int8), np.ones(3, np.float32))


@pytest.mark.parametrize("x", [numbers((4, 50)), abs(numbers((9,))), -abs(numbers((9,))), np.zeros(3, np.float32)])
def test_dynamic_quantization_is_onnxruntimes(x):
    assert_like_onnxruntime("DynamicQuantizeLinear", x, outputs=3)


@pytest.mark.parametrize(
    ("left", "right"),
    [((5, 7), (7, 3)), ((2, 5, 7), (7, 3)), ((2, 1, 5, 7), (3, 7, 4)), ((7,), (7, 3)), ((0, 7), (7, 3))],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_integer_products_are_onnxruntimes(left, right, dtype):
    rng = np.random.default_rng(0)
    a, b, columns = codes(rng, left, dtype), weights(rng, right), right[-1:] if len(right) == 2 else ()
    assert_like_onnxruntime("MatMulInteger", a, b)
    assert_like_onnxruntime("MatMulInteger", a, b, codes(rng, (), dtype), weights(rng, columns))
    if a.size:
        b_grid = scales(rng, columns), weights(rng, columns)
        assert_codes_like_onnxruntime("QLinearMatMul", a, *grid(rng, dtype), b, *b_grid, *grid(rng, dtype, 0.2))


@pytest.mark.parametrize("depth", [250, 3001, 70001])
@pytest.mark.parametrize("constants", [(), (1,)])
def test_long_sums_are_exact_and_wrap_at_32_bits(depth, constants):
    rng = np.random.default_rng(depth)
    a, b, zero_points = codes(rng, (3, depth)) | 0xF0, codes(rng, (depth, 2)) | 0xF0, np.uint8([0, 1, 2])
    [y] = run_node("MatMulInteger", a, b, zero_points, constants=constants)
    assert y.tolist() == ((a.astype(np.int64) - zero_points[:, None]) @ b).astype(np.int32).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_quantized_convolutions_are_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    rank, group = seed % 3 + 1, seed % 2 + 1
    kernel, attributes = window_attributes(rng, rank)
    x, w = codes(rng, (2, 2 * group, *rng.integers(7, 10, rank))), weights(rng, (4, 2, *kernel), np.uint8)
    assert_like_onnxruntime("ConvInteger", x, w, codes(rng, ()), codes(rng, ()), group=group, **attributes)
    inputs = (
        x,
        *grid(rng),
        w,
        scales(rng, 4),
        np.full(4, 60, np.uint8),
        *grid(rng, size=0.2),
        np.int32([1, -900, 70, 0]),
    )
    assert_codes_like_onnxruntime("QLinearConv", *inputs, group=group, **attributes)
