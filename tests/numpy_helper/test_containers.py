import numpy as np
import onnx
import pytest

from fastonnx import helper, numpy_helper
from fastonnx._proto import MapProto, OptionalProto, SequenceProto

A, B = np.array([1, 2], np.int8), np.array([[3]], np.int8)
CONVERSIONS = [
    ("list", []),
    ("list", [], "name", SequenceProto.MAP),
    ("list", [A, B.astype(np.float32)], "name"),
    ("list", [1, 2]),
    ("list", [[], [A, B]]),
    ("list", [{1: A}, {2: B}]),
    ("dict", {3: A, -1: B}, "name"),
    ("dict", {np.uint8(3): 1.5}),
    ("dict", {"long é": A, "a": B, b"c": A}),
    ("optional", None),
    ("optional", None, "name", OptionalProto.SEQUENCE),
    ("optional", A, "name"),
    ("optional", [A]),
    ("optional", {1: A}),
]


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_containers_convert_as_in_onnx(conversion):
    kind, *arguments = conversion
    actual, expected = (getattr(module, f"from_{kind}")(*arguments) for module in (numpy_helper, onnx.numpy_helper))
    assert actual.SerializeToString() == expected.SerializeToString()
    assert repr(getattr(numpy_helper, f"to_{kind}")(actual)) == repr(getattr(onnx.numpy_helper, f"to_{kind}")(expected))


@pytest.mark.parametrize(
    ("function", "arguments", "error"),
    [
        ("from_list", ([A, []],), TypeError),
        ("from_list", ([], "name", SequenceProto.UNDEFINED), TypeError),
        ("from_dict", ({},), ValueError),
        ("from_dict", ({1.5: A},), TypeError),
        ("from_dict", ({True: A},), TypeError),
        ("from_dict", ({1: A, "a": A},), TypeError),
        ("from_dict", ({1: A, 2: A.astype(np.int16)},), TypeError),
        ("from_optional", (None, "name", 9), TypeError),
        ("from_optional", (A, "name", OptionalProto.SPARSE_TENSOR), TypeError),
    ],
)
def test_what_onnx_refuses_is_refused_alike(function, arguments, error):
    for module in (numpy_helper, onnx.numpy_helper):
        with pytest.raises(error):
            getattr(module, function)(*arguments)


def test_maps_hold_lists_and_maps():
    for value in ({1: [A, B], 2: []}, {1: {b"a": A}}):
        assert repr(numpy_helper.to_dict(numpy_helper.from_dict(value))) == repr(value)


def test_a_sequence_of_optionals_is_read():
    members = [numpy_helper.from_optional(None), numpy_helper.from_optional(A)]
    assert repr(numpy_helper.to_list(helper.make_sequence("s", SequenceProto.OPTIONAL, members))) == repr([None, A])


def test_a_list_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="contains itself"):
        numpy_helper.from_list(loop)


def test_a_map_with_more_keys_than_values_is_named():
    with pytest.raises(IndexError, match="'ids' has 1 keys but 0 values"):
        numpy_helper.to_dict(MapProto(name="ids", key_type=7, keys=[1], values={"elem_type": 1}))


def test_a_sparse_member_is_named():
    sparse = helper.make_sparse_tensor(numpy_helper.from_array(A, "few"), numpy_helper.from_array(np.arange(2)), [9])
    with pytest.raises(ValueError, match="'few'"):
        numpy_helper.to_list(helper.make_sequence("s", SequenceProto.SPARSE_TENSOR, [sparse]))
