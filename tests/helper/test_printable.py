import numpy as np
import onnx
import pytest
from onnx import helper as oracle

from fastonnx import helper
from support.oracle import node_cases, ours

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

TENSOR = onnx.numpy_helper.from_array(np.ones(2, np.int8), "t")
TYPE = oracle.make_tensor_type_proto(7, [None, "n", 2])
LEAF = oracle.make_graph([], "leaf", [], [])
VALUES = [
    *(1, 0.1, 1e20, 'a"\n', "x" * 63, "x" * 64, "é" * 70, b"\xffa", TENSOR, LEAF, TYPE),
    *(oracle.make_tensor("s", 1, [], [1.5]), oracle.make_sparse_tensor(TENSOR, TENSOR, [3])),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_attributes_print_as_in_onnx(value):
    for attr in (oracle.make_attribute("k", value), oracle.make_attribute("k", [value, value])):
        text, graphs = oracle.printable_attribute(attr, subgraphs=True)
        assert helper.printable_attribute(ours(attr)) == text
        assert helper.printable_attribute(ours(attr), subgraphs=True) == (text, [ours(graph) for graph in graphs])


def test_types_print_as_in_onnx():
    tensors = [oracle.make_tensor_type_proto(1, shape) for shape in (None, [], [""])]
    for proto in (TYPE, onnx.TypeProto(), oracle.make_sequence_type_proto(TYPE), *tensors):
        assert helper.printable_type(ours(proto)) == oracle.printable_type(proto)


@pytest.mark.parametrize("inputs", ["", "a", "t", "abt"])
def test_graphs_print_as_in_onnx(inputs):
    inner = oracle.make_graph([oracle.make_node("Loop", [], [], body=LEAF)], "inner", [], [])
    node = oracle.make_node("If", ["a", ""], ["y", "z"], x=inner, z=[LEAF, inner])
    node.attribute.append(oracle.make_attribute_ref("a", onnx.AttributeProto.INT))
    infos = [oracle.make_value_info(name, TYPE) for name in inputs]
    graph = oracle.make_graph([node], "g", infos, infos, [TENSOR, onnx.TensorProto(name="u", data_type=1)])
    with pytest.warns(DeprecationWarning, match="printer.to_text"):
        assert helper.printable_graph(ours(graph), "> ") == oracle.printable_graph(graph, "> ")
    assert helper.printable_node(ours(node), "> ") == oracle.printable_node(node, "> ")


def test_node_cases_print_as_in_onnx():
    for case in node_cases()[::7]:
        assert helper.printable_graph(ours(case.model.graph)) == oracle.printable_graph(case.model.graph), case.name
