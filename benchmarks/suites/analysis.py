"""`fastonnx inspect` as a whole process on the 1 GiB model, and how the analyses grow with the graph."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library


def inspect_process(path: Path, *options: str) -> dict[str, Any]:
    """The harness times the child from its start to its end, but does not see its memory."""
    command = [sys.executable, "-m", "fastonnx", "inspect", str(path), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} ended with status {status}")
    return {"process peak MiB": round(usage.ru_maxrss / 1024)}


@job("inspect, whole process, against onnx.load: 1 GiB", needs=(models.weights_file,))
def inspect_weights_file(name: str) -> Callable[[], Any]:
    path = models.weights_file()
    return partial(inspect_process, path) if name == "fastonnx" else partial(library(name).load, path)


@job(
    "inspect --weights, whole process, against onnx and numpy: 1 GiB",
    needs=(models.weights_file,),
)
def weight_statistics(name: str) -> Callable[[], Any]:
    path = models.weights_file()
    if name == "fastonnx":
        return partial(inspect_process, path, "--weights")
    import numpy as np

    onnx = library(name, "numpy_helper")

    def run() -> Any:
        arrays = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
        return [(x.min(), x.max(), x.mean(), (x == 0).sum(), np.isfinite(x).sum(), hash(x.tobytes())) for x in arrays]

    return run


def analyse(function: str, nodes: int, name: str) -> Callable[[], Any]:
    onnx = library(name, "analysis")
    return partial(getattr(onnx.analysis, function), onnx.load(models.graph_file(nodes)))


for function in ("profile", "fusion_regions", "quantization_plan"):
    for size in (10_000, 100_000):
        needs = (partial(models.graph_file, size),)
        job(f"{function}: {size:,} nodes", peers=(), needs=needs)(partial(analyse, function, size))
