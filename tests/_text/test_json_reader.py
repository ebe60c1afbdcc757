import onnx
import pytest

import fastonnx
from fastonnx import TensorProto
from fastonnx.parser import ParseError
from fastonnx.serialization import registry
from support.text import onnx_reads, read


@pytest.mark.parametrize(
    "text",
    [
        '{"dataType": 1, "doc_string": "é\\u00e9\\ud83d\\ude42", "name": null}',
        '{"dims": [1, "2", 3.0, "4e1"], "int64Data": ["-9223372036854775808"], "int32Data": []}',
        '{"floatData": [1, 0.5, "2.5", "NaN", "-Infinity", 3.4028234e38], "doubleData": [1e-320, -0.0]}',
        '{"uint64Data": ["18446744073709551615", 1], "dataLocation": 1}',
        '{"rawData": "-_8", "stringData": ["+/8=", ""], "dataLocation": "EXTERNAL", "segment": {}}',
    ],
)
def test_each_spelling_gives_the_bytes_that_protobuf_gives(text):
    assert (
        read(text, "json", TensorProto).SerializeToString()
        == onnx_reads(text, "json", onnx.TensorProto).SerializeToString()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1: invalid JSON: expected value"),
        ('{\n  "domain": "é" "graph": {}}', "line 2, column 17: invalid JSON: expected ',' delimiter"),
        ("[]", "line 1, column 1: at ModelProto: expected an object with the fields of ModelProto, found an array"),
        (
            '{"graph": {"node": [{},\n {"optype": "A"}]}}',
            r"line 2, column 3: at ModelProto.graph.node\[1\]: .*\(op_type\)",
        ),
        ('{"graph": {"node": {}}}', "column 20: at ModelProto.graph.node: expected an array, found an object"),
        ('{"ir_version": 1, "irVersion": 2}', "column 19: .*expected at most one 'ir_version'"),
        ('{"domain": "é,]", "ir_version": true}', "column 33: .*expected an integer that fits int64, found true"),
        ('{"ir_version": "9223372036854775808"}', "column 16: .*expected an integer that fits int64"),
        ('{"ir_version": ' + "9" * 5000 + "}", "column 16: .*expected an integer that fits int64"),
        ('{"domain": "\\ud800"}', "column 12: .*expected a string of Unicode characters"),
        ('{"graph": {"initializer": [{"raw_data": "?"}]}}', "column 41: .*expected a base64 string"),
        ('{"graph": {"initializer": [{"float_data": [1.0, 1e39]}]}}', r"column 49: .*\[1\]: .* that fits float"),
        ('{"graph": {"initializer": [{"int64_data": ["1,2"]}]}}', r"column 44: .*\[0\]: expected an integer"),
    ],
    ids=lambda value: value[:40],
)
def test_an_error_gives_the_line_the_column_and_what_was_expected(text, message):
    with pytest.raises(ParseError, match=message):
        read(text, "json")


@pytest.mark.parametrize("word", ["NaN", "Infinity", "-Infinity"])
def test_a_bare_nan_or_infinity_is_a_float_and_nothing_else(word):
    def read(field):
        return registry.get("json").deserialize_proto(f'{{"{field}": {word}}}', fastonnx.AttributeProto())

    assert str(read("f").f) == str(float(word))
    for field in ("name", "s", "i", "type"):
        with pytest.raises(fastonnx.DecodeError, match=f"found {word}"):
            read(field)
