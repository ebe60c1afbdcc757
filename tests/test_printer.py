import numpy as np
import onnx
import pytest

from fastonnx import GraphProto, TensorProto, helper, numpy_helper, parser, printer
from support.oracle import node_cases, ours, theirs
from support.text import EVERYTHING, meaning


def graph_of(*arrays):
    return GraphProto(name="g", initializer=[numpy_helper.from_array(array, "w") for array in arrays])


def test_node_cases_print_as_in_onnx():
    for case in node_cases()[::5]:
        assert printer.to_text(ours(case.model)) == onnx.printer.to_text(case.model), case


def test_each_kind_of_message_reads_back_in_both_libraries():
    model = parser.parse_model(EVERYTHING)
    for message, parse in [
        (model, "parse_model"),
        (model.graph, "parse_graph"),
        (model.functions[0], "parse_function"),
        (model.graph.node[1], "parse_node"),
    ]:
        text = printer.to_text(message)
        assert meaning(getattr(parser, parse)(text)) == meaning(message)
        assert meaning(getattr(onnx.parser, parse)(text)) == meaning(message)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_are_spelled_as_in_onnx(dtype):
    generator = np.random.default_rng(0)
    scattered = generator.standard_normal(20_000) * 10.0 ** generator.integers(-20, 20, 20_000)
    round_numbers = np.outer([1, -12, 1234567], 10.0 ** np.arange(-20, 20)).ravel()
    graph = graph_of(
        np.concatenate([scattered, round_numbers, np.arange(512) / 256, [-0.0, np.inf, np.nan]]).astype(dtype)
    )
    assert printer.to_text(graph).split(",") == onnx.printer.to_text(theirs(graph)).split(",")


def test_large_tensors_keep_their_places():
    first, second, third = (numpy_helper.from_array(np.arange(start, 40_000), "w") for start in range(3))
    node = helper.make_node("Constant", [], ["y"], value=third, many=np.arange(20_000.0).tolist())
    graph = GraphProto(name="g", node=[node, node], initializer=[first, second])
    assert printer.to_text(graph).split(",") == onnx.printer.to_text(theirs(graph)).split(",")


def test_documentation_is_left_out():
    node = helper.make_node("Relu", ["x"], ["y"], doc_string="a stack trace")
    assert printer.to_text(node).strip() == "y = Relu (x)"


@pytest.mark.parametrize(
    "tensor",
    [
        TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], raw_data=b"12345"),
        TensorProto(name="w", data_type=TensorProto.FLOAT6E2M3, dims=[99], raw_data=b"1"),
        TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1], int64_data=[1]),
        TensorProto(name="w", data_type=TensorProto.STRING, dims=[-1], raw_data=b"abc"),
        TensorProto(name="w", data_type=99, raw_data=b"abc"),
        TensorProto(name="w", data_type=0),
    ],
)
def test_a_malformed_tensor_is_printed_and_reads_back_as_it_was(tensor):
    graph = GraphProto(name="g", initializer=[tensor])
    assert parser.parse_graph(printer.to_text(graph)) == graph
    assert " w = {" in printer.outline(graph)


def test_other_messages_are_refused():
    with pytest.raises(TypeError, match="not TensorProto"):
        printer.to_text(TensorProto())


def test_an_outline_leaves_out_the_tensors_past_max_values():
    graph = graph_of(np.arange(3), np.arange(4))
    assert "<int64[3] w = {0,1,2}, int64[4] w = {...}>" in printer.outline(graph, max_values=3)


def test_an_outline_does_not_trust_dims_that_understate_the_data():
    graph = graph_of(np.arange(1000))
    graph.initializer[0].dims[0] = 1
    assert "int64[1] w = {...}" in printer.outline(graph)


def test_an_outline_is_short_whatever_holds_the_bulk():
    big = numpy_helper.from_array(np.ones(10_000, np.float32), "big")
    sparse = helper.make_sparse_tensor(big, numpy_helper.from_array(np.arange(10_000)), [100, 100])
    words = helper.make_tensor("words", TensorProto.STRING, [1], [b"x" * 100_000])
    body = helper.make_graph([], "body", [], [], [big], sparse_initializer=[sparse])
    node = helper.make_node("Op", [], [], t=big, sparse=sparse, list=[0.5] * 10_000, s="x" * 100_000, w=words, g=body)
    text = printer.outline(node)
    assert len(text) < 3000
    assert "list: floats = [... 10000 values]" in text
    assert "sparse_tensor(float[100,100]) big = {...}" in text
