"""onnx's node test cases, collected from the installed package."""

import pytest

from support.evaluating import assert_close, evaluate
from support.oracle import node_cases

# The cases whose expected outputs we do not give, each with the reason.
EXCEPTIONS = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "It counts as padding what `ceil_mode` lets a window overhang. ONNX Runtime and PyTorch do not."
    ),
    **{
        case.name: "The body takes the logarithm of a sum that has rounded to 1. onnx's evaluator fails it too."
        for case in node_cases()
        if case.name.startswith("test_logsoftmax_small_log_probability") and "expanded" in case.name
    },
}


@pytest.mark.parametrize("case", node_cases(), ids=repr)
def test_the_outputs_are_the_expected_ones(case):
    if case.name in EXCEPTIONS:
        pytest.skip(EXCEPTIONS[case.name])
    try:
        outputs = evaluate(case.model, case.feeds)
    except NotImplementedError as error:
        pytest.skip(str(error))
    assert_close(outputs, case.outputs, case.rtol, case.atol)
