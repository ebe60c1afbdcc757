import pytest

from fastonnx import GraphProto, NodeProto, _graph, helper
from fastonnx._limits import MAX_CALL_DEPTH, MAX_NESTING
from support.surgery import BRANCHING, SHADOWING, add_sparse, dims, function, names, parse


def nested(depth):
    graph = top = GraphProto()
    for _ in range(depth):
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch").g
    graph.node.add(op_type="Neg", input=["far"], output=["near"])
    return top


def test_bodies_are_walked_parents_first():
    assert names(_graph.walk_bodies(parse(BRANCHING).graph)) == ["g", "yes", "deep", "never", "no"]


def test_a_models_bodies_include_training_graphs_functions_and_their_default_graphs():
    model = parse("g () => () {}" + function("F () => () {}"))
    model.training_info.add().algorithm.name = "train"
    model.functions[0].attribute_proto.append(helper.make_attribute("body", GraphProto(name="default")))
    assert names(_graph.model_bodies(model)) == ["g", "train", "F", "default"]


def test_lists_of_graphs_are_subgraphs_too():
    node = helper.make_node("Custom", [], [], branches=[GraphProto(name="a"), GraphProto(name="b")])
    assert names(_graph.subgraphs(node)) == ["a", "b"]


def test_a_node_reads_what_its_subgraphs_capture_at_any_depth():
    assert _graph.node_reads(parse(BRANCHING).graph.node[1]) == ["c", "r", "k", "x"]


def test_a_hidden_value_is_not_captured():
    assert _graph.captures(parse(SHADOWING).graph.node[1].attribute[0].g) == ["r"]


def test_a_value_that_a_subgraph_only_returns_is_captured():
    assert _graph.captures(GraphProto(output=[{"name": "outer"}])) == ["outer"]


def test_nesting_is_followed_up_to_the_limit_and_refused_past_it():
    assert _graph.captures(nested(MAX_NESTING)) == ["far"]
    for operation in (_graph.captures, lambda graph: _graph.rename_values(graph, {"far": "other"})):
        with pytest.raises(_graph.GraphError, match="nested more than 100 deep"):
            operation(nested(MAX_NESTING + 1))


def test_defined_names_are_the_bodys_own_and_all_names_go_deeper():
    graph = parse(BRANCHING).graph
    add_sparse(graph, "s")
    assert _graph.defined_names(graph) == ["x", "c", "k", "s", "r", "picked", "y"]
    assert _graph.all_names(graph) == {*_graph.defined_names(graph), "t", "d", "e"}


def test_fresh_names_skip_those_taken():
    source = _graph.NameSource(["a", "a_2"])
    assert [source.fresh(hint) for hint in ("a", "a", "b", "b", "")] == ["a_1", "a_3", "b", "b_1", "_1"]


def test_initializers_declare_their_types_unless_an_input_does():
    graph = parse("g (float[N] k) => () <float[2] k = {1, 2}, int64[1] n = {1}> {}").graph
    add_sparse(graph, "s")
    assert {name: dims(info) for name, info in _graph.declared_types(graph).items()} == {"k": ["N"], "n": [1], "s": [2]}


def test_both_spellings_of_the_default_domain_are_one():
    model = parse("g () => () {}")
    model.opset_import[0].domain = "ai.onnx"
    _graph.set_opset_version(model, "", 22)
    assert _graph.opset_versions(model) == {"": 22, "local": 1}


def chain_of_functions(length, last="w = Neg(v)"):
    bodies = [*(f"w = local.F{n + 1}(v)" for n in range(length - 1)), last]
    text = "".join(function(f"F{n} (v) => (w) {{ {body} }}") for n, body in enumerate(bodies))
    return _graph.FunctionTable(parse("g () => () {}" + text).functions)


def test_functions_come_after_those_they_call():
    assert names(chain_of_functions(3).call_order()) == ["F2", "F1", "F0"]


def test_recursion_and_too_deep_calls_are_refused():
    with pytest.raises(_graph.CycleError, match=r'"local.F0" calls itself through function "local.F1"'):
        chain_of_functions(2, "w = local.F0(v)").call_order()
    assert len(chain_of_functions(MAX_CALL_DEPTH).call_order()) == MAX_CALL_DEPTH
    with pytest.raises(_graph.GraphError, match="more than 100 deep"):
        chain_of_functions(MAX_CALL_DEPTH + 1).call_order()


def test_a_reference_takes_the_calls_value_then_the_default_and_is_otherwise_dropped():
    text = "F <c, a: int = 1, b: int = 2> () => (w) { w = Op<p: int = @a, q: int = @b, r: int = @c>() }"
    [callee] = parse("g () => () {}" + function(text)).functions
    bound = _graph.bound_function(callee, helper.make_node("F", [], ["y"], a=5))
    assert [(attribute.name, attribute.i) for attribute in bound.node[0].attribute] == [("p", 5), ("q", 2)]
    assert callee.node[0].attribute[0].ref_attr_name == "a"


def test_descriptions_escape_what_a_terminal_would_act_on():
    assert _graph.describe_node(NodeProto(name="a\x1b[2J", op_type="Neg")) == r'node "a\x1b[2J" (Neg)'
    assert _graph.quote(b"\xff") == r'"\xff"'
    assert _graph.quote_all([str(n) for n in range(12)]).endswith('"9" and 2 more')


@pytest.mark.parametrize("positions", [[], [2], [1, 2], [0, 3], [0, 1, 2, 3]])
def test_kept_messages_stay_live(positions):
    graph = GraphProto(node=[{"name": str(n)} for n in range(4)])
    kept = [graph.node[position] for position in positions]
    _graph.keep_only(graph.node, positions)
    for node in kept:
        node.name += "!"
    assert names(GraphProto.FromString(graph.SerializeToString()).node) == [f"{n}!" for n in positions]


def test_replacing_uses_swaps_at_once_and_can_skip_nodes():
    graph = parse("g (float a, float b) => (float y) { p = Sub(a, b) y = Sub(a, b) }").graph
    _graph.replace_uses(graph, {"a": "b", "b": "a"}, skip=[1])
    assert [node.input for node in graph.node] == [["b", "a"], ["a", "b"]]
