import numpy as np
import pytest

from fastonnx import analysis
from support.modeling import floats, model_of


def test_the_summary_covers_the_interface_and_every_body_once():
    model = model_of(
        """g (float[n, ?, 2] x, float[2] w, seq(int64) s) => (float y) {
            a = local.F(x) b = local.F(a) y = com.microsoft.Gelu(b)
        }
        <domain: "local", opset_import: ["" : 21]> F (v) => (r) { k = Constant<value_ints = [1, 2]>() r = Relu(v) }""",
        w=floats(2),
        more=np.ones(3, np.int64),
    )
    summary = analysis.summarize(model)
    assert [(value.name, value.shape, value.shape_text) for value in summary.inputs] == [
        ("x", ("n", None, 2), "[n, ?, 2]"),
        ("s", None, ""),
    ]
    assert summary.operators == {"local.F": 2, "Constant": 1, "Relu": 1, "com.microsoft.Gelu": 1}
    assert summary.weights == {"int64": analysis.WeightTotal(2, 5, 40), "float": analysis.WeightTotal(1, 2, 8)}
    assert (summary.nodes, summary.functions, summary.opsets["ai.onnx"]) == (5, 1, 21)


def test_a_path_is_refused_by_name():
    with pytest.raises(TypeError, match="must be a ModelProto, not str"):
        analysis.summarize("model.onnx")
