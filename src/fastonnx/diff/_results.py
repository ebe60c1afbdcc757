"""What `diff` returns."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal["model", "opset", "input", "output", "function", "node", "wiring", "attribute", "weight"]
Action: TypeAlias = Literal["added", "removed", "changed"]
Aspect: TypeAlias = Literal["interface", "graph", "weights", "metadata"]

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


@dataclass(frozen=True, slots=True)
class ValueDifference:
    """How the elements of two tensors of one shape differ. The figures leave out NaNs and infinities."""

    elements: int
    changed: int
    """How many elements differ. NaN equals NaN, and 0.0 differs from -0.0."""
    non_finite: int = 0
    """How many of those are NaN or infinite on either side."""
    largest: float | None = None
    """The greatest |a - b|. None for strings, and if no finite element changed."""
    largest_at: tuple[int, ...] | None = None
    """The index of that element."""
    relative: float | None = None
    """‖a - b‖ / ‖a‖ in the Euclidean norm; infinite if a is all zeros. None when `largest` is."""

    def __str__(self) -> str:
        parts = [f"{self.changed:,} of {self.elements:,} values differ"]
        if self.largest is not None:
            place = f" at {list(self.largest_at)}" if self.largest_at else ""
            parts += [f"largest difference {self.largest:.4g}{place}", f"relative {self.relative:.4g}"]
        if self.non_finite:
            parts.append(f"{self.non_finite:,} NaN or infinite")
        return ", ".join(parts)


@dataclass(frozen=True, slots=True)
class Change:
    """One difference. `str` gives it as a line. In all of its text, what a terminal would act on is escaped."""

    kind: Kind
    action: Action
    subject: str
    """What changed, as in `attribute "axis" of node "/head/Softmax" (Softmax)`."""
    before: str | None = None
    """What it is in the first model; None if it is not there."""
    after: str | None = None
    name_a: str | None = None
    """The name of the value, node, function or domain in the first model. A node without one has its output's."""
    name_b: str | None = None
    scope: tuple[str, ...] = ()
    """The function and the subgraphs that it is in, outermost first. Empty in the main graph."""
    values: ValueDifference | None = None
    """For weights and for tensor or list attributes that kept their shape."""

    def __str__(self) -> str:
        place = "".join(f" in {scope}" for scope in reversed(self.scope))
        sides = " -> ".join(dict.fromkeys(side for side in (self.before, self.after) if side))
        details = "; ".join(str(detail) for detail in (sides, self.values) if detail)
        return f"{_SIGNS[self.action]} {self.subject}{place}" + (f": {details}" if details else "")


@dataclass(frozen=True, slots=True, repr=False)
class Diff:
    """The changes from one model to another. It iterates over them, and is true if there are any."""

    changes: tuple[Change, ...]
    notes: tuple[Change, ...] = ()
    """Differences in the producer, version and metadata, which do not count as changes."""
    aspects: tuple[Aspect, ...] = ()
    """Those in which the models differ. A node that comes with weights of its own changes the graph and the weights."""

    @property
    def equal(self) -> bool:
        return not self.changes

    @property
    def counts(self) -> dict[str, int]:
        """The number of changes of each kind that occurs."""
        return dict(Counter(change.kind for change in self.changes))

    @property
    def summary(self) -> str:
        """`The models are equal.`, `Only the metadata differs.`, or as in `3 changes: 1 node, 2 weight`."""
        if self.equal:
            return "Only the metadata differs." if self.notes else "The models are equal."
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.counts.items())
        return f"{len(self):,} change{'s' if len(self) > 1 else ''}: {kinds}"

    def to_dict(self) -> dict[str, Any]:
        """All of it in JSON's types. JSON has no infinity, so such a figure is None."""
        changes, notes = (
            [asdict(change, dict_factory=_json_object) for change in group] for group in (self.changes, self.notes)
        )
        verdict = {"equal": self.equal, "counts": self.counts, "aspects": list(self.aspects)}
        return verdict | {"changes": changes, "notes": notes}

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.changes), *(f"note: {note}" for note in self.notes), self.summary])

    def __repr__(self) -> str:
        return f"<Diff: {self.summary}>"


def aspect_of(change: Change) -> Aspect:
    if change.kind in ("input", "output") and not change.scope:
        return "interface"
    return "weights" if change.kind == "weight" else "graph"


def action_between(before: object, after: object) -> Action:
    return "added" if before is None else "removed" if after is None else "changed"


def _json_object(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        name: list(value) if isinstance(value, tuple) else None if value == math.inf else value
        for name, value in fields
    }
