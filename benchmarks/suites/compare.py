"""`fastonnx compare` and `fastonnx run` on the 1 GiB model, and how `compare`'s memory grows with the samples."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import models
from harness import job, library


def run_command(*arguments: str) -> dict[str, Any]:
    """In the job's own process, imports included, so that the peak is that of the whole command."""
    from fastonnx.cli import main

    with contextlib.redirect_stdout(io.StringIO()):
        return {"status": main(list(arguments))}


def feeds(count: int, rows: int) -> Iterator[dict[str, Any]]:
    import numpy as np

    random = np.random.default_rng(0)
    return ({"input": random.standard_normal((rows, 1024), np.float32)} for _ in range(count))


def session(path: str) -> Any:
    return library("onnxruntime").InferenceSession(path, providers=["CPUExecutionProvider"])


def run_once(options: list[str], name: str) -> Callable[[], Any]:
    path = str(models.weights_file())
    if name == "fastonnx":
        return partial(run_command, "run", path, *options)
    return lambda: [session(path).run(None, each) for each in feeds(1, 2)]


def compare_samples(count: int, name: str) -> Callable[[], Any]:
    path = str(models.weights_file(8))
    if name == "fastonnx":
        compare = library(name, "compare").compare
        return lambda: {"passed": compare(path, path, feeds(count, 256)).passes()}
    import numpy as np

    def script() -> Any:
        """What a script does: both models loaded, and one norm for each batch."""
        first, second = session(path), session(path)
        pairs = ((first.run(None, each)[0], second.run(None, each)[0]) for each in feeds(count, 256))
        return max(np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in pairs)

    return script


job("run, the command: 1 GiB", peers=("onnxruntime",), needs=(models.weights_file,))(partial(run_once, []))
job("run --profile --values '*': 1 GiB", peers=(), needs=(models.weights_file,))(
    partial(run_once, ["--profile", "--values", "*"])
)
for samples in (30, 300):
    job(
        f"compare: {samples} batches of 1 MiB",
        peers=("onnxruntime",),
        needs=(partial(models.weights_file, 8),),
    )(partial(compare_samples, samples))
