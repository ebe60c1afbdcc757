"""What an optimisation did."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from fastonnx._graph import call_keys, model_bodies
from fastonnx._proto import ModelProto
from fastonnx.graph import decoded

if TYPE_CHECKING:
    from fastonnx.compare import Comparison


@dataclass(frozen=True)
class Census:
    """Subgraphs and functions are counted too. A Constant is no node here, since it is only a way to store a weight."""

    nodes: int
    bytes: int
    """Of the model with its loaded weights."""
    operators: dict[str, int]

    @classmethod
    def of(cls, model: ModelProto) -> Census:
        keys = Counter(key[:2] for body in model_bodies(model) for key in call_keys(body))
        keys.pop(("", "Constant"), None)
        operators = {".".join(map(decoded, filter(None, key))): count for key, count in keys.most_common()}
        return cls(keys.total(), model.ByteSize(), operators)


@dataclass(frozen=True)
class Report:
    model: ModelProto = field(repr=False)
    """The result."""
    before: Census
    after: Census
    rules: dict[str, int]
    """How often each rule fired, the busiest first."""
    comparison: Comparison | None = field(repr=False)
    """Of the two models' outputs. None if the result is unverified."""
    unverified: str | None
    """Why, if it is."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return {
            "before": asdict(self.before),
            "after": asdict(self.after),
            "rules": self.rules,
            "verified": self.comparison is not None,
            "unverified": self.unverified,
            "comparison": None if self.comparison is None else self.comparison.to_dict(),
        }
