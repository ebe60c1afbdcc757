"""The standard's test models pass, and random damage to them gets onnx's verdict or a stricter one."""

import random

import pytest

from fastonnx import ModelProto, checker
from fastonnx.shape_inference import InferenceError
from support.checking import errors_of, model_from, mutate, onnx_error, sparse_tensor
from support.oracle import node_cases, ours

# The rules of the specification that onnx does not enforce in full. test_rules.py has an example of each.
STRICTER = {
    "attribute-reference-invalid",
    "attribute-value-invalid",
    "data-type-invalid",
    "function-call-mismatch",
    "graph-output-not-produced",
    "opset-version-invalid",  # onnx refuses a negative one only in its full check.
    "tensor-data-field",
    "tensor-data-size",
}


def mutants(seed, count):
    nested = model_from()
    nested.graph.sparse_initializer.append(sparse_tensor())
    small = [case.model for case in node_cases() if case.model.ByteSize() < 3000]
    generator = random.Random(seed)
    for number in range(count):
        model = ModelProto.FromString((generator.choice(small) if number % 2 else nested).SerializeToString())
        yield model, [mutate(model, generator) for _ in range(generator.choice([1, 1, 2, 4]))]


def test_every_node_case_passes_the_full_check():
    errors = {case.name: errors_of(ours(case.model), full_check=True) for case in node_cases()}
    assert {name: list(map(str, found)) for name, found in errors.items() if found} == {}


def test_mutants_get_the_verdict_of_onnx_or_a_stricter_one():
    verdicts = []
    for model, changes in mutants(seed=1, count=1500):
        codes, theirs = {error.code for error in errors_of(model)}, onnx_error(model)
        if theirs is not None:
            assert codes, (changes, theirs)
            assert getattr(theirs, "code", None) in (*codes, None), (changes, theirs, codes)
        elif model.ir_version >= 8 or not model.functions:  # Before that, onnx does not look at functions.
            assert codes <= STRICTER, changes
        verdicts.append(bool(codes))
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.7


def test_check_model_raises_the_first_error_of_diagnose_and_changes_nothing():
    for model, changes in mutants(seed=2, count=600):
        before = model.SerializeToString()
        if errors := errors_of(model, full_check=True):
            with pytest.raises((checker.ValidationError, InferenceError)) as caught:
                checker.check_model(before, full_check=True)
            assert caught.value.code == errors[0].code, changes
            assert str(caught.value).isprintable()
        else:
            checker.check_model(before, full_check=True)
        assert model.SerializeToString() == before


def test_damaged_bytes_give_only_the_checkers_errors():
    intact, generator, rejected = model_from().SerializeToString(), random.Random(3), 0
    for _ in range(1000):
        data = bytearray(intact)
        data[generator.randrange(len(data))] = generator.choice([0, 1, 0xFF, generator.randrange(256)])
        problems = checker.diagnose(bytes(data), full_check=True)
        assert all(str(problem).isprintable() for problem in problems)
        rejected += any(problem.severity == "error" for problem in problems)
    assert rejected > 500
