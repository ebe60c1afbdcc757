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
    **{case.name: "The outputs are random." for case in node_cases() if case.name.startswith("test_bernoulli")},
    "test_attention_4d_causal_fp16_expanded": "Two values are two float16 steps off, as its Softmax sums in float32.",
}


@pytest.mark.parametrize("case", node_cases(), ids=repr)
def test_the_outputs_are_the_expected_ones(case):
    if case.name in EXCEPTIONS:
        pytest.skip(EXCEPTIONS[case.name])
    # onnx's own runner allows bfloat16 this much.
    rtol = max(case.rtol, 2**-6) if str(getattr(case.outputs[0], "dtype", "")) == "bfloat16" else case.rtol
    assert_close(evaluate(case.model, case.feeds), case.outputs, rtol, case.atol)
