"""What a comparison returns and raises."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

_FEWEST_ANSWERS = 50  # Of fewer, a quarter can change by chance.
_TIED = 0.02  # Below this divergence, the answers that change were ties.


class CompareError(RuntimeError):
    """A model cannot be loaded or run, or the inputs do not fit it."""


class ArgumentError(ValueError):
    """An argument is wrong for the model, which a command reports as wrong usage."""


@dataclass(frozen=True)
class Scores:
    """How an output that looks like class scores differs, over all samples together."""

    top1: float
    """The share of answers with the same winner."""
    kl: float
    """The mean Kullback-Leibler divergence from the first model's distribution, in nats."""
    error: float
    """The relative error of the logits about their mean. A common offset would hide it, and changes no answer."""
    answers: int
    are_probabilities: bool


@dataclass(frozen=True)
class Difference:
    """How one value differs, in the sample where it differs most. A figure is finite, or None if it has no value."""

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
    worst: str | None = None
    """That sample, such as `runs/3.npz, row 7`. None if there is only one, or none differs."""
    scores: Scores | None = None


@dataclass(frozen=True)
class Tolerance:
    """How far apart the outputs may be."""

    max_error: float
    """The relative error of any sample."""
    reason: str = "as asked"
    min_cosine: float | None = None
    min_top1: float | None = None
    """Set at 8 bits and fewer, which change close answers. Class scores are then judged over all samples together."""

    @classmethod
    def asked(cls, max_error: float | None = None, min_cosine: float | None = None) -> "Tolerance | None":
        """The tolerance that these bounds make, if there is one. Raises ValueError if one is out of range."""
        if max_error is not None and not 0 <= max_error < math.inf:
            raise ValueError(f"a relative error is a number from 0 up, not {max_error}")
        if min_cosine is None:
            return None if max_error is None else cls(max_error)
        if not -1 <= min_cosine <= 1:
            raise ValueError(f"a cosine is between -1 and 1, not {min_cosine}")
        implied = math.sqrt(2 * (1 - min_cosine))  # The distance of two unit vectors at that angle.
        if max_error is not None and max_error <= implied:
            return cls(max_error, min_cosine=min_cosine)
        return cls(implied, "as that cosine implies", min_cosine)

    def usage(self, output: Difference) -> float:
        """The share of the tolerance that an output takes: over 1 if it fails, and infinite if it has a problem."""
        return max((share for share, _ in self._demands(output)), default=0.0)

    def objection(self, output: Difference) -> str | None:
        """Why an output fails. None if it passes."""
        share, words = max(self._demands(output), default=(0.0, ""))
        return words if share > 1 else None

    def _demands(self, output: Difference) -> list[tuple[float, str]]:
        error, scores = output.relative_error, output.scores
        where = f" ({output.worst})" if output.worst else ""
        if output.problem:
            return [(math.inf, f"does not match: {output.problem}{where}")]
        if error is None or output.cosine is None:
            return [] if self.min_cosine is None else [(math.inf, "is NaN throughout, so it has no cosine")]
        demands = []
        limit = self.max_error
        if scores is not None and self.min_top1 is not None:
            demands.append((_share(scores.error, limit), f"has an error of {scores.error:.3g} in its class scores"))
            if scores.answers >= _FEWEST_ANSWERS and scores.kl > _TIED:
                demands.append((_share(1 - scores.top1, 1 - self.min_top1), f"keeps {scores.top1:.1%} of its answers"))
            limit = math.inf if scores.are_probabilities else 2 * limit
        demands.append((_share(error, limit), f"has a relative error of {error:.3g}{where}"))
        if self.min_cosine is not None:
            demands.append((_share(1 - output.cosine, 1 - self.min_cosine), f"has a cosine of {output.cosine:.7g}"))
        return demands


def _share(amount: float, limit: float) -> float:
    return amount / limit if limit else math.inf if amount else 0.0


@dataclass(frozen=True)
class Drift:
    """A node whose result differs much more than anything that it is computed from."""

    node: str
    """The node's name, which may be empty."""
    op_type: str
    difference: Difference
    """Of the node's output."""
    incoming_error: float
    """The largest relative error upstream of the node."""
    inserted: bool = False
    """Only the second model has the node. `difference` is then of the next value that both have."""
    inside: str = ""
    """The loops, branches and calls that the node is in, such as `decode[3] > layer0` for trip 3 of a loop."""


@dataclass(frozen=True)
class DriftSearch:
    """The result of comparing the values inside the models."""

    drifts: tuple[Drift, ...]
    """In the order in which the nodes run."""
    matched: int
    """The values that both models compute. Only these were compared. Both counts are 0 if no output differs."""
    total: int
    """The values that the first model computes from its inputs."""
    differences: tuple[Difference, ...] = field(default=(), repr=False, compare=False)
    """Of each matched value of the main graph that leads to an output that differs. JSON leaves them out."""

    def to_dict(self) -> dict[str, Any]:
        return {"drifts": tuple(map(asdict, self.drifts)), "matched": self.matched, "total": self.total}


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`."""

    outputs: tuple[Difference, ...]
    """One for each output of the first model, in its order."""
    inputs: Mapping[str, Any] = field(repr=False)
    """What the first model was given in the worst sample. `numpy.savez(path, **inputs)` saves it."""
    tolerance: Tolerance
    samples: int
    """How many times each model was run."""
    runtimes: tuple[str, str]
    """What ran each model."""
    latencies: tuple[float, float]
    """The median seconds for a run of each model."""
    conclusive: bool
    """False if every output was empty or NaN in both models, which proves nothing."""
    notes: tuple[str, ...] = ()
    """What a reader of the figures should know, such as that an array was ignored."""
    located: DriftSearch | None = None
    """None unless `locate` was set."""

    @property
    def cosine(self) -> float | None:
        """The lowest cosine of any output. None if an output has none."""
        cosines = [output.cosine for output in self.outputs if output.cosine is not None]
        return min(cosines) if cosines and len(cosines) == len(self.outputs) else None

    @property
    def usage(self) -> float:
        """The largest share of the tolerance that an output takes. It ranks models, also those that fail."""
        return max(map(self.tolerance.usage, self.outputs))

    def failures(self, min_cosine: float | None = None, *, max_error: float | None = None) -> list[Difference]:
        """The outputs that are beyond the tolerance. Bounds that are given here replace it."""
        tolerance = Tolerance.asked(max_error, min_cosine) or self.tolerance
        return [output for output in self.outputs if tolerance.objection(output)]

    def passes(self, min_cosine: float | None = None, *, max_error: float | None = None) -> bool:
        """Whether something was compared, and there are no `failures`."""
        return self.conclusive and not self.failures(min_cosine, max_error=max_error)

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain values for JSON, with the inputs' types in place of their contents."""
        from fastonnx.compare._describing import describe_value

        return {
            "passed": self.passes(),
            "inputs": [{"name": name, "type": describe_value(value)} for name, value in self.inputs.items()],
            "outputs": [asdict(output) for output in self.outputs],
            "cosine": self.cosine,
            "tolerance": asdict(self.tolerance),
            "samples": self.samples,
            "runtimes": list(self.runtimes),
            "latencies": list(self.latencies),
            "notes": list(self.notes),
            "located": self.located and self.located.to_dict(),
        }
