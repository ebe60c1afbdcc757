"""Small models to compare."""

import numpy as np

from fastonnx import numpy_helper, parser
from fastonnx.compare import compare

HEADER = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3, "com.microsoft": 1, "local": 1]>'


def model(signature, body, functions="", **weights):
    """A model from text. A weight is an array, or a shape to fill with seeded floats."""
    made = parser.parse_model(f"{HEADER} g {signature} {{ {body} }} {functions}")
    random = np.random.default_rng(0)
    for name, weight in weights.items():
        if isinstance(weight, tuple):
            weight = (random.standard_normal(weight) / np.sqrt(weight[0])).astype(np.float32)
        made.graph.initializer.append(numpy_helper.from_array(np.asarray(weight), name))
    return made


def unary(op_type, elem_type="float"):
    return model(f"({elem_type}[n, 4] x) => ({elem_type}[n, 4] y)", f"y = {op_type}(x)")


def layers(count, width=32):
    """MatMul and Tanh, `count` times. Layer 2 has the weight `w2`, the node `product2` and the result `h3`."""
    body = "".join(f'["product{i}"] m{i} = MatMul(h{i}, w{i}) ["tanh{i}"] h{i + 1} = Tanh(m{i}) ' for i in range(count))
    weights = {f"w{i}": (width, width) for i in range(count)}
    return model(f"(float[n, {width}] h0) => (float[n, {width}] h{count})", body, **weights)


def disturbed(original, **amounts):
    """A copy with noise of the given relative size in the named weights."""
    copy = original.__copy__()
    for number, tensor in enumerate(copy.graph.initializer):
        if tensor.name in amounts:
            array = numpy_helper.to_array(tensor)
            noise = (
                np.random.default_rng(100 + number).standard_normal(array.shape) * array.std() * amounts[tensor.name]
            )
            tensor.CopyFrom(numpy_helper.from_array((array + noise).astype(array.dtype), tensor.name))
    return copy


def seeded(subject, inputs=None, **sizes):
    """The inputs that are made for a model, which has run on them."""
    return compare(subject, subject, inputs, sizes=sizes).inputs
