import ast
import importlib
from pathlib import Path

import pytest

import fastonnx

ROOT = Path(fastonnx.__file__).parent
LAZY_PACKAGES = [path for path in sorted(ROOT.glob("*/__init__.py")) if "lazy_exports" in path.read_text()]


@pytest.mark.parametrize("path", LAZY_PACKAGES, ids=lambda path: path.parent.name)
def test_a_package_gives_every_name_that_it_shows_to_type_checkers(path):
    package = importlib.import_module(f"fastonnx.{path.parent.name}")
    [block] = [statement for statement in ast.parse(path.read_text()).body if isinstance(statement, ast.If)]
    for statement in block.body:
        for alias in statement.names:
            assert getattr(package, alias.name) is getattr(importlib.import_module(statement.module), alias.name)
    assert not hasattr(package, "no_such_name")
