"""Run a model, and see what happens inside it. docs/run.md is the manual."""

from fastonnx.running._results import NanOrigin, NodeTime, Run, RunReport, Summary
from fastonnx.running._running import run
from fastonnx.running._sizes import measure_sizes

__all__ = ["NanOrigin", "NodeTime", "Run", "RunReport", "Summary", "measure_sizes", "run"]
