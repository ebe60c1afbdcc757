import json
import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import numpy_helper
from support.cli import run_command
from support.oracle import run

EXAMPLES = Path(__file__).parents[1] / "examples"
EXAMPLE = EXAMPLES / "classifier.onnx"


def test_the_committed_example_is_what_its_script_makes():
    assert runpy.run_path(str(EXAMPLES / "make_example.py"))["build"]().SerializeToString() == EXAMPLE.read_bytes()


@pytest.mark.parametrize("batch", [1, 3])
def test_the_example_is_valid_and_runs_on_any_batch(batch):
    onnx.checker.check_model(EXAMPLE, full_check=True)
    [probabilities] = run(EXAMPLE, {"image": np.ones((batch, 1, 8, 8), np.float32)})
    assert probabilities.shape == (batch, 10)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)


def test_inspect_summarises_the_example():
    status, out, _ = run_command("inspect", EXAMPLE)
    assert status == 0
    assert "image float [batch, 1, 8, 8]" in " ".join(out.split())
    summary = json.loads(run_command("inspect", EXAMPLE, "--json").out)
    assert (summary["opsets"], summary["operators"]["Conv"]) == ({"ai.onnx": 18}, 2)
    assert summary["weights"] == {"float": {"tensors": 6, "elements": 994, "bytes": 3976}}


@pytest.mark.hub
def test_a_real_model_that_is_loaded_edited_and_saved_runs(tmp_path):
    from huggingface_hub import hf_hub_download

    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    assert "last_hidden_state" in run_command("inspect", source).out
    model = fastonnx.load(source, mmap=True)
    output = model.graph.output[0]
    model.graph.initializer.append(numpy_helper.from_array(np.array(2, np.float32), "two"))
    model.graph.node.add(op_type="Mul", input=[output.name, "two"], output=["doubled"])
    output.name = "doubled"
    fastonnx.save(model, tmp_path / "edited.onnx", shard_size=30_000_000)
    feeds = {info.name: np.ones((1, 4), np.int64) for info in model.graph.input}
    np.testing.assert_array_equal(run(tmp_path / "edited.onnx", feeds)[0], 2 * run(source, feeds)[0])
