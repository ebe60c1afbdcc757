"""The models that the benchmarks run on. Each is written once, to FASTONNX_BENCHMARK_DIR or the temporary folder."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import library

FOLDER = Path(os.environ.get("FASTONNX_BENCHMARK_DIR", Path(tempfile.gettempdir()) / "fastonnx-benchmarks"))
WIDTH = 8


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The path of an input file, which `write` makes unless it exists. It must write that path last or atomically."""
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(path)
    return path


def build_graph(onnx: Any, nodes: int = 100_000) -> Any:
    """A valid model of ten-node layers with an exporter's names; each layer has two small initializers."""
    import numpy as np

    make_node, from_array = onnx.helper.make_node, onnx.numpy_helper.from_array
    weight, scale = np.ones((WIDTH, WIDTH), np.float32) / WIDTH, np.ones(WIDTH, np.float32)
    made, initializers = [], []

    def add(scope: str, op_type: str, inputs: list[str], **attributes: Any) -> str:
        name = f"{scope}/{op_type}"
        output = f"{name}_output_0"
        made.append(make_node(op_type, inputs, [output], name=name, **attributes))
        return output

    x = "input"
    for layer in range(nodes // 10):
        scope, w, s = f"/layers.{layer}", f"layers.{layer}.weight", f"layers.{layer}.scale"
        initializers += [from_array(weight, w), from_array(scale, s)]
        y = add(scope, "LayerNormalization", [x, s], axis=-1, epsilon=1e-5)
        y = add(scope, "MatMul", [y, w])
        y = add(scope, "LeakyRelu", [y], alpha=0.1)
        y = add(scope + "/mix", "Transpose", [y], perm=[0, 2, 1])
        y = add(scope + "/mix", "Softmax", [y], axis=-1)
        y = add(scope, "Transpose", [y], perm=[0, 2, 1])
        y = add(scope, "Cast", [y], to=onnx.TensorProto.FLOAT)
        y = add(scope, "Mul", [y, s])
        y = add(scope, "Tanh", [y])
        x = add(scope, "Add", [x, y])
    return _model(onnx, made, initializers, x, ["batch", "sequence", WIDTH])


def _model(onnx: Any, nodes: list[Any], initializers: list[Any], output: str, shape: list[Any]) -> Any:
    helper = onnx.helper
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name in ("input", output))
    graph = helper.make_graph(nodes, "main_graph", [x], [y], initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def build_weights(onnx: Any, mebibytes: int = 1024) -> Any:
    """A chain of MatMul, Add and Relu, with a distinct 4 MiB matrix in each layer."""
    import numpy as np

    make_node, from_array = onnx.helper.make_node, onnx.numpy_helper.from_array
    random = np.random.default_rng(0)
    base = random.standard_normal((1024, 1024), np.float32) / 24
    nodes, initializers, x = [], [], "input"
    for layer in range(mebibytes // 4):
        scope, w, b = f"/layers.{layer}", f"layers.{layer}.weight", f"layers.{layer}.bias"
        initializers += [from_array(np.roll(base, layer), w), from_array(base[layer % 1024], b)]
        for op_type, others in [("MatMul", [w]), ("Add", [b]), ("Relu", [])]:
            nodes.append(make_node(op_type, [x, *others], [f"{scope}/{op_type}_output_0"], name=f"{scope}/{op_type}"))
            x = nodes[-1].output[0]
    return _model(onnx, nodes, initializers, x, ["batch", 1024])


def graph_file(nodes: int = 100_000) -> Path:
    onnx = library("fastonnx")
    return cached(f"graph-{nodes}.onnx", lambda path: onnx.save(build_graph(onnx, nodes), path))


def constants_file() -> Path:
    """100,000 nodes of which no two have the same attributes, so that no result can be reused."""

    def write(path: Path) -> None:
        onnx = library("fastonnx")
        model = build_graph(onnx, 10)
        for number in range(100_000):
            value = onnx.helper.make_tensor("", onnx.TensorProto.INT64, [1], [number])
            model.graph.node.append(onnx.helper.make_node("Constant", [], [f"constant_{number}"], value=value))
        onnx.save(model, path)

    return cached("constants-100000.onnx", write)


def weights_file(mebibytes: int = 1024, external: bool = False) -> Path:
    onnx = library("fastonnx")
    name = f"weights-{mebibytes}{'-external' if external else ''}.onnx"
    return cached(name, lambda path: onnx.save(build_weights(onnx, mebibytes), path, save_as_external_data=external))
