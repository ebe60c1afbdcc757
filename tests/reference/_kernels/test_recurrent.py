import numpy as np
import pytest

from support.evaluating import assert_close, assert_like_onnxruntime, run_node
from support.operands import numbers

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FUNCTIONS = {"RNN": 1, "GRU": 2, "LSTM": 3}


def layer(op_type, directions, hidden=5):
    """The inputs for 4 steps of a batch of 3."""
    rows, state = GATES[op_type] * hidden, (directions, 3, hidden)
    shapes = [(4, 3, 2), (directions, rows, 2), (directions, rows, hidden), (directions, 2 * rows), state]
    shapes += [state, (directions, 3 * hidden)] * (op_type == "LSTM")
    inputs = [numbers(shape, seed=seed) / 2 for seed, shape in enumerate(shapes)]
    return [*inputs[:4], np.int32([4, 0, 2]), *inputs[4:]]


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("op_type", GATES)
def test_a_recurrent_layer_is_onnxruntimes(op_type, seed):
    rng = np.random.default_rng(seed)
    direction, hidden = ["forward", "reverse", "bidirectional"][seed % 3], int(rng.choice([1, 5, 37]))
    directions = 1 + (direction == "bidirectional")
    inputs = [
        each if at < 3 or rng.random() < 0.5 else None for at, each in enumerate(layer(op_type, directions, hidden))
    ]
    attributes = {"direction": direction, "hidden_size": hidden, "outputs": 2 + (op_type == "LSTM")}
    if rng.random() < 0.3:
        attributes["clip"] = 0.6
    if rng.random() < 0.3:
        attributes["activations"] = rng.choice(
            ["Tanh", "Softsign", "Sigmoid"], FUNCTIONS[op_type] * directions
        ).tolist()
    if op_type != "RNN":
        attributes["input_forget" if op_type == "LSTM" else "linear_before_reset"] = int(rng.integers(2))
    assert_like_onnxruntime(op_type, *inputs, **attributes)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("op_type", ["GRU", "LSTM"])
@pytest.mark.parametrize(("steps", "batch", "hidden"), [(1100, 3, 7), (20, 1, 38), (3, 300, 38)])
def test_long_sequences_and_large_batches_are_onnxruntimes(op_type, direction, steps, batch, hidden):
    directions = 1 + (direction == "bidirectional")
    _, w, r, bias, *_ = layer(op_type, directions, hidden)
    lengths = np.resize(np.int32([steps - 1, 0, steps]), batch)
    states = [numbers((directions, batch, hidden))] * (1 + (op_type == "LSTM"))
    options = {"direction": direction, "hidden_size": hidden, "outputs": 1 + len(states)}
    options |= {"linear_before_reset": 1} if op_type == "GRU" else {}
    assert_like_onnxruntime(op_type, numbers((steps, batch, 2)), w, r / 4, bias, lengths, *states, **options)


def test_only_the_activations_that_have_an_alpha_take_one():
    functions = {"activations": ["HardSigmoid", "Tanh", "LeakyRelu"], "activation_alpha": [0.3, 0.1]}
    assert_like_onnxruntime("LSTM", *layer("LSTM", 1), hidden_size=5, activation_beta=[0.4], **functions)


def test_the_batch_may_come_first():
    x, w, r, bias, lengths, h, c, _ = layer("LSTM", 2)
    options = {"direction": "bidirectional", "outputs": 3}
    y, *last = run_node("LSTM", x, w, r, bias, lengths, h, c, **options)
    x, h, c, *last = [each.swapaxes(0, 1) for each in (x, h, c, *last)]
    assert_close(run_node("LSTM", x, w, r, bias, lengths, h, c, layout=1, **options), [y.transpose(2, 0, 1, 3), *last])
