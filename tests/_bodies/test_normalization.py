import itertools

import numpy as np
from onnx import TensorProto

from support.bodies import (
    FLOATS,
    allows,
    assert_body_agrees,
    bfloat16,
    body_opsets,
    combinations,
    random,
)


def standardized(x, axes, epsilon):
    x = x.astype(float)
    mean = x.mean(axes, keepdims=True)
    inverse = 1 / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    return (x - mean) * inverse, mean, inverse


def test_layer_normalization_on_every_axis_with_or_without_a_rank():
    x = random(2, 3, 4)
    for (schema, opset), axis, shapes in itertools.product(
        body_opsets("LayerNormalization"), range(-3, 3), [True, False]
    ):
        inputs = [x, random(*x.shape[axis:]), random(*x.shape[axis:], low=0)]
        assert_body_agrees(schema, opset, inputs, {"axis": axis, "epsilon": 0.1}, outputs=3, shapes=shapes)


def test_layer_normalization_keeps_its_statistics_in_the_stash_type():
    stashes = {TensorProto.FLOAT: np.float32, TensorProto.BFLOAT16: bfloat16}
    for (schema, opset), dtype, stash in itertools.product(body_opsets("LayerNormalization"), FLOATS, stashes):
        x, scale = random(3, 8, dtype=dtype), random(8, dtype=dtype)
        y, _, inverse = standardized(x, -1, 1e-5)
        expected = [(y * scale).astype(dtype), inverse.astype(stashes[stash])]
        bounds = {"rtol": 6e-2, "atol": 6e-2} if stash == TensorProto.BFLOAT16 else {}
        outputs = ["y", "", "inverse"]
        assert_body_agrees(
            schema, opset, [x, scale], {"stash_type": stash}, outputs=outputs, expected=expected, **bounds
        )


def test_rms_normalization_gives_the_type_of_its_scale():
    pairs = [*zip(FLOATS, FLOATS, strict=True), (np.float16, np.float32)]
    for (schema, opset), (dtype, scale_dtype), axis in itertools.product(
        body_opsets("RMSNormalization"), pairs, [0, 1, -2, -1]
    ):
        x = random(2, 3, 4, dtype=dtype)
        scale, exact = random(*x.shape[axis:], dtype=scale_dtype), x.astype(float)
        y = exact / np.sqrt((exact**2).mean(tuple(range(axis % 3, 3)), keepdims=True) + 0.1) * scale
        attributes = {"axis": axis, "epsilon": 0.1, "stash_type": TensorProto.DOUBLE if axis else TensorProto.FLOAT}
        assert_body_agrees(schema, opset, [x, scale], attributes, expected=[y.astype(scale_dtype)], shapes=axis == 1)


def test_group_normalization_scales_groups_at_first_and_channels_later():
    for (schema, opset), dtype in itertools.product(body_opsets("GroupNormalization"), FLOATS):
        for shape, groups in itertools.product([(2, 6), (2, 6, 2, 3)], [1, 3]):
            x, rows = random(*shape, dtype=dtype), groups if schema.since_version == 18 else 6
            scale, bias = random(rows, dtype=dtype), random(rows, dtype=dtype, low=0)
            normalized = standardized(x.reshape(2, groups, -1), 2, 0.1)[0].reshape(2, rows, -1)
            expected = (normalized * scale[:, None] + bias[:, None]).reshape(shape).astype(dtype)
            attributes = {"num_groups": groups, "epsilon": 0.1}
            assert_body_agrees(schema, opset, [x, scale, bias], attributes, expected=[expected])


def test_mean_variance_normalization_over_any_axes():
    for (schema, opset), dtype in itertools.product(body_opsets("MeanVarianceNormalization"), FLOATS):
        x = random(3, 4, 2, 5, dtype=dtype)
        epsilons = [None, 0.5] if "epsilon" in schema.attributes else [None]
        for attributes in combinations(axes=[None, [1, 3]], epsilon=epsilons) if allows(schema, dtype) else ():
            _, mean, inverse = standardized(x, tuple(attributes.get("axes", [0, 2, 3])), 0)
            expected = (x - mean) / (1 / inverse + attributes.get("epsilon", 0))
            assert_body_agrees(schema, opset, [x], attributes, expected=[expected.astype(dtype)])


def test_mean_variance_normalization_adds_a_billionth_to_the_deviation():
    x = np.array([[5, 5], [-1e-9, 1e-9]], np.float32)
    for schema, opset in body_opsets("MeanVarianceNormalization"):
        expected = np.array([[0, 0], [-0.5, 0.5]], np.float32)
        assert_body_agrees(schema, opset, [x], {"axes": [1]}, expected=[expected])
