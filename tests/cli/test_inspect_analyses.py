import json
import random

import numpy as np
import pytest

import fastonnx
from support.browser import page_data
from support.cli import run_command
from support.modeling import floats, model_of


@pytest.fixture
def path(tmp_path):
    model = model_of(
        """g (float[b, 64] x) => (float[b, 64] y) {
            ["/body/first/MatMul"] a = MatMul(x, w)
            ["/body/second/MatMul"] c = MatMul(a, twin)
            ["/Add"] y = Add(c, bias)
        }""",
        w=floats(64, 64),
        twin=floats(64, 64),
        bias=np.float32([np.nan]),
    )
    fastonnx.save(model, tmp_path / "m.onnx", save_as_external_data=True)
    return tmp_path / "m.onnx"


def inspected(*arguments):
    status, out, err = run_command("inspect", *arguments)
    assert (status, err) == (0, "")
    return json.loads(out, parse_constant=pytest.fail) if "--json" in arguments else out


def lines(*arguments):
    return [" ".join(line.split()) for line in inspected(*arguments).splitlines()]


def test_json_has_formulas_until_dimensions_are_given(path):
    formulas, numbers = inspected(path, "--json"), inspected(path, "--json", "--dim", "b=3")
    assert (formulas["parameters"], formulas["macs"], list(formulas["dimensions"])) == (8193, "8192*b", ["b"])
    assert (numbers["macs"], numbers["peak_activation_bytes"], numbers["uncosted"]) == (24576, 1536, [])


def test_each_breakdown_is_in_the_text_and_in_the_json(path):
    for by, key, start in [
        ("op", "MatMul", "MatMul 2 8,192 32.8 kB 8.2 k 100.0%"),
        ("category", "linear", "linear 2 8,192"),
        ("module", "/body/first", "body 2 8,192"),
        ("node", 0, "/body/second/MatMul MatMul 4,096 16.4 kB 4.1 k 50.0%"),
    ]:
        assert any(line.startswith(start) for line in lines(path, "--by", by, "--dim", "b=1")), by
        assert inspected(path, "--json", "--by", by)[f"by_{by}"][key]["macs"] in ("4096*b", "8192*b")
    assert "MatMul 2 8,192 32.8 kB 8192*b" in lines(path, "--by", "op")


def test_a_wrong_dimension_is_wrong_usage_and_lists_the_right_ones(path):
    status, out, err = run_command("inspect", path, "--dim", "batch=1")
    assert (status, out) == (2, "")
    assert 'no dimension "batch"; it has "b"' in err


def test_weights_are_read_only_on_request(path):
    assert "weight_stats" not in inspected(path, "--json")
    assert inspected(path, "--json", "--weights")["weight_stats"]["duplicates"] == [["w", "twin"]]
    text = inspected(path, "--weights")
    assert 'same as "w"' in text
    assert "1 NaN" in text


def test_a_missing_data_file_costs_only_the_weights_values(path, tmp_path):
    path.with_name("m.onnx.data").unlink()
    assert inspected(path, "--json")["macs"] == "8192*b"
    status, out, err = run_command("inspect", path, "--json", "--weights", "--html", tmp_path / "r.html")
    result = json.loads(out)
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith('fastonnx: warning: 2 of 3 weights cannot be read: tensor "w": the data file "m.onnx.data"')
    assert result["macs"] == "8192*b"
    assert "is missing" in result["weight_stats"]["tensors"][0]["error"]
    assert "is missing" in page_data(tmp_path / "r.html")["problems"][0][1]


def test_the_report_never_replaces_a_file_of_the_model(path):
    for target in (path, path.with_name("m.onnx.data")):
        before = target.read_bytes()
        assert run_command("inspect", path, "--html", target).status == 2
        assert target.read_bytes() == before


def test_uncosted_nodes_are_named_as_text_and_their_totals_marked(tmp_path):
    model = model_of("g (float[2] x) => () { y = local.Odd(x) }")
    model.graph.node[0].name = "\x1b[2J/[red]odd"
    fastonnx.save(model, tmp_path / "m.onnx")
    for by in ("op", "module", "node"):
        text = inspected(tmp_path / "m.onnx", "--by", by)
        assert 'local.Odd "\\x1b[2J/[red]odd": there is no counting rule' in text
        assert "MACs              ?" in text
        assert "\x1b" not in text
        assert "?" in text.partition(f"By {by}")[2]


def test_any_damaged_model_that_still_loads_can_be_inspected(tmp_path):
    whole = model_of(
        """g (float[b, 2, 4, 4] x, bool c) => (float[b, ?] y) <int64[2] flat = {0, -1}, float[1, 2, 1, 1] w = {1, 2}> {
            p = Conv<strides = [2, 1], group = 1>(x, w)
            q = MaxPool<kernel_shape = [2, 2]>(p)
            r = Reshape(q, flat)
            s = Einsum<equation = "ij,kj->ik">(r, r)
            y = If(c) <then_branch = t () => (a) { a = local.F(s) }, else_branch = e () => (b) { b = Gemm(s, s) }>
        }
        <domain: "local", opset_import: ["" : 21]> F (v) => (r) { k = Constant<value_float = 1.0>() r = Mul(v, k) }"""
    ).SerializeToString()
    generator, path, loaded = random.Random(0), tmp_path / "m.onnx", 0
    while loaded < 60:
        data = bytearray(whole)
        data[generator.randrange(len(data))] = generator.choice([0, 1, 2, 3, 97, 115, 127, 255])
        try:
            fastonnx.load_from_string(bytes(data))
        except fastonnx.DecodeError:
            continue
        loaded += 1
        path.write_bytes(data)
        status, out, _ = run_command("inspect", path, "--by", "node", "--weights")
        assert (status, "By node" in out) == (0, True)


def test_the_report_never_replaces_another_model(path):
    other = path.with_name("other.onnx")
    other.write_bytes(path.read_bytes())
    assert run_command("inspect", "--html", other, path).status == 2
    assert other.read_bytes() == path.read_bytes()


def test_sizes_that_the_model_cannot_take_are_pointed_out(tmp_path):
    fastonnx.save(model_of("g (float[b, k] x) => (y) { y = MatMul(x, w) }", w=floats(64, 8)), tmp_path / "m.onnx")
    assert 'Cannot run: node with output "y" (MatMul)' in inspected(tmp_path / "m.onnx", "--dim", "k=5")
    counts = [len(inspected(tmp_path / "m.onnx", "--dim", f"k={k}", "--json")["faults"]) for k in (5, 64)]
    assert counts == [1, 0]


def test_a_long_list_of_dimensions_is_cut_short_except_in_json(tmp_path):
    inputs = ", ".join(f"float[n{number}] x{number}" for number in range(35))
    nodes = " ".join(f"y{number} = Relu(x{number})" for number in range(35))
    fastonnx.save(model_of(f"g ({inputs}) => (y0) {{ {nodes} }}"), tmp_path / "m.onnx")
    assert lines(tmp_path / "m.onnx")[-2:] == ['n29 a size of input "x29"', "and 5 more, which --json lists"]
    assert len(inspected(tmp_path / "m.onnx", "--json")["dimensions"]) == 35
