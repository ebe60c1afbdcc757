"""Loading, optimising and saving, beside the peers; and what that does to a run in ONNX Runtime."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
import real_models
from harness import job, library

PEERS = {
    "onnxslim": ("onnxslim", lambda tool, model: tool.slim(model)),
    "onnxsim": ("onnxsim", lambda tool, model: tool.simplify(model)[0]),
    "onnxscript": ("onnxscript.optimizer", lambda tool, model: tool.optimize(model)),
}
RUNS = 20


def real_file(name: str) -> Path:
    """As it was published or exported."""
    return models.cached(f"real-{name}.onnx", lambda path: library("fastonnx").save(real_models.MAKERS[name](), path))


def optimize(file: Callable[[], Path], mmap: bool, name: str) -> Callable[[], Any]:
    target = models.FOLDER / f"optimized-by-{name}.onnx"
    if name == "fastonnx":
        onnx = library(name, "optimizer")
        load, call = partial(onnx.load, mmap=mmap), onnx.optimizer.optimize
    else:
        onnx = library("onnx")
        load, call = onnx.load, partial(PEERS[name][1], library(PEERS[name][0]))

    def run() -> dict[str, str]:
        result = call(load(file()))
        onnx.save(result, target)
        nodes = sum(node.op_type != "Constant" for node in result.graph.node)
        return {"nodes": f"{nodes:,}", "size": f"{target.stat().st_size / 1e6:,.2f} MB"}

    return run


def run_once_optimized(model: str, name: str) -> Callable[[], Any]:
    """At the runtime's default level, on one thread, on seeded inputs."""
    fastonnx, runtime = library("fastonnx", "optimizer", "compare"), library("onnxruntime")
    loaded = fastonnx.load(real_file(model))
    feeds = fastonnx.compare.Baseline(loaded).samples[0].feeds
    if model == "Piper":  # Without its noise, which decides how long the speech is.
        feeds["scales"][:] = 0, 1, 0
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    runtime.set_seed(0)
    chosen = fastonnx.optimizer.optimize(loaded) if name == "fastonnx" else loaded
    session = runtime.InferenceSession(chosen.SerializeToString(), options)
    session.run(None, feeds)
    runs = 3 if model in ("Kokoro", "Piper") else RUNS
    return lambda: [session.run(None, feeds) for _ in range(runs)]


for model in real_models.MAKERS:
    file = partial(real_file, model)
    peers = tuple(peer for peer in PEERS if (model, peer) != ("Piper", "onnxscript"))  # That takes a minute.
    job(f"optimise {model}", peers=peers, needs=(file,))(partial(optimize, file, False))
for model in real_models.MAKERS:
    needs = (partial(real_file, model),)
    job(f"run {model} optimised, in ONNX Runtime", peers=("original",), needs=needs)(partial(run_once_optimized, model))

job("optimise 100,000 nodes", peers=(), needs=(models.graph_file,))(partial(optimize, models.graph_file, False))
job("optimise 1 GiB of weights, mapped", peers=(), needs=(models.weights_file,))(
    partial(optimize, models.weights_file, True)
)
