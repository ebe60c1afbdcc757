"""The kernels and the shape rules, each as the other's oracle."""

import random

import numpy as np
import pytest

from fastonnx import shape_inference
from fastonnx.reference import EvaluationError, ReferenceEvaluator
from support.node_variants import damage, erased, single_node_cases, with_constant_inputs
from support.oracle import node_cases, ours
from support.rules import disagreement, name_dims


def disagreements(model, feeds, sizes):
    """Of every value of the main graph: in type and shape, and in the contents that inference follows."""
    shapes = shape_inference.infer(model)
    values = ReferenceEvaluator(model).run(None, feeds, intermediate=True)
    for name in filter(None, [output for node in model.graph.node for output in node.output]):
        known, value = shapes[name], values[name]
        if cause := disagreement(known, value, sizes):
            yield f"{name}: {cause}"
        elif getattr(known, "floats", None) and not np.allclose(known.floats, value.ravel().astype(float), 1e-3):
            yield f"{name}: {known.floats} is {value}"


def feeds_for(model, case):
    """The case's own, cut or repeated to fill the shapes that the model now declares."""
    feeds = {}
    for info in model.graph.input:
        value, dims = case.feeds.get(info.name), info.type.tensor_type.shape.dim
        if info.type.tensor_type.HasField("shape") and all(dim.HasField("dim_value") for dim in dims):
            value = np.resize(value, [dim.dim_value for dim in dims]).astype(value.dtype)
        feeds[info.name] = value
    return feeds


@pytest.mark.parametrize("constant", [False, True])
def test_every_value_is_what_inference_claims(constant):
    found = {}
    # The long bodies of a few operators make up most of the cases' nodes, and repeat each other.
    cases = [case for index, case in enumerate(node_cases()) if len(case.model.graph.node) < 20 or index % 16 == 0]
    for case in cases:
        model = with_constant_inputs(case) if constant else erased(case)
        feeds = feeds_for(model, case)
        sizes = {} if constant else name_dims(model)
        if causes := list(disagreements(ours(model), feeds, sizes)):
            found[case.name] = causes
    assert found == {}


def test_a_damaged_node_runs_or_is_the_models_fault():
    """Any other error would be reported as a bug of ours."""
    rng, refused = random.Random(1), 0
    for case in single_node_cases():
        model = rng.choice([erased, with_constant_inputs])(case)
        damage(model, rng)
        try:
            ReferenceEvaluator(ours(model), optimized=rng.random() < 0.5).run(None, feeds_for(model, case))
        except (EvaluationError, NotImplementedError):
            refused += 1
    assert 0.2 < refused / len(single_node_cases()) < 0.8
