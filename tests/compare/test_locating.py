import numpy as np
import pytest

import fastonnx
from fastonnx import numpy_helper
from fastonnx.compare import _stepping, compare
from support.comparing import disturbed, layers, model


def drifts(first, second, inputs=None):
    return [(each.difference.name, each.op_type) for each in compare(first, second, inputs, locate=True).located.drifts]


@pytest.fixture(params=["at once", "node by node"])
def _steps(request, monkeypatch):
    if request.param == "node by node":
        monkeypatch.setattr(_stepping, "MAX_LOCATE_STEP_BYTES", 1)


pytestmark = pytest.mark.usefixtures("_steps")


@pytest.mark.parametrize("amount", [1e-4, 1])
def test_only_the_node_that_reads_a_changed_weight_is_named(amount):
    search = compare(layers(5), disturbed(layers(5), w2=amount), locate=True).located
    (drift,) = search.drifts
    assert (drift.node, drift.op_type, drift.incoming_error) == ("product2", "MatMul", 0)
    assert (search.matched, search.total) == (10, 10)


@pytest.mark.parametrize(
    "body",
    [
        "e = Exp(x) [extra] r = Sqrt(e) y = MatMul(r, w)",
        "raw = Exp(x) [extra] e = Sqrt(raw) y = MatMul(e, w)",
        "e = Exp(x) same = Identity(e) [extra] r = Sqrt(same) y = MatMul(r, w)",
        "e = Exp(x) m = MatMul(e, w) a = Identity(m) [extra] y = Sqrt(a)",
        "[extra] r = Sqrt(x) e = Exp(r) y = MatMul(e, w)",
    ],
)
def test_a_node_that_only_the_second_model_has_is_named(body):
    one, other = (model("(float[n, 4] x) => (y)", each, w=(4, 4)) for each in ("e = Exp(x) y = MatMul(e, w)", body))
    (drift,) = compare(one, other, {"x": [[2, 3, 4, 5]]}, locate=True).located.drifts
    assert (drift.node, drift.op_type, drift.inserted) == ("extra", "Sqrt", True)


def test_a_harmless_inserted_node_is_not_blamed_for_a_changed_weight():
    bodies = "e = Exp(x) y = MatMul(e, w)", "e = Exp(x) a = Abs(e) y = MatMul(a, w)"
    one, other = (model("(float[n, 4] x) => (y)", body, w=(4, 4)) for body in bodies)
    assert drifts(one, disturbed(other, w=1)) == [("y", "MatMul")]


def test_the_nodes_that_dequantise_a_table_are_not_taken_for_inserted_ones():
    codes, signature = np.arange(16, dtype=np.int8).reshape(4, 4), "(int64[n] ids) => (y)"
    one = model(signature, "y = Gather(t, ids)", t=codes * np.float32(0.4))
    body = "c = Gather(t, ids) d = DequantizeLinear(c, one) y = Mul(d, scale)"
    assert drifts(one, model(signature, body, t=codes, one=np.float32(1), scale=np.float32(0.5))) == [("y", "Gather")]


def test_the_drift_is_sought_in_the_worst_sample():
    one, other = (model("(float[2] x) => (y)", f"r = {op}(x) y = Neg(r)") for op in ("Relu", "Abs"))
    assert drifts(one, other, [{"x": [1, 2]}, {"x": [1, -2]}, {"x": [3, 4]}]) == [("r", "Relu")]


def test_equal_models_have_no_drift():
    assert drifts(layers(2), layers(2)) == []


def test_a_large_fault_stands_out_from_small_errors_everywhere():
    assert drifts(layers(4), disturbed(layers(4), w0=0.01, w1=0.01, w2=0.6, w3=0.01)) == [("m2", "MatMul")]


def test_faults_on_parallel_paths_are_both_named_and_one_that_reaches_no_output_is_not():
    body = "a = MatMul(x, u) b = MatMul(x, v) c = MatMul(x, w) y = Add(a, b)"
    one = model("(float[n, 8] x) => (y)", body, u=(8, 8), v=(8, 8), w=(8, 8))
    assert drifts(one, disturbed(one, u=0.3, v=0.3, w=1)) == [("a", "MatMul"), ("b", "MatMul")]


def halved(original, count):
    """The layers in float16, where the nodes keep their names and the values inside do not."""
    body = "h0_16 = Cast<to=10>(h0) "
    for i in range(count):
        body += f'["product{i}"] m{i}_16 = MatMul(h{i}_16, w{i}) ["tanh{i}"] h{i + 1}_16 = Tanh(m{i}_16) '
    weights = {tensor.name: numpy_helper.to_array(tensor).astype(np.float16) for tensor in original.graph.initializer}
    return model(f"(float[n, 32] h0) => (h{count})", f"{body} h{count} = Cast<to=1>(h{count}_16)", **weights)


def test_float16_rounding_is_no_drift_but_a_fault_among_it_is():
    assert drifts(layers(3), halved(layers(3), 3)) == []
    assert drifts(layers(3), halved(disturbed(layers(3), w1=0.2), 3)) == [("m1", "MatMul")]


def test_the_node_before_an_inserted_cast_is_named():
    narrow = model("(float[2] x) => (y)", "h = Cast<to=10>(x) k = Exp(h) e = Cast<to=1>(k) y = Sqrt(e)")
    other = model("(float[2] x) => (y)", "e = Abs(x) y = Sqrt(e)")
    assert drifts(narrow, other, {"x": [1, 2]}) == [("e", "Exp")]


def test_an_infinity_is_blamed_on_the_node_that_first_gives_it():
    one, other = (model("(float[2] x) => (y)", "e = Mul(x, k) y = Sqrt(e)", k=np.float32(k)) for k in (1, 1e38))
    assert drifts(one, other, {"x": [1, 20]}) == [("e", "Mul")]


def test_a_saturated_mask_hides_nothing():
    def attention(lowest):
        body = "masked = Where(keep, x, lowest) p = Softmax(masked) y = MatMul(p, w)"
        return model("(float[n, 8] x) => (y)", body, keep=np.arange(8) < 5, lowest=np.float32(lowest), w=(8, 8))

    assert drifts(attention(-np.inf), disturbed(attention(-65504), w=0.01)) == [("y", "MatMul")]


def test_a_flipped_label_does_not_hide_its_cause():
    one = model("(float[2000, 8] x) => (y)", "m = MatMul(x, w) y = ArgMax<axis=1>(m)", w=(8, 200))
    assert drifts(one, disturbed(one, w=0.01))[0] == ("m", "MatMul")


def test_sequences_branches_strings_and_narrow_floats_pass_between_steps():
    branch = "g () => (float[n, 4] r) { r = Add(joined, x) }"
    body = f"""
        parts = SplitToSequence(x) joined = ConcatFromSequence<axis=0>(parts)
        sum = If(yes) <then_branch = {branch}, else_branch = {branch}>
        text = Cast<to=8>(sum) read = Cast<to=1>(text) short = Cast<to=16>(read) long = Cast<to=1>(short)
        y = MatMul(long, w)"""
    one = model("(float[n, 4] x) => (y)", body, yes=np.bool_(True), w=(4, 4))
    assert drifts(one, disturbed(one, w=1)) == [("y", "MatMul")]


def test_each_node_runs_once_and_spent_values_are_dropped(monkeypatch):
    ran, held = [], []
    run_part = _stepping._run_part

    def counting(subject, wanted, values, optimize):
        ran.extend(wanted)
        held.append(len(values))
        return run_part(subject, wanted, values, optimize)

    monkeypatch.setattr(_stepping, "_run_part", counting)
    drifts(layers(6), disturbed(layers(6), w5=1))
    assert (len(ran), max(held)) == (2 * 12, 1)


def test_an_optional_input_passes_into_a_step():
    one = model("(optional(float[2, 4]) x) => (y)", "h = OptionalGetElement(x) y = MatMul(h, w)", w=(4, 4))
    assert drifts(one, disturbed(one, w=1)) == [("y", "MatMul")]


def test_a_model_without_inputs_drifts_at_its_output():
    one = model("() => (y)", "y = Neg(w)", w=(8,))
    assert drifts(one, disturbed(one, w=1)) == [("y", "Neg")]


def test_names_that_are_not_utf8_are_followed():
    def garbled(subject):
        encoded = subject.SerializeToString()
        return fastonnx.load_from_string(encoded.replace(b"\x02m1", b"\x02m\xff").replace(b"\x02h0", b"\x02h\xff"))

    assert drifts(garbled(layers(3)), garbled(disturbed(layers(3), w1=1))) == [("m\udcff", "MatMul")]
