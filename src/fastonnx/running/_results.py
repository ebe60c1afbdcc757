"""What a run reports."""

from collections import Counter
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any


@dataclass(frozen=True)
class Summary:
    """What one value held. For a sequence or a map, the figures are of all its members together."""

    name: str
    """Inside a subgraph or a function its place comes first, as in `decode[3] > h` for trip 3 of a loop."""
    type: str
    """Such as `float[2, 16, 384]`."""
    least: float | None
    greatest: float | None
    mean: float | None
    """These three are of the finite numbers, and None if there are none."""
    nans: int
    infinities: int
    first: tuple[Any, ...]
    """Its first few elements."""
    value: Any = field(default=None, repr=False, compare=False)
    """The value itself, if it was kept."""

    @property
    def is_finite(self) -> bool:
        return not (self.nans or self.infinities)


@dataclass(frozen=True)
class NanOrigin:
    """The node that made the NaN or the infinity which reached an output."""

    node: str
    """Its name, or else its output's, after its place."""
    op_type: str
    inputs: tuple[Summary, ...]
    """They are all finite, unless the model was given or stores what is not."""
    output: Summary


@dataclass(frozen=True)
class Run:
    """On one sample."""

    label: str
    inputs: tuple[Summary, ...]
    outputs: tuple[Summary, ...]
    values: tuple[Summary, ...]
    """The inner values that were asked for, in the order in which they were made."""
    origin: NanOrigin | None
    """None if every output is finite, or no node is at fault."""

    def __getitem__(self, name: str) -> Any:
        """The output or inner value of that name, if values were kept. Raises KeyError."""
        return {each.name: each.value for each in (*self.values, *self.outputs)}[name]


@dataclass(frozen=True)
class NodeTime:
    """The time of one node in all runs, without that of the nodes inside it."""

    node: str
    op_type: str
    calls: int
    seconds: float


@dataclass(frozen=True)
class RunReport:
    """The result of `run`."""

    runs: tuple[Run, ...]
    profile: tuple[NodeTime, ...]
    """The slowest first. Empty unless it was asked for."""
    notes: tuple[str, ...]

    @property
    def operators(self) -> list[tuple[str, int, float]]:
        """The profile's calls and seconds for each operator, the slowest first."""
        calls: Counter[str] = Counter()
        seconds: dict[str, float] = {}
        for each in self.profile:
            calls[each.op_type] += each.calls
            seconds[each.op_type] = seconds.get(each.op_type, 0.0) + each.seconds
        return sorted(((op, calls[op], seconds[op]) for op in calls), key=lambda row: -row[2])

    def to_dict(self) -> dict[str, Any]:
        """Everything but the kept values, for JSON. A NaN or an infinity among the first elements is a string."""
        operators = [dict(zip(("op_type", "calls", "seconds"), row, strict=True)) for row in self.operators]
        return {**_plain(self), "operators": operators}


def _plain(item: Any) -> Any:
    if is_dataclass(item):
        return {each.name: _plain(getattr(item, each.name)) for each in fields(item) if each.name != "value"}
    if isinstance(item, tuple):
        return list(map(_plain, item))
    return str(item) if isinstance(item, complex) or (isinstance(item, float) and item - item != 0) else item
