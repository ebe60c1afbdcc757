"""The hot loops. Nodes whose operator, attributes and input types have been seen before cost one look-up."""

from __future__ import annotations

from typing import Any

from fastonnx._symbolic import UNTYPED, Tensor, encode_tensor
from fastonnx._wire import primitives
from fastonnx.shape_inference._engine.operations import Operation

# For one operation. A graph that has more repeats few of them, and is quicker without a table that outgrows the caches.
_MOST_REMEMBERED = 1024


def sweep(engine: Any, scope: Any, position: int) -> int:
    """Infers the nodes from `position` on, up to one that needs more than a rule. Returns where it stopped."""
    rows = scope.rows
    types = scope.types
    declared = scope.declared
    operators = scope.operators
    body = scope.body
    while position < len(rows):
        row = rows[position]
        inputs = _input_types(scope, types, row[0], position)
        operation = operators.operation(body, row, position)
        if not operation.stands_alone:
            break
        found = operation.memo.get(inputs)
        if found is None:
            if len(operation.memo) == _MOST_REMEMBERED:
                operation.memo.clear()
            found = operation.memo[inputs] = _apply_rule(operation, inputs)
        if type(found) is not tuple:
            engine.settle(scope, position, found.outputs, found.failure)
        elif not _store(types, declared, row[1], found):
            engine.settle(scope, position, found, None)
        position += 1
    return position


def _input_types(scope: Any, types: dict[str, Any], names: tuple[str, ...], position: int) -> tuple[Any, ...]:
    found = []
    for name in names:
        known = types.get(name)
        found.append(scope.read(name, position) if known is None and name else known)
    inputs = tuple(found)
    primitives.untrack(inputs)
    return inputs


def _apply_rule(operation: Operation, inputs: tuple[Any, ...]) -> Any:
    """A plain tuple if the outputs can be stored as they are."""
    outcome = operation.apply(inputs)
    for known in outcome.outputs:
        if known.has_unnamed:
            return outcome
    primitives.untrack(outcome.outputs)
    return outcome.outputs if outcome.failure is None else outcome


def _store(types: dict[str, Any], declared: dict[str, Any], names: tuple[str, ...], found: tuple[Any, ...]) -> bool:
    """False if what the model declares for an output must be weighed against it."""
    for index in range(len(names)):
        name = names[index]
        known = found[index]
        if declared and not _repeats(declared.get(name, known), known):
            return False
        if name:
            types[name] = known
    return True


def _repeats(said: Any, known: Any) -> bool:
    """Whether a declaration says just what is known, or leaves out the shape or all of it."""
    if said is known or said is UNTYPED:
        return True
    if type(said) is not Tensor or type(known) is not Tensor or said.elem_type != known.elem_type:
        return False
    return said.dims is None or bool(said.dims == known.dims)


def stale_entries(scope: Any, entries: list[tuple[str, bytes]], described: set[str], update: Any) -> list[Any]:
    """The position and new type of each entry that `update(old, inferred)` changes. All names go into `described`."""
    types = scope.types
    updated: dict[tuple[bytes, Any], bytes] = {}
    stale = []
    for position in range(len(entries)):
        name, old = entries[position]
        described.add(name)
        known = types.get(name) or scope.lookup(name)
        if known is None:
            continue
        new = updated.get((old, known))
        if new is None:
            new = updated[old, known] = update(old, known)
        if new != old:
            stale.append((position, new))
    return stale


def new_entries(scope: Any, described: set[str], encoded: dict[Any, bytes], annotator: Any) -> tuple[Any, Any]:
    """The names and serialised types of the node outputs that are not in `described`."""
    types = scope.types
    skipped = scope.given
    texts = annotator.texts
    names = []
    payloads = []
    for name, known in types.items():
        if skipped:
            skipped -= 1
        elif name not in described:
            payload = encoded.get(known)
            if payload is None:
                is_tensor = type(known) is Tensor and known.elem_type > 0
                payload = encoded[known] = encode_tensor(known, texts) if is_tensor else annotator.encode(known)
            if payload:
                names.append(name)
                payloads.append(payload)
    return names, payloads
