import numpy as np
import pytest

from fastonnx import analysis
from fastonnx.compare import CompareError
from fastonnx.running import measure_sizes
from support.modeling import model_of
from support.structures import looping, stack, stack_feeds


def test_the_inputs_give_their_own_sizes():
    assert measure_sizes(stack(1), stack_feeds()) == {"batch": 2, "length": 3}


def test_a_size_that_depends_on_data_is_measured_in_a_run():
    model = model_of("g (float[n] x) => (int64[1, ?] y) { found = NonZero(x) y = Neg(found) }")
    sizes = measure_sizes(model, {"x": np.float32([0, 3, 0, 5, 7])})
    assert list(sizes.values()) == [5, 3]
    assert analysis.profile(model, sizes).flops == 3


def test_the_trips_of_a_loop_are_counted():
    sizes = measure_sizes(looping(), {"x": np.float32([0, 10, 1])})
    assert (sizes["n"], sizes["trips__0"]) == (3, 4)
    assert analysis.profile(looping(), sizes).dimensions == {}


def test_several_samples_are_refused():
    with pytest.raises(CompareError, match="one sample, and there are 2"):
        measure_sizes(stack(1), [stack_feeds(), stack_feeds()])
