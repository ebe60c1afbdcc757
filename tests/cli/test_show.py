import tracemalloc

import numpy as np
import pytest

import fastonnx
from fastonnx import TensorProto, helper, numpy_helper, parser
from support.cli import run_command

TEXT = """\
<
   ir_version: 10,
   opset_import: ["" : 21]
>
scale (float[N,2] x) => (float[N,2] y) <float[2] w = {0.5,2}> {
   ["/Mul"] y = Mul (x, w)
}
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("extension", [".onnx", ".onnxtxt", ".json", ".textproto"])
def test_it_prints_the_graph_of_a_file_in_any_format(path, extension):
    fastonnx.save(parser.parse_model(TEXT), path.with_suffix(extension))
    assert run_command("show", path.with_suffix(extension)) == (0, TEXT, "")


def test_max_values_decides_which_tensors_appear(path):
    fastonnx.save(parser.parse_model(TEXT), path)
    assert run_command("show", path, "--max-values", 1).out == TEXT.replace("0.5,2", "...")
    assert run_command("show", path, "--max-values", -1).status == 2


def test_large_weights_are_not_read(path):
    model = parser.parse_model(TEXT)
    weights = numpy_helper.from_array(np.ones(2**21, np.float32), "raw")
    model.graph.initializer.append(weights)
    model.graph.initializer.add(name="typed", data_type=TensorProto.FLOAT, dims=[2**21], float_data=[1.0] * 2**21)
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=weights))
    fastonnx.save(model, path)
    run_command("show", path)  # the imports are not part of the measure
    tracemalloc.start()
    try:
        result = run_command("show", path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.out.count("{...}") == 3
    assert peak < 2**21


def test_the_data_file_need_not_exist(path):
    model = parser.parse_model(TEXT.replace("{0.5,2}", '["location": "gone.bin"]'))
    path.write_bytes(model.SerializeToString())
    assert 'float[2] w = ["location": "gone.bin"]' in run_command("show", path).out


def test_text_from_the_model_cannot_control_the_terminal_or_fake_a_line(path):
    name = "\x1b[2J\x9b\u202e\r\n~~"
    info = helper.make_tensor_value_info(name, TensorProto.FLOAT, [name])
    words = helper.make_tensor(name, TensorProto.STRING, [1], [name.encode()])
    node = helper.make_node(name, [name], [name], name, domain=name, t=words, g=helper.make_graph([], name, [], []))
    node.attribute.append(helper.make_attribute(name, name))
    model = helper.make_model(helper.make_graph([node], name, [info], [info], [words]), doc_string=name)
    for serialized in (model.SerializeToString(), model.SerializeToString().replace(b"~~", b"\xff\xfe")):
        path.write_bytes(serialized)
        status, out, _ = run_command("show", path)
        assert status == 0
        assert r"\x1b[2J\x9b\u202e\r\n" in out
        assert all(line.isprintable() and not line.startswith(("~", "\ufffd")) for line in out.split("\n"))


def test_a_syntax_error_is_one_line_that_names_the_file_and_the_place(path):
    path = path.with_suffix(".onnxtxt")
    path.write_text(TEXT.replace("(x, w)", "(x w)"))
    status, out, err = run_command("show", path)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "model.onnxtxt" in err
    assert "line 6, column 24: expected ',' or ')'" in err
