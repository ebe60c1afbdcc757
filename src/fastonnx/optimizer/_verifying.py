"""Running the result beside the original, and finding the rule that is to blame."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence

from fastonnx._graph import quote
from fastonnx._proto import ModelProto
from fastonnx.compare import Baseline, CompareError, Comparison, Inputs, Tolerance, read_samples, tolerance_for
from fastonnx.optimizer._errors import VerificationError

# No rule changes what a quantiser reads, so a quantised model gets none of the slack that its low precision suggests.
_FOR_QUANTIZED = Tolerance(1e-3, "for a quantised model")


class Verifier:
    """The runtime's own optimisations are off: they differ between the two graphs, and are not on trial."""

    def __init__(self, original: ModelProto, prepared: ModelProto, inputs: Inputs | None) -> None:
        samples = None if inputs is None else read_samples(prepared, inputs)
        usual = tolerance_for(original)
        self._tolerance = usual if usual.min_top1 is None else _FOR_QUANTIZED
        self._baseline: Baseline | None = None
        self.obstacle: str | None = None
        """Why nothing could be verified."""
        try:
            self._baseline = Baseline(original, samples, seeded=2, suiting=prepared, runtime_optimizations=False)
        except CompareError as error:
            self.obstacle = f"the original cannot be run: {error}"

    def verdict(
        self, result: ModelProto, fired: Sequence[str], without: Callable[[Collection[str]], ModelProto]
    ) -> Comparison | None:
        """None if nothing could be verified. `without(names)` optimises again without those rules."""
        if self._baseline is None:
            return None
        comparison, objection = self._judge(result)
        if objection is None:
            assert comparison is not None
            self.obstacle = None if comparison.conclusive else "the outputs were empty or NaN on every sample"
            return comparison if comparison.conclusive else None
        # The rule with which it first goes wrong, as they are let in one after the other.
        count = bisect_left(range(len(fired)), True, key=lambda n: self._judge(without(fired[n:]))[1] is not None)
        if count == 0:
            raise VerificationError(
                f"{objection}. No rule is to blame: it is so once the opset or the sizes are changed"
            )
        culprit = fired[count - 1]
        raise VerificationError(
            f"{objection}, because of the rule {quote(culprit)}. Leave it out: --skip {culprit}", culprit
        )

    def _judge(self, candidate: ModelProto) -> tuple[Comparison | None, str | None]:
        assert self._baseline is not None
        try:
            comparison = self._baseline.judge(candidate, self._tolerance, explain=False)
        except CompareError as error:
            return None, f"the optimised model cannot be run ({error})"
        for output in comparison.failures():
            return comparison, f"the optimised model's output {quote(output.name)} {self._tolerance.objection(output)}"
        return comparison, None
