"""Opening a model as a graph, writing it back, and rewriting it, beside onnx-ir and onnxscript."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import models
from harness import job, library


def round_trip(nodes: int, edited: bool, name: str) -> Callable[[], Any]:
    """From a parsed message to objects and back to a message."""
    if name == "fastonnx":
        fastonnx = library(name, "graph")
        read, write, model = (
            fastonnx.graph.Model,
            fastonnx.graph.Model.to_proto,
            fastonnx.load(models.graph_file(nodes)),
        )
    else:
        ir = library(name)
        read, write, model = ir.from_proto, ir.to_proto, library("onnx").load(models.graph_file(nodes))

    def run() -> Any:
        opened = read(model)
        if edited:
            opened.graph.inputs[0].name = "renamed"
        return write(opened)

    return run


def pattern(op: Any, x: Any, y: Any, scale: Any) -> Any:
    return op.Add(x, op.Tanh(op.Mul(y, scale)))


def replacement(op: Any, x: Any, y: Any, scale: Any) -> Any:
    return op.Sub(x, op.Tanh(op.Mul(op.Neg(y), scale)))


def rewrite(nodes: int, name: str) -> Callable[[], Any]:
    """From message to message, with one match in each ten nodes."""
    if name == "fastonnx":
        fastonnx = library(name, "rewrite")
        model, rule = fastonnx.load(models.graph_file(nodes)), fastonnx.rewrite.Rule(pattern, replacement)
        return lambda: {"matches": fastonnx.rewrite.apply(model, [rule])}
    ir, rewriter = library("onnx_ir"), library(name, "rewriter").rewriter
    model, rules = library("onnx").load(models.graph_file(nodes)), [rewriter.RewriteRule(pattern, replacement)]

    def run() -> Any:
        opened = ir.from_proto(model)
        count = rewriter.RewriteRuleSet(rules).apply_to_model(opened)
        ir.to_proto(opened)
        return {"matches": count}

    return run


for size in (10_000, 100_000):
    needs = (partial(models.graph_file, size),)
    for title, edited in (("open and write back", False), ("open, rename an input, write back", True)):
        job(f"{title}: {size:,} nodes", target="5x", peers=("onnx_ir",), needs=needs)(partial(round_trip, size, edited))
    title = f"rewrite {size // 10:,} matches: {size:,} nodes"
    job(title, target="10x", peers=("onnxscript",), needs=needs)(partial(rewrite, size))
