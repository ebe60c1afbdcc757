"""Changed one-node models of every version of every operator, beside onnx's full check.

`MUTANT_ROUNDS=200 MUTANT_SEED=5 pytest` on this file searches more widely.
"""

import functools
import os
import re

from onnx import ModelProto as TheirModel
from onnx import defs, printer

from fastonnx import ModelProto, shape_inference
from support.checking import errors_of
from support.node_mutants import apart, mutants, onnx_complaint, originals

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
    changed = mutants(int(os.environ.get("MUTANT_SEED", "0")), int(os.environ.get("MUTANT_ROUNDS", "8")))
    encoded = [(schema.name, model.SerializeToString()) for model, schema in changed]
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


def test_every_fault_is_a_checked_one_and_names_the_node():
    """Inference also meets the nodes that break their schemas, which a check stops at before."""
    for _, model, errors in verdicts():
        faults = shape_inference.infer(ModelProto.FromString(model), check_type=True).faults if errors else ()
        for fault in faults:
            assert fault.code != "malformed-node", str(fault)
            assert "culprit" in str(fault) or fault.code.startswith("declared"), str(fault)
