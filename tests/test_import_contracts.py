"""The project's own import contracts, run on small packages that keep or break them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("importlinter")

PROJECT = Path(__file__).parents[1]
SOUND = {
    "__init__.py": "",
    "_low/__init__.py": "from toy._low.parts import Part",
    "_low/parts.py": "class Part:\n    def __init__(self):\n        self._size = 1\n\n_LIMIT = 2",
    "middle/__init__.py": "from toy.middle._inner import shown",
    "middle/_inner.py": "shown = _hidden = 1",
    "top/__init__.py": "",
    "top/typed.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import toy.top.user",
    "top/user.py": "import toy.top.typed",
    "top/plain.py": "from toy._low import Part\nfrom toy.middle import shown",
    "top/compiled.py": "from toy._low.parts import Part\nPart()._size",
    "top/compiled.pxd": "from toy._low.parts cimport Part",
}


def lint(folder, added):
    for name, text in (SOUND | added).items():
        (folder / "toy" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "toy" / name).write_text(text)
    settings = (PROJECT / "pyproject.toml").read_text(encoding="utf-8")
    tables = re.findall(r"(?m)^\[+tool\.importlinter.*\n(?:.+\n)+", settings)
    wanted = "".join(table for table in tables if 'type = "layers"' not in table)
    (folder / "pyproject.toml").write_text(wanted.replace("fastonnx", "toy"))
    program = "from importlinter.cli import lint_imports; raise SystemExit(lint_imports(no_cache=True))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(PROJECT)]), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=environment, capture_output=True, encoding="utf-8", check=False
    )
    return done.returncode, " ".join(done.stdout.split())


def test_exports_and_cimports_keep_the_contracts(tmp_path):
    status, printed = lint(tmp_path, {})
    assert status == 0
    assert "2 kept" in printed


def test_private_modules_names_and_attributes_of_another_package_are_each_named(tmp_path):
    lines = ["import toy.middle._inner", "from toy.middle import _hidden", "from toy._low import parts", "x._size"]
    status, printed = lint(tmp_path, {"top/plain.py": "\n".join(lines)})
    assert status == 1
    assert re.findall(r"plain.py:(\d)", printed) == ["1", "2", "3", "4"]


def test_a_circle_breaks_its_contract_even_through_a_late_import(tmp_path):
    status, printed = lint(tmp_path, {"top/a.py": "import toy.top.b", "top/b.py": "def f():\n    import toy.top.a"})
    assert status == 1
    assert "No cycles are allowed in toy.top" in printed
