import numpy as np
import pytest

from fastonnx import TensorProto
from support.evaluating import run_node

MANY = np.zeros((200, 100), np.float32)


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "mean", "deviation"),
    [
        ("RandomNormal", [], {"shape": MANY.shape, "mean": 3.0, "scale": 2.0}, 3, 2),
        ("RandomNormalLike", [MANY], {}, 0, 1),
        ("RandomUniform", [], {"shape": MANY.shape, "low": -1.0, "high": 5.0}, 2, 3**0.5),
        ("RandomUniformLike", [MANY], {}, 0.5, 12**-0.5),
        ("Bernoulli", [MANY + 0.2], {}, 0.2, 0.4),
    ],
)
def test_numbers_follow_their_distribution_and_their_seed(operator, inputs, attributes, mean, deviation):
    first, again, other = [run_node(operator, *inputs, seed=seed, **attributes)[0] for seed in (0.5, 0.5, -1.0)]
    assert (first.dtype, first.shape) == (MANY.dtype, MANY.shape)
    assert (first.mean(), first.std()) == pytest.approx((mean, deviation), abs=0.05)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert run_node(operator, *inputs, dtype=TensorProto.FLOAT16, **attributes)[0].dtype == np.float16


def test_multinomial_draws_by_unnormalised_logarithms():
    logits = np.float32([[-np.inf, 1000, 1000 + np.log(3)], [0, -np.inf, -np.inf]])
    [classes] = run_node("Multinomial", logits, sample_size=5000, seed=1.0)
    assert (classes.dtype, classes.shape, classes[1].max()) == (np.int32, (2, 5000), 0)
    assert np.bincount(classes[0]) / 5000 == pytest.approx([0, 0.25, 0.75], abs=0.02)
