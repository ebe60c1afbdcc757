"""Comparing whole models: their headers, their graphs and their functions."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import count
from typing import Any, cast, get_args

from fastonnx._graph import copy_of, expect, listed, opset_versions, printable, quote
from fastonnx._io import load_model, with_graph
from fastonnx._proto import FunctionProto, GraphProto, ModelProto
from fastonnx._storage import DataFiles, embed, external_tensors, fetch
from fastonnx.diff._describing import Describer
from fastonnx.diff._matching import match
from fastonnx.diff._results import Aspect, Change, Diff, Kind, action_between, aspect_of
from fastonnx.diff._structure import Labels, Structure
from fastonnx.graph import Graph, Model, collector_paused, weights

_NOTED_FIELDS = ("producer_name", "producer_version", "domain", "model_version")
_LONGEST_NOTE = 200


def diff(a: ModelProto | str | os.PathLike[str], b: ModelProto | str | os.PathLike[str]) -> Diff:
    """The changes that lead from model `a` to model `b`, each given as a message or a path.

    Nodes are matched by structure and weights are compared by value. So the names of inner values and nodes, the order
    of nodes, and the storage of weights make no difference. Weights are streamed, and the arguments are left unchanged.

    Raises:
        DecodeError: A file is not a model.
        OSError: A file, or a tensor's external data, cannot be read.
        ValueError: A file has no graph, a graph has a cycle, or a tensor's data does not fit its type and shape.
    """
    with collector_paused():
        first, second = _Side(a, "a"), _Side(b, "b")
        with closing(first.model), closing(second.model):
            return _Comparison(first, second).result()


class _Side:
    """One of the two models, with its external data mapped."""

    def __init__(self, source: ModelProto | str | os.PathLike[str], parameter: str) -> None:
        if isinstance(source, str | os.PathLike):
            self._title = os.fspath(source)
            self.message = with_graph(load_model(source, mmap=True), self._title)
        else:
            self._title = f"model {parameter}"
            self.message = copy_of(expect(source, parameter, ModelProto))
            # A tensor that is marked external keeps its raw_data until it is saved.
            unloaded = [tensor for tensor in external_tensors(self.message) if not tensor.HasField("raw_data")]
            files = DataFiles()
            for tensor, data in zip(unloaded, fetch(list(map(files.locate, unloaded)), mapped=True), strict=True):
                embed(tensor, data)
        with self.named_in_errors():
            self.model = Model(self.message)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{printable(self._title)}: {error}") from error


class _Comparison:
    def __init__(self, first: _Side, second: _Side) -> None:
        self._first, self._second = first, second
        self._labels: Labels = defaultdict(count().__next__)
        self._has_other_weights = False

    def result(self) -> Diff:
        old, new = self._first.message, self._second.message
        changes = [
            *_entries({"IR version": old.ir_version}, {"IR version": new.ir_version}),
            *_opsets(old, new, ()),
            *self._graphs(self._first.model.graph, self._second.model.graph, ()),
            *self._functions(),
            *self._training(),
        ]
        order = get_args(Kind)
        changes.sort(key=lambda change: order.index(change.kind))
        notes = tuple(_entries(_metadata(old), _metadata(new)))
        found = {"weights": self._has_other_weights, "metadata": notes} | dict.fromkeys(map(aspect_of, changes), True)
        return Diff(tuple(changes), notes, tuple(filter(found.get, get_args(Aspect))))

    def _graphs(self, a: Graph, b: Graph, scope: tuple[str, ...]) -> Iterator[Change]:
        with self._first.named_in_errors():
            first = Structure(a, self._labels)
        with self._second.named_in_errors():
            second = Structure(b, self._labels)
        describer = Describer(match(first, second, named=not a.is_function), scope)
        yield from describer.changes()
        self._has_other_weights |= describer.has_other_weights
        first.close()
        second.close()

    def _functions(self) -> Iterator[Change]:
        old, new = self._first.model.functions, self._second.model.functions
        for key, function in {**old, **new}.items():
            subject, name = str(function), printable(function.name)
            a, b = (cast(FunctionProto, side[key].message) if key in side else None for side in (old, new))
            if a is None or b is None or set(a.attribute) != set(b.attribute):
                before, after = (None if side is None else _signature(side) for side in (a, b))
                yield Change("function", action_between(a, b), subject, before, after, before and name, after and name)
            if a is None or b is None:
                self._has_other_weights |= any(map(weights, function.walk()))
            else:
                yield from _opsets(a, b, (subject,))
                yield from self._graphs(old[key], new[key], (subject,))

    def _training(self) -> Iterator[Change]:
        old, new = self._first.message.training_info, self._second.message.training_info
        yield from _entries({"number of training steps": len(old)}, {"number of training steps": len(new)})
        for index, steps in enumerate(zip(old, new, strict=False)):
            empty = Model.around(GraphProto(), {}).graph
            for field in ("initialization", "algorithm"):
                a, b = (side.model.training.get((index, field), empty) for side in (self._first, self._second))
                yield from self._graphs(a, b, (f"training_info[{index}].{field}",))
            for field in ("initialization_binding", "update_binding"):
                title = f"training_info[{index}].{field}"
                bound = [{f"{title} {quote(e.key)}": quote(e.value) for e in getattr(step, field)} for step in steps]
                yield from _entries(*bound)


def _signature(function: FunctionProto) -> str:
    attributes, inputs, outputs = (
        listed(list(names), printable) for names in (function.attribute, function.input, function.output)
    )
    return f"{f'<{attributes}> ' if attributes else ''}({inputs}) => ({outputs})"


def _opsets(a: ModelProto | FunctionProto, b: ModelProto | FunctionProto, scope: tuple[str, ...]) -> Iterator[Change]:
    old, new = ({domain or "ai.onnx": str(number) for domain, number in opset_versions(x).items()} for x in (a, b))
    for domain in old | new:
        if (before := old.get(domain)) != (after := new.get(domain)):
            action, name = action_between(before, after), printable(domain)
            yield Change("opset", action, f"opset {quote(name)}", before, after, before and name, after and name, scope)


def _metadata(model: ModelProto) -> dict[str, Any]:
    fields = {name: value for name in _NOTED_FIELDS if (value := getattr(model, name))}
    fields |= {f"metadata {quote(entry.key)}": entry.value for entry in model.metadata_props}
    fields |= {f"graph metadata {quote(entry.key)}": entry.value for entry in model.graph.metadata_props}
    return {name: value if isinstance(value, int) else quote(value) for name, value in fields.items()}


def _entries(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[Change]:
    for subject in {**old, **new}:
        if old.get(subject) != new.get(subject):
            before, after = (_shortened(str(side[subject])) if subject in side else None for side in (old, new))
            yield Change("model", action_between(before, after), subject, before, after)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_NOTE else f"{text[:_LONGEST_NOTE]}... ({len(text):,} characters)"
