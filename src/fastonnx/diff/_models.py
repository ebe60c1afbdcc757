"""Comparing whole models: their headers, their graphs and their functions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from fastonnx._graph import Body, FunctionTable, copy_of, describe_function, expect, opset_versions, quote
from fastonnx._graph.describe import listed, printable
from fastonnx._io import load_model, with_graph
from fastonnx._proto import FunctionProto, ModelProto
from fastonnx._storage import DataFiles, embed, external_tensors, fetch
from fastonnx.diff._describing import Describer
from fastonnx.diff._flow import Flow, Labels
from fastonnx.diff._matching import match
from fastonnx.diff._results import Change, Diff, Kind, action_between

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
    labels = Labels()
    first, second = _Side(a, "a", labels), _Side(b, "b", labels)
    old, new = first.model, second.model
    changes = [
        *_entries({"IR version": old.ir_version}, {"IR version": new.ir_version}),
        *_opsets(old, new, ()),
        *_bodies(first.flow(old.graph), second.flow(new.graph), ()),
        *_functions(first, second),
        *_training(first, second),
    ]
    order = get_args(Kind)
    changes.sort(key=lambda change: order.index(change.kind))
    return Diff(tuple(changes), tuple(_entries(_metadata(old), _metadata(new))))


class _Side:
    """One of the two models, with its external data mapped."""

    def __init__(self, source: ModelProto | str | os.PathLike[str], parameter: str, labels: Labels) -> None:
        self._labels = labels
        if isinstance(source, str | os.PathLike):
            self._title = os.fspath(source)
            self.model = with_graph(load_model(source, mmap=True), self._title)
        else:
            self._title = f"model {parameter}"
            self.model = copy_of(expect(source, parameter, ModelProto))
            # A tensor that is marked external keeps its raw_data until it is saved.
            unloaded = [tensor for tensor in external_tensors(self.model) if not tensor.HasField("raw_data")]
            files = DataFiles()
            for tensor, data in zip(unloaded, fetch(list(map(files.locate, unloaded)), mapped=True), strict=True):
                embed(tensor, data)
        self.functions = FunctionTable(self.model.functions)

    def flow(self, body: Body) -> Flow:
        try:
            return Flow(body, self.model, self.functions, self._labels)
        except ValueError as error:
            raise ValueError(f"{printable(self._title)}: {error}") from error


def _bodies(first: Flow, second: Flow, scope: tuple[str, ...]) -> Iterator[Change]:
    named = not isinstance(first.root.body, FunctionProto)
    return Describer(match(first, second, named=named), scope).changes()


def _functions(first: _Side, second: _Side) -> Iterator[Change]:
    for key, function in (first.functions | second.functions).items():
        a, b = first.functions.get(key), second.functions.get(key)
        subject, name = describe_function(function), printable(function.name)
        if a is None or b is None or set(a.attribute) != set(b.attribute):
            before, after = (None if side is None else _signature(side) for side in (a, b))
            yield Change("function", action_between(a, b), subject, before, after, before and name, after and name)
        if a is not None and b is not None:
            yield from _opsets(a, b, (subject,))
            yield from _bodies(first.flow(a), second.flow(b), (subject,))


def _signature(function: FunctionProto) -> str:
    attributes, inputs, outputs = (
        listed(list(names), printable) for names in (function.attribute, function.input, function.output)
    )
    return f"{f'<{attributes}> ' if attributes else ''}({inputs}) => ({outputs})"


def _training(first: _Side, second: _Side) -> Iterator[Change]:
    old, new = first.model.training_info, second.model.training_info
    yield from _entries({"number of training steps": len(old)}, {"number of training steps": len(new)})
    for index, (a, b) in enumerate(zip(old, new, strict=False)):
        for field in ("initialization", "algorithm"):
            scope = (f"training_info[{index}].{field}",)
            yield from _bodies(first.flow(getattr(a, field)), second.flow(getattr(b, field)), scope)
        for field in ("initialization_binding", "update_binding"):
            before, after = (
                {
                    f"training_info[{index}].{field} {quote(entry.key)}": quote(entry.value)
                    for entry in getattr(side, field)
                }
                for side in (a, b)
            )
            yield from _entries(before, after)


def _opsets(a: ModelProto | FunctionProto, b: ModelProto | FunctionProto, scope: tuple[str, ...]) -> Iterator[Change]:
    old, new = (
        {printable(domain or "ai.onnx"): str(version) for domain, version in opset_versions(owner).items()}
        for owner in (a, b)
    )
    for domain in old | new:
        if (before := old.get(domain)) != (after := new.get(domain)):
            action, subject = action_between(before, after), f"opset {quote(domain)}"
            yield Change("opset", action, subject, before, after, before and domain, after and domain, scope)


def _metadata(model: ModelProto) -> dict[str, Any]:
    fields = {name: value for name in _NOTED_FIELDS if (value := getattr(model, name))}
    fields |= {f"metadata {quote(entry.key)}": entry.value for entry in model.metadata_props}
    return {name: value if isinstance(value, int) else quote(value) for name, value in fields.items()}


def _entries(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[Change]:
    for subject in {**old, **new}:
        if old.get(subject) != new.get(subject):
            before, after = (_shortened(str(side[subject])) if subject in side else None for side in (old, new))
            yield Change("model", action_between(before, after), subject, before, after)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_NOTE else f"{text[:_LONGEST_NOTE]}... ({len(text):,} characters)"
