import numpy as np
import pytest

from support.evaluating import run_node


def stepped(op_type, step, *tensors, **attributes):
    options = {"domain": "ai.onnx.preview.training", "outputs": len(tensors) - 1, **attributes}
    outputs = run_node(op_type, np.float64(0.5), np.int64(step), *np.float32(tensors), **options)
    assert {each.dtype for each in outputs} == {np.dtype(np.float32)}
    return [each.item() for each in outputs]


def test_adams_first_corrected_step_is_as_long_as_the_rate():
    assert stepped("Adam", 1, 1, 40, 0, 0) == pytest.approx([0.5, 4, 1.6], rel=1e-4)


def test_adagrads_rate_decays():
    assert stepped("Adagrad", 4, 1, 3, 16, decay_factor=1.0) == pytest.approx([1 - 0.1 * 3 / 5, 25])


@pytest.mark.parametrize(("step", "mode", "expected"), [(0, "standard", [-1, 4]), (1, "nesterov", [-0.75, 3])])
def test_momentum_weighs_gradients_only_after_the_first_step(step, mode, expected):
    assert stepped("Momentum", step, 1, 2, 4, alpha=0.5, beta=0.5, mode=mode, norm_coefficient=0.0) == expected
