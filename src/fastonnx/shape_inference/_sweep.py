"""The hot loop: nodes whose operator, attributes and input types have been seen before cost one look-up."""

from __future__ import annotations

from typing import Any


def sweep(engine: Any, scope: Any, position: int) -> int:
    """Infers the nodes from `position` on, up to one that holds a graph or calls a function. Returns where it stopped."""
    rows = scope.rows
    types = scope.types
    declared = scope.declared
    memo = scope.operators.memo
    while position < len(rows):
        row = rows[position]
        outputs = row[1]
        parts = [row[2], row[3], row[4], row[5], len(outputs)]
        for name in row[0]:
            known = types.get(name)
            parts.append(scope.lookup(name) if known is None else known)
        key = tuple(parts)
        found = memo.get(key)
        if found is None:
            found = engine.apply_rule(scope, position, key[5:])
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


def undeclared_outputs(scope: Any, described: set[str], encoded: dict[Any, bytes], encode: Any) -> tuple[Any, Any]:
    """The names and serialised types of the node outputs that are not in `described`, which gains them."""
    types = scope.types
    rows = scope.rows
    names = []
    payloads = []
    for row in rows:
        outputs = row[1]
        for name in outputs:
            if name in described:
                continue
            described.add(name)
            known = types[name]
            payload = encoded.get(known)
            if payload is None:
                payload = encoded[known] = encode(known)
            if payload:
                names.append(name)
                payloads.append(payload)
    return names, payloads
