import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import numbers

X = numbers((2, 3, 3))


@pytest.mark.parametrize(
    ("op_type", "inputs", "options"),
    [
        ("CDist", [X[0], X[1, :2]], {"metric": "euclidean"}),
        ("CDist", [X[0], X[1, :2]], {"metric": "sqeuclidean"}),
        ("ExpandDims", [X, np.int32(-1)], {}),
        ("GatherND", [X, np.int32([[1, 2]])], {}),
        ("GridSample", [X[None], numbers((1, 2, 2, 2))], {"mode": "bilinear"}),
        ("Inverse", [X], {}),
        ("Pad", [X[0], np.int64([[0, 1, 2, 0]]), np.float32([5])], {}),
        ("Range", [np.int32(2), np.int32(6)], {}),
        ("Trilu", [X], {"upper": 0}),
        ("Unique", [np.float32([3, 1, 3, 2])], {"outputs": 3}),
    ],
)
def test_older_operators_are_onnxruntimes(op_type, inputs, options):
    assert_like_onnxruntime(op_type, *inputs, domain="com.microsoft", **options)


def test_a_singular_matrix_spoils_only_its_own_inverse():
    [y] = run_node("Inverse", np.float32([[[0]], [[2]]]), domain="com.microsoft")
    np.testing.assert_array_equal(y.ravel(), [np.nan, 0.5])
