"""Opening a model as a graph, writing it back, and rewriting it, beside onnx-ir and onnxscript."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

NODES = 100_000
LAYER = """layer (float[batch,8] x) => (float[batch,8] y) {
    normal = LayerNormalization<epsilon = 1e-5>(x, scale)
    up = MatMul(normal, weight)
    scaled = Div(up, root)
    erf = Erf(scaled)
    shifted = Add(erf, one)
    gated = Mul(up, shifted)
    active = Mul(gated, half)
    down = MatMul(active, weight)
    weighted = Mul(down, scale)
    y = Add(x, weighted)
}"""


def gelu_file(nodes: int) -> Path:
    """Layers of ten nodes, each with a spelled-out Gelu."""

    def write(path: Path) -> None:
        import numpy as np

        onnx = library("fastonnx")
        model, layer = models.build_graph(onnx, nodes), onnx.parser.parse_graph(LAYER)
        del model.graph.node[:]
        for name, number in {"root": math.sqrt(2), "one": 1, "half": 0.5}.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(number), name))
        for n in range(nodes // 10):
            names = {node.output[0]: f"/layers.{n}/{node.output[0]}_output_0" for node in layer.node}
            names |= {"scale": f"layers.{n}.scale", "weight": f"layers.{n}.weight", "y": f"/layers.{n}/Add_output_0"}
            names["x"] = f"/layers.{n - 1}/Add_output_0" if n else "input"
            for node in layer.node:
                inputs, [output] = [names.get(name, name) for name in node.input], node.output
                made = model.graph.node.add(input=inputs, output=[names[output]], name=f"/layers.{n}/{output}")
                made.MergeFrom(onnx.NodeProto(op_type=node.op_type, attribute=node.attribute))
        onnx.save(model, path)

    return models.cached(f"gelu-{nodes}.onnx", write)


def round_trip(nodes: int, edited: bool, name: str) -> Callable[[], Any]:
    """From a parsed message to objects and back to a message."""
    if name == "fastonnx":
        model_class = library(name, "graph").graph.Model
        read, write, model = model_class, model_class.to_proto, library(name).load(models.graph_file(nodes))
    else:
        ir = library(name)
        read, write, model = ir.from_proto, ir.to_proto, library("onnx").load(models.graph_file(nodes))

    def run() -> Any:
        opened = read(model)
        if edited:
            opened.graph.inputs[0].name = "renamed"
        return write(opened)

    return run


def erf_gelu(op: Any, x: Any) -> Any:
    return x * (op.Erf(x / math.sqrt(2)) + 1) * 0.5


def gelu(op: Any, x: Any) -> Any:
    return op.Gelu(x)


def rewrite(nodes: int, name: str) -> Callable[[], Any]:
    """From message to message, by each library's one call. Both remove the constants that are no longer read."""
    if name == "fastonnx":
        fastonnx = library(name, "rewrite", "numpy_helper")
        model, rule = fastonnx.load(gelu_file(nodes)), fastonnx.rewrite.Rule(erf_gelu, gelu)
        return lambda: {"nodes left": fastonnx.rewrite.apply(model, [rule]) and len(model.graph.node)}
    rewriter = library(name, "rewriter").rewriter
    model, rule = library("onnx").load(gelu_file(nodes)), rewriter.RewriteRule(erf_gelu, gelu)
    return lambda: {"nodes left": len(rewriter.rewrite(model, [rule]).graph.node)}


needs = (partial(models.graph_file, NODES), partial(gelu_file, NODES))
for title, edited in (("open and write back", False), ("open, rename an input, write back", True)):
    job(f"{title}: {NODES:,} nodes", peers=("onnx_ir",), needs=needs)(partial(round_trip, NODES, edited))
title = f"rewrite {NODES // 10:,} matches: {NODES:,} nodes"
job(title, peers=("onnxscript",), needs=needs)(partial(rewrite, NODES))
