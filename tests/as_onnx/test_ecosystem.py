"""Other projects' tools, unchanged, make models that compute what those that they make with onnx do."""

import importlib.util
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import ecosystem
from support.oracle import run

CLASSIFIER = Path(__file__).parents[2] / "examples" / "classifier.onnx"
REWRITERS = (
    "quantize_dynamic",
    "quantize_static",
    "symbolic_shapes",
    "transformers_optimizer",
    "onnxslim",
    "graphsurgeon",
    "onnxscript_optimizer",
)


def results(python, source, tools, *, switched, without=()):
    """The path of each tool's model."""
    folder = python.folder / ("switched" if switched else "plain")
    folder.mkdir()
    launcher = ["-m", "fastonnx.as_onnx"] if switched else []
    done = python.run(*launcher, ecosystem.__file__, folder, source, *tools, without=without)
    assert done.stdout.split()[-1] == ("fastonnx" if switched else "onnx.onnx_ml_pb2")
    return {tool: folder / f"{tool}.onnx" for tool in tools}


def operators(path):
    return Counter(node.op_type for node in onnx.load(path).graph.node)


def assert_same_results(python, source, tools, without=()):
    expected = results(python, source, tools, switched=False)
    for tool, path in results(python, source, tools, switched=True, without=without).items():
        feeds = ecosystem.sample_feeds(expected[tool], seed=1)
        for ours, theirs in zip(run(path, feeds), run(expected[tool], feeds), strict=True):
            np.testing.assert_array_equal(ours, theirs, err_msg=tool)
        # Better shapes may let an optimiser remove more, but a tool that quietly did less would pass the check above.
        assert operators(path) <= operators(expected[tool]), tool


def test_the_tools_run_on_a_trained_classifier_with_neither_onnx_nor_protobuf_installed(python):
    source = shutil.copy(CLASSIFIER, python.folder)  # the quantiser writes beside its input
    assert_same_results(python, source, [*REWRITERS, "skl2onnx"], without=("onnx", "protobuf"))


@pytest.mark.hub
def test_the_tools_run_on_minilm(python):
    from huggingface_hub import hf_hub_download

    source = shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), python.folder)
    assert_same_results(python, source, REWRITERS)


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
def test_torch_exports_with_both_exporters(python):
    assert_same_results(python, "", ["torch_script", "torch_dynamo"])
