import numpy as np
import pytest

from fastonnx import helper
from fastonnx.backend.base import Backend, BackendRep, Device, DeviceType, namedtupledict
from fastonnx.checker import ValidationError
from fastonnx.reference import ReferenceEvaluator
from support.modeling import model_of


class Prepared(BackendRep):
    def __init__(self, model):
        self.evaluator = ReferenceEvaluator(model)

    def run(self, inputs):
        names = self.evaluator.output_names
        return namedtupledict("Outputs", names)(*self.evaluator.run(None, inputs))


class Evaluating(Backend):
    @classmethod
    def prepare(cls, model, device="CPU"):
        super().prepare(model, device)
        return Prepared(model)


def test_a_backend_checks_prepares_and_runs_a_model():
    outputs = Evaluating.run_model(
        model_of('g (float x) => (float "y:0") { "y:0" = Identity(x) }'), {"x": np.float32(2)}
    )
    assert outputs["y:0"] == outputs[0] == 2
    with pytest.raises(ValidationError):
        Evaluating.run_model(model_of("g (float x) => (float y) { y = Identity(z) }"), {})


def test_a_node_is_checked_at_the_opset_that_is_asked_for():
    node = helper.make_node("Unsqueeze", ["x"], ["y"], axes=[0])
    assert Backend.run_node(node, [], opset_version=11) is None
    with pytest.raises(ValidationError):
        Backend.run_node(node, [])


def test_a_device_has_a_type_and_a_number():
    assert [vars(Device(name)) for name in ("CPU", "CUDA:1")] == [
        {"type": DeviceType.CPU, "device_id": 0},
        {"type": DeviceType.CUDA, "device_id": 1},
    ]
