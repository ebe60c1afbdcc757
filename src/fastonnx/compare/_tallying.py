"""Summing up one output over any number of samples, in constant memory."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from fastonnx.compare._measuring import Array, measure_rows
from fastonnx.compare._results import Difference, Scores
from fastonnx.graph import Value, producers

_LOGITS = re.compile(r"logit|score|prob|pred|class", re.IGNORECASE)
_FEATURES = re.compile(r"embed|hidden|feat|pool|state|box", re.IGNORECASE)
_BLOCK = 1 << 18
_LEAST_PROBABILITY = 1e-6  # float16 keeps no digits of smaller ones.
_LOWEST_LOGIT = -9e3  # Lower ones are masks.


class Tally:
    """Keeps an output's worst figures, and which sample had them."""

    def __init__(self, output: Value) -> None:
        self._name = output.name
        self._worst: Difference | None = None
        self._badness = (-math.inf, 0.0)
        self._largest: float | None = None
        self._cosine = 1.0
        self._labels = self._wrong_labels = 0
        self._scores = _ScoreTally(_may_be_logits(output))
        self.worst_sample = 0

    def add(self, number: int, label: str, first: Any, second: Any, batches: set[int]) -> None:
        """A vector has rows only if its length is among `batches`. Any other array has them on its first axis."""
        rank = first.ndim if isinstance(first, np.ndarray) else 0
        rows = len(first) if rank > 1 or (rank and len(first) in batches) else 1
        found, row, labels, wrong = measure_rows(self._name, first, second, rows)
        self._labels += labels
        self._wrong_labels += wrong
        if found.max_difference is not None:
            self._largest = max(self._largest or 0.0, found.max_difference)
        if found.cosine is not None:
            self._cosine = min(self._cosine, found.cosine)
        error = math.inf if found.problem else -1.0 if found.relative_error is None else found.relative_error
        if (badness := (error, wrong / max(labels, 1))) > self._badness:
            place = ", ".join(filter(None, [label, "" if row is None else f"row {row}"]))
            self._worst = replace(found, worst=place if place and max(badness) > 0 else None)
            self._badness, self.worst_sample = badness, number
        if not found.problem:
            self._scores.add(first, second)

    def difference(self) -> Difference:
        assert self._worst is not None
        if self._worst.relative_error is None:
            return self._worst
        share = self._wrong_labels / max(self._labels, 1)
        return replace(
            self._worst,
            max_difference=self._largest,
            relative_error=max(self._worst.relative_error, share),
            cosine=min(self._cosine, 1 - share),
            scores=self._scores.result(),
        )


class _ScoreTally:
    """An output has scores if it is probabilities in every sample of both models, or else if it may be logits."""

    def __init__(self, may_be_logits: bool) -> None:
        self._may_be_logits = may_be_logits
        self._are_probabilities: bool | None = None
        self._is_ruled_out = False
        self._answers = self._agreeing = self._elements = 0
        self._divergence = 0.0
        self._plain, self._centred = np.zeros(3), np.zeros(3)  # a.a, b.b and (a-b).(a-b)

    def add(self, first: Any, second: Any) -> None:
        if self._is_ruled_out or (isinstance(first, np.ndarray) and not first.size):
            return
        a, b = _by_class(first), _by_class(second)
        if a is None or b is None:
            self._is_ruled_out = True
            return
        if self._are_probabilities is None:
            self._are_probabilities = _sums_to_one(a)
        if not (_sums_to_one(a) and _sums_to_one(b) if self._are_probabilities else self._may_be_logits):
            self._is_ruled_out = True
            return
        height = max(_BLOCK // a.shape[1], 1)
        with np.errstate(all="ignore"):
            for top in range(0, len(a), height):
                self._add_rows(a[top : top + height].astype(np.float64), b[top : top + height].astype(np.float64))

    def _add_rows(self, a: Array, b: Array) -> None:
        self._answers += len(a)
        self._agreeing += int((a.argmax(1) == b.argmax(1)).sum())
        if self._are_probabilities:
            a, b = np.log(a + _LEAST_PROBABILITY), np.log(b + _LEAST_PROBABILITY)
        a, b = np.maximum(a, _LOWEST_LOGIT), np.maximum(b, _LOWEST_LOGIT)
        log_a, log_b = _log_softmax(a), _log_softmax(b)
        self._divergence += float(np.vdot(np.exp(log_a), log_a - log_b))
        live = np.maximum(a, b) > _LOWEST_LOGIT
        self._elements += int(live.sum())
        a, b = a * live, b * live
        self._plain += _squares(a, b)
        classes = np.maximum(live.sum(1, keepdims=True), 1)
        self._centred += _squares(*(each - live * (each.sum(1, keepdims=True) / classes) for each in (a, b)))

    def result(self) -> Scores | None:
        if self._is_ruled_out or not self._elements or not np.isfinite([*self._plain, self._divergence]).all():
            return None
        # Logits that are all within a nat of each other are a tie, and their spread is no scale for an error.
        error = math.sqrt(self._centred[2] / max(*self._centred[:2], self._elements))
        if self._plain[2]:
            error = max(error, math.sqrt(self._plain[2] / max(self._plain[:2])))
        kl = max(self._divergence / self._answers, 0.0)
        return Scores(self._agreeing / self._answers, kl, error, self._answers, bool(self._are_probabilities))


def _may_be_logits(output: Value) -> bool:
    """It is named like scores, or a dense layer with a bias, a LogSoftmax or a language model's head gives it."""
    node = output.producer
    while node is not None and (node.traits.casts or node.traits.reshapes) and (source := node.input(0)):
        node = source.producer
    is_dense = node is not None and (
        node.op in ("Gemm", "LogSoftmax")
        or (node.op == "Add" and any(each.traits.multiplies for each in producers(node)) and output.rank == 2)
        or (node.traits.multiplies and _spans_vocabulary(output))
    )
    return bool(is_dense or _LOGITS.search(output.name)) and not _FEATURES.search(output.name)


def _spans_vocabulary(output: Value) -> bool:
    """Whether its last axis has an element for each row of a stored table that the model looks up."""
    tables = [node.input(0) for node in output.graph if node.op == "Gather"]
    rows = {table.shape[0] for table in tables if table and table.is_initializer and table.shape and table.rank == 2}
    return not rows.isdisjoint((output.shape or ())[-1:])


def _by_class(value: Any) -> Array | None:
    """A row for each answer. The classes are on the last axis, or on the second of an image."""
    if isinstance(value, list) and value and all(isinstance(member, dict) for member in value):
        keys = sorted(value[0])
        value = np.array([[member.get(key, np.nan) for key in keys] for member in value])
    if not isinstance(value, np.ndarray) or value.dtype.kind != "f" or not 1 <= value.ndim <= 4:
        return None
    value = np.moveaxis(value, 1, -1) if value.ndim == 4 else value
    return value.reshape(-1, value.shape[-1]) if value.shape[-1] > 1 else None


def _sums_to_one(rows: Array) -> bool:
    return bool(rows.min() >= 0 and np.abs(rows.sum(1, dtype=np.float64) - 1).max() < 0.02)


def _log_softmax(rows: Array) -> Array:
    shifted: Array = rows - rows.max(1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(1, keepdims=True))
    return shifted


def _squares(a: Array, b: Array) -> list[float]:
    return [float(np.vdot(each, each)) for each in (a, b, a - b)]
