import itertools

import numpy as np
import pytest
from onnx import TensorProto

from fastonnx import defs
from support.bodies import (
    FLOATS,
    allows,
    assert_body_agrees,
    body_opsets,
    by_reference,
    by_runtime,
    combinations,
    expanded,
    one_node_model,
    random,
)


@pytest.mark.parametrize("bounds", [(3, 9, 3), (10, 3, -2), (4, 4, 1), (1, 5, -1)])
def test_range_counts_up_down_and_not_at_all(bounds):
    for (schema, opset), dtype in itertools.product(body_opsets("Range"), (*FLOATS, np.int16, np.int32, np.int64)):
        # Before opset 14 no operator can add or subtract int16.
        if allows(schema, dtype) and (dtype != np.int16 or opset >= 14):
            inputs = [np.array(bound, dtype) for bound in bounds]
            assert_body_agrees(schema, opset, inputs, expected=[np.arange(*bounds).astype(dtype)])


@pytest.mark.parametrize(
    ("bounds", "dtype"), [((2**60, 2**60 + 3, 1), np.int64), ((-(2**31), 2**31 - 1, 2**30), np.int32)]
)
def test_range_is_exact_at_the_ends_of_the_integers(bounds, dtype):
    for schema, opset in body_opsets("Range"):
        inputs = [np.array(bound, dtype) for bound in bounds]
        assert_body_agrees(schema, opset, inputs, expected=[np.array(range(*bounds), dtype)])


@pytest.mark.parametrize("stash_type", [None, TensorProto.DOUBLE])
def test_range_of_half_floats_is_computed_in_the_stash_type(stash_type):
    inputs = [np.array(bound, np.float16) for bound in (-60000, 60000, 10000)]
    expected = [np.arange(-60000, 60000, 10000).astype(np.float16)]
    assert_body_agrees(defs.get_schema("Range"), 27, inputs, {"stash_type": stash_type}, expected=expected)


@pytest.mark.parametrize("op_type", ["HannWindow", "HammingWindow", "BlackmanWindow"])
def test_windows_are_periodic_or_symmetric(op_type):
    for (schema, opset), size in itertools.product(body_opsets(op_type), [np.array(7, np.int32), np.array(10)]):
        coefficients = {"alpha": [None, 0.7], "beta": [None, 0.2]} if "alpha" in schema.attributes else {}
        types = [None, TensorProto.DOUBLE, TensorProto.FLOAT16]
        for attributes in combinations(periodic=[None, 0], output_datatype=types, **coefficients):
            assert_body_agrees(schema, opset, [size], attributes)


@pytest.mark.parametrize("size", [[2, 3, 4, 5], [2, 1, 3, 2, 4]])
def test_affine_grid_in_two_and_three_dimensions(size):
    for (schema, opset), dtype, align in itertools.product(body_opsets("AffineGrid"), FLOATS, [0, 1]):
        theta, attributes = random(2, len(size) - 2, len(size) - 1, dtype=dtype), {"align_corners": align}
        [exact] = by_reference(*one_node_model(schema, opset, [theta.astype(float), np.array(size)], 1, attributes))
        assert_body_agrees(schema, opset, [theta, np.array(size)], attributes, expected=[exact.astype(dtype)])


def test_affine_grid_puts_a_single_point_in_the_middle():
    inputs, expected = [np.eye(2, 3, dtype=np.float32)[None], np.array([1, 1, 1, 2])], np.float32([[[[-1, 0], [1, 0]]]])
    assert_body_agrees(defs.get_schema("AffineGrid"), 20, inputs, {"align_corners": 1}, expected=[expected])


def test_bernoulli_is_certain_at_0_and_1():
    for (schema, opset), dtype in itertools.product(body_opsets("Bernoulli"), FLOATS):
        if allows(schema, dtype):
            certain = np.tile(np.array([0, 1], dtype), 5000)
            assert_body_agrees(schema, opset, [certain], expected=[certain])
            assert_body_agrees(schema, opset, [certain], {"dtype": TensorProto.BOOL}, expected=[certain.astype(bool)])


def test_bernoulli_draws_ones_as_often_as_asked_and_follows_its_seed():
    probability = np.repeat(np.float32([[0.1], [0.7]]), 5000, axis=1)

    def drawn(seed):
        schema = defs.get_schema("Bernoulli", 15)
        model, feeds = one_node_model(schema, 15, [probability], 1, {"seed": seed})
        model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
        return by_runtime(expanded(model, schema, 15), feeds)[0]

    np.testing.assert_allclose(drawn(1.0).mean(axis=1), [0.1, 0.7], atol=0.03)
    assert drawn(1.0).tolist() == drawn(1.0).tolist() != drawn(2.0).tolist()
