"""What a comparison returns and raises."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


class CompareError(RuntimeError):
    """A model cannot be loaded or run, or the inputs do not fit it."""


@dataclass(frozen=True)
class Difference:
    """How one value differs between the two models. Each figure is finite, or None if it cannot be measured."""

    name: str
    """The value's name in the first model."""
    type: str
    """What the first model gave, such as `float[2, 16, 384]`."""
    max_difference: float | None = None
    """The largest absolute difference between two elements."""
    relative_error: float | None = None
    """`norm(a - b) / max(norm(a), norm(b))`, which sees a change of scale. For labels, the share that differs."""
    cosine: float | None = None
    """The cosine between the flattened values. For labels (strings, bools, wide integers), the share that is equal."""
    problem: str | None = None
    """A mismatch that no tolerance excuses, such as another shape or a NaN on one side."""


@dataclass(frozen=True)
class Drift:
    """A node of the first model whose result differs much more than anything that it is computed from."""

    node: str
    """The node's name, which may be empty."""
    op_type: str
    difference: Difference
    """Of the node's output."""
    incoming_error: float
    """The largest relative error upstream of the node."""


@dataclass(frozen=True)
class DriftSearch:
    """The result of comparing the values inside the models."""

    drifts: tuple[Drift, ...]
    """In the order in which the nodes run."""
    matched: int
    """The values that both models compute. Only these were compared."""
    total: int
    """The values that the first model computes from its inputs."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`."""

    outputs: tuple[Difference, ...]
    """One for each output of the first model, in its order."""
    inputs: Mapping[str, Any] = field(repr=False)
    """What the first model was given. `numpy.savez(path, **inputs)` makes a file that repeats the run."""
    notes: tuple[str, ...] = ()
    """What a reader of the figures should know, such as that an array was ignored."""
    located: DriftSearch | None = None
    """None unless `locate` was set."""

    @property
    def cosine(self) -> float | None:
        """The lowest cosine of any output. None if an output has none."""
        cosines = [output.cosine for output in self.outputs if output.cosine is not None]
        return min(cosines) if cosines and len(cosines) == len(self.outputs) else None

    def failures(self, min_cosine: float | None = None) -> list[Difference]:
        """The outputs that have a problem or, if `min_cosine` is given, no cosine of at least that."""
        return [
            output
            for output in self.outputs
            if output.problem
            or (min_cosine is not None and not (output.cosine is not None and output.cosine >= min_cosine))
        ]

    def passes(self, min_cosine: float | None = None) -> bool:
        """Whether there are no `failures`."""
        return not self.failures(min_cosine)

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain values for JSON, with the inputs' types in place of their contents."""
        from fastonnx.compare._measuring import describe_value

        return {
            "inputs": [{"name": name, "type": describe_value(value)} for name, value in self.inputs.items()],
            "outputs": [asdict(output) for output in self.outputs],
            "cosine": self.cosine,
            "notes": list(self.notes),
            "located": self.located and asdict(self.located),
        }
