import onnx
import pytest

import fastonnx
from fastonnx import AttributeProto, TensorProto, TypeProto
from fastonnx.parser import ParseError
from fastonnx.serialization import registry
from support.text import onnx_reads, read


@pytest.mark.parametrize(
    ("cls", "text"),
    [
        (TensorProto, "name: 'w' dims: [1, 2] dims: 3; dims: [], data_type: 0x1 # comment"),
        (TensorProto, "int64_data: 1 name: 'between' int64_data: 010 int64_data: [3, -4] int64_data:\n5"),
        (TensorProto, "float_data: 1 float_data: .5 float_data: 2.5f float_data: -Infinity float_data: 1E3"),
        (TensorProto, "uint64_data: 18446744073709551615 double_data: 1e-320 double_data: 1e300"),
        (TensorProto, "segment < begin: 1 > external_data: [{key: 'a'}, {key: 'b'}] data_location: 1"),
        (TensorProto, r"""raw_data: "\0\1\377\x41\n\a\"" '\'' "é" doc_string: '\u00e9\303\251\U0001F642' """),
        (AttributeProto, "type: TENSOR t: {} f: -0.0 i: -9223372036854775808"),
        (TypeProto, ""),
    ],
)
def test_each_spelling_gives_the_bytes_that_protobuf_gives(cls, text):
    expected = onnx_reads(text, "textproto", getattr(onnx, cls.__name__))
    assert read(text, "textproto", cls).SerializeToString() == expected.SerializeToString()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph {\n  nodes {}\n}", r"line 2, column 3: expected a field of GraphProto \(node\) or '}', found 'nodes'"),
        ("graph {\n", "line 2, column 1: expected a field of GraphProto .* but the text ends"),
        ("ir_version 3", "line 1, column 12: expected ':' after 'ir_version'"),
        ("ir_version: 3\nir_version: 4", "line 2, column 1: expected at most one 'ir_version'"),
        ("ir_version: 3.5", "line 1, column 13: expected an integer that fits int64, found '3.5'"),
        ("graph: 3", "line 1, column 8: expected '{' and the fields of 'graph'"),
        ("domain: x", "line 1, column 9: expected a quoted string"),
        ('domain: "a\nb"', "line 1, column 9: expected a closing quote on the line"),
        (r'domain: "a\qb"', "line 1, column 11: expected an escape"),
        (r'domain: "\777"', "line 1, column 10: expected an escape"),
        ("graph {node {attribute {type: FLOT}}}", "column 31: expected one of UNDEFINED, FLOAT, "),
        ("graph {input {type {tensor_type {} map_type {}}}}", "column 36: expected at most one 'tensor_type' or "),
        (
            "graph {initializer {int32_data: 1 int32_data: 2147483648}}",
            "column 47: expected an integer that fits int32",
        ),
    ],
)
def test_an_error_gives_the_line_the_column_and_what_was_expected(text, message):
    with pytest.raises(ParseError, match=message):
        read(text, "textproto")


def test_a_number_that_is_too_large_for_its_type_is_infinite():
    text = "float_data: [1, 1e40, -1e999, 3.4028236e38] double_data: [1e40, -1e999]"
    tensor = registry.get("textproto").deserialize_proto(text, fastonnx.TensorProto())
    infinity = float("inf")
    assert [*tensor.float_data, *tensor.double_data] == [1, infinity, -infinity, infinity, 1e40, -infinity]
