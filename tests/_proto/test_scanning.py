import pytest

from fastonnx import AttributeProto, GraphProto, NodeProto, TensorProto
from fastonnx._proto import Projection, field_blob, field_length, find_messages
from support.wire import delimited

NODE_ROW = Projection(NodeProto, "op_type", "input", "attribute", "domain")


@pytest.fixture(params=["built", "parsed"])
def graph(request):
    branch = {"initializer": [{"name": "inner", "raw_data": bytes(5000)}, {"name": "typed", "int64_data": [1, -1]}]}
    nodes = [
        {"op_type": "Add", "input": ["a", "b"], "attribute": [{"name": "k", "i": 1}]},
        {"op_type": "If", "attribute": [{"g": branch}]},
    ]
    built = GraphProto(node=nodes, initializer=[{"name": "outer", "raw_data": b"x"}])
    return built if request.param == "built" else GraphProto.FromString(built.SerializeToString())


def test_rows_hold_small_messages_encoded_and_large_ones_as_none(graph):
    attributes = NodeProto(attribute=[AttributeProto(name="k", i=1)]).SerializeToString()
    assert NODE_ROW.rows(graph, "node") == [("Add", ("a", "b"), attributes, ""), ("If", (), None, "")]


def test_rows_show_later_changes(graph):
    graph.node[0].input[1] = "c"
    graph.node[1].domain = "d"
    assert [(row[1], row[3]) for row in NODE_ROW.rows(graph, "node")] == [(("a", "c"), ""), ((), "d")]


def test_a_row_joins_a_field_that_is_scattered():
    node = NodeProto.FromString(delimited(1, b"a") + delimited(4, b"X") + delimited(1, b"b") + delimited(4, b"Y"))
    assert NODE_ROW(node) == ("Y", ("a", "b"), b"", "")


@pytest.mark.parametrize("inputs", range(5))
@pytest.mark.parametrize("padding", [0, 200, 20_000])
def test_rows_are_found_wherever_their_field_stands(inputs, padding):
    names = tuple("abcd"[:inputs])
    node = delimited(1, NodeProto(input=names).SerializeToString())
    name, tensor = delimited(2, b"g" * padding), delimited(5, TensorProto(name="t", dims=[1]).SerializeToString())
    for encoded in (node + node + name + tensor, tensor + node + name + node):
        graph = GraphProto.FromString(encoded)
        assert NODE_ROW.rows(graph, "node") == [("", names, b"", "")] * 2
        assert Projection(TensorProto, "name", "dims").rows(graph, "initializer") == [("t", (1,))]


def test_found_messages_are_live_at_any_depth(graph):
    found = find_messages(graph, TensorProto, having="raw_data")
    assert [tensor.name for tensor in found] == ["inner", "outer"]
    found[0].name = "renamed"
    reread = GraphProto.FromString(graph.SerializeToString())
    assert [tensor.name for tensor in find_messages(reread, TensorProto)] == ["renamed", "typed", "outer"]


def test_lengths_and_blobs_describe_stored_data(graph):
    raw, typed, _ = find_messages(graph, TensorProto)
    assert (field_length(raw, "raw_data"), field_length(typed, "int64_data")) == (5000, 2)
    assert field_blob(typed, "int64_data").read() == b"\1" + bytes(7) + b"\xff" * 8


@pytest.mark.parametrize("count", [0, 1, 512, 1300])
@pytest.mark.parametrize("is_edited", [False, True])
def test_the_batches_of_a_projection_are_its_rows(count, is_edited):
    graph = GraphProto(node=[{"name": f"n{index}"} for index in range(count)], name="g")
    if not is_edited:
        graph = GraphProto.FromString(graph.SerializeToString())
    rows = [row for batch in Projection(NodeProto, "name").batches(graph, "node") for row in batch]
    assert rows == [(f"n{index}",) for index in range(count)]
