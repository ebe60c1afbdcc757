"""Checking large graphs and large weights, and diagnosing a model in which everything is wrong."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

NODES = 100_000


def on_message(make: Callable[[], Path], name: str, **options: bool) -> Callable[[], Any]:
    # Reaching `checker` is part of the job, since fastonnx imports it on first use.
    onnx = library(name)
    model = onnx.load(make())
    return lambda: onnx.checker.check_model(model, **options)


def on_path(make: Callable[[], Path], name: str, imported: tuple[str, ...] = ("checker",)) -> Callable[[], Any]:
    onnx, path = library(name, *imported), make()
    return lambda: onnx.checker.check_model(path)


def branches_file() -> Path:
    def write(path: Path) -> None:
        onnx = library("fastonnx")
        helper, model = onnx.helper, models.build_graph(onnx, 10)
        model.graph.input.append(helper.make_tensor_value_info("flag", onnx.TensorProto.BOOL, []))
        inner = helper.make_node("Relu", ["input"], ["inner"])
        branch = helper.make_graph([inner], "branch", [], [helper.make_empty_tensor_value_info("inner")])
        for number in range(5_000):
            node = helper.make_node("If", ["flag"], [f"chosen_{number}"], then_branch=branch, else_branch=branch)
            model.graph.node.append(node)
        onnx.save(model, path)

    return models.cached("branches-10000.onnx", write)


def diagnose(nodes: int, misspelt: bool, name: str) -> Callable[[], Any]:
    onnx = library(name)
    model = onnx.load(models.graph_file(nodes))
    for node in model.graph.node if misspelt else ():
        node.input[0] += "x"
    model = onnx.load_from_string(model.SerializeToString())
    return lambda: {"problems": len(onnx.checker.diagnose(model))}


external_file = partial(models.weights_file, external=True)
for title, prepare, make in [
    ("check_model: 100,000 nodes", on_message, models.graph_file),
    ("check_model: 1,000,000 nodes", on_message, partial(models.graph_file, 1_000_000)),
    ("check_model: 100,000 different constants", on_message, models.constants_file),
    ("check_model: 10,000 subgraphs of one node", on_message, branches_file),
    ("check_model, full: 100,000 nodes", partial(on_message, full_check=True), models.graph_file),
    ("check_model: 1 GiB", on_message, models.weights_file),
    ("check_model, full: 1 GiB", partial(on_message, full_check=True), models.weights_file),
    ("check_model by path: 1 GiB", on_path, models.weights_file),
    ("check_model by path, with the checker's import: 1 GiB", partial(on_path, imported=()), models.weights_file),
    ("check_model by path: 1 GiB of external data", on_path, external_file),
]:
    job(title, needs=(make,))(partial(prepare, make))

job("diagnose: 100,000 sound nodes", peers=(), needs=(models.graph_file,))(partial(diagnose, 100_000, False))
needs = (partial(models.graph_file, NODES),)
job(f"diagnose: {NODES:,} misspelt inputs", peers=(), needs=needs)(partial(diagnose, NODES, True))
