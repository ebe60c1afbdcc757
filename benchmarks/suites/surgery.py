"""Extracting, prefixing, merging, inlining and editing, on many nodes and on many weights."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

NODES = 100_000
MODULES = ("checker", "compose", "inliner", "shape_inference", "utils")


def loaded(name: str, path: Path) -> tuple[Any, Any]:
    onnx = library(name, *MODULES)
    onnx.checker.check_model(onnx.shape_inference.infer_shapes(models.build_graph(onnx, 10)))  # finishes lazy imports
    return onnx, onnx.load(path)


def layer_output(layer: int) -> str:
    return f"/layers.{layer}/Add_output_0"


def functions_file(nodes: int) -> Path:
    """A chain of calls of one ten-node function, which takes an attribute."""
    onnx = library("fastonnx", "helper")
    helper = onnx.helper

    def write(path: Path) -> None:
        layer = models.build_graph(onnx, 10).graph
        [slope] = layer.node[2].attribute
        slope.ClearField("f")
        slope.ref_attr_name = "slope"
        model = models.build_graph(onnx, nodes)
        inputs = ["input", *(tensor.name for tensor in layer.initializer)]
        model.functions.append(
            helper.make_function("local", "Layer", inputs, [layer_output(0)], layer.node, model.opset_import, ["slope"])
        )
        model.opset_import.add(domain="local", version=1)
        del model.graph.node[:]
        for n in range(nodes // 10):
            inputs = [layer_output(n - 1) if n else "input", f"layers.{n}.weight", f"layers.{n}.scale"]
            call = helper.make_node("Layer", inputs, [layer_output(n)], f"/layers.{n}", domain="local", slope=0.1)
            model.graph.node.append(call)
        onnx.save(model, path)

    return models.cached(f"functions-{nodes}.onnx", write)


def extract(file: Callable[[], Path], layers: int, parts: int, name: str) -> Callable[[], Any]:
    """Cuts the middle half into `parts`. The shapes are inferred beforehand, because onnx needs that."""
    onnx, model = loaded(name, file())
    model = onnx.shape_inference.infer_shapes(model)
    cuts = [layer_output(layers // 4 + layers // 2 * part // parts) for part in range(parts + 1)]

    def run() -> Any:
        extractor = onnx.utils.Extractor(model)
        return [extractor.extract_model([cuts[part]], [cuts[part + 1]]) for part in range(parts)]

    return run


def extract_file(file: Callable[[], Path], layers: int, name: str) -> Callable[[], Any]:
    onnx, _ = loaded(name, models.graph_file(10))
    source, target = file(), models.FOLDER / f"extracted-by-{name}.onnx"

    def run() -> None:
        onnx.utils.extract_model(source, target, [layer_output(layers // 4)], [layer_output(layers // 2)])
        target.unlink()

    return run


def add_prefix(file: Callable[[], Path], name: str) -> Callable[[], Any]:
    onnx, model = loaded(name, file())
    return partial(onnx.compose.add_prefix, model, "encoder/")


def merge(file: Callable[[], Path], name: str) -> Callable[[], Any]:
    onnx, model = loaded(name, file())
    io_map = [(model.graph.output[0].name, "input")]
    return partial(onnx.compose.merge_models, model, model, io_map, prefix1="first/", prefix2="second/")


def inline(file: Callable[[], Path], name: str) -> Callable[[], Any]:
    onnx, model = loaded(name, file())
    return partial(onnx.inliner.inline_local_functions, model)


def edit(nodes: int, name: str) -> Callable[[], Any]:
    """Bypasses every Cast, puts a Relu after every Tanh and renames every Add's output, one edit at a time."""
    onnx, model = loaded(name, models.graph_file(nodes))
    editing, make_node = onnx.editing, onnx.helper.make_node

    def run() -> None:
        index = editing.ValueIndex(model.graph)
        for node in list(model.graph.node):
            value = node.output[0]
            if node.op_type == "Cast":
                index.replace_uses(value, node.input[0])
            elif node.op_type == "Tanh":
                index.add_node(make_node("Relu", [value], [value + "/positive"]))
                index.replace_uses(value, value + "/positive")
            elif node.op_type == "Add":
                index.rename(value, value + "/sum")
        editing.remove_dead_nodes(model.graph)
        editing.sort_topologically(model.graph)

    return run


graph, calls = partial(models.graph_file, NODES), partial(functions_file, NODES)
for title, prepare in [
    ("extract half", partial(extract, graph, NODES // 10, 1)),
    ("extract 100 parts", partial(extract, graph, NODES // 10, 100)),
    ("extract_model, file to file", partial(extract_file, graph, NODES // 10)),
    ("add_prefix", partial(add_prefix, graph)),
    ("merge_models with itself", partial(merge, graph)),
    ("inline", partial(inline, calls)),
]:
    job(f"{title}: {NODES:,} nodes", needs=(graph, calls))(prepare)
job(f"edit three nodes in ten: {NODES:,} nodes", peers=(), needs=(graph,))(partial(edit, NODES))

weights = partial(models.weights_file, 256)
for title, prepare in [
    ("extract half", partial(extract, weights, 64, 1)),
    ("extract_model, file to file", partial(extract_file, weights, 64)),
    ("add_prefix", partial(add_prefix, weights)),
    ("merge_models with itself", partial(merge, weights)),
    ("inline", partial(inline, weights)),
]:
    job(f"{title}: 256 MiB of weights", needs=(weights,))(prepare)
