"""Run models on the same inputs, and judge how far apart they are.

`fastonnx.compare(first, second)` calls this package's `compare`.
"""

from fastonnx._callable_module import make_callable
from fastonnx.compare._baseline import Baseline
from fastonnx.compare._comparing import compare
from fastonnx.compare._measuring import measure
from fastonnx.compare._onnxruntime import require_runtime
from fastonnx.compare._precision import tolerance_for
from fastonnx.compare._results import CompareError, Comparison, Difference, Drift, DriftSearch, Scores, Tolerance
from fastonnx.compare._runner import Runner
from fastonnx.compare._runtimes import open_runner
from fastonnx.compare._samples import Inputs, Sample, Samples, read_samples

# isort: split
# For fastonnx's own packages, and no promise to users.
from fastonnx.compare._describing import describe_value as describe_value
from fastonnx.compare._evaluator import EvaluatorRunner as EvaluatorRunner
from fastonnx.compare._evaluator import exchanged as exchanged
from fastonnx.compare._given import assign as assign
from fastonnx.compare._given import fitted as fitted
from fastonnx.compare._results import ArgumentError as ArgumentError
from fastonnx.compare._runner import ModelSource as ModelSource
from fastonnx.compare._runner import Subject as Subject
from fastonnx.compare._samples import collect as collect
from fastonnx.compare._seeding import checked_sizes as checked_sizes
from fastonnx.compare._seeding import run_seeded as run_seeded
from fastonnx.compare._seeding import seeders as seeders
from fastonnx.compare._shelf import Shelf as Shelf
from fastonnx.compare._tracing import describe_place as describe_place

__all__ = [
    "Baseline",
    "CompareError",
    "Comparison",
    "Difference",
    "Drift",
    "DriftSearch",
    "Inputs",
    "Runner",
    "Sample",
    "Samples",
    "Scores",
    "Tolerance",
    "compare",
    "measure",
    "open_runner",
    "read_samples",
    "require_runtime",
    "tolerance_for",
]

make_callable(__name__, compare)
