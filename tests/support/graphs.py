"""Small models as text, and what the graph layer says of them."""

import numpy as np
import onnxruntime

from fastonnx import numpy_helper, parser
from fastonnx.graph import Model


def parse(text, opset=21, ir_version=10, **arrays):
    """A model with each array as an initializer."""
    imports = f'"": {opset}' + (', "local": 1' if "local" in text else "")
    model = parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]>{text}")
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(array), name) for name, array in arrays.items())
    return model


def opened(text, **options):
    return Model(parse(text, **options))


def session_of(model):
    """Without the runtime's own optimisations."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def run(model, **inputs):
    return session_of(model).run(None, {name: np.asarray(value) for name, value in inputs.items()})


def op_types(body):
    return [node.op_type for node in body.node]
