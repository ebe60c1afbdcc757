import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime, run_node
from support.operands import SHAPES, numbers

CASES = [
    *[(name, {}) for name in ("Relu", "Sigmoid", "Softplus", "Softsign", "HardSwish", "Mish", "Gelu", "Selu")],
    *[(name, {"alpha": 0.3}) for name in ("LeakyRelu", "ThresholdedRelu", "Elu", "Celu", "Selu", "HardSigmoid")],
    ("Gelu", {"approximate": "tanh"}),
    ("Shrink", {"bias": 0.2, "lambd": 0.7}),
]


@pytest.mark.parametrize(("op_type", "attributes"), CASES)
def test_an_activation_is_onnxruntimes(op_type, attributes):
    for shape in SHAPES:
        assert_like_onnxruntime(op_type, numbers(shape) * np.float32(3), **attributes)


@pytest.mark.parametrize("op_type", ["Sigmoid", "Softplus", "Mish", "Elu", "Celu", "Gelu"])
def test_large_inputs_do_not_overflow(op_type):
    assert np.isfinite(run_node(op_type, np.float32([-1e4, -200, 200, 1e4]))[0]).all()


def test_integers_stay_integers():
    assert_like_onnxruntime("Relu", numbers((7,), np.int32), opset=14)
    assert_like_onnxruntime("Shrink", numbers((7,), np.int8), bias=1.5, lambd=2.0)


def test_the_slope_of_prelu_broadcasts():
    assert_like_onnxruntime("PRelu", numbers((2, 3, 4)), numbers((3, 1), seed=1))
