import sys

import numpy as np
import pytest

from fastonnx.compare import CompareError, _onnxruntime, _tracing, compare, open_runner
from support.comparing import disturbed, layers, model, unary

RUNTIMES = ["fastonnx", "onnxruntime"]


def test_without_onnx_runtime_the_evaluator_runs_the_models(monkeypatch):
    assert compare(layers(2), layers(2)).runtimes[0].startswith("ONNX Runtime")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = compare(layers(3), disturbed(layers(3), w1=0.1), locate=True)
    assert result.runtimes[0].startswith("fastonnx")
    assert [drift.node for drift in result.located.drifts] == ["product1"]
    with pytest.raises(ImportError, match=r"pip install 'fastonnx\[runtime\]'"):
        compare(layers(2), layers(2), runtime=("fastonnx", "onnxruntime"))


def test_an_unknown_runtime_is_refused():
    with pytest.raises(ValueError, match="fastonnx or onnxruntime, not 'cuda'"):
        compare(layers(1), layers(1), runtime="cuda")


@pytest.mark.parametrize(
    ("signature", "body"),
    [
        ("(float[n, 4] x) => (y)", "y = Tanh(x)"),
        ("(bfloat16[n, 4] x) => (bfloat16[4, n] y)", "y = Transpose(x)"),
        ("(float[n, 4] x) => (y)", "y = SplitToSequence(x)"),
        ("(string[n] x) => (y)", "y = Identity(x)"),
        ("(optional(float[3]) x) => (y)", "y = OptionalGetElement(x)"),
    ],
)
def test_both_runtimes_exchange_the_same_types(signature, body):
    subject = model(signature, body)
    assert compare(subject, subject, max_error=1e-6, runtime=RUNTIMES).passes()


@pytest.mark.parametrize("only_optimised", [False, True])
def test_one_model_in_two_runtimes_shows_a_runtimes_fault(monkeypatch, only_optimised):
    run = _onnxruntime.OnnxRuntimeRunner.run

    def spoiled(self, feeds):
        is_spared = only_optimised and self._options.graph_optimization_level.name == "ORT_DISABLE_ALL"
        return {name: value * (1 if is_spared else 2) for name, value in run(self, feeds).items()}

    monkeypatch.setattr(_onnxruntime.OnnxRuntimeRunner, "run", spoiled)
    result = compare(layers(2), layers(2), runtime=RUNTIMES)
    assert not result.passes()
    assert any("the fault is in an optimisation" in note for note in result.notes) == only_optimised


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_observer_sees_each_watched_value_once(runtime):
    seen = []
    subject = model("(float[2] x) => (y)", "a = Neg(x) unread = Add(a, a) b = Abs(a) y = Neg(b)")
    with open_runner(subject, runtime, watch=["x", "a", "unread", "y"]) as runner:
        outputs = runner.run({"x": np.float32([1, -2])}, lambda name, value: seen.append((name, value.tolist())))
    assert sorted(seen) == [("a", [-1, 2]), ("unread", [-2, 4]), ("x", [1, -2]), ("y", [-1, -2])]
    assert {name: value.tolist() for name, value in outputs.items()} == {"y": [-1, -2]}


def test_a_watched_name_must_exist():
    with pytest.raises(ValueError, match='has no value "z"'):
        open_runner(unary("Relu"), watch=["z"])


def test_the_evaluators_errors_name_the_model_and_the_node():
    with pytest.raises(CompareError, match=r"fastonnx cannot load the second model: .*Unheard"):
        compare(unary("Relu"), unary("local.Unheard"), runtime="fastonnx")
    reshaping = model("(float[n, 4] x) => (y)", "[bend] y = Reshape(x, s)", s=np.int64([7]))
    with pytest.raises(CompareError, match=r'fastonnx cannot run the second model: node "bend"'):
        compare(unary("Relu"), reshaping, runtime="fastonnx")


def located(first, second, runtime="fastonnx"):
    drifts = compare(first, second, {"x": [1, 2]}, runtime=runtime, locate=True).located.drifts
    return [(each.inside, each.node, each.inserted) for each in drifts]


def looping(limit):
    """The state doubles on each trip, and is cut off at the limit."""
    body = """b (int64 i, bool go, float[2] s) => (bool on, float[2] t) {
        on = Identity(go) [double] d = Add(s, s) [cut] c = Min(d, limit) [keep] t = Identity(c) }"""
    return model(
        "(float[2] x) => (y)", f"[steps] y = Loop(n, , x) <body = {body}>", n=np.int64(6), limit=np.float32(limit)
    )


def test_the_evaluator_locates_the_node_and_the_trip_inside_a_loop():
    assert located(looping(1000), looping(20)) == [("steps[3]", "cut", False)]
    assert located(looping(1000), looping(20), "onnxruntime") == [("", "steps", False)]


def test_past_the_limit_on_trips_the_loop_is_named(monkeypatch):
    monkeypatch.setattr(_tracing, "MAX_LOCATE_TRIPS", 3)
    assert located(looping(1000), looping(20)) == [("", "steps", False)]


def calling(gain, inner="[lean] l = LeakyRelu<alpha: float = @slope>(a) [scale] b = Mul(l, k)"):
    functions = f"""
        <domain: "local", opset_import: ["": 21, "local": 1]> Block (a, k) => (b) {{
            [inner] b = local.Scale<slope = 0.5>(a, k) }}
        <domain: "local", opset_import: ["": 21]> Scale <slope> (a, k) => (b) {{ {inner} }}"""
    body = "[one] h = local.Block(x, u) [two] y = local.Block(h, v)"
    return model("(float[2] x) => (y)", body, functions, u=np.float32(2), v=np.float32(gain))


def test_the_evaluator_locates_the_call_and_the_node_inside_a_function():
    assert located(calling(3), calling(4)) == [("two > inner", "scale", False)]
    longer = "[extra] r = Sqrt(a) [lean] l = LeakyRelu<alpha: float = @slope>(r) [scale] b = Mul(l, k)"
    assert located(calling(3), calling(3, longer))[0] == ("one > inner", "extra", True)


def test_a_drift_is_found_inside_a_branch_unless_another_branch_is_taken():
    def branching(taken, gain):
        branches = [f"g () => (float[2] r) {{ [{op}] r = {op}(x, k) }}" for op in ("Mul", "Div")]
        body = "[choice] y = If(c) <then_branch = {}, else_branch = {}>".format(*branches)
        return model("(float[2] x) => (y)", body, c=np.bool_(taken), k=np.float32(gain))

    assert located(branching(True, 2), branching(True, 3)) == [("choice", "Mul", False)]
    assert located(branching(True, 2), branching(False, 2)) == [("", "choice", False)]
