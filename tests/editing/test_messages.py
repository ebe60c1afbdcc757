import copy
import random

import numpy as np
import pytest

from fastonnx import GraphProto, editing, helper
from support.oracle import run, theirs
from support.surgery import (
    BRANCHING,
    SHADOWING,
    X,
    add_sparse,
    annotate,
    annotations,
    assert_equivalent,
    function,
    names,
    operators,
    parse,
    random_model,
    with_invalid_utf8,
)


def rename_at_once(graph, old, new):
    editing.rename_values(graph, {old: new})


def rename_by_index(graph, old, new):
    editing.ValueIndex(graph).rename(old, new)


def assert_current(index, graph):
    fresh = editing.ValueIndex(graph)
    for name in {*editing.value_names(graph), *(f"v{n}" for n in range(5))}:
        assert index.producer(name) is fresh.producer(name)
        assert set(map(id, index.consumers(name))) == set(map(id, fresh.consumers(name)))


class TestQueries:
    def test_a_node_consumes_what_its_subgraphs_capture(self):
        index = editing.ValueIndex(parse(BRANCHING).graph)
        assert names(index.consumers("x")) == ["relu", "outer"]
        assert names(index.consumers("k")) == ["outer"]
        assert index.producer("picked").name == "outer"
        assert (index.producer("x"), index.producer("d"), index.consumers("y")) == (None, None, [])

    def test_omitted_values_have_no_producer_or_consumer(self):
        index = editing.ValueIndex(GraphProto(node=[helper.make_node("Op", [""], [""])]))
        assert (index.producer(""), index.consumers("")) == (None, [])

    def test_walking_reaches_every_depth(self):
        graph = parse(BRANCHING).graph
        assert [n.op_type for n in editing.walk_nodes(graph)] == ["Relu", "If", "Neg", "If", "Mul", "Neg", "Abs"]
        assert [editing.captured_values(g) for g in editing.subgraphs(graph.node[1])] == [["c", "r", "k"], ["x"]]

    def test_a_unique_name_avoids_subgraphs_and_later_edits(self):
        index = editing.ValueIndex(parse(BRANCHING).graph)
        assert [index.unique_name(hint) for hint in ("d", "d", "new")] == ["d_1", "d_2", "new"]
        index.add_node(helper.make_node("Neg", ["x"], ["z"]))
        index.rename("r", "w")
        assert [index.unique_name(hint) for hint in ("z", "w")] == ["z_1", "w_1"]

    def test_the_wrong_message_is_refused_with_the_remedy(self):
        with pytest.raises(TypeError, match=r"pass model\.graph"):
            editing.ValueIndex(parse(BRANCHING))
        with pytest.raises(TypeError, match="from_onnx"):
            editing.remove_dead_nodes(theirs(parse(BRANCHING).graph))


@pytest.mark.parametrize("rename", [rename_at_once, rename_by_index])
class TestRenaming:
    def test_any_name_that_is_free_in_the_graph_keeps_the_results(self, rename):
        for seed in range(10):
            model, rng = random_model(seed), random.Random(seed)
            for old, new in zip(
                ["x", "k", "c", "v0", "v1"], rng.sample(["v10", "v11", "s10", "v20", "q"], 5), strict=True
            ):
                rename(model.graph, old, new)
            assert names(model.graph.input) != ["x", "c"]
            assert_equivalent(model, random_model(seed))

    def test_a_subgraphs_own_value_of_that_name_is_another_value(self, rename):
        model = parse(SHADOWING)
        rename(model.graph, "x", "start")
        assert names(model.graph.node[1].attribute[0].g.input) == ["i", "go", "x"]
        assert_equivalent(model, parse(SHADOWING))

    def test_sparse_initializers_annotations_and_shards_follow(self, rename):
        graph = parse("g (float[2] x) => (float[2] y) <float[2] a> { a = Add(x, s) y = Neg(a) }").graph
        add_sparse(graph, "s")
        annotate(graph, "a", "scale")
        spec = graph.node[0].device_configurations.add().sharding_spec.add(tensor_name="a")
        for old in ("s", "a", "scale"):
            rename(graph, old, old.upper())
        assert graph.sparse_initializer[0].values.name == graph.node[0].input[1] == "S"
        assert (annotations(graph), names(graph.value_info), spec.tensor_name) == ({"A": "SCALE"}, ["A"], "A")

    def test_a_functions_parameters_can_be_renamed(self, rename):
        [body] = parse("g () => () {}" + function("F (v) => (w) { w = Neg(v) }")).functions
        rename(body, "v", "a")
        rename(body, "w", "b")
        assert (body.input, body.output, body.node[0].input, body.node[0].output) == (["a"], ["b"], ["a"], ["b"])

    def test_a_name_of_invalid_utf8_can_be_kept_or_replaced(self, rename):
        graph = with_invalid_utf8(parse("g (float a, float odd) => (float y) { y = Add(a, odd) }"), "odd").graph
        rename(graph, "a", "b")
        assert graph.node[0].input == ["b", b"\xffdd"]
        rename(graph, b"\xffdd", "even")
        assert graph.node[0].input == names(graph.input) == ["b", "even"]

    @pytest.mark.parametrize(
        ("old", "new", "error", "text"),
        [
            ("nothing", "z", editing.GraphError, 'no value named "nothing"'),
            ("d", "z", editing.GraphError, 'no value named "d"'),
            ("r", "k", editing.GraphError, '"k"'),
            ("r", "", editing.GraphError, "empty name"),
            ("r", 3, TypeError, "must be a str"),
        ],
    )
    def test_a_bad_name_changes_nothing(self, rename, old, new, error, text):
        model = parse(BRANCHING)
        with pytest.raises(error, match=text):
            rename(model.graph, old, new)
        assert model == parse(BRANCHING)


def test_names_can_be_swapped():
    model = parse(BRANCHING)
    editing.rename_values(model.graph, {"x": "k", "k": "x"})
    assert_equivalent(model, parse(BRANCHING))


class TestReplacingUses:
    def test_a_new_node_takes_over_the_uses_in_subgraphs_but_keeps_its_own_input(self):
        model = parse(BRANCHING)
        model.graph.node.insert(1, helper.make_node("Neg", ["r"], ["minus"]))
        editing.replace_uses(model.graph, "r", "minus")
        assert run(model, {"x": X, "c": np.array(True)})[0].tolist() == [15, 0]

    def test_kept_nodes_and_graph_outputs_stay(self):
        graph = parse("g (float a, float b) => (float a) { p = Neg(a) q = Neg(a) }").graph
        editing.replace_uses(graph, "a", "b", keep=[graph.node[0]])
        assert ([node.input for node in graph.node], names(graph.output)) == ([["a"], ["b"]], ["a"])

    def test_a_subgraphs_value_does_not_hide_the_replacement(self):
        model = parse(SHADOWING)
        editing.replace_uses(model.graph, "r", "x")
        np.testing.assert_array_equal(run(model, {"x": X})[0], X * 4)

    def test_a_wide_node_follows_a_series_of_edits(self):
        graph = GraphProto(node=[helper.make_node("Sum", [f"v{n}" for n in range(50)], ["y"])])
        index = editing.ValueIndex(graph)
        for n in range(49):
            index.replace_uses(f"v{n}", f"v{n + 1}")
        assert graph.node[0].input == ["v49"] * 50
        assert_current(index, graph)

    def test_a_copy_of_a_node_is_not_taken_for_it(self):
        graph = parse(BRANCHING).graph
        with pytest.raises(editing.GraphError, match="not one of the graph's own nodes"):
            editing.replace_uses(graph, "x", "k", keep=[copy.copy(graph.node[0])])


class TestEditingNodes:
    def test_a_value_takes_over_the_name_of_a_removed_output(self):
        model = parse("g (float[2] x) => (float[2] y) { a = Neg(x) y = Identity(a) }")
        index = editing.ValueIndex(model.graph)
        index.remove_node(index.producer("y"))
        index.rename("a", "y")
        assert model == parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
        with pytest.raises(editing.GraphError, match="in use"):
            index.rename("x", "y")

    def test_a_value_cannot_be_made_twice(self):
        model = parse(BRANCHING)
        with pytest.raises(editing.GraphError, match='"r" is already made by node "relu"'):
            editing.ValueIndex(model.graph).add_node(helper.make_node("Neg", ["x"], ["r"]))
        assert model == parse(BRANCHING)

    def test_update_follows_edits_by_hand(self):
        graph = parse(BRANCHING).graph
        index = editing.ValueIndex(graph)
        index.replace_uses("picked", "r")
        graph.node.insert(0, helper.make_node("Abs", ["x"], ["a"], "abs"))
        index.update(graph.node[0])
        graph.node[-1].CopyFrom(helper.make_node("Add", ["a", "k"], ["y"], "add"))
        index.update(graph.node[-1])
        index.remove_node(index.producer("picked"))
        assert names(graph.node) == ["abs", "relu", "add"]
        assert_current(index, graph)

    def test_the_index_stays_current_and_the_results_equal_through_random_edits(self):
        for seed in range(20):
            model, rng = random_model(seed), random.Random(seed)
            graph, added = model.graph, []
            index = editing.ValueIndex(graph)
            for step in range(30):
                value = rng.choice([node for node in graph.node if node.op_type != "Constant"]).output[0]
                if (choice := rng.random()) < 0.4:
                    added.append(index.add_node(helper.make_node("Identity", [value], [index.unique_name(value)])))
                    index.replace_uses(value, added[-1].output[0])
                elif choice < 0.7 and added:
                    node = added.pop(rng.randrange(len(added)))
                    index.remove_node(node)
                    index.replace_uses(node.output[0], node.input[0])
                else:
                    inner = editing.value_names(graph) - {*names(graph.input), "k", *(n.output[0] for n in graph.node)}
                    index.rename(value, rng.choice([*sorted(inner), f"step{step}"]))
                assert_current(index, graph)
            editing.sort_topologically(graph)
            assert_equivalent(model, random_model(seed))


class TestOrder:
    def test_shuffled_nodes_are_sorted_at_every_depth(self):
        for seed in range(10):
            model, rng = random_model(seed), random.Random(seed)
            for graph in [model.graph, *(g for n in editing.walk_nodes(model.graph) for g in editing.subgraphs(n))]:
                graph.node.sort(key=lambda _, rng=rng: rng.random())
            editing.sort_topologically(model.graph)
            assert_equivalent(model, random_model(seed))

    def test_a_node_moves_only_to_precede_one_that_needs_it(self):
        graph = parse("g (float x) => () { a = A(x) b = B(d) c = C(x) d = D(x) }").graph
        editing.sort_topologically(graph)
        assert operators(graph) == ["A", "D", "B", "C"]

    def test_a_cycle_through_a_subgraph_is_named_and_nothing_changes(self):
        text = BRANCHING.replace("Mul(r, k)", "Mul(y, k)")
        model = parse(text)
        with pytest.raises(editing.CycleError, match=r'node "outer" \(If\), node "neg" \(Neg\)'):
            editing.sort_topologically(model.graph)
        assert model == parse(text)

    def test_a_long_chain_needs_no_recursion(self):
        graph = GraphProto(node=[helper.make_node("Neg", [f"v{n + 1}"], [f"v{n}"]) for n in range(5000)])
        graph.output.add(name="v10")
        editing.sort_topologically(graph)
        assert graph.node[0].input == ["v5000"]
        assert editing.remove_dead_nodes(graph) == 10


class TestDeadNodes:
    def test_removal_keeps_the_results_and_finds_everything_at_once(self):
        removed = 0
        for seed in range(10):
            model = random_model(seed)
            removed += editing.remove_dead_nodes(model.graph)
            assert editing.remove_dead_nodes(model.graph) == 0
            assert_equivalent(model, random_model(seed))
        assert removed > 10

    def test_what_only_a_dead_inner_node_captures_goes_too(self):
        graph = parse(BRANCHING.replace("d = Mul(r, k)", "d = Abs(r) unused = Neg(k)")).graph
        assert (editing.remove_dead_nodes(graph), names(graph.initializer)) == (1, [])

    def test_descriptions_go_with_their_values_and_defaults_stay(self):
        graph = parse("""g (float[2] x, float d) => (float[2] y) <float d = {1}, float[2] dead, float[2] kept> {
            dead = Add(x, s)  kept = Abs(x)  y = Neg(x)
        }""").graph
        add_sparse(graph, "s")
        annotate(graph, "dead", "dead_scale")
        annotate(graph, "y", "y_scale")
        assert editing.remove_dead_nodes(graph, keep=["kept"]) == 1
        assert (names(graph.initializer), names(graph.value_info)) == (["d", "y_scale"], ["kept"])
        assert (annotations(graph), len(graph.sparse_initializer)) == ({"y": "y_scale"}, 0)

    def test_an_unknown_name_to_keep_removes_nothing(self):
        graph = parse("g (float x) => () { wanted = Neg(x) }").graph
        with pytest.raises(editing.GraphError, match='no value named "wantde"'):
            editing.remove_dead_nodes(graph, keep=["wantde"])
        with pytest.raises(TypeError, match="list of strings"):
            editing.remove_dead_nodes(graph, keep="wanted")
        assert len(graph.node) == 1
