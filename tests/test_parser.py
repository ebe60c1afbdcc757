import pickle
import random
import struct
from fractions import Fraction

import numpy as np
import onnx
import pytest

from fastonnx import AttributeProto, parser, printer
from support.text import EVERYTHING


def values_of(declaration):
    tensor = parser.parse_graph(f"g () => () <{declaration}> {{}}").initializer[0]
    return [*tensor.float_data, *tensor.double_data, *tensor.int32_data, *tensor.int64_data, *tensor.uint64_data]


@pytest.mark.parametrize(
    ("function", "text"),
    [
        ("parse_model", EVERYTHING),
        ("parse_model", "g () => () {}"),
        ("parse_graph", "g (float[2] x = {1, 2}) => (y) {y = Relu(x)}"),
        ("parse_graph", "g (opaque(my.domain, thing) x, opaque(thing) y, opaque() z) => () {}"),
        ("parse_function", '<domain: "d"> F <a, b: ints = [1]> (x) => (y) { y = G <c: int = @a> (x) }'),
        ("parse_node", "y = Op <a = 1, b = 1.0, c = 1e3, d = -inf, e: float = 1, f = [1, 2], g = [0.5, 1.0]> (x)"),
        ("parse_node", "y = Op <t = float {1}, u = float[1] name = {2}> ()"),
        ("parse_node", "y = Op <t = seq(float[N])> ()"),
        ("parse_node", ", y, = Op (, x, )"),
        ("parse_node", '= Op ("", "a\\nb")'),
    ],
)
def test_the_result_has_the_same_bytes_as_in_onnx(function, text):
    assert (
        getattr(parser, function)(text).SerializeToString() == getattr(onnx.parser, function)(text).SerializeToString()
    )


def test_lists_of_tensors_types_and_graphs_keep_their_members():
    node = parser.parse_node("= Op <t = [bool {1}, int8[1] {-1}], u = [float, int64[]], g = [a () => () {}]> ()")
    tensors, types, graphs = node.attribute
    assert [tensor.int32_data for tensor in tensors.tensors] == [[1], [-1]]
    assert [type.tensor_type.elem_type for type in types.type_protos] == [1, 7]
    assert (graphs.type, graphs.graphs[0].name) == (AttributeProto.GRAPHS, "a")
    assert parser.parse_node(printer.to_text(node)) == node


def test_names_outside_ascii_need_no_quotes():
    node = parser.parse_node("größe = Shape (入力)")
    assert (node.input, node.output) == (["入力"], ["größe"])


def test_a_repeated_attribute_list_with_a_bracket_in_a_string_is_read_whole():
    graph = parser.parse_graph('g () => () { a = Op <s = ">1"> () b = Op <s = ">2"> () c = Op <s = ">1"> () }')
    assert [node.attribute[0].s for node in graph.node] == [b">1", b">2", b">1"]


def test_integers_may_follow_a_float_in_a_list():
    [attribute] = parser.parse_node("y = Resize <scales = [0.5, 2]> (x)").attribute
    assert (attribute.type, attribute.floats) == (AttributeProto.FLOATS, [0.5, 2.0])


def test_values_may_be_spelled_and_spaced_in_any_way():
    text = "float[9] w = {1 ,2.,\t007, # three\n -0.5E+1, 1e-00002, INF, 0.000000000000000000000000000001e30, 3,4}"
    assert values_of(text) == [1, 2, 7, -5, np.float32(0.01), np.inf, 1, 3, 4]
    assert values_of("int64[4] w = {010, -0, 9223372036854775807, 5}") == [10, 0, 2**63 - 1, 5]


def test_decimals_round_once_to_the_nearest_float32():
    generator = random.Random(0)
    texts, expected = [], []
    for _ in range(300):
        bits = generator.randrange(0x7F7FFFFF)
        below, above = struct.unpack("<2f", struct.pack("<2I", bits, bits + 1))
        tie = int((Fraction(below) + Fraction(above)) / 2 * 10**160)
        texts += [f"{tie - 1}e-160", f"{tie}e-160", f"{tie + 1}e-160"]
        expected += [below, above if bits % 2 else below, above]
    assert values_of(f"float[900] w = {{{','.join(texts)}}}") == expected


def test_decimals_round_to_the_nearest_double():
    generator = random.Random(0)
    pick = generator.randrange
    texts = [f"{pick(10 ** pick(1, 12))}.{pick(10**6)}e{pick(-30, 30)}" for _ in range(3000)]
    assert values_of(f"double[3000] w = {{{','.join(texts)}}}") == list(map(float, texts))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("‸", "expected the name of a graph, but the text ends"),
        ("<‸irversion: 10> g () => () {}", "expected one of ir_version, "),
        ('<opset_import: ["" ‸21]> g () => () {}', "expected ':', found '21'"),
        ("g (float x) ‸-> (float y) {}", "expected '=>'"),
        ("g (float[2 ‸x) => () {}", "expected ',' or ']', found 'x'"),
        ("g (float[‸1.5] x) => () {}", "expected a dimension"),
        ("g (seq(‸floot) x) => () {}", "expected a type, found 'floot'"),
        ("g () => () {\n  y = Relu(x)\n‸", "expected a node or '}', but the text ends"),
        ("g () => () {\n  y ‸Relu(x)\n}", "expected ',' or '=' after the node's outputs, found 'Relu'"),
        ("g () => () {\r\n\ty = Relu(é ‸z)\r\n}", "expected ',' or ')', found 'z'"),
        ("g () => () { y = Relu(x)‸; }", "expected a node or '}', found ';'"),
        ('g () => () { y = Op <s = ‸"open> () }', "expected a closing quote"),
        ("g () => () { y = Op <s = ‸“x”> () }", "found '“'"),
        ("g () => () { y = Op <mode = ‸linear> () }", "expected a number, a quoted string"),
        ("g () => () { y = Op <a: ‸integer = 1> () }", "expected an attribute type"),
        ("g () => () { y = Op <a: int = ‸1.5> () }", "expected an integer, found '1.5'"),
        ("g () => () { y = Op <a = [‸]> () }", "an empty list needs a list type"),
        ("g () => () { y = Op <a = ‸9223372036854775808> () }", "expected an integer that fits int64"),
        ("g () => () <float[3] w = {1, 2, ‸1e39}> {}", "expected a number that fits float"),
        ("g () => () <double[2] w = {1, ‸1e309}> {}", "expected a number that fits double"),
        ("g () => () <int32[3] w = {1, ‸2147483648, 3}> {}", "expected an integer that fits int32"),
        ("g () => () <uint64[2] w = {1, ‸-1}> {}", "expected an integer that fits uint64"),
        ("g () => () <float16[1] w = {‸0.5}> {}", "expected an integer (the bits of a float16)"),
        ("g () => () <float[2] w = {1, ‸}> {}", "expected a number, found '}'"),
        ("g () => () <float[N] w = ‸{1}> {}", "whose dimensions are all integers"),
        ("g () => () <float[99] w = ‸{...}> {}", "left them out"),
        ("g () => () {\n#fastonnx ‸docs: 'x'\ny = Relu(x) }", "expected a field of NodeProto"),
    ],
)
def test_an_error_gives_the_line_the_column_and_what_was_expected(text, problem):
    before = text.partition("‸")[0].split("\n")
    with pytest.raises(parser.ParseError) as caught:
        parser.parse_model(text.replace("‸", ""))
    assert (caught.value.line, caught.value.column) == (len(before), len(before[-1]) + 1)
    assert str(caught.value).startswith(f"line {len(before)}, column {len(before[-1]) + 1}: ")
    assert problem in str(caught.value)


def test_text_after_the_end_is_an_error():
    with pytest.raises(parser.ParseError, match="expected the end of the text, found 'z'"):
        parser.parse_node("y = Relu(x) z = Relu(y)")


def test_an_error_in_a_long_line_is_short_and_printable():
    with pytest.raises(parser.ParseError) as caught:
        values_of("float[9] w = {" + "1," * 100_000 + "\x1b[2J" + ",1" * 100_000 + "}")
    assert len(str(caught.value)) < 200
    assert str(caught.value).isprintable()


def test_an_error_crosses_between_processes():
    with pytest.raises(parser.ParseError) as caught:
        parser.parse_node("\ny = ?")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.line, copy.column) == (str(caught.value), 2, 5)
