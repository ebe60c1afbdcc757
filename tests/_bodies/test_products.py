import itertools

import numpy as np
import pytest

from fastonnx import defs
from support.bodies import (
    FLOATS,
    assert_body_agrees,
    body_opsets,
    combinations,
    random,
)


@pytest.mark.parametrize("shapes", [True, False])
@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 1, 3, 4)])
def test_gemm_transposes_operands_of_any_rank(shape, shapes):
    for schema, opset in body_opsets("Gemm"):
        for attributes in combinations(transA=[0, 1], transB=[0, 1], alpha=[None, 0.5]):
            a, b = random(*shape), random(4, 5)
            a = a.swapaxes(-1, -2) if attributes["transA"] and a.ndim > 1 else a
            assert_body_agrees(
                schema, opset, [a, b.T if attributes["transB"] else b, random(5)], attributes, shapes=shapes
            )


def test_gemm_scales_every_element_type():
    for (schema, opset), dtype in itertools.product(body_opsets("Gemm"), (*FLOATS, np.int32, np.uint64)):
        a, b, c = (random(*shape, dtype=dtype, low=0, high=9) for shape in [(3, 4), (4, 2), (3, 1)])
        assert_body_agrees(schema, opset, [a, b])
        for attributes in combinations(alpha=[3.0, 0.5], beta=[None, 2.0, 1.5]):
            assert_body_agrees(schema, opset, [a, b, c], attributes)


def test_gemm_ignores_c_when_beta_is_zero():
    a, b = random(2, 3), random(3, 2)
    assert_body_agrees(defs.get_schema("Gemm"), 29, [a, b, np.float32([np.nan])], {"beta": 0.0}, expected=[a @ b])


@pytest.mark.parametrize("selections", [(5, 2), (0, 2), (5, 0)])
def test_grouped_mat_mul_picks_a_matrix_for_each_selection(selections):
    for (schema, opset), dtype, transposed in itertools.product(body_opsets("GroupedMatMul"), FLOATS, [0, 1]):
        weights = random(*((3, 2, 4) if transposed else (3, 4, 2)), dtype=dtype)
        indices = random(*selections, dtype=np.int32 if transposed else np.int64, low=0, high=3)
        for bias in ([], [random(3, 2, dtype=dtype)]):
            inputs = [random(selections[0], 4, dtype=dtype), weights, indices, *bias]
            assert_body_agrees(schema, opset, inputs, {"transB": transposed})
