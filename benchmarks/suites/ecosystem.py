"""Other projects' tools with and without the switch. Each row is a first run, after the imports.

Needs the `test` extra, and torch and transformers for the last rows.
"""

from __future__ import annotations

import gc
import importlib.util
import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import job, library
from models import cached
from real_models import MAKERS, bare_file

TOOLS = Path(__file__).parents[2] / "tests" / "support" / "ecosystem.py"
# onnx imports these and ml_dtypes with itself, and fastonnx on first use.
MODULES = ("checker", "external_data_helper", "helper", "numpy_helper", "shape_inference")


def minilm() -> Path:
    return cached("MiniLM.onnx", lambda path: library("fastonnx").save(MAKERS["MiniLM"](), path))


def prepare(tool: str, model: Callable[[], Path], name: str) -> Callable[[], Any]:
    if name == "fastonnx":
        library(name).install_as_onnx()
    onnx = library("onnx", *MODULES)
    onnx.load, onnx.save  # noqa: B018 - each name imports its module
    library("ml_dtypes")
    work = runpy.run_path(str(TOOLS))[tool]()
    source = str(model())
    gc.collect()  # or the full collection that the imports have made due falls into one side's run by chance

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            work(source, f"{folder}/result.onnx")

    return run


TITLES = {
    "quantize_dynamic": "onnxruntime quantize_dynamic, MiniLM",
    "quantize_static": "onnxruntime quantize_static, MiniLM",
    "symbolic_shapes": "onnxruntime symbolic_shape_infer, MiniLM",
    "transformers_optimizer": "onnxruntime transformers optimizer, MiniLM",
    "onnxslim": "onnxslim, MiniLM",
    "graphsurgeon": "onnx-graphsurgeon fold and clean up, MiniLM",
    "onnxscript_optimizer": "onnx-ir with the onnxscript optimizer, MiniLM",
    "skl2onnx": "skl2onnx, a pipeline with 30 trees",
}
if importlib.util.find_spec("torch"):
    TITLES["torch_script"] = "torch.onnx.export, TorchScript, a two-layer encoder"
    TITLES["torch_dynamo"] = "torch.onnx.export, dynamo, a two-layer encoder"

for tool, title in TITLES.items():
    job(title, needs=(minilm,))(partial(prepare, tool, minilm))

# With no weights to copy, what remains is the cost of inferring each node in a model of its own.
if importlib.util.find_spec("transformers"):
    tiny = partial(bare_file, "Llama-script")
    title = "onnxruntime symbolic_shape_infer, a Llama of 0.2 MB"
    job(title, needs=(tiny,))(partial(prepare, "symbolic_shapes", tiny))
