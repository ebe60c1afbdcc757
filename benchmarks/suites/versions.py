"""Converting between opsets, and building graphs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library


def old_file(nodes: int) -> Path:
    """A graph of opset 11 in which four nodes of ten must be rewritten for opset 21, and Softmax needs a shape."""

    def write(path: Path) -> None:
        onnx = library("fastonnx")
        model = models.build_graph(onnx, 10)
        model.ir_version, model.opset_import[0].version = 6, 11
        del model.graph.node[:]
        x = "input"
        for layer in range(nodes // 10):
            y = x
            for op_type, others, attributes in [
                ("ReduceMean", [], {"axes": [-1]}),
                ("Sub", [x], {}),
                ("MatMul", ["layers.0.weight"], {}),
                ("Unsqueeze", [], {"axes": [1]}),
                ("Softmax", [], {"axis": 3}),
                ("Squeeze", [], {"axes": [1]}),
                ("Mul", ["layers.0.scale"], {}),
                ("ReduceSum", [], {"axes": [2]}),
                ("Tanh", [], {}),
                ("Add", [x], {}),
            ]:
                name = f"/layers.{layer}/{op_type}"
                model.graph.node.append(onnx.helper.make_node(op_type, [y, *others], [f"{name}_0"], name, **attributes))
                y = f"{name}_0"
            x = y
        model.graph.output[0].name = x
        onnx.save(model, path)

    return models.cached(f"opset-11-{nodes}.onnx", write)


def convert(make: Callable[[], Path], target: int, name: str) -> Callable[[], Any]:
    onnx = library(name)
    model = onnx.load(make())
    return lambda: onnx.version_converter.convert_version(model, target)


def build(nodes: int, name: str) -> Callable[[], Any]:
    """The same chain, with every shape known at the end: from the builder, or from `helper` and `infer_shapes`."""
    import numpy as np

    onnx = library(name)
    weight = np.ones((models.WIDTH, models.WIDTH), np.float32)

    def with_builder(nodes: int) -> Any:
        g = onnx.builder.GraphBuilder(opset=21)
        x = g.input("x", np.float32, ["batch", models.WIDTH])
        for _ in range(nodes // 4):
            x = g.Add(x, g.Softmax(g.Relu(g.MatMul(x, weight)), axis=-1))
        g.output(x)
        return g.model()

    def with_helper(nodes: int) -> Any:
        helper, made, x = onnx.helper, [], "x"
        for layer in range(nodes // 4):
            made.append(helper.make_node("MatMul", [x, "w"], [f"m{layer}"]))
            made.append(helper.make_node("Relu", [f"m{layer}"], [f"r{layer}"]))
            made.append(helper.make_node("Softmax", [f"r{layer}"], [f"s{layer}"], axis=-1))
            made.append(helper.make_node("Add", [x, f"s{layer}"], [f"a{layer}"]))
            x = f"a{layer}"
        ends = [[helper.make_tensor_value_info(each, 1, ["batch", models.WIDTH])] for each in ("x", x)]
        graph = helper.make_graph(made, "chain", *ends, [onnx.numpy_helper.from_array(weight, "w")])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
        return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)

    run = with_builder if name == "fastonnx" else with_helper
    run(4)  # finishes lazy imports
    return partial(run, nodes)


for title, make, target in [
    ("convert_version, 21 to 25: 100,000 nodes", models.graph_file, 25),
    ("convert_version, 21 to 17: 100,000 nodes", models.graph_file, 17),
    ("convert_version, 11 to 21: 100,000 nodes, 40 % rewritten", partial(old_file, 100_000), 21),
    ("convert_version, 21 to 25: 1 GiB", models.weights_file, 25),
    ("convert_version, 21 to 13: 1 GiB", models.weights_file, 13),
]:
    job(title, needs=(make,))(partial(convert, make, target))

job("GraphBuilder: 100,000 nodes, beside helper and infer_shapes")(partial(build, 100_000))
