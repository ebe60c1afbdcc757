"""Reading and writing the text forms."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

FORMATS = ("onnxtxt", "textproto", "json")


def as_text(source: Callable[[], Path], format: str) -> Path:
    """The model in a text form. Both libraries read this same file."""
    onnx = library("fastonnx")
    return models.cached(f"{source().stem}.{format}", lambda path: onnx.save(onnx.load(source()), path, format=format))


def serializer(name: str, format: str) -> Any:
    import numpy  # noqa: F401 - both libraries need it, and its import is not the job

    warnings.simplefilter("ignore")  # onnx calls onnxtxt experimental
    onnx = library(name, "serialization")
    chosen = onnx.serialization.registry.get(format)
    chosen.deserialize_proto(chosen.serialize_proto(models.build_graph(onnx, 10)), onnx.ModelProto())  # late imports
    return chosen


def write(source: Callable[[], Path], format: str, name: str) -> Callable[[], Any]:
    return partial(serializer(name, format).serialize_proto, library(name).load(source()))


def read(source: Callable[[], Path], format: str, name: str) -> Callable[[], Any]:
    text = as_text(source, format).read_bytes()
    return partial(serializer(name, format).deserialize_proto, text, library(name).ModelProto())


def to_string(source: Callable[[], Path], name: str) -> Callable[[], Any]:
    return partial(str, library(name).load(source()))


SOURCES = {
    "100,000 nodes": partial(models.graph_file, 100_000),
    "4 MiB of weights": partial(models.weights_file, 4),
}

for size, source in SOURCES.items():
    for format in FORMATS:
        job(f"write {format}: {size}", needs=(source,))(partial(write, source, format))
        job(f"read {format}: {size}", needs=(partial(as_text, source, format),))(partial(read, source, format))
    job(f"str(model): {size}", needs=(source,))(partial(to_string, source))
