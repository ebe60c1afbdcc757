"""docs/checker.md lists exactly the codes that the source can report."""

import ast
import re
from pathlib import Path

import fastonnx
from fastonnx._storage import errors

PACKAGE = Path(fastonnx.__file__).parent
PAGE = Path(__file__).parents[2] / "docs" / "checker.md"
CODE = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")


def documented(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"\n### {heading}\n")[1].split("\n#")[0]
    return {code for row in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for code in re.findall("`(.*?)`", row)}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def reported(packages, *makers):
    """The literals that reach one of the makers, directly or through any parameter or variable named `code`."""
    paths = [path for package in packages.split() for path in (PACKAGE / package).rglob("*.py")]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
    positions = dict.fromkeys(makers, 0)
    sources = []
    for node in nodes if "Contradiction" in makers else ():
        if isinstance(node, ast.FunctionDef):
            names = [argument.arg for argument in node.args.args if argument.arg != "self"]
            if "code" in names:
                positions[node.name] = names.index("code")
        elif isinstance(node, ast.keyword) and node.arg == "code":
            sources.append(node.value)
        elif isinstance(node, ast.Assign):
            for target in node.targets:
                if "code" in map(name_of, getattr(target, "elts", [target])):
                    sources.append(node.value.elts[0] if isinstance(node.value, ast.Tuple) else node.value)
    for node in nodes:
        if isinstance(node, ast.Call) and (position := positions.get(name_of(node.func))) is not None:
            sources += node.args[position : position + 1]
    return {code for source in sources for code in literals(source) if CODE.fullmatch(code)}


def literals(node):
    if isinstance(node, ast.IfExp):
        return literals(node.body) + literals(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def test_every_error_is_documented():
    external = {value for name, value in vars(errors).items() if name.isupper()}
    assert documented("Errors") == reported("checker", "error") | external


def test_every_warning_is_documented():
    assert documented("Warnings") == reported("checker", "warning")


def test_every_contradiction_of_the_full_check_is_documented():
    assert documented("Errors of the full check") == reported("shape_inference _symbolic defs", "Contradiction")
