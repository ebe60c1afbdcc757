import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import fastonnx
from fastonnx import optimizer
from fastonnx.rewrite import Rule
from support.cli import run_command
from support.graphs import op_types, parse, run
from support.optimizing import noise

TEXT = """g (float[N,300] x) => (float[N,200] y) {
    [copy] a = Identity(x)
    [turn] t = Transpose(w)
    [product] p = MatMul(a, t)
    [squash] y = Tanh(p)
}"""
WRONG = Rule(lambda op, x: op.Tanh(x), lambda op, x: op.Sigmoid(x), name="wrong")


def model():
    made = parse(TEXT, w=noise(200, 300) / 20)
    made.graph.node[3].metadata_props.add(key="trace", value="line 7")
    return made


@pytest.fixture
def paths(tmp_path):
    fastonnx.save(model(), tmp_path / "in.onnx", save_as_external_data=True)
    return tmp_path / "in.onnx", tmp_path / "out.onnx"


def test_the_argument_stays_and_so_do_names_and_metadata():
    given = model()
    result = optimizer.optimize(given)
    assert given == model()
    assert [node.name for node in result.graph.node] == ["product", "squash"]
    assert result.graph.node[1].metadata_props[0].value == "line 7"
    assert not optimizer.optimize(given, strip_metadata=True).graph.node[1].metadata_props


def test_a_rule_can_be_left_out_and_a_misspelt_one_is_named():
    assert op_types(optimizer.optimize(model(), skip=["identity"]).graph)[0] == "Identity"
    with pytest.raises(ValueError, match='Did you mean "identity"'):
        optimizer.optimize(model(), skip=["identiti"])


def test_verification_names_the_rule_that_is_wrong():
    with pytest.raises(
        optimizer.VerificationError, match=r'output "y" has a relative error.*the rule "wrong"'
    ) as caught:
        optimizer.optimize_and_verify(model(), rules=[WRONG])
    assert caught.value.rule == "wrong"


def test_verification_uses_two_sizes():
    report = optimizer.optimize_and_verify(model())
    rows = report.comparison.inputs["x"].shape[0]
    assert (report.comparison.samples, report.unverified) == (2, None)

    def right_at_one_size(op, x):
        return op.Sigmoid(x * 2) * 2 - op.Cast(op.Shape(x, end=1), to=1) / rows

    with pytest.raises(optimizer.VerificationError, match="right_at_one_size"):
        optimizer.optimize_and_verify(model(), rules=[Rule(lambda op, x: op.Tanh(x), right_at_one_size)])


def test_malformed_nodes_are_left_alone():
    text = """g (float[2,3] x) => (float[2,3] y) { a = Transpose<perm = [5, 0]>(x) b = Reshape(a) c = Concat(b)
        d = Slice(c, w) e = Gather(w) f = Conv(d, e) h = BatchNormalization(f) y = Add(h) }"""
    assert op_types(optimizer.optimize(parse(text, w=[0])).graph)[-1] == "Add"


def test_the_command_reports_and_keeps_external_data(paths):
    result = run_command("optimize", *paths)
    assert result.status == 0
    assert all(word in result.out for word in ("Identity", "fold_constants", "Verified on 2 samples"))
    x = noise(2, 300)
    np.testing.assert_allclose(run(fastonnx.load(paths[1]), x=x), run(model(), x=x), atol=1e-5)
    assert paths[1].stat().st_size < 1000


def test_the_command_gives_json_and_takes_inputs(paths):
    np.savez(paths[0].with_name("x.npz"), x=noise(1, 300))
    result = run_command("optimize", *paths, "--json", "--inputs", paths[0].with_name("x.npz"), "--dim", "N=1")
    report = json.loads(result.out)
    assert (report["before"]["nodes"], report["after"]["nodes"], report["comparison"]["samples"]) == (4, 2, 1)


def test_the_command_writes_nothing_if_the_results_differ(paths, monkeypatch):
    monkeypatch.setattr("fastonnx.optimizer._rules.EXACT", [WRONG])
    result = run_command("optimize", *paths)
    assert (result.status, "--skip wrong" in result.err, paths[1].exists()) == (1, True, False)
    assert run_command("optimize", *paths, "--skip", "wrong").status == 0


def test_a_model_that_cannot_be_run_is_written_and_said_to_be_unverified(paths):
    fastonnx.save(parse("g (float[2] x) => (float[2] y) { a = Identity(x) y = local.Mystery(a) }"), paths[0])
    result = run_command("optimize", *paths)
    assert (result.status, "unverified" in result.err, op_types(fastonnx.load(paths[1]).graph)) == (
        0,
        True,
        ["Mystery"],
    )


def test_every_rule_is_listed_with_a_description_in_the_command_and_the_manual():
    listing = run_command("optimize", "--list").out
    assert all(rule.description and rule.name in listing for rule in optimizer.list_rules())
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "generate_optimizer_rules_page.py"))
    assert tool["render"]() == tool["PAGE"].read_text(encoding="utf-8"), "run tools/generate_optimizer_rules_page.py"


@pytest.mark.large
def test_a_model_past_2_gib_is_optimised_from_its_mapping(tmp_path):
    count, side = 36, 4096
    nodes = " ".join(f"c{i} = Identity(v{i}) v{i + 1} = MatMul(c{i}, w{i})" for i in range(count))
    large = parse(f"g (float[1,{side}] v0) => (float[1,{side}] v{count}) {{ {nodes} }}")
    size = 4 * side * side
    with open(tmp_path / "weights", "wb") as data:
        for i in range(count):
            data.seek(i * size + size // 2)
            data.write(np.float32(i + 1).tobytes())
            tensor = large.graph.initializer.add(name=f"w{i}", data_type=1, dims=[side, side], data_location=1)
            for key, value in {"location": "weights", "offset": i * size, "length": size}.items():
                tensor.external_data.add(key=key, value=str(value))
        data.truncate(count * size)
    (tmp_path / "in.onnx").write_bytes(large.SerializeToString())
    result = optimizer.optimize(fastonnx.load(tmp_path / "in.onnx", mmap=True))
    assert (len(result.graph.node), result.ByteSize() > 2**31) == (count, True)
