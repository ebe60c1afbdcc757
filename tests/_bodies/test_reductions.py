import itertools

import numpy as np
import pytest

from fastonnx import defs
from support.bodies import (
    FLOATS,
    allows,
    assert_body_agrees,
    body_opsets,
    by_reference,
    combinations,
    one_node_model,
    random,
)

REDUCTIONS = ["ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceSumSquare"]


@pytest.mark.parametrize("op_type", REDUCTIONS)
def test_every_way_to_give_the_axes(op_type):
    x = random(2, 3, 4, low=0.1 if op_type == "ReduceLogSum" else -2)
    for schema, opset in body_opsets(op_type):
        for attributes in combinations(keepdims=[None, 0], noop_with_empty_axes=[None, 1]):
            for axes in ([], [np.array([], np.int64)], [np.array([0, -1])]):
                assert_body_agrees(schema, opset, [x, *axes], attributes)


@pytest.mark.parametrize("op_type", REDUCTIONS)
def test_every_element_type_and_empty_input(op_type):
    for schema, opset in body_opsets(op_type):
        for dtype in filter(lambda dtype: allows(schema, dtype), (*FLOATS, np.int32, np.int64)):
            x, axes = random(3, 4, dtype=dtype, low=1, high=5), np.array([1])
            [exact] = by_reference(*one_node_model(schema, opset, [x.astype(float), axes], 1, {}))
            assert_body_agrees(schema, opset, [x, axes], expected=[exact.astype(dtype)])
        assert_body_agrees(schema, opset, [random(2, 0, 3), np.array([1])])


def test_log_sum_exp_does_not_overflow():
    x = np.array([[1000, 1000], [-1000, -1001], [-np.inf, -np.inf], [np.inf, 0]], np.float32)
    for schema, opset in body_opsets("ReduceLogSumExp"):
        expected = [np.logaddexp.reduce(x, axis=1)]
        assert_body_agrees(schema, opset, [x, np.array([1])], {"keepdims": 0}, expected=expected)


def test_log_cum_sum_exp_on_every_axis_and_length():
    for (schema, opset), dtype in itertools.product(body_opsets("LogCumSumExp"), FLOATS):
        for shape, axis in itertools.product([(1, 2, 9), (4, 0, 5)], [0, 1, -1]):
            assert_body_agrees(schema, opset, [random(*shape, dtype=dtype, low=-200, high=200)], {"axis": axis})


def test_log_cum_sum_exp_orders_nan_before_infinity():
    x = np.array([-np.inf, -np.inf, 1, np.inf, np.inf, np.nan, 0], np.float32)
    expected = np.array([-np.inf, -np.inf, 1, np.inf, np.inf, np.nan, np.nan], np.float32)
    assert_body_agrees(defs.get_schema("LogCumSumExp"), 29, [x], expected=[expected])
