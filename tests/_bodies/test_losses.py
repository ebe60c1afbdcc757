import itertools

import numpy as np
import pytest

from support.bodies import (
    FLOATS,
    allows,
    assert_body_agrees,
    body_opsets,
    combinations,
    random,
)

LOSSES = {"NegativeLogLikelihoodLoss": 1, "SoftmaxCrossEntropyLoss": 2}


@pytest.mark.parametrize("op_type", LOSSES)
def test_every_reduction_with_weights_and_ignored_labels(op_type):
    x = random(3, 4, 2)
    for (schema, opset), weights in itertools.product(body_opsets(op_type), [[], [random(4, low=0.1)]]):
        for attributes in combinations(reduction=[None, "sum", "none"], ignore_index=[None, -100]):
            labels = np.array([[0, 3], [attributes.get("ignore_index", 1), 2], [2, 2]])
            assert_body_agrees(schema, opset, [x, labels, *weights], attributes, outputs=LOSSES[op_type])


@pytest.mark.parametrize("op_type", LOSSES)
def test_every_element_type(op_type):
    for (schema, opset), dtype in itertools.product(body_opsets(op_type), FLOATS):
        if allows(schema, dtype):
            inputs = [random(3, 4, dtype=dtype), np.array([0, 1, 3], np.int32), random(4, dtype=dtype, low=0.1)]
            assert_body_agrees(schema, opset, inputs, {"ignore_index": 1})


def test_an_ignored_sample_counts_for_nothing_even_if_its_loss_is_infinite():
    inputs = [np.array([[-np.inf, -np.inf], [-1, -2]], np.float32), np.array([7, 1])]
    for schema, opset in body_opsets("NegativeLogLikelihoodLoss"):
        assert_body_agrees(schema, opset, inputs, {"ignore_index": 7}, expected=[np.array(2, np.float32)])
