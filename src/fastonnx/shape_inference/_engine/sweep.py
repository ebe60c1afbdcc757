"""The hot loop. Nodes whose operator, attributes and input types have been seen before cost one look-up."""

from __future__ import annotations

from typing import Any

from fastonnx._symbolic import UNTYPED, Tensor
from fastonnx._wire import primitives
from fastonnx.shape_inference._engine.operations import Operation
from fastonnx.shape_inference._engine.scope import InferredBody

# For one operation. A graph that has more repeats few of them, and is quicker without a table that outgrows the caches.
_MOST_REMEMBERED = 1024


def sweep(engine: Any, scope: InferredBody, position: int) -> int:
    """Infers the nodes from `position` on, up to one that needs more than a rule. Returns where it stopped."""
    rows = scope.rows
    operators = scope.operators
    body = scope.body
    while position < len(rows):
        row = rows[position]
        constant = None if row[0] else operators.constant(row)
        if constant is not None:
            found: Any = (constant,)
        else:
            inputs = _input_types(scope, row[0], position)
            operation = operators.operation(body, row, position)
            if not operation.stands_alone:
                break
            found = _remembered(operation, inputs)
        if type(found) is not tuple:
            engine.settle(scope, position, found.outputs, found.failure)
        elif not _store(scope.types, scope.declared, row[1], found):
            engine.settle(scope, position, found, None)
        position += 1
    return position


def _input_types(scope: InferredBody, names: tuple[str, ...], position: int) -> tuple[Any, ...]:
    inputs: tuple[Any, ...]
    if len(names) == 1:
        inputs = (_input_type(scope, names[0], position),)
    elif len(names) == 2:
        inputs = (_input_type(scope, names[0], position), _input_type(scope, names[1], position))
    else:
        inputs = tuple([_input_type(scope, name, position) for name in names])
    primitives.untrack(inputs)
    return inputs


def _input_type(scope: InferredBody, name: str, position: int) -> Any:
    known = scope.types.get(name)
    return scope.read(name, position) if known is None and name else known


def _remembered(operation: Operation, inputs: tuple[Any, ...]) -> Any:
    found = operation.memo.get(inputs)
    if found is None:
        if len(operation.memo) == _MOST_REMEMBERED:
            operation.memo.clear()
        found = operation.memo[inputs] = _apply_rule(operation, inputs)
        primitives.untrack(operation.memo)
    return found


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
