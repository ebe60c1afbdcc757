from fastonnx import TensorProto, parser
from fastonnx.graph import Flow, Model

TEXT = """<ir_version: 10, opset_import: ["": 21, "local": 1]>
g (float["n + 1", 2] x, float[2] other, int64 trips) => (float[?, 2] y, int64[2] size) {
    size = Shape(x)
    called = local.Pair(x, other)
    y = Loop(trips, "", called) <body = b (int64 i, bool on, float[?, 2] state) => (bool again, float[?, 2] next) {
        again = Identity(on) next = Neg(state) }>
}
<domain: "local", opset_import: ["": 21]> Pair (used, ignored) => (result) { result = Relu(used) }"""
ON_THE_WAY = {"x", "used", "result", "called", "state", "next", "y"}


def names(values):
    return {value.name for value in values}


def test_values_are_followed_through_calls_and_loops_as_far_as_nodes_pass():
    model = Model(parser.parse_model(TEXT))
    flow, value = Flow(model), model.graph.value
    assert names(flow.downstream([value("x")], lambda node, _: node.op != "Shape")) == ON_THE_WAY
    assert names(flow.downstream([value("other")], lambda *_: True)) == {"other", "ignored"}
    assert names(flow.upstream([value("y")], lambda *_: True)) == ON_THE_WAY
    assert names(flow.upstream([value("y")], lambda node, _: node.op == "Neg")) == ON_THE_WAY - {"x", "used"}


def test_another_element_type_leaves_the_rest_of_a_declaration_as_it_is_spelled():
    message = parser.parse_model(TEXT)
    message.graph.input[0].type.denotation = "IMAGE"
    model = Model(message)
    for name in ("x", "called"):
        model.graph.value(name).declare_elem_type(TensorProto.FLOAT16)
    message.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT16
    assert model.to_proto() == message
