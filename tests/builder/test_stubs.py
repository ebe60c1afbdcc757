import ast
import runpy
from importlib import resources
from pathlib import Path

from fastonnx import builder
from fastonnx.defs._registry import operator_names

STUB = (resources.files(builder) / "_operators.pyi").read_text()


def test_the_stub_is_what_the_installed_onnx_generates():
    render = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "generate_builder_stubs.py"))["render"]
    assert render() == STUB, "run tools/follow_onnx.py"


def test_the_stub_and_a_builder_list_every_operator():
    methods = {each.name for each in ast.walk(ast.parse(STUB)) if isinstance(each, ast.FunctionDef)}
    assert methods == set(operator_names()) <= set(dir(builder.GraphBuilder()))
