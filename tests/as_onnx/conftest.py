"""The switch cannot be undone, so these tests run their programs in new processes."""

import os
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

import fastonnx

FILES_OF = {"onnx": ("onnx", "onnx-*"), "protobuf": ("google", "protobuf-*")}


class Python:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, without=(), check=True):
        """Run Python with these arguments, as if the packages in `without` were not installed."""
        flags, environment = [], {**os.environ, "OMP_NUM_THREADS": "1"}
        if without:
            flags, environment["PYTHONPATH"] = ["-S"], str(self._site_packages(without))
        command = [sys.executable, *flags, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        assert not check or done.returncode == 0, done.stderr
        return done

    def plain(self, program, **options):
        """What the program prints."""
        return self.run(self.write("program.py", program), **options).stdout.strip()

    def switched(self, program, **options):
        """What the program prints under the switch."""
        return self.run("-m", "fastonnx.as_onnx", self.write("program.py", program), **options).stdout.strip()

    def write(self, name, source):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(source))
        return name

    def _site_packages(self, without):
        site = self.folder / f"site-without-{'-'.join(without)}"
        if not site.exists():
            site.mkdir()
            entries = {path.name: path for path in Path(sysconfig.get_path("purelib")).iterdir()}
            for name, path in (entries | {"fastonnx": Path(fastonnx.__file__).parent}).items():
                if not any(path.match(pattern) for package in without for pattern in FILES_OF[package]):
                    (site / name).symlink_to(path)
        return site


@pytest.fixture
def python(tmp_path):
    return Python(tmp_path)
