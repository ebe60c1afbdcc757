"""Small models in the text syntax, compressed and held against their originals."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import fastonnx
from fastonnx import numpy_helper
from support.oracle import run

QUANTIZED = ["int8", "int4", "fp8"]
TARGETS = ["fp16", *QUANTIZED]
# The most that a result may differ, as a share of its norm.
TOLERANCE = {"fp16": 0.002, "int8": 0.03, "int4": 0.15, "fp8": 0.06}


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def model_of(text, opset=17, ir_version=8, **weights):
    """The graph, and any functions after it, with `weights` as initializers."""
    imports = f'"" : {opset}, "local" : 1, "com.microsoft" : 1, "ai.onnx.ml" : 3'
    model = fastonnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]>\n{text}")
    model.graph.initializer.extend(numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items())
    return model


def function(signature, body, opset=17):
    return f'\n<domain: "local", opset_import: ["" : {opset}, "local" : 1]>\n{signature} {{ {body} }}'


def compressed(model, folder, to, verify=False, **options):
    """The result, which passes both libraries' full checks, and the report. No budget hides a fault by default."""
    path, before = folder / "out.onnx", model.SerializeToString()
    report = fastonnx.compress(model, path, to, verify=verify, **options)
    assert model.SerializeToString() == before
    onnx.checker.check_model(str(path), full_check=True)
    fastonnx.checker.check_model(str(path), full_check=True)
    return fastonnx.load(path), report


def run_at(level, model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level, options.intra_op_num_threads, options.log_severity_level = level, 1, 4
    source = model if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"]).run(None, feeds)


def assert_close(model, result, feeds, tolerance):
    """At every level of ONNX Runtime's optimisation."""
    expected = run(model, feeds)
    for level in onnxruntime.GraphOptimizationLevel.__members__.values():
        for wanted, found in zip(expected, run_at(level, result, feeds), strict=True):
            wanted, found = np.asarray(wanted), np.asarray(found)
            assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
            wanted, found = wanted.astype(np.float64), found.astype(np.float64)
            assert np.linalg.norm(found - wanted) <= tolerance * np.linalg.norm(wanted)


def error_of(model, result, feeds):
    """The relative error of the first output, with each node run as the standard has it."""
    plain = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    wanted, found = (run_at(plain, each, feeds)[0] for each in (model, result))
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def operators(model):
    return [node.op_type for node in model.graph.node]


def stored(model):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
