"""Runs models, with the API of `onnx.reference`. docs/evaluator.md is the manual."""

from fastonnx.reference import op_run, ops
from fastonnx.reference._engine.observing import Entry, NodeRun
from fastonnx.reference._errors import EvaluationError, InputError
from fastonnx.reference.reference_evaluator import ReferenceEvaluator

# isort: split
# For fastonnx's own packages, and no promise to users.
from fastonnx.reference._engine.executor import Executor as Executor
from fastonnx.reference._engine.executor import evaluate_node as evaluate_node
from fastonnx.reference._engine.observing import Observer as Observer
from fastonnx.reference._errors import RuntimeImplementationError as RuntimeImplementationError

__all__ = ["Entry", "EvaluationError", "InputError", "NodeRun", "ReferenceEvaluator", "op_run", "ops"]
