import itertools

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

from fastonnx import defs
from support.bodies import (
    FLOATS,
    allows,
    assert_body_agrees,
    bfloat16,
    body_opsets,
    by_reference,
    by_runtime,
    combinations,
    one_node_model,
)

NUMBERS = (*FLOATS, np.int8, np.uint8, np.int32, np.int64)


@pytest.mark.parametrize("op_type", ["GreaterOrEqual", "LessOrEqual"])
def test_comparisons_broadcast_and_are_false_for_nan(op_type):
    for schema, opset in body_opsets(op_type):
        for dtype in filter(lambda dtype: allows(schema, dtype), NUMBERS):
            assert_body_agrees(schema, opset, [np.array([[0], [1], [2]], dtype), np.array([1, 2], dtype)])
        assert_body_agrees(schema, opset, [np.array([np.nan, 1], np.float32)] * 2)


def test_clip_takes_either_bound_and_prefers_the_upper():
    for (schema, opset), dtype in itertools.product(body_opsets("Clip"), NUMBERS):
        x, low, high = np.arange(6).astype(dtype), np.array(2, dtype), np.array(4, dtype)
        for bounds in ([], [low], [None, high], [low, high], [high, low], [None, None]):
            assert_body_agrees(schema, opset, [x, *bounds])


def test_cast_like_passes_on_its_attributes():
    x = np.array([0.3, 1.4, 100, 1e6], np.float32)
    targets = [np.float16, np.int32, np.bool_, bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu]
    for schema, opset in body_opsets("CastLike"):
        choices = {"saturate": [None, 0], "round_mode": [None, "down"]}
        for attributes in combinations(**{name: choices[name] for name in schema.attributes}):
            for dtype in filter(lambda dtype: allows(schema, dtype), targets):
                to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
                cast = by_reference(*one_node_model(defs.get_schema("Cast"), opset, [x], 1, {"to": to, **attributes}))
                assert_body_agrees(schema, opset, [x, np.ones(1, dtype)], attributes, expected=cast)


@pytest.mark.parametrize(("low", "high"), [(-2, 3), (1, 3), (-3, -1), (0, 0)])
def test_dynamic_quantization_covers_zero(low, high):
    x = np.linspace(low, high, 12, dtype=np.float32).reshape(3, 4)
    for schema, opset in body_opsets("DynamicQuantizeLinear"):
        expected = by_runtime(*one_node_model(schema, 11, [x], 3, {}))
        assert_body_agrees(schema, opset, [x], outputs=3, expected=expected)
