import itertools
import pickle

import ml_dtypes
import numpy as np
import pytest

import fastonnx
from fastonnx import analysis, helper
from fastonnx._limits import MAX_MEMORY_TERMS
from fastonnx.graph import Model, NodeWriter, replace_uses
from support.modeling import floats, model_of

FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
FIGURES = ("parameters", "weight_bytes", "macs", "flops", "bytes_read", "bytes_written")


def attention():
    return model_of(
        """g (float[b, s, 8] x) => (float[b, s, 8] y) {
            ["/block/in/MatMul"] q = MatMul(x, w)
            ["/block/mix/Transpose"] k = Transpose<perm = [0, 2, 1]>(q)
            ["/block/mix/MatMul"] scores = MatMul(q, k)
            ["/block/mix/Softmax"] p = Softmax(scores)
            ["/block/mix/MatMul_1"] mixed = MatMul(p, x)
            ["/MatMul"] y = MatMul(mixed, w)
        }""",
        w=floats(8, 8),
        spare=floats(5),
    )


def test_figures_are_formulas_until_their_dimensions_are_bound():
    formulas = analysis.profile(attention())
    assert str(formulas.macs) == "16*b*s*s + 128*b*s"
    assert (formulas.macs.symbols, list(formulas.dimensions)) == ({"b", "s"}, ["b", "s"])
    assert str(analysis.profile(attention(), {"b": 2}).macs) == "32*s*s + 256*s"
    for b, s in itertools.product((0, 1, np.int64(3)), (1, 5, 2**40)):
        numbers = analysis.profile(attention(), {"b": b, "s": s})
        assert (numbers.macs, numbers.dimensions) == (16 * int(b) * s * s + 128 * int(b) * s, {})
        for name in (*FIGURES[2:], "peak_activation_bytes"):
            formula, sizes = getattr(formulas, name), {"b": int(b), "s": s}
            assert getattr(numbers, name) == formula.evaluate(sizes) == eval(str(formula), sizes)


def test_a_wrong_dimension_is_refused_with_the_right_ones():
    with pytest.raises(ValueError, match=r'no dimension "seq"; it has "b", "s"'):
        analysis.profile(attention(), {"seq": 1})
    with pytest.raises(ValueError, match="non-negative"):
        analysis.profile(attention(), {"s": -1})
    with pytest.raises(ValueError, match="no size is given for s"):
        analysis.profile(attention()).macs.evaluate({"b": 1})


def test_odd_and_anonymous_dimensions_can_be_told_apart_and_bound():
    model = model_of('g (float["batch-size", ?, 4] x) => () { y = MatMul(x, w) }', w=floats(4, 2))
    costs = analysis.profile(model)
    assert str(costs.macs) == "8*unk__0*{batch-size}"
    assert costs.dimensions["unk__0"] == 'a size of input "x"'
    assert analysis.profile(model, {"batch-size": 3, "unk__0": 5}).macs == 120


def test_each_grouping_adds_up_to_the_whole():
    costs = analysis.profile(attention())
    assert list(costs.by_op()) == ["MatMul", "Transpose", "Softmax", "(no node)"]
    assert list(costs.by_category()) == ["linear", "copy", "pointwise_or_elementwise", "(no node)"]
    assert list(costs.by_module()) == ["/block/in", "/block/mix", "/", "(no node)"]
    assert str(costs.by_module(depth=1)["/block"].macs) == "16*b*s*s + 64*b*s"
    for groups, name in itertools.product((costs.by_op(), costs.by_category(), costs.by_module()), FIGURES):
        assert sum(getattr(totals, name) for totals in groups.values()) == getattr(costs, name)


def test_the_dynamo_exporters_scopes_give_modules():
    model = model_of("g (float[2] x) => () { [node_relu] y = Relu(x) }")
    scopes = "['', 'net', 'net.layers.0', 'net.layers.0.act', 'relu']"
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    assert list(analysis.profile(model).by_module()) == ["/net/layers.0/act"]
    model.graph.node[0].metadata_props[0].value = "['_empty_nn_module_stack_from_metadata_hook', 'sym_size_int']"
    assert list(analysis.profile(model).by_module()) == ["/"]


def test_a_shared_weight_counts_once_at_the_first_node_that_computes_with_it():
    costs = analysis.profile(attention())
    assert (costs.parameters, costs.weight_bytes) == (69, 276)
    assert [node.parameters for node in costs.nodes] == [64, 0, 0, 0, 0, 0]


def test_constants_and_packed_weights_are_parameters():
    model = model_of(
        """g (float[1, 3] x) => () {
            scale = Constant<value_float = 0.5>()
            wide = DequantizeLinear(nibbles, scale)
            y = MatMul(x, wide)
            z = com.microsoft.MatMulNBits<K = 3, N = 2, bits = 4, block_size = 16>(y, blocks, scales)
        }""",
        nibbles=np.ones((3, 3), ml_dtypes.int4),
        blocks=np.ones((2, 1, 8), np.uint8),
        scales=floats(2),
    )
    costs = analysis.profile(model)
    assert [(node.parameters, node.weight_bytes) for node in costs.nodes] == [(0, 0), (0, 0), (10, 9), (8, 24)]
    assert costs.peak_activation_bytes == 24  # The dequantised weight is no activation.


def test_a_classical_operators_coefficients_are_parameters():
    regressor = "ai.onnx.ml.LinearRegressor<coefficients = [1.0, 2.0], intercepts = [3.0], targets = 1>"
    [node] = analysis.profile(model_of(f"g (float[7, 2] x) => () {{ y = {regressor}(x) }}")).nodes
    assert (node.parameters, node.weight_bytes) == (3, 12)


def test_a_size_that_has_no_formula_still_follows_from_numbers():
    model = model_of(
        """g (float[n] x) => () {
            length = Shape(x) real = Cast<to = 1>(length) root = Sqrt(real) side = Cast<to = 7>(root)
            square = Concat<axis = 0>(side, side) m = Reshape(x, square) y = MatMul(m, m)
        }"""
    )
    assert "unk__" in str(analysis.profile(model).macs)
    assert analysis.profile(model, {"n": 25}).macs == 125


def test_a_value_is_live_from_its_node_to_its_last_reader():
    model = model_of(
        """g (float[n] x) => (float[?] early, float y) {
            early = Neg(x)
            wide = Concat<axis = 0>(x, x, x)
            narrow = ReduceSum<keepdims = 0>(wide)
            y = Relu(narrow)
        }"""
    )
    costs = analysis.profile(model)
    assert [str(node.live_bytes) for node in costs.nodes] == ["8*n", "20*n", "16*n + 4", "4*n + 8"]
    for n in range(4):
        assert costs.peak_activation_bytes.evaluate({"n": n}) == max(20 * n, 16 * n + 4, 4 * n + 8)


def test_formulas_longer_than_a_dimensions_limit_stay_exact_or_say_that_they_are_bounds():
    count = 2 * MAX_MEMORY_TERMS + 50
    inputs = ", ".join(f"float[n{index}] x{index}" for index in range(count))
    model = model_of(f"g ({inputs}) => () {{ {' '.join(f'y{index} = Relu(x{index})' for index in range(count))} }}")
    sizes = {f"n{index}": index + 1 for index in range(count)}
    formulas, numbers = analysis.profile(model), analysis.profile(model, sizes)
    assert eval(str(formulas.flops), dict(sizes)) == numbers.flops == sum(sizes.values())
    assert formulas.peak_activation_bytes.evaluate(sizes) >= numbers.peak_activation_bytes == 4 * numbers.flops + 4
    assert "upper bound" in formulas.assumptions[0]
    assert numbers.assumptions == []


def test_each_call_is_costed_at_its_own_shapes_and_a_functions_weight_counts_once():
    model = model_of(
        f"""g (float[3, 2] x, float[n, 2] z) => () {{
            [first] a = local.Layer(x, w)
            [second] b = local.Layer<gain = float[2] {{1, 2}}>(z, w)
        }}
        {FUNCTION} Layer <gain: tensor = float[1] {{1}}> (v, m, unused) => (r) {{
            bias = Constant<value_floats = [1.0, 2.0]>()
            [product] p = Gemm(v, m, bias)
            k = Constant<value: tensor = @gain>()
            r = Mul(p, k)
        }}""",
        w=floats(2, 2),
    )
    costs = analysis.profile(model)
    assert (str(costs.macs), costs.parameters, costs.uncosted) == ("4*n + 12", 4 + 2 + 2 + 1, [])
    products = [(node.name, node.path, node.module) for node in costs.nodes if node.op_type == "Gemm"]
    assert products == [("first/product", (0, "", 1), ("first",)), ("second/product", (1, "", 1), ("second",))]
    assert "(no node)" not in costs.by_op()


def test_recursive_and_exploding_calls_are_named_and_not_entered():
    main = "g (float[2] x) => () { [call] y = local.F0(x) }"
    chain = "".join(f"{FUNCTION} F{n} (a) => (c) {{ b = local.F{n + 1}(a) c = local.F{n + 1}(b) }}" for n in range(40))
    last = FUNCTION + "F40 (a) => (b) {{ k = Constant<value_float = 1.0>() b = {}(a) }}"
    for operator, problem in [("Relu", "expand to more than"), ("local.F0", "calls itself")]:
        costs = analysis.profile(model_of(main + chain + last.format(operator)))
        [node] = costs.uncosted
        assert (node.name, node.macs, costs.parameters) == ("call", None, 1)
        assert problem in node.problem


def branching(condition):
    return model_of(
        f"""g (float[n, 4] x, bool given) => () <int64[1] three = {{3}}> {{
            rows = Shape<end = 1>(x)
            many = Greater(rows, three)
            [choice] y = If({condition}) <
                then_branch = t () => (float[n, 4] a) {{ a = MatMul(x, w) }},
                else_branch = e () => (float[n, 4] c) {{ b = MatMul(x, w) c = MatMul(b, w) }}>
        }}""",
        w=floats(4, 4),
    )


def test_an_if_costs_its_costlier_branch_unless_the_sizes_decide():
    costs = analysis.profile(branching("given"))
    assert (str(costs.macs), costs.parameters) == ("32*n", 17)
    assert costs.assumptions == ['node "choice" (If) takes its costlier branch']
    for n, macs in [(2, 2 * 32), (5, 5 * 16)]:
        decided = analysis.profile(branching("many"), {"n": n})
        assert (decided.macs, decided.by_op()["MatMul"].macs, decided.assumptions) == (macs, macs, [])


def looping(limit, condition):
    return model_of(
        f"""g (float[n, 4] x, int64 given, bool more) => () <int64 five = {{5}}, bool yes = {{1}}> {{
            [loop] y = Loop({limit}, yes, x) <body = b (int64 i, bool c, float[n, 4] v) => (bool d, float[n, 4] r) {{
                d = Identity({condition})
                r = MatMul(v, w)
            }}>
        }}""",
        w=floats(4, 4),
    )


def test_a_loop_costs_its_body_for_each_trip():
    counted = analysis.profile(looping("five", "c"))
    assert (str(counted.macs), counted.assumptions, counted.nodes[1].runs) == ("80*n", [], 5)
    early = analysis.profile(looping("five", "more"))
    assert (str(early.macs), early.assumptions) == ("80*n", ['node "loop" (Loop) does not stop before its 5 trips'])
    unknown = analysis.profile(looping("given", "c"))
    assert (str(unknown.macs), unknown.dimensions["trips__0"]) == ("16*n*trips__0", 'the trips of node "loop" (Loop)')
    assert analysis.profile(looping("given", "c"), {"n": 2, "trips__0": 3}).macs == 96


def test_a_scan_runs_once_a_row_and_keeps_what_it_captures_in_memory():
    model = model_of(
        """g (float[t, 4] x, float[4, 100] m) => (float[t] y) {
            y = Scan<num_scan_inputs = 1, body = b (float[4] row) => (float r) {
                p = MatMul(row, m)
                r = ReduceSum<keepdims = 0>(p)
            }>(x)
        }"""
    )
    costs = analysis.profile(model, {"t": 3})
    assert costs.macs == 3 * 400
    assert costs.nodes[1].live_bytes == 48 + 1600 + 12 + 400 + 4


def test_a_sequences_unknown_length_is_a_dimension_and_branches_nest_as_deep_as_calls():
    layers = "".join(
        f"""{FUNCTION} F{n} (x, z, c) => (y) {{ y = If(c) <
            then_branch = t () => (a) {{ p = Relu(x) a = local.F{n + 1}(p, z, c) }},
            else_branch = e () => (b) {{ q = Relu(z) b = Identity(x) }}> }}"""
        for n in range(45)
    )
    model = model_of(
        f"""g (float[n] x, float[m] z, bool c, seq(float[3]) s) => () {{
            y = local.F0(x, z, c)
            t = SequenceMap<body = b (float[3] v) => (float[3] r) {{ r = Relu(v) }}>(s)
        }} {layers} {FUNCTION} F45 (x, z, c) => (y) {{ y = Relu(x) }}"""
    )
    costs = analysis.profile(model)
    [length] = costs.dimensions.keys() - {"n", "m"}
    sizes = {"n": 2, "m": 100, length: 7}
    assert analysis.profile(model, sizes).flops == costs.flops.evaluate(sizes) == 44 * 2 + 100 + 7 * 3
    assert pickle.loads(pickle.dumps(costs.flops)) == costs.flops
    assert str(costs.flops) in analysis.html_report(model)


def test_a_size_that_data_decides_is_a_dimension_of_its_own():
    model = model_of("g (float[n, 4] x, bool[n] keep) => () { k = Compress<axis = 0>(x, keep) y = MatMul(k, w) }")
    model.graph.initializer.append(fastonnx.numpy_helper.from_array(floats(4, 2), "w"))
    costs = analysis.profile(model, {"n": 9})
    assert (str(costs.macs), costs.dimensions) == ("8*unk__0", {"unk__0": 'a size of the computed value "k"'})
    assert analysis.profile(model, {"n": 9, "unk__0": 3}).macs == 24


def test_nodes_that_cannot_be_costed_are_named_with_the_cause():
    model = model_of(
        """g (float[3, 4] x) => () {
            [fine] a = MatMul(x, w)
            [custom] b = local.MatMul(a, w)
            [after] c = MatMul(b, w)
            [pointwise] d = Relu(b)
            [wrong] e = MatMul(x, x)
        }""",
        w=floats(4, 4),
    )
    costs = analysis.profile(model)
    assert [(node.name, node.macs, node.flops) for node in costs.uncosted] == [
        *[("custom", None, None), ("after", None, None), ("pointwise", 0, None), ("wrong", None, None)]
    ]
    assert "no counting rule" in costs.uncosted[0].problem
    assert costs.uncosted[-1].problem.startswith("it cannot run: ")
    assert (costs.macs, costs.by_op()["MatMul"].uncosted) == (48, 2)


def test_sizes_at_which_a_node_cannot_run_give_no_negative_figures():
    model = model_of("g (float[1, 1, n] x) => () { y = Conv(x, w) }", w=floats(1, 1, 5))
    [node] = analysis.profile(model, {"n": 2}).uncosted
    assert (node.macs, node.problem) == (None, "it cannot run at these sizes")


def test_an_unknown_operator_owns_the_weights_of_its_subgraph():
    model = model_of("g (float[2] x) => () { y = local.Run<body = b () => (float[2] k) <float[2] k = {1, 2}> {}>(x) }")
    [node] = analysis.profile(model).uncosted
    assert (node.macs, node.parameters) == (None, 2)


def test_an_empty_model_costs_nothing():
    costs = analysis.profile(helper.make_model(helper.make_graph([], "g", [], [])))
    assert (costs.nodes, costs.macs, costs.peak_activation_bytes) == ([], 0, 0)


@pytest.mark.hub
@pytest.mark.parametrize("file", ["model.onnx", "model_quantized.onnx"])
def test_minilm_costs_what_its_architecture_implies(file):
    from huggingface_hub import hf_hub_download

    model = fastonnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"), mmap=True)
    costs = analysis.profile(model)
    formula = str(costs.macs).replace("batch_size", "b").replace("sequence_length", "s")
    assert (formula, costs.uncosted) == ("4608*b*s*s + 10616832*b*s", [])
    assert round(costs.parameters, -5) == 22_600_000


@pytest.mark.parametrize(
    ("graph", "good", "bad"),
    [
        ("g (float[b, k] x) => (y) { y = MatMul(x, w) }", {"k": 4}, {"k": 5}),
        ("g (float[a] x, float[b] z) => (y) { y = Add(x, z) }", {"a": 3, "b": 1}, {"a": 3, "b": 5}),
        ("g (float[a, b] x) => (y) { f = Flatten<axis = 0>(x) y = Gemm(f, w) }", {"a": 2, "b": 2}, {"a": 2, "b": 3}),
        ('g (float[n] x) => (float["n - 4"] y) { y = local.Trim(x) }', {"n": 4}, {"n": 3}),
    ],
)
def test_sizes_at_which_the_model_cannot_run_are_faults(graph, good, bad):
    model = model_of(graph, w=floats(4, 4))
    assert [len(analysis.profile(model, dims).faults) for dims in (None, good, bad)] == [0, 0, 1]


def test_a_declared_shape_does_not_hide_a_node_that_cannot_run():
    [fault] = analysis.profile(
        model_of("g (float[b, 3] x) => (float[b, 4] y) { y = MatMul(x, w) }", w=floats(4, 4))
    ).faults
    assert fault.startswith('node with output "y" (MatMul): input "x" [b, 3] has 3 columns')


def test_a_stale_declared_shape_is_no_fault():
    assert analysis.profile(model_of("g (float[b] x) => (float[1] y) { y = Relu(x) }"), {"b": 8}).faults == []


def test_analyses_of_an_open_model_speak_of_its_nodes_and_follow_its_edits():
    model = Model(model_of("g (float[n, 4] x) => (float[n, 4] y) { t = Relu(x) y = Neg(t) }"))
    t = model.graph.value("t")
    with NodeWriter(model.graph) as op:
        replace_uses(t, op.Softmax(t))
    costs = analysis.profile(model, {"n": 2})
    assert [execution.node.op for execution in costs.trace.executions] == ["Relu", "Softmax", "Neg"]
    assert costs.trace.executions[0].node is t.producer
    assert costs.flops == 8 * 7


def test_a_profile_of_a_long_graph_can_be_pickled():
    chain = " ".join(f"v{n + 1} = Relu(v{n})" for n in range(2000))
    costs = analysis.profile(model_of(f"g (float[n] v0) => (float[n] v2000) {{ {chain} }}"))
    assert pickle.loads(pickle.dumps(costs)).by_op() == costs.by_op()
