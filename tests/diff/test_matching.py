"""Which nodes stand for which: disguises are no change, and one edit is one change."""

import random

import numpy as np
import pytest

from fastonnx import TensorProto, helper
from fastonnx._graph import copy_of, model_bodies
from fastonnx.diff import _alignment, diff
from support.modeling import floats, model_of
from support.mutations import MUTATIONS, change_attribute, disguised, insert_node, layers, swap_operands
from support.oracle import node_cases, ours, run


def graph(nodes, outputs="float[4] y", **weights):
    return model_of(f"g (float[4] x, float[4] z, bool c) => ({outputs}) {{ {nodes} }}", **weights)


def changes(a, b):
    """The kinds and actions, which must be the same when `b` is disguised."""
    found = [(change.kind, change.action) for change in diff(a, b)]
    assert [(change.kind, change.action) for change in diff(a, disguised(b, random.Random(0)))] == found
    return found


def chain(operators):
    names = ["x", *(f"t{index}" for index in range(len(operators) - 1)), "y"]
    return graph(" ".join(f"{names[i + 1]} = {operator}({names[i]})" for i, operator in enumerate(operators)))


@pytest.mark.parametrize("operator", ["Relu", "Tanh"])
@pytest.mark.parametrize("position", [0, 1, 1500, 3000])
def test_one_node_in_a_long_chain_is_one_change(operator, position):
    operators = ["Relu"] * 3000
    a, b = chain(operators), chain([*operators[:position], operator, *operators[position:]])
    b = disguised(b, random.Random(0))
    assert [(change.kind, change.action) for change in (*diff(a, b), *diff(b, a))] == [
        ("node", "added"),
        ("node", "removed"),
    ]


def test_names_tell_which_of_identical_nodes_is_new():
    a, b = graph("p = Relu(x) q = Relu(p) y = Relu(q)"), graph("p = Relu(x) new = Relu(p) q = Relu(new) y = Relu(q)")
    assert [change.name_b for change in diff(a, b)] == ["new"]


def test_names_that_an_exporter_renumbered_do_not_mislead():
    operators = ["Relu", "Relu", "Tanh", "Tanh"] * 10
    [change] = diff(chain(operators), chain(["Neg", *operators]))
    assert change.after == "t0 = Neg(x)"


@pytest.mark.parametrize("distinct", [False, True])
def test_one_edit_among_identical_layers_is_one_change(distinct):
    a = layers(12, distinct=distinct)
    for seed in range(40):
        generator, b = random.Random(seed), copy_of(a)
        mutate = MUTATIONS[seed % len(MUTATIONS)]
        assert mutate(b, generator)
        swapped_twins = mutate is swap_operands and any(
            old.op_type == "Sub" and old != new for old, new in zip(a.graph.node, b.graph.node, strict=True)
        )
        b = disguised(b, generator)
        assert len(diff(a, b)) == len(diff(b, a)) == (0 if swapped_twins else 1), (seed, str(diff(a, b)))


def test_many_edits_among_identical_layers_do_not_cascade():
    a, generator = layers(300), random.Random(0)
    b = copy_of(a)
    for _ in range(10):
        insert_node(b, generator)
        change_attribute(b, generator)
    assert diff(a, disguised(b, generator)).counts == {"node": 10, "attribute": 10}


def test_a_whole_layer_is_as_many_changes_as_it_has_nodes():
    assert changes(layers(20), layers(21)) == [("node", "added")] * 9


def test_node_cases_equal_their_disguises_and_differ_from_their_mutations():
    mutated = 0
    for seed, case in enumerate(node_cases()):
        a, generator = ours(case.model), random.Random(seed)
        if sum(len(body.node) for body in model_bodies(a)) > 40 and seed % 8:
            continue
        assert diff(a, disguised(a, generator)).equal, case.name
        b = copy_of(a)
        if MUTATIONS[seed % len(MUTATIONS)](b, generator):
            mutated += 1
            result = diff(a, disguised(b, generator))
            assert len(result) == 1, (case.name, str(result))
    assert mutated > 700


def random_graph(generator, size, operators=("Neg", "Tanh", "Sub")):
    """Few operators and one output, so that there are many twins and many dead nodes."""
    names, lines = ["x"], []
    for index in range(size):
        operator = generator.choice(operators)
        lines.append(f"t{index} = {operator}({', '.join(generator.choices(names, k=1 + (operator == 'Sub')))})")
        names.append(f"t{index}")
    return model_of(f"g (float[4] x) => (float[4] y) {{ {' '.join(lines)} y = Identity({names[-1]}) }}")


def test_graphs_full_of_dead_twins_equal_their_disguises():
    for seed in range(150):
        generator = random.Random(seed)
        a = random_graph(generator, 30, ("Neg",) * (seed % 5) + ("Sub",))
        assert diff(a, disguised(a, generator)).equal, seed


def test_small_graphs_that_are_called_equal_compute_the_same():
    feeds = {"x": floats(4)}
    models = [random_graph(random.Random(seed), 3) for seed in range(36)]
    results = [run(model, feeds)[0] for model in models]
    equal = [(i, j) for i in range(36) for j in range(i) if diff(models[i], models[j]).equal]
    assert equal
    for i, j in equal:
        np.testing.assert_array_equal(results[i], results[j])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("y = Sub(x, z)", "y = Sub(z, x)", [("wiring", "changed")]),
        ("y = Sub(x, w)", "y = Sub(w, x)", [("wiring", "changed")]),
        ("y = Sub(x, w)", "y = Sub(x, v)", [("wiring", "changed")]),
        ("y = Where(c, w, v)", "y = Where(c, v, w)", [("wiring", "changed")]),
        ("p = Relu(x) y = Add(p, x)", "p = Relu(x) y = Add(p, p)", [("wiring", "changed")]),
        ("y, q = Split<num_outputs=2>(x)", "q, y = Split<num_outputs=2>(x)", [("wiring", "changed")]),
        ("y = Clip(x, w)", 'y = Clip(x, "", w)', [("wiring", "changed")]),
        ("y = Clip(x, w)", 'y = Clip(x, w, "")', []),
        ("y = Dropout(x)", 'y, "" = Dropout(x)', []),
        ('y, "", "" = LayerNormalization(x, w)', 'y, "" = LayerNormalization(x, w)', []),
        ('y, "", s = LayerNormalization(x, w)', "y, s = LayerNormalization(x, w)", [("node", "changed")]),
        ("y = Sum(x, z)", "y = Sum(x, z, z)", [("wiring", "changed")]),
        ("y = Dropout(x)", "y, mask = Dropout(x)", [("node", "changed")]),
        ("y = Add(x, w)", "y = Mul(x, w)", [("node", "changed")]),
        ("y = Relu(x)", "y = local.Relu(x)", [("node", "changed")]),
        ("p = Relu(x) y = Neg(p)", "p = Tanh(x) y = Abs(p)", [("node", "changed")] * 2),
        ("y = Relu(x)", "p = Mul(x, w) y = Relu(p)", [("node", "added")]),
        ("y = Add(x, w)", "p = Neg(w) y = Add(x, p)", [("node", "added")]),
        ("y = Relu(x)", "p = Neg(z) y = Relu(p)", [("node", "added"), ("wiring", "changed")]),
        ("y = Relu(x)", "y = Relu(x) dead = Relu(x)", [("node", "added")]),
        ("y = Relu(x) p = Neg(x) q = Abs(p)", "y = Relu(x) p = Neg(x) r = Exp(p) q = Abs(r)", [("node", "added")]),
        ("y = Relu(x) p = Elu<alpha=2.0>(x)", "y = Relu(x) p = Elu<alpha=3.0>(x)", [("attribute", "changed")]),
        ("y = Relu(x) p = Neg(x)", "y = Relu(x) p = Abs(x)", [("node", "changed")]),
        ("y = Relu(x) p = Neg(x)", "y = Relu(x) p = Neg(z)", [("wiring", "changed")]),
        ("p = Neg(x) q = Neg(x) y = Sub(p, q)", "p = Neg(x) q = Neg(x) y = Sub(q, p)", []),
        (
            "p = RandomNormalLike(x) q = RandomNormalLike(x) y = Sub(p, q)",
            "p = RandomNormalLike(x) q = RandomNormalLike(x) y = Sub(p, p)",
            [("wiring", "changed")],
        ),
    ],
)
def test_small_edits(before, after, expected):
    weights = {"w": floats(4), "v": floats(4) + 1}
    assert changes(graph(before, **weights), graph(after, **weights)) == expected


def test_undefined_names_are_compared_as_they_are():
    assert diff(graph("y = Relu(p)"), graph("y = Relu(p)")).equal
    assert diff(graph("y = Relu(p)"), graph("y = Relu(q)")).counts == {"wiring": 1}


def branches(then="a = Add(p, z)", other="b = Sub(p, z)"):
    return graph(
        f"p = Relu(x) y = If <then_branch = t () => (float[4] a) {{ {then} }},"
        f" else_branch = e () => (float[4] b) {{ {other} }}> (c)"
    )


def test_changes_inside_a_subgraph_say_where_they_are():
    assert changes(branches(), branches()) == []
    assert changes(branches(), branches(then="a = Add(x, z)")) == [("wiring", "changed")]
    assert changes(branches(), branches("a = Sub(p, z)", "b = Add(p, z)")) == [("node", "changed")] * 2
    [change] = diff(branches(), branches(other="n = Neg(p) b = Sub(n, z)"))
    assert (change.name_b, change.scope) == ("n", ('else_branch of node with output "y" (If)',))


def test_a_node_that_moved_into_a_branch_is_noticed():
    assert not diff(branches(), branches(then="q = Relu(x) a = Add(q, z)")).equal


def test_an_added_node_with_subgraphs_is_one_change():
    a = graph("y = Relu(x)")
    assert changes(a, branches("a = Neg(p)", "b = Abs(p)")) == [("node", "added")]


def test_the_inputs_of_a_body_go_by_position():
    def loop(names):
        body = f"b (int64 i, bool k, {names}) => (bool m, float[4] r, float[4] s)"
        return graph(f'y, u = Loop <body = {body} {{ m = Not(k) r = Sub(p, q) s = Neg(q) }}> ("", c, x, z)')

    assert changes(loop("float[4] p, float[4] q"), loop("float[4] p, float[4] q")) == []
    assert changes(loop("float[4] p, float[4] q"), loop("float[4] q, float[4] p")) == [("wiring", "changed")] * 2


def test_subgraphs_nested_too_deep_are_refused():
    model = graph("y = Relu(x)")
    body = model.graph
    for _ in range(150):
        body = body.node.add(op_type="If").attribute.add(name="then_branch").g
    with pytest.raises(ValueError, match="nested more than"):
        diff(model, model)


def test_dead_nodes_in_identical_dead_subgraphs_find_their_partners():
    a = graph("y = Relu(x)")
    for index in range(30):
        nodes = [helper.make_node("RandomNormal", [], ["idle"], shape=[2]), helper.make_node("Neg", ["x"], ["inner"])]
        body = helper.make_graph(nodes, "b", [], [helper.make_tensor_value_info("inner", TensorProto.FLOAT, None)])
        a.graph.node.append(helper.make_node("If", ["c"], [f"dead{index}"], then_branch=body, else_branch=body))
    assert changes(a, a) == []
    b = copy_of(a)
    b.graph.node[7].attribute[0].g.node[0].attribute[0].ints[0] = 3
    assert changes(a, b) == [("attribute", "changed")]


def test_the_search_gives_up_on_unrelated_nodes_and_still_pairs_what_lines_up(monkeypatch):
    def model(seed):
        operators = random.Random(seed).choices(("Neg", "Tanh", "Abs", "Exp", "Relu"), k=300 + seed)
        return chain([*["Sin", "Cos"] * 50, *operators, *["Erf", "Floor"] * 50])

    searches = []
    choose = _alignment._choose
    monkeypatch.setattr(_alignment, "_SEARCHES_IN_ADVANCE", 5)
    monkeypatch.setattr(_alignment, "_choose", lambda *arguments: searches.append(1) or choose(*arguments))
    result = diff(model(0), disguised(model(1), random.Random(0)))
    assert 100 < len(result) <= 601
    assert not any(name in str(result) for name in ("(Sin)", "(Cos)", "(Erf)", "(Floor)"))
    assert len(searches) < 150
