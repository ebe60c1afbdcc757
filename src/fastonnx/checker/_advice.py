"""Warnings about what is legal but troubles users. Only `diagnose` looks for these."""

from __future__ import annotations

from collections.abc import Iterator

from fastonnx._graph import backward_slice, initializer_names, input_names, node_names, output_names
from fastonnx._proto import GraphProto, ModelProto, SparseTensorProto, TypeProto, find_messages
from fastonnx._releases import OP_SET_ID_VERSION_MAP
from fastonnx.checker._problems import MessagePath, Problem, repeats, warning
from fastonnx.checker._run import Run

_PRUNE = "Remove it, as fastonnx.editing.remove_dead_nodes does"
_DEAD_NODE = warning("dead-node", "no output of the graph depends on it", _PRUNE)
_UNUSED_INITIALIZER = warning("unused-initializer", "no output of the graph depends on it", _PRUNE)
_UNUSED_INPUT = warning("unused-input", "no output of the graph depends on it, yet every run must supply it")
_SAME_NAME = warning("node-name-repeated", "an earlier node has the same name, which ONNX Runtime refuses")


def advise_on_body(run: Run, place: MessagePath, *, is_main: bool, liveness: bool) -> None:
    body = place.message
    for position in repeats(node_names(body)):
        run.report(place.child("node", position), _SAME_NAME)
    if not liveness:
        return
    live = backward_slice(body, output_names(body))
    for position in sorted(set(range(len(body.node))).difference(live.positions)):
        run.report(place.child("node", position), _DEAD_NODE)
    if not isinstance(body, GraphProto):
        return
    used, stored, dense = set(live.sources), initializer_names(body), len(body.initializer)
    for position, name in enumerate(stored):
        if name not in used:
            at = ("initializer", position) if position < dense else ("sparse_initializer", position - dense)
            run.report(place.child(*at), _UNUSED_INITIALIZER)
    # The inputs of a subgraph are fixed by its operator.
    used.update(stored)
    for position, name in enumerate(input_names(body) if is_main else ()):
        if name not in used:
            run.report(place.child("input", position), _UNUSED_INPUT)


def ir_version_problems(model: ModelProto, used: int) -> Iterator[Problem]:
    """`used` is the IR version that the model's element types and initializers need."""
    imports = [opset for owner in (model, *model.functions) for opset in owner.opset_import]  # type: ignore[attr-defined]
    standard = {domain for domain, _ in OP_SET_ID_VERSION_MAP}
    keys = [(opset.domain or "ai.onnx", opset.version) for opset in imports]
    if model.ir_version < 3 or any(key[0] in standard and key not in OP_SET_ID_VERSION_MAP for key in keys):
        return
    features = _features_ir_version(model)
    needed = max(features, used, *(OP_SET_ID_VERSION_MAP.get(key, 0) for key in keys))
    if model.ir_version > needed:
        message = f"the IR version is {model.ir_version}, but the model needs only {needed}; older runtimes refuse it"
        yield warning("ir-version-too-high", message, f"Set ir_version to {needed}")
    elif model.ir_version < features:
        message = f"the IR version is {model.ir_version}, but the model uses fields of version {features}"
        yield warning("ir-version-too-low", message, f"Set ir_version to {needed}")


def _features_ir_version(model: ModelProto) -> int:
    """The IR version that brought the newest of the model's fields that a runtime cannot ignore."""
    functions = model.functions
    if model.configuration:
        return 11
    if any(function.overload for function in functions):
        return 10
    if any(function.attribute_proto for function in functions):
        return 9
    if functions or find_messages(model, TypeProto.Optional) or find_messages(model, TypeProto.SparseTensor):
        return 8
    if model.training_info:
        return 7
    return 6 if find_messages(model, SparseTensorProto) else 3
