"""Shape inference. Unless a row says otherwise, it times a process's first call, on a freshly loaded model.

The rows for real models need onnxruntime, sympy and onnx-shape-inference, and what real_models.py needs.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
import real_models
from harness import job, library

SYMBOLIC_PEERS = ("onnxruntime", "onnx-shape-inference")


def infer(file: Callable[[], Path], name: str, **options: bool) -> Callable[[], Any]:
    onnx = library(name, "shape_inference")
    return partial(onnx.shape_inference.infer_shapes, onnx.load(file()), **options)


def infer_again(name: str) -> Callable[[], Any]:
    onnx = library(name, "shape_inference")
    return partial(onnx.shape_inference.infer_shapes, infer(models.graph_file, name)())


def infer_symbolically(file: Callable[[], Path], name: str) -> Callable[[], Any]:
    """Each tool starts from its own form of the model, so that no conversion is timed."""
    if name == "onnxruntime":
        from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

        model = library("onnx").load(file())
        os.chdir(models.FOLDER)  # When it fails, it saves the model in the current folder.
        return partial(SymbolicShapeInference.infer_shapes, model, auto_merge=True)
    if name == "onnx-shape-inference":
        return partial(library("onnx_shape_inference").infer_symbolic_shapes, library("onnx_ir").load(file()))
    return infer(file, name, data_prop=True)


def infer_symbolically_again(file: Callable[[], Path], name: str) -> Callable[[], Any]:
    """With whatever a tool imports or caches on its first call already in place."""
    infer_symbolically(file, name)()
    return infer_symbolically(file, name)


def infer_tiny_models(name: str) -> Callable[[], Any]:
    """As tools do that infer a graph node by node: the fixed cost of a call."""
    onnx = library(name, "shape_inference", "parser")
    text = '<ir_version: 10, opset_import: ["": 21]> g (float[n, 8] x, float[8, %d] w) => (y) { y = MatMul(x, w) }'
    tiny = [onnx.parser.parse_model(text % width) for width in range(1, 10_001)]
    return lambda: [onnx.shape_inference.infer_shapes(model) for model in tiny]


def infer_nodes(name: str) -> Callable[[], Any]:
    """As onnxscript's optimiser does."""
    onnx = library(name, "shape_inference", "helper", "defs")
    make_type, node = onnx.helper.make_tensor_type_proto, onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
    schema = onnx.defs.get_schema("MatMul", 21)
    types = [{"x": make_type(1, ["n", 8]), "w": make_type(1, [8, width])} for width in range(1, 10_001)]
    return lambda: [onnx.shape_inference.infer_node_outputs(schema, node, each) for each in types]


def save_chain(path: Path, nodes: list[Any], shapes: dict[str, list[Any]]) -> None:
    """`shapes` are those of the inputs. The last node makes the output."""
    onnx = library("fastonnx")
    helper, real = onnx.helper, onnx.TensorProto.FLOAT
    inputs = [helper.make_tensor_value_info(name, real, shape) for name, shape in shapes.items()]
    graph = helper.make_graph(
        nodes, "main_graph", inputs, [helper.make_tensor_value_info(nodes[-1].output[0], real, None)]
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)


def irregular_file(nodes: int = 100_000) -> Path:
    """A chain in which each layer has a width of its own, so that no operator meets the same types twice."""
    helper = library("fastonnx").helper

    def write(path: Path) -> None:
        made, x = [], "input"
        for layer in range(nodes // 5):
            a, b, c, d, y = (f"/layers.{layer}/{part}_output_0" for part in ("Concat", "Relu", "Mul", "Softmax", "Add"))
            made += [
                helper.make_node("Concat", [x, "column"], [a], axis=-1),
                helper.make_node("Relu", [a], [b]),
                helper.make_node("Mul", [b, "column"], [c]),
                helper.make_node("Softmax", [c], [d], axis=-1),
                helper.make_node("Add", [a, d], [y]),
            ]
            x = y
        save_chain(path, made, {name: ["batch", "sequence", 1] for name in ("input", "column")})

    return models.cached(f"irregular-{nodes}.onnx", write)


def convolutions_file(nodes: int = 20_000) -> Path:
    """An image that grows in each layer, so that the costliest rules run for every node."""
    helper = library("fastonnx").helper

    def write(path: Path) -> None:
        made, x = [], "image"
        for layer in range(nodes // 4):
            a, b, c, y = (f"/layers.{layer}/{part}_output_0" for part in ("Conv", "Relu", "Transpose", "MaxPool"))
            made += [
                helper.make_node("Conv", [x, "weight"], [a], kernel_shape=[3, 3], pads=[2, 2, 2, 2]),
                helper.make_node("Relu", [a], [b]),
                helper.make_node("Transpose", [b], [c], perm=[0, 1, 3, 2]),
                helper.make_node("MaxPool", [c], [y], kernel_shape=[2, 2]),
            ]
            x = y
        shapes = {"image": ["batch", 4, 8, 9], "weight": [4, 4, 3, 3]}
        save_chain(path, made, shapes)

    return models.cached(f"convolutions-{nodes}.onnx", write)


def linear_file(nodes: int = 20_000) -> Path:
    """Linear layers that widen, whose weights are inputs, so that each has two new types to read as well."""
    helper = library("fastonnx").helper

    def write(path: Path) -> None:
        made, shapes, x = [], {"input": ["batch", 8]}, "input"
        for layer in range(nodes // 4):
            w, b, *hidden, y = (f"/layers.{layer}/{part}" for part in ("w", "b", "MatMul", "Add", "Relu", "Norm"))
            shapes |= {w: [8 + layer, 9 + layer], b: [9 + layer]}
            made += [
                helper.make_node("MatMul", [x, w], hidden[:1]),
                helper.make_node("Add", [hidden[0], b], hidden[1:2]),
                helper.make_node("Relu", hidden[1:2], hidden[2:]),
                helper.make_node("LayerNormalization", [hidden[2], b], [y]),
            ]
            x = y
        save_chain(path, made, shapes)

    return models.cached(f"linear-{nodes}.onnx", write)


def add(title: str, file: Callable[[], Path], **options: bool) -> None:
    job(title, needs=(file,))(partial(infer, file, **options))


add("infer 100,000 nodes", models.graph_file)
add("infer 100,000 nodes, strict, with types checked", models.graph_file, check_type=True, strict_mode=True)
job("infer 100,000 nodes that have their shapes already", needs=(models.graph_file,))(infer_again)
add("infer 100,000 nodes with no repeated layers", irregular_file)
add("infer 20,000 nodes of convolutions, no size repeated", convolutions_file)
add("infer 20,000 nodes of linear layers, no width repeated", linear_file)
add("infer 100,000 different constants", models.constants_file)
job("infer 10,000 different models of one node")(infer_tiny_models)
job("infer_node_outputs for 10,000 different nodes")(infer_nodes)
add("infer 1 GiB of weights", models.weights_file)

for model in real_models.MAKERS:
    bare = partial(real_models.bare_file, model)
    job(f"formulas for {model}", peers=SYMBOLIC_PEERS, needs=(bare,))(partial(infer_symbolically, bare))
for model in ("MiniLM", "Llama-script", "ResNet-dynamo"):
    bare = partial(real_models.bare_file, model)
    job(f"{model} a second time", peers=SYMBOLIC_PEERS, needs=(bare,))(partial(infer_symbolically_again, bare))
    add(f"{model}, beside onnx, which finds no formulas", bare, data_prop=True)
