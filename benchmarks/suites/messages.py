"""Parsing, walking, editing and building a graph of 100,000 nodes, and how that grows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import models
from harness import job, library


def walk(model: Any) -> int:
    """Read every node's name, type, inputs, outputs and attributes."""
    total = 0
    for node in model.graph.node:
        total += len(node.name) + len(node.op_type) + len(list(node.input)) + len(list(node.output))
        for attribute in node.attribute:
            total += len(attribute.name)
            kind = attribute.type
            if kind == 1:
                total += attribute.f > 0
            elif kind == 2:
                total += attribute.i
            elif kind == 7:
                total += len(list(attribute.ints))
    return total


def parser(name: str, nodes: int) -> Callable[[], Any]:
    return partial(library(name).ModelProto.FromString, models.graph_file(nodes).read_bytes())


def parse_and_walk(nodes: int, name: str) -> Callable[[], Any]:
    parse = parser(name, nodes)

    def run() -> Any:
        model = parse()
        walk(model)
        return model

    return run


def walk_again(nodes: int, name: str) -> Callable[[], Any]:
    return partial(walk, parse_and_walk(nodes, name)())


def rename(nodes: int, name: str) -> Callable[[], Any]:
    parse = parser(name, nodes)

    def run() -> Any:
        model = parse()
        for node in model.graph.node:
            node.name = "renamed" + node.name
        return model, model.SerializeToString()

    return run


def build(nodes: int, name: str) -> Callable[[], Any]:
    import numpy  # noqa: F401 - both libraries need it, and its import is not the job

    onnx = library(name, "helper", "numpy_helper")
    return lambda: models.build_graph(onnx, nodes).SerializeToString()


@job("import, beyond numpy's")
def import_library(name: str) -> Callable[[], Any]:
    import numpy  # noqa: F401

    return lambda: library(name, "helper", "numpy_helper").load


for title, prepare, size in [
    ("parse", lambda nodes, name: parser(name, nodes), 100_000),
    ("parse and walk", parse_and_walk, 100_000),
    ("parse and walk", parse_and_walk, 1_000_000),
    ("walk again", walk_again, 100_000),
    ("parse, rename every node, serialise", rename, 100_000),
    ("build and serialise", build, 100_000),
]:
    job(f"{title}: {size:,} nodes", needs=(partial(models.graph_file, size),))(partial(prepare, size))
