import signal

import numpy as np
import pytest

from fastonnx import helper, numpy_helper
from fastonnx.reference import EvaluationError, ReferenceEvaluator
from support.modeling import floats, model_of


def failure(text, kind=EvaluationError, **feeds):
    with pytest.raises(kind) as raised:
        ReferenceEvaluator(model_of(text)).run(None, feeds)
    return raised.value


def test_what_numpy_refuses_is_explained_by_the_shape_rule():
    error = failure('g (a, b) => (y) { ["sum"] y = Add(a, b) }', a=floats(2), b=floats(3))
    assert str(error) == (
        'node "sum" (Add): the shapes [2] and [3] do not broadcast: 2 meets 3; '
        'inputs: "a" float[2], "b" float[3] [broadcast]'
    )


def test_inputs_that_numpy_would_promote_are_refused():
    error = failure("g (a, b) => (y) { y = Concat<axis = 0>(a, b) }", a=floats(2), b=np.ones(2))
    assert str(error).endswith('"a" float[2], "b" double[2] [type-constraint]')


def test_a_fault_in_the_data_names_the_way_to_its_node():
    text = """g (x, n) => (ys) { ["loop"] ys = Loop(n, "") <body = b (i, c) => (c, y) { ["call"] y = local.At(x, i) }> }
        <domain: "local", opset_import: ["": 21]> At (x, i) => (y) { ["pick"] y = Gather(x, i) }"""
    error = failure(text, x=floats(2), n=np.array(5))
    assert error.where == (
        'node "pick" (Gather) in function "local.At", called by node "call" (local.At) '
        'in trip 2 of body of node "loop" (Loop)'
    )
    assert "index 2 is out of range" in error.cause


def test_a_bug_in_a_kernel_is_not_the_models_fault(monkeypatch):
    monkeypatch.setattr("fastonnx.reference._kernels.reshaping.prod", lambda sizes: 1 // 0)
    error = failure("g (x) => (y) { y = Flatten(x) }", RuntimeError, x=floats(2, 2))
    assert not isinstance(error, EvaluationError)
    assert str(error).startswith("a bug in fastonnx: its kernel raised ZeroDivisionError")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g (x) => (y) { y = local.Unknown(x) }", r"\(local.Unknown\): there is no kernel"),
        ("g (x) => (y) { y = other.Op(x) }", 'no opset import for domain "other"'),
        (
            "g (x) => (y) { y = If(x) <then_branch = t () => (a) { a = Nope(x) }, else_branch = e () => (x) {}> }",
            "Nope",
        ),
        (
            'g (x) => (y) { y = local.F(x) } <domain: "local", opset_import: ["": 21]> F (x) => (y) { y = Nope(x) }',
            "Nope",
        ),
    ],
)
def test_an_operator_without_a_kernel_is_refused_at_once(text, message):
    with pytest.raises(NotImplementedError, match=message):
        ReferenceEvaluator(model_of(text))


def test_recursion_is_refused_at_once():
    text = (
        'g (x) => (y) { y = local.F(x) } <domain: "local", opset_import: ["local": 1]> F (x) => (y) { y = local.F(x) }'
    )
    with pytest.raises(EvaluationError, match="calls itself"):
        ReferenceEvaluator(model_of(text))


def test_a_graph_that_is_not_wired_is_named():
    assert "cycle" in str(failure("g (x) => (a) { a = Neg(b)  b = Neg(a) }", x=floats(1)))
    assert 'nothing makes or gives the value "z"' in str(failure("g (x) => (a) { a = Neg(z) }", x=floats(1)))
    assert '"axis" is missing' in str(failure("g (x) => (a) { a = Concat(x, x) }", x=floats(1)))


@pytest.mark.parametrize("node", ["y = ConstantOfShape(shape)", "y = Expand(one, shape)", "y = Tile(one, shape)"])
def test_a_size_that_no_memory_holds_is_refused_at_its_node(node):
    text = f"g () => (z) <int64[2] shape = {{16777216, 16777216}}, float[1, 1] one = {{1}}> {{ {node}  z = Size(y) }}"
    assert "not enough memory" in str(failure(text))


def test_a_weight_is_not_believed_about_its_size():
    model = model_of("g () => (y) { y = Identity(w) }", w=floats(2))
    model.graph.initializer[0].dims[0] = 2**40
    with pytest.raises(EvaluationError, match=r'"w" cannot be read.* has 8 bytes'):
        ReferenceEvaluator(model).run(None, {})
    values, indices = numpy_helper.from_array(floats(1), "w"), numpy_helper.from_array(np.array([0]))
    model.graph.ClearField("initializer")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**50]))
    with pytest.raises(EvaluationError, match='"w" cannot be read'):
        ReferenceEvaluator(model).run(None, {})


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_stops_an_endless_loop():
    evaluator = ReferenceEvaluator(model_of('g (x) => (y) { y = Loop("", "", x) <body = b (i, c, s) => (c, s) {}> }'))
    former = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            evaluator.run(None, {"x": floats(1)})
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, former)
