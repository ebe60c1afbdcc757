import pytest

from fastonnx import GraphProto, NodeProto, helper
from fastonnx._graph import replace_strings

UNKNOWN_FIELD = b"\xf8\x07\x01"


def graph_in(state):
    node = helper.make_node("Add", ["a", "", "b", "a"], ["a"], "é", "x" * 5000 if state == "large" else "", axis=1)
    graph = GraphProto(node=[NodeProto.FromString(node.SerializeToString() + UNKNOWN_FIELD)] * 2)
    graph = GraphProto.FromString(graph.SerializeToString())
    if state == "changed":
        graph.node[0].op_type = "Add"
    return graph


@pytest.mark.parametrize("state", ["encoded", "changed", "large"])
def test_only_the_named_fields_change_and_the_parent_sees_it(state):
    graph, expected = graph_in(state), graph_in(state)
    replace_strings(graph.node, {"input": {"a": "ä" * 100, "b": "a"}, "name": "p/"})
    for node in expected.node:
        node.input[:], node.name = ["ä" * 100, "", "a", "ä" * 100], "p/é"
    assert graph.SerializeToString() == expected.SerializeToString()


@pytest.mark.parametrize("state", ["encoded", "changed"])
def test_a_prefix_leaves_empty_strings_empty(state):
    graph = graph_in(state)
    replace_strings(graph.node, {"input": "p", "domain": "p"})
    assert (graph.node[0].input, graph.node[0].HasField("domain")) == (["pa", "", "pb", "pa"], False)


def test_parts_that_a_caller_holds_stay_live_and_copies_stay_apart():
    graph = graph_in("encoded")
    attribute, inputs, copy = graph.node[0].attribute[0], graph.node[0].input, graph.__copy__()
    replace_strings(graph.node, {"input": {"b": "c"}})
    attribute.i = 7
    assert inputs[2] == "c"
    assert GraphProto.FromString(graph.SerializeToString()).node[0].attribute[0].i == 7
    assert copy == graph_in("encoded")


@pytest.mark.parametrize("state", ["encoded", "changed"])
def test_a_replacement_must_be_a_string(state):
    with pytest.raises(TypeError, match="expected a str"):
        replace_strings(graph_in(state).node, {"input": {"a": 1}})
