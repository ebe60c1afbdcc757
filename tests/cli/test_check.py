import json
import subprocess
import sys

import fastonnx
from support.checking import NESTED, model_from
from support.cli import run_command
from support.files import floats, holding


def saved(path, text=NESTED):
    fastonnx.save(model_from(text), path)
    return path


def test_a_sound_model_is_valid(tmp_path):
    path = saved(tmp_path / "model.onnx")
    assert run_command("check", path, "--full") == (0, f"{path}: valid\n", "")


def test_every_model_is_checked_and_any_error_gives_status_1(tmp_path):
    broken = saved(tmp_path / "broken.onnx", NESTED.replace("Mul(", "mul(").replace("axis", "axes"))
    status, out, _ = run_command("check", broken, tmp_path / "absent.onnx", saved(tmp_path / "sound.onnx"))
    lines = out.replace(f"{tmp_path}/", "").splitlines()
    assert status == 1
    assert lines[0].startswith('broken.onnx: error: node "scale" (mul): there is no operator "mul"')
    assert [lines[2], *lines[4:]] == ["broken.onnx: 2 errors", "absent.onnx: 1 error", "sound.onnx: valid"]


def test_shapes_are_checked_only_with_full(tmp_path):
    path = saved(tmp_path / "model.onnx", NESTED.replace("axis = 0", "axis = 3"))
    assert run_command("check", path).status == 0
    status, out, _ = run_command("check", path, "--full", "--json")
    [report] = json.loads(out)
    [problem] = report["problems"]
    assert (status, report["model"], report["valid"]) == (1, str(path), False)
    assert (problem["code"], problem["severity"], problem["path"]) == ("axis-range", "error", ['node "last" (Softmax)'])


def test_a_flood_of_one_warning_is_cut_short_except_in_json(tmp_path):
    dead = " ".join(f"spare{number} = Relu(x)" for number in range(25))
    path = saved(tmp_path / "model.onnx", NESTED.replace("[scale]", dead))
    status, out, _ = run_command("check", path)
    assert status == 0
    assert out.splitlines()[10:] == [
        f"{path}: warning: 15 more, which --json lists [dead-node]",
        f"{path}: valid, 25 warnings",
    ]
    assert len(json.loads(run_command("check", path, "--json").out)[0]["problems"]) == 25


def test_checking_does_not_wait_for_numpy_to_be_imported(tmp_path):
    program = "import sys, fastonnx.cli; sys.exit(fastonnx.cli.main(sys.argv[1:]) or 'numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, "check", saved(tmp_path / "model.onnx")], check=True)


def test_a_file_that_cannot_be_read_is_named_once_a_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "cut.onnx").write_bytes(model_from(NESTED).SerializeToString()[:50])
    lines = run_command("check", "./absent.onnx", "empty.onnx", "cut.onnx").out.splitlines()
    assert lines[0] == "./absent.onnx: error: No such file or directory [model-unreadable]"
    assert lines[2].startswith("empty.onnx: error: the file is empty")
    assert [line.count(".onnx") for line in lines] == [1] * 6


def test_a_missing_data_file_does_not_take_a_line_for_each_tensor(tmp_path):
    path = tmp_path / "model.onnx"
    fastonnx.save(holding(**{f"w{number}": floats(1024) for number in range(25)}), path, save_as_external_data=True)
    (tmp_path / "model.onnx.data").unlink()
    out = run_command("check", path).out
    assert out.count("is missing") == 10
    assert "error: 15 more, which --json lists [external-data-file-missing]" in out
