import graphlib
import random

from fastonnx import analysis
from fastonnx.graph import Model
from support.modeling import floats, model_of


def regions(nodes, outputs="", **weights):
    model = model_of(f"g (float[n, 4] x, bool flag) => ({outputs}) {{ {nodes} }}", w=floats(4, 4), **weights)
    return [(region.kind, " ".join(node.name for node in region.nodes)) for region in analysis.fusion_regions(model)]


def test_a_linear_operator_takes_its_normalisation_and_pointwise_tail():
    model = model_of(
        """g (float[n, 4] x) => (float[n, 4] y) {
            a = MatMul(x, w) b = LayerNormalization(a, gain) c = Sigmoid(b) d = Mul(b, c) y = Add(d, x)
        }""",
        w=floats(4, 4),
        gain=floats(4),
    )
    [region] = analysis.fusion_regions(model)
    assert (region.kind, len(region.nodes), region.inputs, region.outputs) == ("linear", 5, ("x", "w", "gain"), ("y",))
    # a, c and d are written and read once, b is written once and read twice, and x is read once less.
    assert str(region.saved_bytes) == f"{16 * (3 * 2 + 3 + 1)}*n"
    assert analysis.fusion_regions(model, {"n": 2})[0].saved_bytes == 320


def test_pointwise_chains_may_end_in_a_reduction_but_not_pass_one():
    found = regions("a = Abs(x) b = Exp(a) c = ReduceSum(b) d = Sqrt(c) e = Neg(d)")
    assert found == [("reduction", "a b c"), ("pointwise", "d e")]


def test_a_region_has_one_linear_operator_and_nothing_before_it():
    assert regions("a = Relu(x) b = MatMul(a, w) c = Relu(b) d = MatMul(c, w)") == [("linear", "b c")]
    assert regions("a = MatMul(x, w) b = MatMul(x, w) c = Add(a, b)") == [("linear", "b c")]


def test_a_value_that_is_needed_outside_ends_its_region():
    chain = "a = MatMul(x, w) b = Relu(a) c = Neg(b) d = Abs(c) "
    split = [("linear", "a b"), ("pointwise", "c d")]
    assert regions(chain, "float[n, 4] b") == split
    assert regions(chain + "e = Transpose(b)") == split
    assert regions("e = Transpose(b) " + chain) == split
    branch = "g () => (float[n, 4] r) { r = Identity(b) }"
    assert regions(f"{chain} e = If(flag) <then_branch = {branch}, else_branch = {branch}>") == split


def test_broadcast_values_constants_and_foreign_operators_are_not_fused():
    assert regions("a = ReduceSum(x) b = Sqrt(a) c = Div(x, b) d = Relu(c)") == [("pointwise", "c d")]
    assert regions("a = Neg(w) b = Abs(a)") == []
    assert regions("a = local.Relu(x) b = Relu(a)") == []


def test_regions_are_found_in_subgraphs_and_across_calls():
    model = model_of(
        """g (float[3, 4] x) => () {
            a = Neg(x)
            [call] b = local.Act(a)
            c = Scan<num_scan_inputs = 1, body = g (float[4] row) => (float[4] r) { p = Abs(row) r = Exp(p) }>(b)
        }
        <domain: "local", opset_import: ["" : 21]> Act (v) => (r) { r = Relu(v) }"""
    )
    found = [([node.name for node in region.nodes], region.saved_bytes) for region in analysis.fusion_regions(model)]
    assert found == [(["a", "call/r"], 96), (["p", "r"], 3 * 32)]


def test_in_random_graphs_regions_form_no_cycle_and_hide_no_value():
    generator, fused = random.Random(0), 0
    for _ in range(150):
        inputs = {"x": []}
        text = ""
        for index in range(14):
            operator = generator.choice(["Relu", "Add", "Mul", "MatMul", "Softmax", "Transpose", "ReduceMax"])
            count = 2 if operator in ("Add", "Mul", "MatMul") else 1
            inputs[f"v{index}"] = generator.choices(list(inputs)[-4:], k=count)
            text += f" v{index} = {operator}({', '.join(inputs[f'v{index}'])})"
        kept = generator.sample(list(inputs)[1:], 2)
        model = model_of(f"g (float[4, 4] x) => ({', '.join(kept)}) {{ {text} }}")
        group = {name: name for name in inputs}
        for number, region in enumerate(analysis.fusion_regions(model)):
            members = {node.name for node in region.nodes}
            needed = {*kept, *(name for reader in inputs.keys() - members for name in inputs[reader])}
            assert members & needed <= set(region.outputs)
            assert all(group[name] == name for name in members)
            group.update(dict.fromkeys(members, number))
            fused += len(members)
        order = graphlib.TopologicalSorter()
        for reader, names in inputs.items():
            order.add(group[reader], *{group[name] for name in names} - {group[reader]})
        order.prepare()
    assert fused > 300


def test_an_open_model_stays_open():
    model = Model(model_of("g (float[4] x) => (float[4] y) { t = Relu(x) y = Neg(t) }"))
    assert len(analysis.fusion_regions(model)) == len(analysis.fusion_regions(model)) == 1
