"""onnx's node test cases, collected from the installed package."""

import re

import pytest

from support.evaluating import assert_close, evaluate
from support.oracle import node_cases

# The cases whose expected outputs we do not give, by a pattern of their names. docs/evaluator.md lists them too.
EXCEPTIONS = {
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "It counts as padding what `ceil_mode` lets a window overhang. ONNX Runtime and PyTorch do not."
    ),
    "logsoftmax_small_log_probability_.*_expanded(_ver18)?": (
        "The body takes the logarithm of a sum that has rounded to 1. onnx's evaluator fails it too."
    ),
    "attention_4d_causal_fp16_expanded": "Two values are two float16 steps off, as its Softmax sums in float32.",
}


def marked(case):
    reasons = [reason for pattern, reason in EXCEPTIONS.items() if re.fullmatch(f"test_{pattern}", case.name)]
    marks = [pytest.mark.xfail(reason=reason, raises=AssertionError) for reason in reasons]
    return pytest.param(case, id=case.name, marks=marks)


@pytest.mark.parametrize("case", [marked(case) for case in node_cases()])
def test_the_outputs_are_the_expected_ones(case):
    # onnx's own runner allows bfloat16 this much.
    rtol = max(case.rtol, 2**-6) if str(getattr(case.outputs[0], "dtype", "")) == "bfloat16" else case.rtol
    is_random = case.name.startswith("test_bernoulli")  # Either of 0 and 1 is right.
    assert_close(evaluate(case.model, case.feeds), case.outputs, rtol, 1 if is_random else case.atol)
