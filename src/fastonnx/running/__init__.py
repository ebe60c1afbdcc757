"""Run a model, and see what happens inside it. docs/run.md is the manual."""

from fastonnx.running._results import NanOrigin, NodeTime, Run, RunReport, Summary
from fastonnx.running._running import run

__all__ = ["NanOrigin", "NodeTime", "Run", "RunReport", "Summary", "run"]
