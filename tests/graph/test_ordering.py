from fastonnx import parser
from fastonnx.graph import Model, ancestors


def test_ancestors_come_in_order_and_stop_at_what_is_given():
    text = "g (float x) => (y, z) { y = Add(a, b) b = Neg(a) a = Exp(x) z = Abs(x) }"
    graph = Model(parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {text}')).graph
    assert [node.op for node in ancestors([graph.value("y")])] == ["Exp", "Neg", "Add"]
    assert [node.op for node in ancestors(graph.outputs, given={graph.value("a")})] == ["Neg", "Add", "Abs"]
