"""Rounding tensors of any size, a block at a time. It knows nothing of graphs."""

from fastonnx.compress._rounding.fitting import FittedJob, Inputs, spans
from fastonnx.compress._rounding.jobs import BLOCK_ELEMENTS, Float16Job, QuantizeJob, Scheme
from fastonnx.compress._rounding.kernels import Floats
from fastonnx.compress._rounding.pipeline import Job, Section, run_jobs, skip_jobs

__all__ = [
    "BLOCK_ELEMENTS",
    "FittedJob",
    "Float16Job",
    "Floats",
    "Inputs",
    "Job",
    "QuantizeJob",
    "Scheme",
    "Section",
    "run_jobs",
    "skip_jobs",
    "spans",
]
