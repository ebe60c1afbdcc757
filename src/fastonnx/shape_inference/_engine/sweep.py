"""The hot loops. Nodes whose operator, attributes and input types have been seen before cost one look-up."""

from __future__ import annotations

from typing import Any

from fastonnx.shape_inference._engine.operations import Operation


def sweep(engine: Any, scope: Any, position: int) -> int:
    """Infers the nodes from `position` on, up to one that needs more than a rule. Returns where it stopped."""
    rows = scope.rows
    types = scope.types
    declared = scope.declared
    operators = scope.operators
    memo = operators.memo
    while position < len(rows):
        row = rows[position]
        outputs = row[1]
        parts = [row[2], row[3], row[4], row[5], len(outputs)]
        for name in row[0]:
            known = types.get(name)
            parts.append(scope.read(name, position) if known is None and name else known)
        key = tuple(parts)
        found = memo.get(key)
        if found is None:
            found = _apply_rule(operators.operation(scope.body, row, position), key[5:])
            if found is None:
                break
            if row[3] is not None:
                memo[key] = found
        if type(found) is not tuple:
            engine.settle(scope, position, found.outputs, found.failure)
        elif not _store(types, declared, outputs, found):
            engine.settle(scope, position, found, None)
        position += 1
    return position


def _apply_rule(operation: Operation, inputs: tuple[Any, ...]) -> Any:
    """A plain tuple if the outputs can be stored as they are. None if a rule is not enough for this node."""
    if not operation.definition.stands_alone:
        return None
    outcome = operation.apply(inputs)
    for known in outcome.outputs:
        if known.has_unnamed:
            return outcome
    return outcome.outputs if outcome.failure is None else outcome


def _store(types: dict[str, Any], declared: dict[str, Any], names: tuple[str, ...], found: tuple[Any, ...]) -> bool:
    """False if the model declares something else for an output."""
    for index in range(len(names)):
        name = names[index]
        known = found[index]
        if declared and declared.get(name, known) is not known:
            return False
        if name:
            types[name] = known
    return True


def stale_entries(scope: Any, entries: list[tuple[str, bytes]], update: Any) -> list[tuple[int, bytes]]:
    """The position and new type of each named, serialised type that `update(old, inferred)` changes."""
    types = scope.types
    updated: dict[tuple[bytes, Any], bytes | None] = {}
    stale = []
    for position in range(len(entries)):
        name, old = entries[position]
        known = types.get(name) or scope.lookup(name)
        if known is None:
            continue
        key = (old, known)
        if key not in updated:
            new = update(old, known)
            updated[key] = None if new == old else new
        if (new := updated[key]) is not None:
            stale.append((position, new))
    return stale


def new_entries(scope: Any, described: set[str], encoded: dict[Any, bytes], encode: Any) -> tuple[Any, Any]:
    """The names and serialised types of the node outputs that are not in `described`."""
    types = scope.types
    skipped = scope.given
    names = []
    payloads = []
    for name, known in types.items():
        if skipped:
            skipped -= 1
        elif name not in described:
            payload = encoded.get(known)
            if payload is None:
                payload = encoded[known] = encode(known)
            if payload:
                names.append(name)
                payloads.append(payload)
    return names, payloads
