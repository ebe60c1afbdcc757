import itertools
import math

import numpy as np
import pytest

from fastonnx import defs
from support.bodies import (
    assert_body_agrees,
    bfloat16,
    body_opsets,
    combinations,
    random,
)


@pytest.mark.parametrize(("op_type", "shape"), [("DepthToSpace", (2, 36, 2, 3)), ("SpaceToDepth", (2, 2, 6, 12))])
def test_blocks_move_in_both_modes(op_type, shape):
    x = np.arange(math.prod(shape)).reshape(shape)
    for (schema, opset), dtype in itertools.product(body_opsets(op_type), [np.float32, np.int64, bfloat16]):
        for attributes in combinations(blocksize=[1, 2, 3], mode=[None, "CRD"]):
            assert_body_agrees(schema, opset, [x.astype(dtype)], attributes)


def test_an_empty_batch_stays_empty():
    schema = defs.get_schema("DepthToSpace")
    assert_body_agrees(schema, 28, [random(0, 4, 1, 3)], {"blocksize": 2}, expected=[random(0, 1, 2, 6)])


@pytest.mark.parametrize(("shape", "axes"), [([2, 8, 6], None), ([7, 2, 3], None), ([3, 7], [-1, 0]), ([0], [1])])
def test_center_crop_pad_leans_to_the_left(shape, axes):
    for schema, opset in body_opsets("CenterCropPad"):
        for dtype, index_dtype in [(np.float32, np.int64), (np.uint8, np.int32), (np.bool_, np.int64)]:
            inputs = [random(4, 5, 6, dtype=dtype, low=1, high=99), np.array(shape, index_dtype)]
            assert_body_agrees(schema, opset, inputs, {"axes": axes})
