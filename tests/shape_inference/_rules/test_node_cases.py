"""The rules against every schema, and against onnx's node test cases with their outputs' types erased."""

import random

import onnx
import pytest

from fastonnx import defs, shape_inference
from fastonnx._symbolic import read_type
from fastonnx.shape_inference._rules._registry import find_rule
from support.node_variants import damage, erased, single_node_cases, with_constant_inputs
from support.oracle import node_cases, ours
from support.rules import disagreement, name_dims, problems

CONTROL_FLOW = {"If", "Loop", "Scan", "SequenceMap"}


def lost_parts(theirs, mine):
    """Whether onnx's type says something that ours does not."""
    kind = theirs.WhichOneof("value")
    if kind is None or mine.WhichOneof("value") != kind:
        return kind is not None
    said, known = getattr(theirs, kind), getattr(mine, kind)
    if kind == "map_type":
        return lost_parts(said.value_type, known.value_type)
    if kind != "tensor_type":
        return lost_parts(said.elem_type, known.elem_type)
    if (said.elem_type and not known.elem_type) or (said.HasField("shape") and not known.HasField("shape")):
        return True

    def precision(dim):
        return 2 if dim.HasField("dim_value") else bool(dim.dim_param) and "unk__" not in dim.dim_param

    return any(precision(a) > precision(b) for a, b in zip(said.shape.dim, known.shape.dim, strict=False))


def less_precise_than_onnx(model, outputs):
    """Leaves out the outputs on which onnx is wrong."""
    theirs = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.output
    mine = shape_inference.infer_shapes(ours(model), data_prop=True).graph.output
    return [
        f"{a.name} is less precise"
        for a, b, value in zip(theirs, mine, outputs, strict=True)
        if lost_parts(a.type, b.type) and not disagreement(read_type(ours(a.type)), value, {})
    ]


def failures(check):
    return {case.name: found for case in node_cases() if (found := check(case))}


def test_every_version_of_every_operator_has_a_rule():
    missing = [
        (schema.domain, schema.name, opset)
        for schema in defs.get_all_schemas_with_history()
        for opset in range(schema.since_version, defs.C.schema_version_map()[schema.domain][1] + 1)
        if schema.name not in CONTROL_FLOW and find_rule(schema.domain, schema.name, opset) is None
    ]
    assert missing == []


def test_fixed_sizes_agree_with_the_outputs_and_lose_nothing_to_onnx():
    def check(case):
        model = erased(case)
        return problems(model, case.outputs) + less_precise_than_onnx(model, case.outputs)

    assert failures(check) == {}


def test_formulas_over_named_sizes_evaluate_to_the_outputs():
    def check(case):
        model = erased(case)
        return problems(model, case.outputs, name_dims(model))

    assert failures(check) == {}


def test_constant_inputs_agree_with_the_outputs_and_lose_nothing_to_onnx():
    def check(case):
        model = with_constant_inputs(case)
        return problems(model, case.outputs) + less_precise_than_onnx(model, case.outputs)

    assert failures(check) == {}


def test_unknown_ranks_and_sizes_never_lead_to_a_false_claim():
    rng, found = random.Random(0), {}
    for case in single_node_cases():
        model = erased(case)
        for info in model.graph.input:
            if info.type.HasField("tensor_type") and rng.random() < 0.4:
                info.type.tensor_type.ClearField("shape")
        found[case.name] = problems(model, case.outputs, name_dims(model, keep=lambda: rng.random() < 0.6))
    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.filterwarnings("error:a bug in fastonnx")
def test_a_damaged_node_gets_a_fault_that_names_its_cause():
    rng, codes = random.Random(1), set()
    for case in single_node_cases():
        for model in (erased(case), with_constant_inputs(case)):
            damage(model, rng)
            faults = shape_inference.infer(ours(model)).faults
            codes.update(fault.code for fault in faults)
    assert {"rank", "axis-range", "attribute-value"} <= codes
