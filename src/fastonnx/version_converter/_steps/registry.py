"""The steps, by operator and by the opset in which it changed."""

from collections.abc import Callable
from typing import TypeAlias

from fastonnx.version_converter._draft import Draft

Step: TypeAlias = Callable[[Draft], None]

UPGRADES: dict[tuple[str, int], Step] = {}
DOWNGRADES: dict[tuple[str, int], Step] = {}
REPLACEMENTS: dict[str, tuple[int, Step]] = {}


def upgrade(since: int, *op_types: str) -> Callable[[Step], Step]:
    """Registers a step that takes a node of the version before opset `since` into that opset."""
    return lambda step: _register(UPGRADES, since, op_types, step)


def downgrade(since: int, *op_types: str) -> Callable[[Step], Step]:
    """Registers a step that takes a node of the version of opset `since` into the opset before.

    Afterwards the node is checked against the older schema, and newer attributes that have their defaults are dropped.
    """
    return lambda step: _register(DOWNGRADES, since, op_types, step)


def replacement(since: int, *op_types: str) -> Callable[[Step], Step]:
    """Registers a step that turns an operator which has no schema, and ends at opset `since`, into nodes of that."""

    def register(step: Step) -> Step:
        REPLACEMENTS.update(dict.fromkeys(op_types, (since, step)))
        return step

    return register


def _register(table: dict[tuple[str, int], Step], since: int, op_types: tuple[str, ...], step: Step) -> Step:
    table.update({(op_type, since): step for op_type in op_types})
    return step
