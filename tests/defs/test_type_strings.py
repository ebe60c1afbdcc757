import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastonnx import TensorProto, TypeProto, defs, helper

ELEMENTS = st.sampled_from([name.lower() for name, number in TensorProto.DataType.items() if number])
TYPE_STRINGS = st.recursive(
    ELEMENTS.map("tensor({})".format)
    | ELEMENTS.map("sparse_tensor({})".format)
    | st.sampled_from(["opaque()", "opaque(Name)", "opaque(com.example,Name)"]),
    lambda inner: (
        inner.map("seq({})".format) | inner.map("optional({})".format) | st.builds("map({},{})".format, ELEMENTS, inner)
    ),
)


@given(TYPE_STRINGS)
def test_every_kind_of_type_round_trips(text):
    assert defs.type_to_string(defs.string_to_type(text)) == text


def test_a_string_gives_the_message_that_the_helpers_make():
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    expected = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.INT64, tensor))
    assert defs.string_to_type("seq(map(int64,tensor(float)))") == expected
    assert defs.string_to_type(" seq ( map(int64, tensor( float )) ) ") == expected


def test_a_bare_element_type_is_a_scalar():
    assert defs.string_to_type("map(string, double)").map_type.value_type == helper.make_tensor_type_proto(
        TensorProto.DOUBLE, []
    )


def test_shapes_are_left_out():
    assert (
        defs.type_to_string(helper.make_sparse_tensor_type_proto(TensorProto.INT8, ["N", 2])) == "sparse_tensor(int8)"
    )


@pytest.mark.parametrize(
    "text", ["", "tensor", "tensor(float", "tensor(float))", "tensor(undefined)", "list(float)", "map(int64)", "seq()"]
)
def test_a_string_that_spells_no_type_is_refused(text):
    with pytest.raises(ValueError, match="invalid type string"):
        defs.string_to_type(text)


@pytest.mark.parametrize(
    "type_proto",
    [TypeProto(), TypeProto(sequence_type={}), TypeProto(tensor_type={}), TypeProto(tensor_type={"elem_type": 999})],
)
def test_an_incomplete_type_has_no_string(type_proto):
    with pytest.raises(ValueError, match=r"not set|not an element type"):
        defs.type_to_string(type_proto)


def test_deep_nesting_is_refused():
    with pytest.raises(ValueError, match="nested at most"):
        defs.string_to_type("seq(" * 10_000 + "tensor(float)" + ")" * 10_000)
