"""Contracts for import-linter: no imports go round in a circle, and a package uses only what the others export.

A package is a child of the root. Its private modules, names and attributes start with an underscore, and all the
modules of a package that is private itself are private. A compiled module may use what its `.pxd` cimports.

Attributes are told by name alone: one is foreign if another package defines it and the user's own does not.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import grimp
from importlinter import Contract, ContractCheck, fields, output
from importlinter.contracts.acyclic_siblings import AcyclicSiblingsContract

_OF_NAMED_TUPLES = {"_asdict", "_fields", "_make", "_replace"}


class NoCircles(AcyclicSiblingsContract):
    """Imports under TYPE_CHECKING do not count here. The option for that would hide them from the layers too."""

    def check(self, graph: Any, verbose: bool) -> ContractCheck:
        roots = self.session_options["root_packages"]
        return super().check(grimp.build_graph(*roots, exclude_type_checking_imports=True, cache_dir=None), verbose)


class Privacy(Contract):
    open_packages = fields.SetField(subfield=fields.StringField(), required=False)
    """Private packages whose modules are what they export."""

    def check(self, graph: Any, verbose: bool) -> ContractCheck:
        [name] = self.session_options["root_packages"]
        spec = find_spec(name)
        assert spec is not None
        assert spec.origin is not None
        found = list(trespasses(Path(spec.origin).parent, set(self.open_packages or ())))  # type: ignore[arg-type]
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for line in check.metadata["found"]:
            output.print_error(line)


def trespasses(root: Path, open_packages: set[str]) -> Iterator[str]:
    trees = {path: ast.parse(path.read_bytes()) for path in sorted(root.rglob("*.py"))}
    packages = {path: path.relative_to(root).parts[0].removesuffix(".py") for path in trees}
    owners: dict[str, set[str]] = defaultdict(set)
    for path, tree in trees.items():
        for name in filter(_is_private, _defined(tree, with_globals=packages[path] != "__init__")):
            owners[name].add(packages[path])
    for path, tree in trees.items():
        own, declarations = packages[path], path.with_suffix(".pxd")
        text = declarations.read_text(encoding="utf-8") if declarations.exists() else ""
        friends = {own, *re.findall(rf"(?m)^(?:from|cimport) {root.name}\.(\w+)", text)}
        for node in ast.walk(tree):
            for parts in _imported(node):
                is_foreign = parts[0] == root.name and len(parts) > 2 and parts[1] not in friends
                if is_foreign and _is_hidden(root, parts, open_packages):
                    yield f"{path.relative_to(root.parent)}:{getattr(node, 'lineno', 0)} imports {'.'.join(parts)}"
            if isinstance(node, ast.Attribute) and owners.get(node.attr) and friends.isdisjoint(owners[node.attr]):
                others = " or ".join(sorted(owners[node.attr]))
                yield f"{path.relative_to(root.parent)}:{node.lineno} uses {node.attr}, which is private to {others}"


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.startswith("__") and name not in _OF_NAMED_TUPLES


def _is_hidden(root: Path, parts: list[str], open_packages: set[str]) -> bool:
    _, package, first, *_ = parts
    is_module = (root / package / first).is_dir() or (root / package / f"{first}.py").exists()
    return any(map(_is_private, parts[2:])) or (is_module and _is_private(package) and package not in open_packages)


def _imported(node: ast.AST) -> list[list[str]]:
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{alias.name}".split(".") for alias in node.names]
    return [alias.name.split(".") for alias in node.names] if isinstance(node, ast.Import) else []


def _defined(tree: ast.Module, *, with_globals: bool) -> Iterator[str]:
    """The names that can be reached with a dot: those of the module, of its classes and of their instances."""
    statements: list[ast.stmt] = list(tree.body) if with_globals else []
    for node in ast.walk(tree):
        if isinstance(node, ast.ClassDef):
            statements += node.body
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node.attr
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            yield statement.name
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            names = [each for each in ast.walk(statement) if isinstance(each, ast.Name)]
            yield from (each.id for each in names if isinstance(each.ctx, ast.Store))
