import numpy as np
import pytest
from onnx import TensorProto

from fastonnx import defs
from support.bodies import assert_body_agrees, by_reference, one_node_model, random

GROUPINGS = [
    *({"bits": bits} for bits in range(1, 9)),
    *({"radix": radix, "group_size": size} for radix, size in [(3, 5), (3, 39), (2, 62), (256, 7), (5, 1)]),
]


def assert_packs_and_unpacks(shape, axis, grouping, word):
    pack, unpack = defs.get_schema("Pack"), defs.get_schema("Unpack")
    codes = random(*shape, dtype=np.uint8, low=0, high=grouping.get("radix") or 2 ** grouping["bits"])
    attributes = {"axis": axis, **grouping}
    [words] = by_reference(*one_node_model(pack, 29, [codes], 1, {"output_type": word, **attributes}))
    assert_body_agrees(pack, 29, [codes], {"output_type": word, **attributes}, expected=[words])
    assert_body_agrees(unpack, 29, [words, np.array(shape[axis])], attributes, expected=[codes])


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
def test_every_width_of_code(word):
    for grouping in GROUPINGS:
        assert_packs_and_unpacks((2, 67), -1, grouping, word)


@pytest.mark.parametrize("shape", [(7,), (3, 7, 5), (0, 4), (4, 0)])
def test_every_axis(shape):
    for axis in range(-len(shape), len(shape)):
        assert_packs_and_unpacks(shape, axis, {"radix": 3, "group_size": 2}, TensorProto.UINT8)
