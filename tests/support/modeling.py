"""Small models from the text syntax, with weights given as arrays."""

import numpy as np

from fastonnx import numpy_helper, parser

HEADER = """<ir_version: 10, opset_import: [
    "" : {}, "com.microsoft" : 1, "ai.onnx.ml" : 3, "ai.onnx.preview" : 1, "local" : 1
]>"""


def floats(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def model_of(text, opset=21, **weights):
    """A model from a graph and functions in the text syntax. Each keyword adds an initializer."""
    model = parser.parse_model(HEADER.format(opset) + text)
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items())
    return model
