"""What the conversions have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, Protocol

from fastonnx._graph import FIRST_IR_WITH_DEFAULTS, listed, printable, quote
from fastonnx._proto import ModelProto
from fastonnx.analysis import model_weights
from fastonnx.compress._report import KeptNodes
from fastonnx.compress._rounding import Job
from fastonnx.graph import Flow, Model, Node, Value, remove_dead

OVER_BUDGET = "converting it would exceed the error budget"

Run = Callable[[Sequence[Job]], None]
"""Gives the jobs their losses, and their sections their data."""


class Level(IntEnum):
    """How precisely a weight is stored and multiplied."""

    ASKED = 0
    INT8 = 1
    """Stored as int8, with float activations."""
    KEPT = 2


Levels = Mapping[int, Level]
"""By the number of a weight. One that is missing is as asked."""


class Unit(NamedTuple):
    """A converted weight, which the budget may raise to a higher level together with the nodes that read it."""

    number: int
    name: str
    costs: Mapping[Level, float]
    """Of each level that it has: the bytes, or the work where the bytes are the same."""
    decides_sizes: bool = False
    """Whether something that it computes is rounded to a length, as a speech model's durations are."""


class Converted(NamedTuple):
    model: Model
    jobs: Sequence[Job]
    """Those whose results are in it."""
    units: Sequence[Unit]
    kept: list[KeptNodes]
    warnings: list[str]
    integer_nodes: Sequence[str] = ()

    def to_proto(self) -> ModelProto:
        return without_unused(self.model).to_proto()


class Converter(Protocol):
    def convert(self, levels: Levels) -> Converted:
        """A new model each time. No weight is rounded twice in the same way.

        Raises:
            CompressError: Nothing can be converted, or a weight holds NaN.
        """


class Original:
    """A float model that can be opened again and again. A weight has the same number each time."""

    def __init__(self, message: ModelProto) -> None:
        self._message = message
        self._model: Model | None = None

    @property
    def model(self) -> Model:
        """To read. Whoever edits it must `take` it."""
        if self._model is None:
            model = Model(self._message)
            model.ir_version = max(model.ir_version, FIRST_IR_WITH_DEFAULTS)  # Before it, initializers are inputs too.
            self._model = without_unused(model)
        return self._model

    def take(self) -> Model:
        model, self._model = self.model, None
        return model

    def at_least_opset(self, version: int) -> Original:
        """Itself if its opset is high enough, else a converted copy."""
        if self.model.graph.opset() >= version:
            return self
        from fastonnx.version_converter import convert_version

        return Original(convert_version(self.model.to_proto(), version))


def without_unused(model: Model) -> Model:
    for root in model.roots:
        remove_dead(root)
    return model


def weight_numbers(model: Model) -> dict[Value, int]:
    return {weight.value: number for number, weight in enumerate(model_weights(model)) if weight.value}


def units_of(model: Model, costs: Mapping[Value, Mapping[Level, float]]) -> list[Unit]:
    """For these weights, in the order in which the model reads them."""
    positions = {node: position for position, node in enumerate(model.all_nodes())}
    values = sorted(costs, key=lambda value: min((positions[node] for node in value.readers), default=0))
    numbers, deciding = weight_numbers(model), _deciding_sizes(model)
    return [Unit(numbers[value], printable(value.name), costs[value], value in deciding) for value in values]


def _deciding_sizes(model: Model) -> set[Value]:
    def passes(node: Node, _: int) -> bool:
        return not node.traits.reads_type_only

    limits = [node.input(1) for node in model.all_nodes() if node.op == "Range"]
    if not limits:
        return set()
    flow = Flow(model)
    makers = filter(None, (value.producer for value in flow.upstream(limits, passes)))
    return flow.upstream((node.input(0) for node in makers if node.op in ("Ceil", "Floor", "Round")), passes)


def freeze(weights: Iterable[Value]) -> list[str]:
    """Takes the weights off their graph's inputs. Returns the warning, if one is due."""
    inputs = [value for value in weights if value.is_input]
    for value in inputs:
        value.graph.remove_input(value)
    names = [value.name for value in inputs]
    return [f"{some(names, 'weight')} can no longer be overridden as a graph input"] if names else []


def some(names: Sequence[str], noun: str) -> str:
    """`weight "a"`, or `12 weights ("a", "b", "c", ...)`."""
    if len(names) == 1:
        return f"{noun} {quote(names[0])}"
    return f"{len(names):,} {noun}s ({listed(names[:3], quote)}{', ...' if len(names) > 3 else ''})"
