import itertools

import onnx.compose
import pytest

from fastonnx import compose, editing
from support.oracle import ours, theirs
from support.surgery import (
    BRANCHING,
    SHADOWING,
    add_sparse,
    annotate,
    annotations,
    assert_equivalent,
    function,
    names,
    parse,
    random_model,
    with_invalid_utf8,
)

FLAGS = ("nodes", "edges", "inputs", "outputs", "initializers", "value_infos", "functions")
FLAT = """g (float[2] x) => (float[2] y, float[2] b) <float k = {1}, float[2] a> {
    [n1] a = Clip(x, , k)  [n2] b = Add(a, s)  [n3] e = local.F(b)  [n4] y = Neg(e)
}""" + function("F (v) => (w) { [neg] w = Neg(v) }")


def combinations():
    for values in itertools.product((True, False), repeat=len(FLAGS)):
        yield {f"rename_{flag}": value for flag, value in zip(FLAGS, values, strict=True)}


def test_every_combination_of_flags_gives_onnxs_model():
    model = parse(FLAT)
    add_sparse(model.graph, "s")
    for flags in combinations():
        assert compose.add_prefix(model, "p_", **flags) == ours(onnx.compose.add_prefix(theirs(model), "p_", **flags))


def test_any_flags_keep_the_results_of_nested_graphs_and_functions():
    for seed, flags in enumerate(itertools.islice(combinations(), 0, None, 7)):
        assert_equivalent(compose.add_prefix(random_model(seed), "p/", **flags), random_model(seed))


@pytest.mark.parametrize("text", [BRANCHING, SHADOWING])
def test_every_name_at_every_depth_gets_the_prefix_once(text):
    model = parse(text)
    result = compose.add_prefix(model, "p_")
    assert editing.value_names(result.graph) == {f"p_{name}" for name in editing.value_names(model.graph)}
    assert names(editing.walk_nodes(result.graph)) == [n and f"p_{n}" for n in names(editing.walk_nodes(model.graph))]
    assert result.graph == compose.add_prefix_graph(model.graph, "p_", name_map={})
    assert_equivalent(result, model)


def test_the_argument_changes_only_in_place():
    model = parse(BRANCHING)
    copy = compose.add_prefix(model, "p_")
    assert model == parse(BRANCHING)
    assert compose.add_prefix(model, "p_", inplace=True) is model
    assert model == copy


def test_a_lone_subgraph_keeps_what_it_captures_unless_the_map_renames_it():
    branch = parse(BRANCHING).graph.node[1].attribute[1].g
    assert compose.add_prefix_graph(branch, "p_").node[0].input == ["x"]
    name_map = {"x": "other"}
    assert compose.add_prefix_graph(branch, "p_", name_map=name_map).node[0].input == ["other"]
    assert name_map == {"x": "other", "e": "p_e"}


def test_annotations_and_training_bindings_follow():
    model = parse(BRANCHING)
    annotate(model.graph, "r", "scale")
    assert annotations(compose.add_prefix(model, "p_").graph) == {"p_r": "p_scale"}
    training = model.training_info.add(algorithm=parse("step () => (float[2] new) { new = Sub(k, y) }").graph)
    training.update_binding.add(key="k", value="new")
    [result] = compose.add_prefix(model, "p_").training_info
    assert result.algorithm.node[0].input == ["p_k", "p_y"]
    assert (result.update_binding[0].key, result.update_binding[0].value) == ("p_k", "p_new")


def test_only_calls_of_local_functions_are_renamed():
    model = parse(
        "g (float[2] x) => (float[2] y) { a = Neg(x) y = local.Neg(a) }" + function("Neg (v) => (w) { w = Abs(v) }")
    )
    assert [node.op_type for node in compose.add_prefix(model, "p_").graph.node] == ["Neg", "p_Neg"]


def test_a_clash_with_a_name_that_stays_is_refused():
    text = "g (float p_a) => (float y) { a = Neg(p_a)  y = Add(a, p_a) }"
    model = parse(text)
    with pytest.raises(ValueError, match='more than one value would be named "p_a"'):
        compose.add_prefix(model, "p_", rename_inputs=False, inplace=True)
    assert model == parse(text)


@pytest.mark.parametrize("rename_inputs", [True, False])
def test_names_of_invalid_utf8_stay_connected(rename_inputs):
    model = with_invalid_utf8(parse(BRANCHING), "picked")
    assert_equivalent(compose.add_prefix(model, "p_", rename_inputs=rename_inputs), parse(BRANCHING))
