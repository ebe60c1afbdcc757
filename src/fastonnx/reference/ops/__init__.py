"""Each operator that the evaluator computes, as a subclass of `OpRun`."""

from fastonnx.reference.ops._classes import load_op

__all__ = ["load_op"]
