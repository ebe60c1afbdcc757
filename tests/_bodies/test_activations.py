import itertools

import numpy as np
import pytest

from fastonnx import defs
from support.bodies import (
    FLOATS,
    allows,
    assert_body_agrees,
    body_opsets,
    by_runtime,
    combinations,
    random,
)

ATTRIBUTES = {
    "Celu": {"alpha": [None, 0.3, -2.0]},
    "Elu": {"alpha": [None, 0.3]},
    "Gelu": {"approximate": [None, "tanh"]},
    "HardSigmoid": {"alpha": [None, 0.9], "beta": [None, 0.1]},
    "HardSwish": {},
    "LeakyRelu": {"alpha": [None, 1.5]},
    "LogSoftmax": {"axis": [None, 0, -2]},
    "Mish": {},
    "Relu": {},
    "Selu": {"alpha": [None, 2.0], "gamma": [None, -0.5]},
    "Shrink": {"bias": [None, 0.25], "lambd": [None, 1.5]},
    "Softmax": {"axis": [None, 0, -2]},
    "Softplus": {},
    "Softsign": {},
    "Swish": {"alpha": [None, 1.7]},
    "ThresholdedRelu": {"alpha": [None, -0.5]},
    "GeGLU": {"approximate": [None, "tanh"]},
    "SwiGLU": {"alpha": [None, 1.7]},
    "PRelu": {},
}
SECOND_INPUTS = {"GeGLU": (2, 3, 4), "SwiGLU": (2, 3, 4), "PRelu": (3, 1)}


@pytest.mark.parametrize("op_type", ATTRIBUTES)
def test_the_body_computes_the_activation(op_type):
    for (schema, opset), dtype in itertools.product(body_opsets(op_type), FLOATS):
        inputs = [random(2, 3, 4, dtype=dtype, low=-4, high=4)]
        inputs += [random(*SECOND_INPUTS[op_type], dtype=dtype)] if op_type in SECOND_INPUTS else []
        for attributes in combinations(**ATTRIBUTES[op_type]) if allows(schema, dtype) else ():
            assert_body_agrees(schema, opset, inputs, attributes)


def test_integers_are_activated_too():
    x = np.array([-5, -2, -1, 0, 1, 2, 5])
    for dtype in (np.int8, np.int32, np.int64):
        assert_body_agrees(defs.get_schema("Relu"), 18, [x.astype(dtype)])
    for dtype in (np.int32, np.int64, np.uint32):
        assert_body_agrees(defs.get_schema("PRelu"), 16, [x.astype(dtype), np.array([3], dtype)])
    for values in (x.astype(np.int8), abs(x).astype(np.uint8)):
        assert_body_agrees(defs.get_schema("Shrink"), 18, [values], {"lambd": 1.5, "bias": 0.5}, expected=by_runtime)


@pytest.mark.parametrize(
    ("op_type", "exact"),
    [("Softplus", lambda x: np.logaddexp(x, 0)), ("Elu", lambda x: np.where(x < 0, np.expm1(np.minimum(x, 0)), x))],
)
def test_large_and_tiny_inputs_keep_their_precision(op_type, exact):
    x = np.array([-np.inf, -60, -20, -1e-12, 0, 1e-12, 20, 1000, np.inf], np.float32)
    for schema, opset in body_opsets(op_type):
        assert_body_agrees(schema, opset, [x], expected=[exact(x)], atol=0)


def test_softmaxes_take_large_tied_and_masked_scores():
    x = np.array([[1e4, 1e4 + 1, 1e4 + 1], [-np.inf, 0, -30]], np.float32)
    logs = x - np.logaddexp.reduce(x.astype(float), axis=1, keepdims=True)
    for op_type, expected in (("LogSoftmax", logs), ("Softmax", np.exp(logs))):
        for schema, opset in body_opsets(op_type):
            assert_body_agrees(schema, opset, [x], expected=[expected.astype(np.float32)], atol=0)
