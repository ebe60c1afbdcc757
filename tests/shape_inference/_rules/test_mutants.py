"""Changed one-node models of every version of every operator, beside onnx's full check.

`MUTANT_ROUNDS=200 MUTANT_SEED=5 pytest` on this file searches more widely.
"""

import functools
import os
import random
import re
from operator import attrgetter

import pytest
from onnx import ModelProto as TheirModel
from onnx import defs, printer
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from fastonnx import ModelProto, shape_inference
from fastonnx.shape_inference import report_shapes
from support.checking import errors_of
from support.node_mutants import apart, arbitrary_model, mutants, onnx_complaint, originals
from support.oracle import ours
from support.rules import Call

pytestmark = pytest.mark.filterwarnings("error:a bug in fastonnx")

SEED, ROUNDS = int(os.environ.get("MUTANT_SEED", "0")), int(os.environ.get("MUTANT_ROUNDS", "6"))

# What onnx says of the models that pass here on purpose. docs/checker.md gives the reasons.
ONNX_ALONE_REFUSES = {
    "Attention": "must not be specified for 4D inputs",
    "BlackmanWindow HammingWindow HannWindow": "must be greater than 0",
    "ConstantOfShape": "expected to have a one-dim tensor",
    "If": "Inferred shape and existing shape differ",
    "MeanVarianceNormalization": "One and only one of the attributes|has inconsistent type",
    "OneHot": "Indices tensor must have rank >= 1",
    "Pad": "ParseData type mismatch",
    "Resize": r"Number of elements of input '\w+' \(0\)",
    "StringNormalizer": r"must have either \[C\] or \[1,C\]",
}


@functools.cache
def verdicts():
    """Each mutant's operator, encoding and errors."""
    encoded = [(schema.name, model.SerializeToString()) for model, schema in mutants(SEED, ROUNDS)]
    return [(op_type, model, errors_of(model, full_check=True)) for op_type, model in encoded]


def is_excused(op_type, complaint):
    return any(op_type in names.split() and re.search(said, complaint) for names, said in ONNX_ALONE_REFUSES.items())


def test_every_version_of_every_operator_is_changed():
    live = {(s.domain, s.name, s.since_version) for s in defs.get_all_schemas_with_history() if not s.deprecated}
    assert live - originals().keys() == set()
    assert 0.3 < sum(bool(errors) for _, _, errors in verdicts()) / len(verdicts()) < 0.8


def test_what_onnx_refuses_is_refused():
    passed = [(op_type, model) for op_type, model, errors in verdicts() if not errors]
    complaints = apart(onnx_complaint, [model for _, model in passed], if_it_crashes=None)
    missed = [
        (complaint, printer.to_text(TheirModel.FromString(model)))
        for (op_type, model), complaint in zip(passed, complaints, strict=True)
        if complaint and not is_excused(op_type, complaint)
    ]
    assert missed == []
    assert any(complaints)


def assert_faults_are_checked(encoded):
    """Anything but a Contradiction from a rule is a warning. The report asks for every value, and why it is unknown."""
    for fault in report_shapes(ModelProto.FromString(encoded)).faults:
        assert "culprit" in fault.message or fault.code.startswith("declared"), fault.message


def test_every_fault_is_a_checked_one_and_names_the_node():
    """Inference also meets the nodes that break their schemas, at which a check stops before."""
    for _, model, errors in verdicts():
        if errors:
            assert_faults_are_checked(model)


def test_no_rule_trips_on_arbitrary_inputs_and_attributes():
    rng = random.Random(SEED)
    contributed = [schema for schema in get_all_operator_schema() if not defs.has(schema.name, schema.domain)]
    for schema in sorted(
        [*defs.get_all_schemas_with_history(), *contributed], key=attrgetter("domain", "name", "since_version")
    ):
        for _ in range(ROUNDS):
            assert_faults_are_checked(arbitrary_model(schema, rng).SerializeToString())


@pytest.mark.parametrize(
    "call",
    [
        Call("BitwiseXor", "float = {1.5}; float = {2}"),
        Call("Sub", "int64[1] = {1}; int64[0] = {}", opset=6),
    ],
    ids=str,
)
def test_contents_that_have_no_result_are_left_unknown(call):
    assert shape_inference.infer(ours(call.model()))["y0"].value is None
