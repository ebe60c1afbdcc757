"""For a wider search: RANDOM_MODELS=20000 pytest tests/optimizer/test_random_models.py"""

import os

import numpy as np
import pytest

from fastonnx import checker, printer
from fastonnx.optimizer import optimize, optimize_and_verify
from fastonnx.reference import ReferenceEvaluator
from support.graphs import session_of
from support.programs import feeds, random_model

COUNT = int(os.environ.get("RANDOM_MODELS", 400))
SIZES = [(2, 3, 5), (1, 4, 4), (4, 1, 1), (0, 3, 1), (3, 0, 0), (1, 0, 1), (0, 0, 2)]


def assert_same_results(seed):
    model = random_model(seed)
    try:
        original = session_of(model)
    except Exception:
        return 0
    strict = ReferenceEvaluator(model)
    report = optimize_and_verify(model, verify=False)
    story = f"seed {seed}, {report.rules}\n{printer.to_text(model)}\n{printer.to_text(report.model)}"
    checker.check_model(report.model)
    assert optimize(report.model) == report.model, story
    rng, runs, optimized = np.random.default_rng(seed), 0, None
    for sizes in SIZES:
        inputs = feeds(rng, dict(zip("NLM", sizes, strict=True)))
        try:
            expected = original.run(None, inputs)
            strict.run(None, inputs)  # The runtime lets some invalid empty tensors by, and gives garbage for them.
        except Exception:  # These sizes do not fit.
            continue
        try:
            optimized = optimized or session_of(report.model)
            for actual, wanted in zip(optimized.run(None, inputs), expected, strict=True):
                np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-6, strict=True)
        except Exception as error:
            pytest.fail(f"{error}\nat {sizes}, {story}")
        runs += 1
    return runs


@pytest.mark.parametrize("first", range(0, COUNT, 50))
def test_a_random_model_computes_the_same_at_every_size_and_is_not_optimised_further(first):
    assert sum(map(assert_same_results, range(first, first + 50))) > 100
