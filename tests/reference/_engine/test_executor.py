import tracemalloc

import numpy as np
import pytest

from fastonnx import helper, numpy_helper
from fastonnx.graph import Model
from fastonnx.reference import Executor, ReferenceEvaluator, evaluate_node
from fastonnx.reference._kernels import slicing
from support.modeling import floats, model_of

CHAIN = "g (float[n] x) => (y) { two = Constant<value_float = 2.0>()  a = Mul(x, two)  b = Add(a, w)  y = Neg(b) }"


def observed(model, feeds):
    runs = []
    ReferenceEvaluator(model).run(None, feeds, observer=runs.append)
    return runs


def test_a_stretch_runs_only_the_nodes_between_what_is_given_and_what_is_wanted():
    model, runs = Model(model_of(CHAIN, w=np.float32(1))), []
    value = model.graph.value
    [b] = Executor(model).run([value("b")], {value("a"): np.float32([5])}, runs.append)
    assert (b.tolist(), [run.node.op for run in runs]) == ([6], ["Add"])


def test_a_given_value_stands_although_its_node_runs_for_another():
    model = Model(model_of("g (float[2] x) => (y) { a, b = Split<num_outputs = 2>(x)  y = Sub(a, b) }"))
    value = model.graph.value
    assert Executor(model).run([value("y")], {value("x"): np.float32([1, 2]), value("a"): np.float32([9])}) == [7]


def test_one_node_reads_stored_values_itself():
    graph = Model(model_of(CHAIN, w=np.float32(1))).graph
    assert evaluate_node(graph.value("a").producer, {graph.value("x"): np.float32([3])}) == [6]
    assert evaluate_node(graph.value("two").producer) == [2]


def test_an_observer_sees_every_node_with_its_values_as_they_were():
    x = floats(100_000)
    runs = observed(model_of(CHAIN.replace("Add(a, w)", "Add(a, v)").replace("a =", "v = Neg(w)  a ="), w=x), {"x": x})
    assert [run.node.op for run in runs] == ["Constant", "Neg", "Mul", "Add", "Neg"]
    for run, expected in zip(runs, [2, -x, 2 * x, x, -x], strict=True):
        np.testing.assert_array_equal(run.outputs[0], expected)
    assert runs[3].inputs[0] is runs[2].outputs[0]


def test_an_observer_sees_into_loops_and_calls():
    text = """g (x, n) => (y) { y = Loop(n, "", x) <body = b (i, c, s) => (c, t) { t = local.F(s) }> }
        <domain: "local", opset_import: ["": 21]> F (x) => (y) { y = Neg(x) }"""
    runs = observed(model_of(text), {"x": floats(1), "n": np.array(2)})
    assert [(run.node.op_type, [(entry.attribute, entry.trip) for entry in run.path]) for run in runs] == [
        ("Neg", [("body", 0), ("", 0)]),
        ("F", [("body", 0)]),
        ("Neg", [("body", 1), ("", 0)]),
        ("F", [("body", 1)]),
        ("Loop", []),
    ]


def test_an_observers_error_stops_the_run_and_comes_out_as_it_is():
    def refuse(run):
        raise TypeError("mine")

    text = "g (c) => (y) { y = If(c) <then_branch = t () => (a) { a = Not(c) }, else_branch = e () => (c) {}> }"
    with pytest.raises(TypeError, match="mine"):
        ReferenceEvaluator(model_of(text)).run(None, {"c": np.array(True)}, observer=refuse)


@pytest.mark.parametrize(("optimized", "expected"), [(True, 1), (False, 3)])
def test_a_constant_node_runs_once(monkeypatch, optimized, expected):
    calls, pad_with = [], slicing._pad_with
    monkeypatch.setattr(slicing, "_pad_with", lambda *arguments: calls.append(1) or pad_with(*arguments))
    model = model_of("g () => (y) { y = Pad(w, pads) }", w=floats(2), pads=[1, 1])
    evaluator = ReferenceEvaluator(model, optimized=optimized)
    for _ in range(3):
        evaluator.run(None, {})
    assert len(calls) == expected


def test_a_random_node_runs_each_time():
    evaluator = ReferenceEvaluator(model_of("g () => (y) { r = RandomUniform<shape = [8]>()  y = Neg(r) }"))
    assert evaluator.run(None, {})[0].tolist() != evaluator.run(None, {})[0].tolist()


def test_values_are_freed_after_their_last_use():
    nodes = "  ".join(f"v{index + 1} = Tile(v{index}, once)" for index in range(30))
    evaluator, x = ReferenceEvaluator(model_of(f"g (v0) => (v30) {{ {nodes} }}", once=[1])), floats(2**18)
    evaluator.run(None, {"v0": floats(1)})
    tracemalloc.start()
    try:
        evaluator.run(None, {"v0": x})
        assert tracemalloc.get_traced_memory()[1] < 4 * x.nbytes
    finally:
        tracemalloc.stop()


def test_no_node_writes_into_a_value_of_which_a_view_is_still_needed():
    text = "g (x) => (y) { a = Neg(x)  view = Reshape(a, flat)  b = ScatterND(a, at, zero)  y = Sub(view, b) }"
    x = floats(100_000)
    [y] = ReferenceEvaluator(model_of(text, flat=[-1], at=[[0]], zero=np.float32([0]))).run(None, {"x": x})
    assert y.tolist() == [-x[0]] + [0] * (len(x) - 1)


def test_nodes_need_not_be_in_order():
    assert ReferenceEvaluator(model_of("g (x) => (y) { y = Neg(a)  a = Abs(x) }")).run(None, {"x": np.float32(-2)}) == [
        -2
    ]


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_initializer_is_read_as_a_dense_one(indices):
    model = model_of("g () => (y) { y = Identity(w) }")
    values, positions = numpy_helper.from_array(np.float32([7, 8]), "w"), numpy_helper.from_array(np.array(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, positions, [2, 3]))
    assert ReferenceEvaluator(model).run(None, {})[0].tolist() == [[0, 7, 0], [0, 0, 8]]


def test_opsets_before_7_and_experimental_operators_go_through_the_converter():
    text = """g (x, b) => (y) {
        a = Add<broadcast = 1, axis = 0>(x, b)  r = Reshape<shape = [-1]>(a)  y = Affine<alpha = 2.0, beta = 1.0>(r)
    }"""
    [y] = ReferenceEvaluator(model_of(text, opset=1)).run(None, {"x": np.zeros((2, 2), "f"), "b": np.float32([1, 2])})
    assert y.tolist() == [3, 3, 5, 5]


def test_a_call_may_omit_inputs_and_outputs():
    text = """g (x) => (y) { y, "" = local.F(x) }
        <domain: "local", opset_import: ["": 21]> F (x, low) => (y, z) { y = Clip(x, low)  z = Neg(low) }"""
    assert ReferenceEvaluator(model_of(text)).run(None, {"x": np.float32(-2)}) == [-2]


def test_a_repeated_node_runs_once_unless_it_differs_or_is_random(monkeypatch):
    calls, pad_with = [], slicing._pad_with
    monkeypatch.setattr(slicing, "_pad_with", lambda *arguments: calls.append(1) or pad_with(*arguments))
    text = """g (x) => (a, b, c, r, s) <int64[2] p = {0, 1}, int64[2] same = {0, 1}, int64[2] other = {1, 0}> {
        copy = Identity(x)  a = Pad(x, p)  b = Pad(copy, same)  c = Pad(x, other)
        r = RandomNormalLike(x)  s = RandomNormalLike(x)
    }"""
    a, b, c, r, s = ReferenceEvaluator(model_of(text)).run(None, {"x": np.float32([5])})
    assert (a.tolist(), b.tolist(), c.tolist(), len(calls)) == ([5, 0], [5, 0], [0, 5], 2)
    assert r != s
