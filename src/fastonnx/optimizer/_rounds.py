"""Taking the rules in rounds, until one changes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from fastonnx import rewrite
from fastonnx._graph import quote_all
from fastonnx._limits import MAX_OPTIMIZER_ROUNDS
from fastonnx._proto import ModelProto
from fastonnx.graph import Model, Node, collector_paused, sort
from fastonnx.optimizer import _rules
from fastonnx.optimizer._facts import is_plain
from fastonnx.optimizer._sensitivity import delicate_values
from fastonnx.optimizer._steps import Pass
from fastonnx.rewrite import Rule

Progress = Callable[[int, int], None]


class RuleInfo(NamedTuple):
    name: str
    description: str
    exact: bool
    """Whether it keeps every bit of every value. The others may round differently."""
    opset: int | None
    """The first opset in which it applies, if that is a later one than 7."""


def list_rules() -> list[RuleInfo]:
    """The built-in rules, in the order in which a round takes them."""
    found: dict[str, RuleInfo] = {}
    steps: list[Pass | Rule] = [*_rules.ONCE, *_rules.BEFORE, *_rules.EXACT, *_rules.ROUNDING, *_rules.AFTER]
    for step in steps:
        opsets = step.opsets if isinstance(step, Rule) else None
        exact = step.exact if isinstance(step, Pass) else step not in _rules.ROUNDING
        opset = opsets.start if opsets and opsets.start > 7 else None
        found.setdefault(step.name, RuleInfo(step.name, step.description, exact, opset))
    return list(found.values())


def check_names(names: Iterable[str], own: Sequence[Rule]) -> None:
    known = [*(rule.name for rule in list_rules()), *(rule.name for rule in own)]
    if unknown := [name for name in names if name not in known]:
        from fastonnx.checker import Speller, did_you_mean

        near = did_you_mean(Speller(known).nearest(unknown[0]))
        raise ValueError(f"there is no rule {quote_all(unknown)}. {near or 'optimize --list names them'}")


def run_rules(
    message: ModelProto, skipped: Collection[str], own: Sequence[Rule], progress: Progress | None = None
) -> tuple[ModelProto, Counter[str]]:
    """The optimised model, and how often each rule fired."""
    with collector_paused():
        model = Model(message, exact=True)
        rounds = _Rounds(model, skipped, own, progress)
        rounds.run()
        _forget_recorded_shapes(model)
        result = model.to_proto()
        model.close()
    return result, +rounds.counts


class _Rounds:
    def __init__(self, model: Model, skipped: Collection[str], own: Sequence[Rule], progress: Progress | None) -> None:
        self._model, self._skipped, self._own, self._progress = model, skipped, own, progress
        self.counts: Counter[str] = Counter()

    def run(self) -> None:
        """It ends when each stage has had a turn on what the last change left."""
        for graph in self._model.graphs():
            sort(graph)
        for step in _rules.ONCE:
            self._run_pass(step)
        stages: list[Callable[[], int]] = [
            lambda: self._apply(self._own, None),
            *(partial(self._run_pass, step) for step in _rules.BEFORE),
            self._apply_built_in,
            *(partial(self._run_pass, step) for step in _rules.AFTER),
        ]
        turn, last = 0, len(stages)
        while turn < min(last, MAX_OPTIMIZER_ROUNDS * len(stages)):
            turn += 1
            changed = stages[(turn - 1) % len(stages)]()
            last = turn + len(stages) if changed else last
            if turn % len(stages) == 0 and turn < last and self._learns_more():
                last = turn + len(stages)
            if self._progress:
                self._progress(turn, last)

    def _learns_more(self) -> bool:
        """A replaced value keeps its type, though what replaces it may have a more exact one."""
        values = [value for graph in self._model.graphs() for value in graph.values]
        before = [value.type for value in values]
        self._model.infer_again()
        return before != [value.type for value in values]

    def _run_pass(self, step: Pass) -> int:
        count = 0 if step.name in self._skipped else step.run(self._model)
        self.counts[step.name] += count
        return count

    def _apply_built_in(self) -> int:
        delicate = delicate_values(self._model)
        if not delicate:
            return self._apply([*_rules.EXACT, *_rules.ROUNDING], is_plain)
        count = self._apply(_rules.ROUNDING, lambda node: is_plain(node) and node.output not in delicate)
        return count + self._apply(_rules.EXACT, is_plain)

    def _apply(self, rules: Sequence[Rule], where: Callable[[Node], bool] | None) -> int:
        wanted = [rule for rule in rules if rule.name not in self._skipped]
        return rewrite.apply(self._model, wanted, where=where, counts=self.counts) if wanted else 0


def _forget_recorded_shapes(model: Model) -> None:
    """They may be stale, and runtimes infer them anyway: all but those behind an operator that the standard lacks."""
    for graph in model.graphs():
        if graph.message.value_info:
            for value in graph.values:
                source = value.producer
                if source is None or source.operator.schema is not None:
                    value.declare(None)
