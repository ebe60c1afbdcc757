from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastonnx import helper, numpy_helper, parser
from fastonnx.reference import EvaluationError, ReferenceEvaluator
from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._fusion import Program
from support.evaluating import assert_close
from support.operands import ODD_FLOATS, numbers

UNARY = "Relu LeakyRelu Sigmoid Tanh Erf Neg Abs Sin Cos Gelu Elu Selu Celu Softplus Softsign Mish HardSwish Shrink"
UNARY = [*UNARY.split(), "HardSigmoid", "Softmax", "LogSoftmax", "LpNormalization"]
FEEDS = {"x": (6, 40, 50), "y": (6, 40, 50), "row": (50,), "column": (6, 40, 1), "mask": (40, 50)}


def model_of(nodes, inputs, outputs, **constants):
    infos = [[helper.make_empty_tensor_value_info(name) for name in names] for names in (inputs, outputs)]
    stored = [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()]
    return helper.make_model(helper.make_graph(nodes, "g", *infos, stored), opset_imports=[helper.make_opsetid("", 23)])


def random_model(rng):
    """Mostly nodes that fuse, on values of several shapes, with some between them that do not."""
    names, nodes = ["row", "column", "gain", "y", "x"], []
    for index in range(rng.integers(2, 45)):
        a, b = names[-min(rng.geometric(0.6), len(names))], str(rng.choice(names))
        op_type, inputs, attributes = [
            (str(rng.choice(UNARY)), [a], {}),
            (str(rng.choice(["Add", "Sub", "Mul", "Max", "Min", "Mean"])), [a, b], {}),
            (str(rng.choice(["ReduceMean", "ReduceMax"])), [a, str(rng.choice(["last", "first"]))], {}),
            ("LayerNormalization", [a, "half"], {"axis": int(rng.choice([-1, 0])), "epsilon": 0.5}),
            ("Where", ["mask", a, b], {}),
            ("Clip", [a, "", "half"], {}),
            (str(rng.choice(["Atan", "Identity"])), [a], {}),
        ][rng.choice(7, p=[0.3, 0.3, 0.1, 0.1, 0.05, 0.05, 0.1])]
        nodes.append(helper.make_node(op_type, inputs, [f"v{index}"], **attributes))
        names.append(f"v{index}")
    outputs = dict.fromkeys([names[-1], *rng.choice(names[5:], 3).tolist()])
    return model_of(nodes, FEEDS, outputs, gain=numbers((40, 1)), half=np.float32(0.5), last=[-1], first=[0])


@pytest.mark.parametrize("seed", range(60))
def test_fused_nodes_give_what_they_do_one_by_one(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    tuned, plain = ReferenceEvaluator(model), ReferenceEvaluator(model, optimized=False)
    for run in range(3):
        feeds = {name: numbers(shape, seed=rng.integers(99)) for name, shape in FEEDS.items()}
        feeds["mask"] = feeds["mask"] > 0
        feeds["x"] = [feeds["x"], np.asfortranarray(feeds["x"]), feeds["x"][:1]][run]
        assert_close(tuned.run(None, feeds), plain.run(None, feeds), 1e-3, 1e-4)


@pytest.mark.parametrize("op_type", UNARY)
def test_nan_and_infinities_come_out_as_without_fusion(op_type):
    model = model_of([helper.make_node(op_type, ["x"], ["y"])], "x", "y")
    x = np.random.default_rng(0).choice(ODD_FLOATS, (5000, 2))
    tuned, plain = (ReferenceEvaluator(model, optimized=each).run(None, {"x": x}) for each in (True, False))
    assert_close(tuned, plain, 1e-5, 1e-37)


NORMALIZED = parser.parse_model("""
    <ir_version: 10, opset_import: ["": 13]>
    g (float[n, m] x, float[k] gain) => (y) <float two = {2}, float epsilon = {1e-5}> {
        mean = ReduceMean<axes = [-1]>(x)
        deviation = Sub(x, mean)
        square = Pow(deviation, two)
        variance = ReduceMean<axes = [-1]>(square)
        padded = Add(variance, epsilon)
        spread = Sqrt(padded)
        standard = Div(deviation, spread)
        [scaling] scaled = Mul(standard, gain)
        y = Erf(scaled)
    }""")
LARGE = {"x": numbers((300, 400)), "gain": numbers((400,))}


@pytest.mark.skipif(not _loops.COMPILED, reason="the plain build has no loops")
def test_a_normalization_in_pieces_is_one_pass(monkeypatch):
    results, call = [], Program.__call__
    monkeypatch.setattr(Program, "__call__", lambda *arguments: results.append(call(*arguments)) or results[-1])
    [y] = ReferenceEvaluator(NORMALIZED).run(None, LARGE)
    assert_close([list(each) for each in results], [[y]], 0, 0)


def test_inner_values_are_still_there_for_the_asking():
    evaluator = ReferenceEvaluator(NORMALIZED)
    every = evaluator.run(None, LARGE, intermediate=True)
    names = [node.output[0] for node in NORMALIZED.graph.node]
    assert_close(evaluator.run(names, LARGE), [every[name] for name in names])


def test_a_failure_inside_a_group_names_its_own_node():
    with pytest.raises(EvaluationError, match=r'"scaling".*do not broadcast'):
        ReferenceEvaluator(NORMALIZED).run(None, LARGE | {"gain": numbers((7,))})


def test_threads_share_an_evaluator_across_shapes():
    evaluator, plain = ReferenceEvaluator(NORMALIZED), ReferenceEvaluator(NORMALIZED, optimized=False)
    feeds = [LARGE | {"x": LARGE["x"][: 100 + 5 * (index % 20)]} for index in range(40)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda each: evaluator.run(None, each), feeds))
    assert_close(outputs, [plain.run(None, each) for each in feeds])
