import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastonnx
from fastonnx._wire import COMPILED

PACKAGE = Path(fastonnx.__file__).parent


@pytest.mark.skipif(not COMPILED, reason="this run is the uncompiled one")
def test_the_message_tests_pass_as_plain_python(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "fastonnx", ignore=shutil.ignore_patterns("*.so", "*.pyd", "__pycache__"))
    script = "import sys, pytest, fastonnx._wire as wire; assert not wire.COMPILED; sys.exit(pytest.main(sys.argv[1:]))"
    done = subprocess.run(
        [sys.executable, "-c", script, "-q", "-p", "no:cacheprovider", str(Path(__file__).parent)],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
