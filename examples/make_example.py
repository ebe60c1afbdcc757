"""Write classifier.onnx: a small convolutional network with a symbolic batch and untrained weights.

python examples/make_example.py [OUT]
"""

import math
import sys
from pathlib import Path

import numpy as np

import fastonnx as onnx
from fastonnx import helper, numpy_helper


def weight(name: str, *shape: int) -> onnx.TensorProto:
    """Scattered values from integer arithmetic, so that every machine writes the same bytes."""
    index = np.arange(math.prod(shape), dtype=np.int64) + sum(name.encode())
    values = (index * index * 7919 % 1021 - 510) / 2048
    return numpy_helper.from_array(values.astype(np.float32).reshape(shape), name)


def build() -> onnx.ModelProto:
    nodes, weights = [], []

    def layer(module: str, op_type: str, *inputs: str, **attributes: object) -> str:
        name = f"/{module}/{op_type}"
        nodes.append(helper.make_node(op_type, inputs, [f"{name}_output"], name=name, **attributes))
        return nodes[-1].output[0]

    def weight_and_bias(module: str, *shape: int) -> tuple[str, str]:
        weights.extend([weight(f"{module}.weight", *shape), weight(f"{module}.bias", shape[0])])
        return weights[-2].name, weights[-1].name

    x = layer("stem", "Conv", "image", *weight_and_bias("stem", 8, 1, 3, 3), pads=[1, 1, 1, 1])
    x = layer("stem", "Relu", x)
    x = layer("stem", "MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    y = layer("block", "Conv", x, *weight_and_bias("block", 8, 8, 3, 3), pads=[1, 1, 1, 1])
    x = layer("block", "Relu", layer("block", "Add", x, y))
    x = layer("head", "MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = layer("head", "Flatten", x)
    x = layer("head", "Gemm", x, *weight_and_bias("head", 10, 32), transB=1)
    nodes.append(helper.make_node("Softmax", [x], ["probabilities"], name="/head/Softmax"))

    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, ["batch", 1, 8, 8])
    probabilities = helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", 10])
    graph = helper.make_graph(nodes, "classifier", [image], [probabilities], weights)
    return helper.make_model(
        graph, producer_name="fastonnx-example", opset_imports=[helper.make_opsetid("", 18)], ir_version=8
    )


if __name__ == "__main__":
    onnx.save(build(), sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("classifier.onnx"))
