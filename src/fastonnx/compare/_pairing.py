"""Which inputs and outputs of two models stand for each other."""

from collections.abc import Collection, Mapping
from typing import Any

from fastonnx._graph import quote_all
from fastonnx._symbolic import Dim, Tensor, substitute
from fastonnx.compare._given import assign, fitted
from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import Subject, Values
from fastonnx.compare._seeding import seeders


class Pairing:
    """Raises CompareError if the models have no output in common."""

    def __init__(self, first: Subject, second: Subject, sizes: Mapping[str, int]) -> None:
        self._first, self.second, self._sizes = first, second, sizes
        self.notes: list[str] = []
        self.inputs = self._pair(first.required, second.required, "input")
        self.outputs = self._pair(first.outputs, second.outputs, "output")
        if not self.outputs:
            listings = [f"{each.label} has {quote_all(each.outputs) or 'none'}" for each in (first, second)]
            raise CompareError(f"the models have no output in common: {', and '.join(listings)}")
        if extra := [name for name in second.outputs if name not in self.outputs.values()]:
            self.notes.append(f"only {second.label} has the output {quote_all(extra)}: not compared")

    def accept(self, values: Mapping[str, Any], notes: list[str]) -> Values:
        """The user's values, under the first model's names. Raises CompareError if they do not fit both."""
        ours = {other: name for name, other in self.inputs.items() if name not in values}
        renamed = {ours.get(name, name): value for name, value in values.items()}
        given = assign(renamed, list(self._first.required), [*self._first.inputs, *self.second.inputs], notes)
        given |= fitted(given, self._first)
        self._translated(given)
        return given

    def second_feeds(self, values: Values) -> Values:
        feeds = self._translated(values)
        if own := [name for name in self.second.required if name not in feeds]:
            self.notes.append(f"only {self.second.label} has the input {quote_all(own)}: seeded")
            return fitted(next(seeders(self.second, feeds, {}, self._sizes)).inputs(), self.second)
        return feeds

    def demanded_shapes(self) -> dict[str, list[Dim]]:
        """The shapes of the second model's inputs, under the first one's names."""
        return {
            name: [substitute(dim, self._sizes) for dim in tensor.dims]
            for name, other in self.inputs.items()
            if isinstance(tensor := self.second.required[other], Tensor) and tensor.dims is not None
        }

    def _translated(self, values: Values) -> Values:
        return fitted({self.inputs.get(name, name): value for name, value in values.items()} | values, self.second)

    def _pair(self, first: Collection[str], second: Collection[str], kind: str) -> dict[str, str]:
        """By name. If as many are then left over in both models, those were renamed and are paired in order."""
        common = set(first).intersection(second)
        pairs = {name: name for name in first if name in common}
        left, right = ([name for name in names if name not in common] for names in (first, second))
        if len(left) == len(right) > 0:
            pairs |= zip(left, right, strict=True)
            self.notes.append(f"the {kind} names differ: {quote_all(left)} paired in order with {quote_all(right)}")
        return pairs
