"""String fields must be UTF-8."""

import pytest

from fastonnx import ModelProto, checker
from support.checking import errors_of, model_from, onnx_error

MARK = "QQQQ"
FIELDS = {
    "": lambda model: (model, "doc_string"),
    "graph": lambda model: (model.graph, "name"),
    "graph.node[0]": lambda model: (model.graph.node[0], "name"),
    "graph.node[1].attribute[1].g.node[0]": lambda m: (m.graph.node[1].attribute[1].g.node[0], "doc_string"),
    "graph.input[1].type": lambda model: (model.graph.input[1].type, "denotation"),
    "functions[0].metadata_props[0]": lambda model: (model.functions[0].metadata_props.add(key="note"), "value"),
}


def with_text(place, text, padding):
    model = model_from()
    setattr(*FIELDS[place](model), "a" * padding + MARK)
    return model.SerializeToString().replace(MARK.encode(), text)


@pytest.mark.parametrize("padding", [0, 100_000])
@pytest.mark.parametrize("place", FIELDS)
def test_a_string_that_is_not_utf_8_is_an_error_at_its_place(place, padding):
    for text in (b"caf\xe9", b"a\xed\xa0\x80", b"ab\xc0\x80"):
        encoded = with_text(place, text, padding)
        [error] = errors_of(encoded)
        assert (error.code, error.field) == ("string-invalid-utf8", place)
        assert len(str(error)) < 300 + padding * (place == "graph.node[0]")
        assert onnx_error(encoded) is not None
    checker.check_model(with_text(place, "é¿".encode(), padding))


def test_an_edited_model_is_judged_by_what_it_holds_now():
    model = ModelProto.FromString(with_text("graph.node[0]", b"caf\xe9", 0))
    model.graph.node[0].doc_string = model.graph.node[2].name = "edited"
    assert [error.code for error in errors_of(model)] == ["string-invalid-utf8"]
    model.graph.node[0].name = "café"
    assert errors_of(model) == []


def test_the_bytes_of_an_attribute_may_be_anything():
    model = model_from('g (float[2] x) => (float[2] y) { y = local.Compiled<blob = "">(x) }')
    model.graph.node[0].attribute[0].s = b"\xff\x00"
    assert errors_of(model) == []
