"""What is known about the values of each graph and function. Shape inference runs only when someone asks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from typing import NamedTuple, TypeAlias

from fastonnx._graph import NODE_VALUES, FunctionTable, copy_of, function_key, model_bodies, output_names, root_bodies
from fastonnx._proto import FunctionProto, ModelProto, NodeProto
from fastonnx._symbolic import in_common
from fastonnx.shape_inference import UNTYPED, InferredBody, Type, infer

Entry: TypeAlias = "tuple[Place, int, str]"
"""A way into a body: from another, through the node at a position, and its attribute or "" for a call."""


class Situation(NamedTuple):
    """The surroundings of a node."""

    inputs: tuple[Type, ...]
    outputs: tuple[Type, ...]
    read: tuple[bool, ...]
    """For each output, whether anything may use it."""


class Place:
    """One body. A function is visited once for each kind of call, and None is a visit that inference did not make."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self.visits: list[InferredBody | None] = [None]


class Facts:
    """It describes the model as it was before the conversion."""

    def __init__(self, model: ModelProto) -> None:
        self._model = model
        self.main = Place(())
        self._unresolved: list[Place] = []
        self._is_inferred = False
        self._uncalled = self._uncalled_functions()

    def place(self, entries: Sequence[Entry]) -> Place:
        self._unresolved.append(Place(entries))
        return self._unresolved[-1]

    def imagined_calls(self, function: FunctionProto) -> list[Entry]:
        """A function that nothing calls is inferred once on unknown inputs, which finds its constants."""
        found = self._uncalled.get(function_key(function))
        return [] if found is None else [(self.main, len(self._model.graph.node) + found, "")]

    def visits(self, place: Place) -> list[InferredBody | None]:
        if not self._is_inferred:
            self.main.visits, self._is_inferred = [self._infer()], True
        for waiting in self._unresolved:  # Each comes after those that lead into it.
            found = [
                scope and scope.children.get(position, {}).get(attribute)
                for outer, position, attribute in waiting.entries
                for scope in outer.visits
            ]
            waiting.visits = list(dict.fromkeys(found)) or [None]
        self._unresolved.clear()
        return place.visits

    def situations(self, place: Place, inputs: Sequence[str], outputs: Sequence[str]) -> tuple[Situation, ...]:
        """The different situations in which a node runs."""
        return tuple(dict.fromkeys([self.situation(scope, inputs, outputs) for scope in self.visits(place)]))

    def situation(self, scope: InferredBody | None, inputs: Sequence[str], outputs: Sequence[str]) -> Situation:
        # Only a node with several outputs can have one to spare.
        read = tuple(map(self._read.__contains__, outputs)) if len(outputs) > 1 else (True,) * len(outputs)
        return Situation(_types(scope, inputs), _types(scope, outputs), read)

    @cached_property
    def _read(self) -> set[str]:
        return _names_read(self._model)

    def _uncalled_functions(self) -> dict[tuple[str, str, str], int]:
        table = FunctionTable(self._model.functions)
        called = {key for root in root_bodies(self._model) for key in table.calls_in(root)}
        return {key: number for number, key in enumerate(key for key in table if key not in called)}

    def _infer(self) -> InferredBody:
        model = self._model
        if self._uncalled:
            model, table = copy_of(model), FunctionTable(model.functions)
            for key in self._uncalled:
                inputs = ["\0"] * len(table[key].input)  # Not defined, and so of unknown type.
                model.graph.node.append(NodeProto(domain=key[0], op_type=key[1], overload=key[2], input=inputs))
        return infer(model)._scope


def _types(scope: InferredBody | None, names: Sequence[str]) -> tuple[Type, ...]:
    return (UNTYPED,) * len(names) if scope is None else tuple([scope.lookup(name) or UNTYPED for name in names])


def shared_situation(situations: Sequence[Situation]) -> Situation:
    """What is true of them all."""
    inputs = _shared(situation.inputs for situation in situations)
    return Situation(inputs, _shared(situation.outputs for situation in situations), situations[0].read)


def _shared(rows: Iterable[tuple[Type, ...]]) -> tuple[Type, ...]:
    return tuple([reduce(in_common, column) for column in zip(*rows, strict=True)])


def _names_read(model: ModelProto) -> set[str]:
    """Every name that a node reads, a body returns or training updates, anywhere in the model."""
    names = {
        binding.key for info in model.training_info for binding in (*info.initialization_binding, *info.update_binding)
    }
    for body in model_bodies(model):
        names.update(output_names(body))
        for inputs, _ in NODE_VALUES.rows(body, "node"):
            names.update(inputs)
    return names
