import random

import numpy as np
import pytest

from fastonnx import checker
from fastonnx.graph import (
    GraphError,
    Model,
    NodeWriter,
    add_message,
    clone_nodes,
    edit,
    erase_unused,
    remove_dead,
    replace_node,
    replace_uses,
    sorted_nodes,
)
from fastonnx.shape_inference import Tensor
from support.graphs import op_types, opened, parse, run

CHAIN = "g (float[2] x) => (float[2] y) { a = Relu(x) b = Neg(a) y = Abs(b) }"
NESTED = """g (float[2] x, bool c, int64 n) => (float[2] y, float[2] z) <float[2] w = {1, 2}, float[2] a> {
    a = Add(x, w)
    b = Relu(a)
    y = If(c) <then_branch = yes () => (float[2] t) { s = Mul(a, b) t = Neg(s) },
               else_branch = no () => (float[2] t) { t = Sub(b, w) }>
    z = Loop(n, c, y) <body = step (int64 i, bool go, float[2] s) => (bool more, float[2] next) {
        more = Identity(go)
        u = Add(s, a)
        next = Tanh(u)
    }>
}"""


def test_a_loop_skips_what_is_erased_and_visits_what_is_added():
    graph = opened(CHAIN).graph
    seen = []
    for node in graph:
        seen.append(node.op)
        if node.op == "Relu":
            replace_node(node.next, NodeWriter(graph, before=node.next).Tanh(graph.inputs[0]))
            node.erase()
    assert seen == ["Relu", "Tanh", "Abs"]


def test_a_replaced_output_keeps_its_name_without_an_identity():
    model = parse(CHAIN)
    with edit(model) as graph:
        replace_node(graph.outputs[0].producer, graph.value("b"))
    assert (op_types(model.graph), model.graph.node[1].output) == (["Relu", "Neg"], ["y"])


def test_an_output_that_becomes_an_input_keeps_its_name_through_an_identity():
    model = parse(CHAIN)
    with edit(model) as graph:
        replace_node(graph.outputs[0].producer, graph.inputs[0])
        assert remove_dead(graph) == 2
    assert [(node.op_type, *node.input, *node.output) for node in model.graph.node] == [("Identity", "x", "y")]


def test_a_node_can_be_put_behind_an_output():
    model = parse(CHAIN)
    with edit(model) as graph, NodeWriter(graph):
        replace_uses(graph.outputs[0], graph.outputs[0] * 2)
    assert run(model, x=np.float32([1, -1]))[0].tolist() == [2, 0]
    assert model.graph.output[0].name == "y"


def test_an_equal_new_value_takes_over_the_name_and_the_description():
    model = parse(NESTED)
    with edit(model) as graph:
        old = graph.value("a")
        replace_node(old.producer, NodeWriter(graph).Sum(*old.producer.inputs), equal=True)
    assert (model.graph.node[0].op_type, model.graph.node[0].output, model.graph.value_info[0].name) == (
        "Sum",
        ["a"],
        "a",
    )


def test_a_value_cannot_leave_its_subgraph():
    graph = opened(NESTED).graph
    inner = graph.value("y").producer.attributes["then_branch"].value("s")
    with pytest.raises(GraphError, match='graph "g" cannot read "s", which belongs to graph "yes"'):
        replace_uses(graph.value("a"), inner)
    assert len(graph.value("a").uses) == 3


def test_what_is_erased_says_so():
    graph = opened(CHAIN).graph
    value = graph.remove_output(0)
    node = value.producer
    assert len(erase_unused([value])) == 3
    with pytest.raises(GraphError, match="erased"):
        node.set_input(0, graph.inputs[0])
    with pytest.raises(GraphError, match="erased"):
        graph.add_output(value)


def test_a_taken_name_is_refused():
    graph = opened(CHAIN).graph
    with pytest.raises(GraphError, match='already has a value named "b"'):
        graph.value("a").name = "b"


def test_erasing_a_holder_releases_what_it_captured():
    graph = opened(NESTED).graph
    erase_unused([graph.remove_output(0), graph.remove_output(0)])
    assert (len(graph), graph.initializers, [value.uses for value in graph.inputs]) == (0, [], [[], [], []])


def test_a_constant_is_added_once_and_in_a_function_is_a_node():
    model = opened(CHAIN + '<domain: "local", opset_import: ["": 21]> F (v) => (w) { w = Neg(v) }')
    for graph in model.roots:
        assert graph.constant([1, 2]) is graph.constant(np.int64([1, 2])) is not graph.constant([1.0, 2.0])
    written = model.to_proto()
    assert (len(written.graph.initializer), op_types(written.functions[0])) == (2, ["Constant", "Constant", "Neg"])


@pytest.mark.parametrize("by_message", [False, True])
def test_a_copy_of_a_graph_computes_the_same_in_another(by_message):
    source = parse(NESTED)
    model = parse("g (float[2] s, bool go, int64 t) => () { a = Neg(s) u = Neg(a) }")
    with edit(model) as graph:
        arguments = [graph.value("u"), *graph.inputs[1:]]
        if by_message:
            named = dict(zip("xcnw", [*arguments, graph.constant([1.0, 2.0])], strict=True))
            results = [add_message(graph, node, named).output for node in source.graph.node][2:]
        else:
            original = Model(source).graph
            values = dict(zip(original.inputs, arguments, strict=True))
            clone_nodes(original, graph, values)
            results = [values[output] for output in original.outputs]
        for result in results:
            graph.add_output(result)
    checker.check_model(model, full_check=True)
    x, n = np.float32([1, -3]), np.int64(2)
    np.testing.assert_array_equal(run(model, s=x, go=True, t=n), run(source, x=x, c=True, n=n))


def test_a_new_subgraph_becomes_an_attribute():
    model = parse("g (float[2] x, bool c) => () {}")
    with edit(model) as graph:
        x, c = graph.inputs
        branches = {name: graph.new_subgraph(name) for name in ("then_branch", "else_branch")}
        for branch, factor in zip(branches.values(), (2, 3), strict=True):
            with NodeWriter(branch):
                branch.add_output(x * factor)
        graph.add_output(*NodeWriter(graph).If(c, **branches))
    checker.check_model(model, full_check=True)
    assert run(model, x=np.float32([1, 2]), c=False)[0].tolist() == [3, 6]


def test_the_interface_can_change():
    model = parse(NESTED)
    with edit(model) as graph:
        x = graph.value("x")
        graph.set_initializer(x, np.float32([5, 6]))
        graph.remove_input(x)
        replace_uses(graph.value("w"), graph.add_input("v", Tensor(1, [2]), position=0))
        graph.set_output(1, graph.value("a"))
    assert [info.name for info in model.graph.input] == ["v", "c", "n"]
    assert run(model, v=np.float32([1, 1]), c=True, n=np.int64(0))[1].tolist() == [6, 7]


def use_lists(model):
    """By the positions of graphs and nodes, since writing may rename a value that hides another."""
    graphs = [model.graph]
    for graph in graphs:
        graphs += [inner for node in sorted_nodes(graph) for inner in node.subgraphs]
    places = {node: (i, j) for i, graph in enumerate(graphs) for j, node in enumerate(sorted_nodes(graph))}
    return [
        (str(value.type), value.is_output, sorted((places[node], slot) for node, slot in value.uses))
        for graph in graphs
        for value in (*graph.inputs, *graph.initializers, *(out for n in sorted_nodes(graph) for out in n.outputs))
    ]


def edit_at_random(model, rng):
    graph = rng.choice(list(model.graphs()))
    node = rng.choice(list(graph))
    earlier = [graph.model.graph.value("x")]
    for each in sorted_nodes(graph):
        if each is node:
            break
        earlier += [value for value in each.outputs if value.elem_type == 1]
    is_float = node.output.elem_type == 1
    match rng.randrange(8):
        case 0:
            NodeWriter(graph, before=node).Add(rng.choice(earlier), rng.choice([*earlier, [1.0, 2.0]]))
        case 1 if is_float:
            replace_node(node, rng.choice(earlier), equal=rng.random() < 0.5)
        case 2 if is_float:
            replace_uses(node.output, NodeWriter(graph, before=node.next).Tanh(node.output))
        case 3 if is_float and not node.subgraphs:
            node.set_input(rng.randrange(len(node.inputs)), rng.choice(earlier))
        case 4:
            name = rng.choice("abstuv") + rng.choice(["", "1"])
            if not any(value.name == name for value in graph.values):
                node.output.name = name
        case 5:
            [copy] = clone_nodes([node], graph, {}, before=node)
            replace_uses(node.output, copy.output, equal=True)
        case 6:
            erase_unused(node.outputs)
        case 7 if rng.random() < 0.3:
            remove_dead(model.graph)


@pytest.mark.parametrize("seed", range(60))
def test_random_edits_keep_the_use_lists_and_types_of_a_fresh_read_and_the_model_valid(seed):
    rng, model = random.Random(seed), opened(NESTED)
    for step in range(30):
        edit_at_random(model, rng)
        if step % 6 == 5:
            written = model.to_proto()
            checker.check_model(written, full_check=True)
            assert use_lists(model) == use_lists(Model(written))
