import random
import re

import pytest

import fastonnx
from fastonnx import ModelProto, parser, printer
from support.text import EVERYTHING, FORMATS, read, write

PIECES = [
    *(bytes([code]) for code in b"\"'\\{}[]()<>,:=@#.-?\n\r\0\xff"),
    *(b"1e999", b"9" * 30, b"9" * 5000, b"-0", b"nan", b"null", b"true", b'""', b"\\u", b"\\ud800", "é".encode()),
    *(b"float", b"seq(", b"undefined", b"graph", b"sparse_tensor", b"string", b"\n#fastonnx ", b"..."),
]


def mutated(tokens, generator):
    tokens = list(tokens)
    for _ in range(generator.randint(1, 3)):
        place = generator.randrange(len(tokens))
        piece = generator.choice(generator.choice([PIECES, tokens, [b""]]))
        tokens[place : place + generator.randint(0, 1)] = [piece]
    return b"".join(tokens)


def sample(format):
    model = parser.parse_model(EVERYTHING)
    model.graph.node[0].doc_string = model.graph.initializer[0].doc_string = model.graph.doc_string = "a note"
    return re.sub(rb"  +", b" ", write(model, format))


@pytest.mark.parametrize("format", FORMATS)
def test_mutated_text_gives_a_parse_error_or_a_model_that_can_be_written(format):
    generator = random.Random(format)
    tokens = re.findall(rb"\w+|\W", sample(format))
    accepted = 0
    for _ in range(1500):
        text = mutated(tokens, generator)
        try:
            model = read(text, format)
        except parser.ParseError as error:
            assert error.line >= 1, text  # noqa: PT017
            continue
        accepted += 1
        again = read(write(model, format), format)
        assert write(again, format) == write(read(write(again, format), format), format), text
        assert printer.outline(model)
    assert 30 < accepted < 1000


@pytest.mark.parametrize("format", FORMATS)
def test_text_cut_anywhere_gives_a_parse_error_or_fewer_fields(format):
    text = sample(format).rstrip()
    whole = read(text, format)
    for length in range(0, len(text), 3):
        try:
            model = read(text[:length], format)
        except parser.ParseError:
            continue
        assert isinstance(model, ModelProto)
        assert model != whole


@pytest.mark.parametrize("levels", [60, 100_000])
@pytest.mark.parametrize(
    ("format", "start", "opening", "middle", "closing", "end"),
    [
        ("onnxtxt", "", "g () => () { y = If <b = ", "g () => () {}", "> () }", ""),
        ("onnxtxt", "g (", "seq(", "float", ")", " x) => () {}"),
        ("onnxtxt", "g () => () { y = Op <t = ", "map(int64, ", "float", ")", "> () }"),
        ("onnxtxt", "#fastonnx ", "node { attribute { g { ", "", "} } }", "\ng () => () {}"),
        ("textproto", "graph {", "node { attribute { g { ", "", "} } }", "}"),
        ("json", '{"graph": ', '{"node": [{"attribute": [{"g": ', "{}", "}]}]}", "}"),
    ],
)
def test_deep_nesting_is_refused(format, start, opening, middle, closing, end, levels):
    assert read(start + opening * 5 + middle + closing * 5 + end, format).HasField("graph")
    with pytest.raises(parser.ParseError, match=r"line 1, column \d+: .*nested too deeply"):
        read(start + opening * levels + middle + closing * levels + end, format)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize("name", ["m.onnxtxt", "m.json", "m.textproto"])
def test_a_wide_encoding_is_named(tmp_path, name, encoding):
    fastonnx.save(fastonnx.ModelProto(ir_version=10, graph={"name": "g"}), path := tmp_path / name)
    path.write_bytes(path.read_text("utf-8").encode(encoding))
    with pytest.raises(fastonnx.DecodeError, match=f"{name}.* found {encoding[:6].upper()}. Save the file as UTF-8"):
        fastonnx.load(path)


@pytest.mark.parametrize("format", ["onnxtxt", "textproto"])
def test_no_break_spaces_are_blanks_outside_strings(format):
    model = fastonnx.parser.parse_model(
        '<ir_version: 10, producer_name: "a\xa0b"> g (float[N, 2] x) => (float[N, 2] y) <float[2] w = {1, 2}> '
        "{ y = Foo <alpha = 0.5, axes = [0, 1]> (x, w) }"
    )
    text = fastonnx.serialization.registry.get(format).serialize_proto(model).decode()
    assert fastonnx.load_from_string(text.replace(" ", "\xa0"), format) == model


def test_an_invisible_character_is_named():
    with pytest.raises(fastonnx.DecodeError, match=r"invisible character U\+200B"):
        fastonnx.parser.parse_node("y = Relu\u200b (x)")
