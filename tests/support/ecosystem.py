"""Other projects' tools, each called as its own documentation says. This is a program for onnx, unaware of fastonnx.

Usage: ecosystem.py FOLDER SOURCE TOOL... writes FOLDER/TOOL.onnx for each tool. Exporters ignore SOURCE.
Each tool is a function that imports and sets up what it needs, and returns the work: `work(source, output)`.
"""

import sys
from pathlib import Path

import numpy as np


def sample_feeds(path, seed=0):
    """Inputs for a model of floats or of tokens, with a batch of 2 and any other free size 9."""
    import onnx

    random = np.random.default_rng(seed)
    feeds = {}
    for value in onnx.load(path).graph.input:
        tensor = value.type.tensor_type
        shape = [dim.dim_value or (9 if axis else 2) for axis, dim in enumerate(tensor.shape.dim)]
        if tensor.elem_type == onnx.TensorProto.FLOAT:
            feeds[value.name] = random.standard_normal(shape, np.float32)
        else:
            feeds[value.name] = random.integers(1, 100 if value.name == "input_ids" else 2, shape)
    return feeds


def quantize_dynamic():
    from onnxruntime import quantization

    return quantization.quantize_dynamic


def quantize_static():
    from onnxruntime import quantization

    class Samples(quantization.CalibrationDataReader):
        def __init__(self, source):
            self.feeds = iter([sample_feeds(source)])

        def get_next(self):
            return next(self.feeds, None)

    operators = ["Conv", "Gemm", "MatMul"]
    return lambda source, output: quantization.quantize_static(
        source, output, Samples(source), op_types_to_quantize=operators
    )


def symbolic_shapes():
    import onnx
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    return lambda source, output: onnx.save(
        SymbolicShapeInference.infer_shapes(onnx.load(source), auto_merge=True), output
    )


def transformers_optimizer():
    from onnxruntime.transformers.optimizer import optimize_model

    return lambda source, output: optimize_model(source, "bert", opt_level=0).save_model_to_file(output)


def onnxslim():
    from onnxslim import slim

    return slim


def graphsurgeon():
    import onnx
    import onnx_graphsurgeon as surgeon

    def work(source, output):
        graph = surgeon.import_onnx(onnx.load(source))
        onnx.save(surgeon.export_onnx(graph.fold_constants().cleanup().toposort()), output)

    return work


def onnxscript_optimizer():
    import onnx_ir
    from onnxscript.optimizer import optimize

    return lambda source, output: onnx_ir.save(optimize(onnx_ir.load(source)), output)


def skl2onnx():
    import onnx
    from skl2onnx import to_onnx
    from sklearn import datasets, decomposition, ensemble, pipeline, preprocessing

    x, y = datasets.load_digits(return_X_y=True)
    x = x.astype(np.float32)
    forest = ensemble.RandomForestClassifier(30, random_state=0)
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), decomposition.PCA(16, random_state=0), forest)
    steps.fit(x, y)
    options = {"zipmap": False}
    return lambda _, output: onnx.save(to_onnx(steps, x[:1], target_opset=18, options=options), output)


def _torch_exporter(dynamo):
    import torch

    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    network = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False).eval()
    example = (torch.zeros(2, 9, 256),)
    return lambda _, output: torch.onnx.export(network, example, output, dynamo=dynamo, opset_version=18, verbose=False)


def torch_script():
    return _torch_exporter(dynamo=False)


def torch_dynamo():
    return _torch_exporter(dynamo=True)


if __name__ == "__main__":
    folder, source, *tools = sys.argv[1:]
    for tool in tools:
        globals()[tool]()(source, str(Path(folder, f"{tool}.onnx")))
    print(sys.modules["onnx"].ModelProto.__module__)
