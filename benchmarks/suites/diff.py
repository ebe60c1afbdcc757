"""`fastonnx diff` on the 1 GiB model, and `diff` on large graphs."""

from __future__ import annotations

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

NODES = 100_000


def changed_file(stride: int) -> Path:
    """The 1 GiB model with one in every `stride` values of each weight changed."""

    def write(path: Path) -> None:
        onnx = library("fastonnx")
        model = onnx.load(models.weights_file(), mmap=True)
        for tensor in model.graph.initializer:
            values = onnx.numpy_helper.to_array(tensor).flatten()
            values[stride // 3 :: stride] *= 1.01
            tensor.raw_data = values.tobytes()
        onnx.save(model, path)

    return models.cached(f"weights-1024-changed-{stride}.onnx", write)


def compare_weights(other: Callable[[], Path], name: str) -> Callable[[], Any]:
    paths = [str(models.weights_file()), str(other())]
    if name == "fastonnx":
        return partial(run_command, paths)
    import numpy as np

    onnx = library(name, "numpy_helper")

    def run() -> Any:
        """What a script does with onnx: it pairs the weights by position, and ignores the graph."""
        first, second = (map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer) for path in paths)
        pairs = ((x, y) for x, y in zip(first, second, strict=True) if not np.array_equal(x, y))
        return [(np.abs(x - y).max(), np.linalg.norm(x - y) / np.linalg.norm(x)) for x, y in pairs]

    return run


def run_command(paths: list[str]) -> dict[str, Any]:
    """In the job's own process, imports included, so that the peak is that of the whole command."""
    from fastonnx.cli import main

    return {"status": main(["diff", *paths])}


def rename(graph: Any) -> None:
    kept = {info.name for info in (*graph.input, *graph.output)}
    for node in graph.node:
        node.name = ""
        for names in (node.input, node.output):
            names[:] = [name if name in kept else name[::-1] for name in names]
    for tensor in graph.initializer:
        tensor.name = tensor.name[::-1]


def shuffle(graph: Any) -> None:
    generator = random.Random(0)
    for field in (graph.node, graph.initializer):
        field.sort(key=lambda _: generator.random())


def insert(count: int, graph: Any) -> None:
    for number, position in enumerate(random.Random(0).sample(range(len(graph.node)), count)):
        outputs, inner = graph.node[position].output, f"inserted.{number}"
        graph.node.add(op_type="Relu", input=[inner], output=list(outputs))
        outputs[0] = inner


def rewrite(graph: Any) -> None:
    """Every node gets a random one of the graph's operators, so that nothing lines up."""
    generator, operators = random.Random(0), sorted({node.op_type for node in graph.node})
    for node in graph.node:
        node.op_type = generator.choice(operators)


def rewire(graph: Any) -> None:
    """Every node reads the value before it and perhaps another recent one, so that the edges differ too."""
    generator, recent = random.Random(0), [graph.input[0].name]
    for node in graph.node:
        node.input[:] = [recent[-1], *generator.choices(recent, k=generator.randrange(2))]
        recent = [*recent[-5:], node.output[0]]


def compare_graphs(nodes: int, edits: list[Callable[[Any], None]], name: str) -> Callable[[], Any]:
    onnx = library(name, "diff")
    first, second = (onnx.load(models.graph_file(nodes)) for _ in range(2))
    for edit in edits:
        edit(second.graph)
    second = onnx.load_from_string(second.SerializeToString())
    return lambda: {"changes": len(onnx.diff(first, second))}


for title, other in [
    ("equal, one with external data", partial(models.weights_file, external=True)),
    ("one value of each matrix changed", partial(changed_file, 1 << 20)),
    ("every value changed", partial(changed_file, 1)),
]:
    job(f"diff, the command: 1 GiB, {title}", needs=(models.weights_file, other))(partial(compare_weights, other))

for title, edits in [
    ("equal", []),
    ("renamed", [rename]),
    ("renamed and shuffled", [rename, shuffle]),
    ("renamed, shuffled, 1 inserted", [partial(insert, 1), rename, shuffle]),
    ("renamed, shuffled, 100 inserted", [partial(insert, 100), rename, shuffle]),
    ("renamed, operators at random", [rewrite, rename]),
    ("unrelated", [rewrite, rewire, rename]),
]:
    needs = (partial(models.graph_file, NODES),)
    job(f"diff: {NODES:,} nodes, {title}", peers=(), needs=needs)(partial(compare_graphs, NODES, edits))
