import subprocess
import sys

import numpy as np
import pytest

from fastonnx import AttributeProto, TensorProto, checker
from fastonnx.graph import NodeWriter, OpsetError, Reference, edit
from support.graphs import op_types, opened, parse, run

EMPTY = "g (float16[N,4] x, int64[1] k) => () {}"


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_one_call_serves_the_opsets_on_both_sides_of_a_change(opset):
    model = parse("g (float[N,4] x) => () {}", opset=opset)
    with edit(model) as graph, NodeWriter(graph) as op:
        mean = op.ReduceMean(graph.inputs[0], axes=[1], keepdims=False)
        graph.add_output(1 - op.Unsqueeze(mean, axes=graph.constant([0])) / 2)
    checker.check_model(model, full_check=True)
    assert run(model, x=np.float32([[1, 2, 3, 6]]))[0].tolist() == [[-0.5]]


def test_a_number_takes_the_type_that_the_schema_ties_it_to():
    graph = opened(EMPTY).graph
    x, k = graph.inputs
    with NodeWriter(graph) as op:
        made = [x + 1, k * 2, x**2, 2**x, op.Where([True], 0, x), op.Reshape(x, [-1])]
    types = [[value.elem_type for value in each.producer.inputs] for each in made]
    assert types == [[10, 10], [7, 7], [10, 10], [10, 10], [9, 10, 10], [10, 7]]


def test_a_number_that_would_change_is_refused():
    graph = opened(EMPTY).graph
    with pytest.raises(ValueError, match=r'Mul, input "B": 0\.5 cannot be held by the element type int64'):
        NodeWriter(graph).Mul(graph.inputs[1], 0.5)
    with pytest.raises(ValueError, match="cannot be held by the element type float16"):
        NodeWriter(graph).Mul(graph.inputs[0], 1e9)


def test_an_unknown_type_is_met_with_cast_like():
    model = opened(EMPTY + '<domain: "local", opset_import: ["": 21]> F <a> (v) => (w) { w = Neg(v) }')
    [body] = model.functions.values()
    with NodeWriter(body):
        body.add_output(body.inputs[0] * Reference("a", AttributeProto.FLOAT) + 0.1)
    assert op_types(body.to_proto()) == ["Constant", "Neg", "Constant", "CastLike", "Mul", "CastLike", "Add"]


def test_the_number_of_outputs_is_found_or_given():
    graph = opened(EMPTY).graph
    x, k = graph.inputs
    op = NodeWriter(graph)
    calls = [
        op.TopK(x, k),
        op.Split(x, split=[1, 3], axis=1),
        op.Split(x, num_outputs=4, axis=1),
        op.Dropout(x, outputs=2),
    ]
    assert list(map(len, calls)) == [2, 2, 4, 2]


def test_what_the_opset_lacks_is_named():
    graph = opened(EMPTY, opset=12).graph
    x, k = graph.inputs
    with pytest.raises(OpsetError, match='Gelu exists from opset 20, but graph "g" has opset 12'):
        NodeWriter(graph).Gelu(x)
    with pytest.raises(OpsetError, match='"axes" is an attribute here'):
        NodeWriter(graph).Squeeze(x, axes=k)
    with pytest.raises(OpsetError, match='no attribute or input "allowzero"'):
        NodeWriter(graph).Reshape(x, k, allowzero=1)
    assert len(graph) == 0


def test_another_domain_is_imported():
    model = parse(EMPTY)
    with edit(model) as graph:
        assert NodeWriter(graph).Gelu(graph.inputs[0], domain="com.microsoft").elem_type == TensorProto.FLOAT16
    assert [(each.domain, each.version) for each in model.opset_import] == [("", 21), ("com.microsoft", 1)]


def test_arithmetic_needs_a_writer():
    with pytest.raises(TypeError, match="with NodeWriter"):
        opened(EMPTY).graph.inputs[0] + 1


def test_writing_numbers_needs_no_numpy():
    program = f"""if True:
        import sys, fastonnx
        model = fastonnx.load_from_string({parse(EMPTY).SerializeToString()!r})
        with fastonnx.graph.edit(model) as graph, fastonnx.graph.NodeWriter(graph) as op:
            graph.add_output(op.Squeeze(graph.inputs[0] * 0.5, axes=[0]))
        assert "numpy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
