"""Loading, saving and converting a model with 1 GiB of weights, and one with 20,000 small tensors."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

inline_file = models.weights_file
external_file = partial(models.weights_file, external=True)


def many_tensors_file() -> Path:
    onnx = library("fastonnx")

    def write(path: Path) -> None:
        onnx.save(onnx.load(models.graph_file()), path, save_as_external_data=True, size_threshold=0)

    return models.cached("graph-100000-external.onnx", write)


def output() -> Path:
    folder = tempfile.mkdtemp(dir=models.FOLDER)
    atexit.register(shutil.rmtree, folder)
    return Path(folder, "out.onnx")


def load(source: Callable[[], Path], name: str, **ours: Any) -> Callable[[], Any]:
    """onnx has no `mmap`, so it loads in the only way that it can."""
    onnx, path, options = library(name), source(), ours if name == "fastonnx" else {}
    return lambda: onnx.load(path, **options)  # The first use of `load` imports its module, which is timed too.


def edit(source: Callable[[], Path], name: str, replace: bool = False, **options: Any) -> Callable[[], Any]:
    onnx = library(name)
    path, target = source(), output()
    if replace:
        shutil.copyfile(path, target)

    def run() -> None:
        model = onnx.load(path)
        model.graph.node[2].op_type = "Tanh"
        onnx.save(model, target, **options)

    return run


def convert(source: Callable[[], Path], name: str, external: bool) -> Callable[[], Any]:
    """The command, with its imports, against the two calls that do the same in onnx."""
    path, target = source(), output()
    if name != "fastonnx":
        onnx = library(name)
        return lambda: onnx.save(onnx.load(path), target, save_as_external_data=external)

    def run() -> None:
        from fastonnx.cli import main

        if main(["convert", str(path), str(target), "--external-data" if external else "--inline"]):
            raise RuntimeError("the command failed")

    return run


def add(title: str, prepare: Callable[..., Any], source: Callable[[], Path], **options: Any) -> None:
    job(title, needs=(source,))(partial(prepare, source, **options))


add("load 1 GiB", load, inline_file)
add("load 1 GiB of external data", load, external_file)
add("load 1 GiB with mmap=True", load, inline_file, mmap=True)
add("load 1 GiB of external data with mmap=True", load, external_file, mmap=True)
add("load 1 GiB, edit one node, save", edit, inline_file)
add("the same, replacing a file (only fastonnx waits for the disk)", edit, inline_file, replace=True)
add("the same, with external data", edit, external_file, save_as_external_data=True)
add("convert 1 GiB to external data", convert, inline_file, external=True)
add("convert 1 GiB to inline", convert, external_file, external=False)
add("load 100,000 nodes", load, models.graph_file)
add("load 20,000 small external tensors", load, many_tensors_file)
add("load, edit and save them", edit, many_tensors_file, save_as_external_data=True, size_threshold=0)
