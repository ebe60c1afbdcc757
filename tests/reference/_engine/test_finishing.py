import numpy as np
import pytest

from fastonnx import numpy_helper, parser
from fastonnx.reference import EvaluationError, ReferenceEvaluator
from support.evaluating import assert_close
from support.operands import numbers

TAILS = [
    "y = Relu(c)",
    "y = Clip(c, low, high)",
    "y = Clip(c, high, low)",
    "s = Add(c, other)  y = Relu(s)",
    "s = Add(other, c)  y = Clip(s, low, high)",
    "s = Add(c, low)  y = Relu(s)",
    "s = Add(c, c)  y = Relu(s)",
    "d = Conv<pads = [2, 0, 0, 2]>(x, w)  s = Add(c, d)  y = Relu(s)",
    "r = Relu(c)  y = Sub(r, c)",
]


def convolution(tail, channels):
    model = parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (x, other) => (y) <float low = {{-0.5}}, float high = {{6}}> {{
            [conv] c = Conv<pads = [1, 1, 1, 1]>(x, w, b)  {tail}
        }}""")
    weights = {"w": numbers((23, channels, 3, 3)), "b": numbers((23,))}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


@pytest.mark.parametrize("channels", [1, 9, 130])
@pytest.mark.parametrize("tail", TAILS)
def test_what_follows_a_conv_gives_what_it_does_alone(tail, channels):
    model, x = convolution(tail, channels), numbers((2, channels, 13, 11), seed=1)
    x[0, 0, 0, 0], x[1, 0, 5, 5] = np.nan, np.inf
    for other in (numbers((2, 23, 13, 11), seed=2), numbers((2, 23, 11, 13)).swapaxes(2, 3), numbers((23, 1, 1))):
        tuned, plain = (ReferenceEvaluator(model, optimized=each) for each in (True, False))
        assert_close(tuned.run(None, {"x": x, "other": other}), plain.run(None, {"x": x, "other": other}))


def test_a_conv_that_cannot_run_is_named():
    with pytest.raises(EvaluationError, match=r'"conv".*4 channels'):
        ReferenceEvaluator(convolution(TAILS[0], 9)).run(None, {"x": numbers((1, 4, 13, 11)), "other": numbers(())})
