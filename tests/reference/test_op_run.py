import numpy as np
import pytest

from fastonnx.reference import ReferenceEvaluator
from fastonnx.reference.op_run import OpRun, OpRunExpand
from fastonnx.reference.ops import load_op
from support.modeling import floats, model_of

X = np.float32([1, -2])


def run(text, *new_ops, **feeds):
    return ReferenceEvaluator(model_of(text), new_ops=list(new_ops)).run(None, feeds or {"x": X})


def test_a_class_gets_the_nodes_inputs_and_attributes_as_in_onnx():
    calls = []

    class Custom(OpRun):
        op_domain = "local"

        def _run(self, *inputs, **attributes):
            calls.append((inputs, attributes, self.f))
            return (1.5,)

    [y] = run(
        'g (x) => (y) { y = local.Custom<i = 1, f = 0.5, s = "a", many = [1, 2], t = float[1] {3}>(x, "") }', Custom
    )
    [((x, omitted), attributes, f)] = calls
    assert (x.tolist(), omitted, type(f), type(y)) == ([1, -2], None, np.float32, np.ndarray)
    assert attributes == {"i": 1, "f": 0.5, "s": "a", "many": [1, 2], "t": np.float32([3])}


def test_a_class_wins_over_the_kernel_everywhere_and_gets_the_schemas_defaults():
    class LeakyRelu(OpRun):
        def _run(self, x, alpha=None):
            return (x * 0 + alpha,)

    text = """g (x) => (a, b) { a = LeakyRelu(x)  b = local.F<slope = 3.0>(x) }
        <domain: "local", opset_import: ["": 21]> F <slope> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }"""
    assert [each[0] for each in run(text, LeakyRelu)] == [np.float32(0.01), 3]


def test_a_graph_attribute_is_an_evaluator_that_the_context_feeds():
    class Twice(OpRun):
        op_domain = "local"

        def need_context(self):
            return True

        def _run(self, x, body=None, context=None, attributes=None):
            for _ in range(2):
                [x] = body.run(None, {"u": x, "step": context["step"]})
            return (x,)

    [y] = run("g (x) => (y) { step = Abs(x)  y = local.Twice<body = b (u) => (v) { v = Add(u, step) }>(x) }", Twice)
    assert y.tolist() == [3, 2]


def test_an_expanding_class_runs_the_operators_definition_with_the_other_classes():
    class HardSwish(OpRunExpand):
        pass

    class Mul(OpRun):
        def _run(self, a, b):
            return (np.full_like(a, 7),)

    assert run("g (x) => (y) { y = HardSwish(x) }", HardSwish, Mul)[0].tolist() == [7, 7]


def test_a_classs_own_error_passes_with_a_note_of_the_node():
    class Relu(OpRun):
        def _run(self, x):
            x[0] = 0

    with pytest.raises(ValueError, match="read-only") as raised:
        run("g (x) => (y) { y = Relu(x) }", Relu)
    assert raised.value.__notes__ == ['in node with output "y" (Relu)']


def test_a_loaded_class_evaluates_its_version_of_the_operator():
    assert load_op("", "Unsqueeze", 11).eval(X, axes=[0]).shape == load_op("", "Unsqueeze").eval(X, np.array([0])).shape
    assert load_op("", "Clip").eval(X, None, np.float32(0)).tolist() == [0, -2]
    assert [part.tolist() for part in load_op("", "Split", 18).eval(X, num_outputs=2)] == [[1], [-2]]
    assert load_op("", "ConstantOfShape").eval(np.array([2]), value=np.array([3])).tolist() == [3, 3]
    np.testing.assert_allclose(load_op("", "Softmax", expand=True).eval(X), load_op("", "Softmax").eval(X), rtol=1e-6)
    with pytest.raises(NotImplementedError, match='no operator "Nope" in opset 13'):
        load_op("", "Nope", 13)


def test_a_loaded_class_may_be_extended():
    class Transpose(load_op("", "Transpose")):
        def _run(self, x, perm=None):
            return (-super()._run(x, perm=perm)[0],)

    x = floats(2, 3)
    np.testing.assert_array_equal(run("g (x) => (y) { y = Transpose(x) }", Transpose, x=x)[0], -x.T)
