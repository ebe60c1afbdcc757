import sys

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from fastonnx._symbolic import PACKED_BLOCKS
from support.evaluating import evaluate, node_model


def packed(name):
    elements, size = PACKED_BLOCKS[name]
    data = np.random.default_rng(size).integers(0, 256, (256, size), np.uint8)
    data[:, 0] = np.arange(256)
    return node_model("DequantizePacked", [data.ravel()], opset=29, format=f"gguf:{name}", shape=[128, 2 * elements])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", PACKED_BLOCKS)
def test_each_format_decodes_to_onnxs_values(name):
    model, feeds = packed(name)
    np.testing.assert_array_equal(evaluate(model, feeds), ReferenceEvaluator(model).run(None, feeds), strict=True)


def test_a_format_with_a_codebook_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ImportError, match=r"fastonnx\[gguf\]"):
        evaluate(*packed("iq2_s"))
