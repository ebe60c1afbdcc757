"""Replacing nodes by copies of others, and the keys under which tools remember such work."""

from fastonnx import checker, parser
from fastonnx.graph import Model, NodeWriter, Stencil

HEAD = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'


def opened(text):
    return Model(parser.parse_model(HEAD + text))


def test_a_stencil_replaces_nodes_and_leaves_their_outputs_in_place():
    model = opened("g (float[2] x) => (float[2] y) { [first] a = Abs(x)  b = Relu(a)  [last] y = Abs(b) }")
    source = opened("g (float[2] v) => () {}").graph
    [v], op = source.inputs, NodeWriter(source)
    root = op.Sqrt(op.Mul(v, v))
    stencil, a = Stencil(source, [root], heir=root.producer), model.graph.value("a")
    for node in model.graph.nodes_where(lambda operator: operator.name == "Abs"):
        stencil.replace(node, {v: node.inputs[0]}, "new/")
    assert (a.producer.name, a.producer.op, a.only_reader.op, a.shape) == ("first", "Sqrt", "Relu", (2,))
    result = model.to_proto()
    checker.check_model(result, full_check=True)
    assert [node.output[0] for node in result.graph.node] == ["new/mul", "a", "b", "new/mul_1", "y"]


def test_nodes_have_one_form_if_they_differ_only_in_their_values():
    text = 'a = Clip(x, x)  b = Clip(a, a)  c = Clip(b, "", b)  d = Elu<alpha = 2.0>(c)  y = Elu<alpha = 3.0>(d)'
    forms = [node.form for node in opened(f"g (float x) => (float y) {{ {text} }}").graph]
    assert list(map(forms.index, forms)) == [0, 0, 2, 3, 4]


def test_a_node_in_a_function_has_a_signature_for_each_kind_of_call():
    model = opened("""g (float[2] x, int64[3] n) => () { a = local.F(x)  b = local.F(n)  c = local.F(a) }
        <domain: "local", opset_import: ["": 21]> F (p) => (q) { q = Neg(p) }""")
    [[node]], (x, n) = model.functions.values(), model.graph.inputs
    assert node.signatures == ((x.type, x.type), (n.type, n.type))
