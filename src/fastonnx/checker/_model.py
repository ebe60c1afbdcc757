"""The checks of a whole model, in order."""

from __future__ import annotations

from collections.abc import Iterator

from fastonnx._graph import FunctionTable, initializer_names, opset_versions, output_names, quote
from fastonnx._proto import IR_VERSION, ModelProto
from fastonnx.checker._bodies import BodyCheck, Walk
from fastonnx.checker._functions import check_functions, import_problems
from fastonnx.checker._problems import MessagePath, Problem, error, repeats, warning
from fastonnx.checker._run import Run
from fastonnx.checker._strings import check_strings

_IR_VERSION_WITH_OPSETS = 3


def check_model_at(run: Run, place: MessagePath) -> None:
    model: ModelProto = place.message
    run.whole_model = True
    run.report_all(place, _header_problems(model))
    check_strings(run, place, "graph")
    check_strings(run, place.child("graph"), "node")  # The scan of the nodes sees to theirs.
    opsets = opset_versions(model)
    run.report_all(place, import_problems(model, opsets))
    if model.ir_version > 0:
        run.ir_version = model.ir_version
    if run.ir_version < _IR_VERSION_WITH_OPSETS:
        opsets.setdefault("", 1)
    run.functions = FunctionTable(model.functions)

    walk = Walk(run, opsets)
    if model.HasField("graph"):
        BodyCheck(walk, place.child("graph")).check_graph(is_main=True)
    else:
        run.report(place, error("required-field-empty", "the model has no graph"))
    check_functions(run, place, opsets)
    if run.collect:
        from fastonnx.checker._advice import ir_version_problems

        _check_training(run, place, walk)
        run.report_all(place, ir_version_problems(model, run.ir_version_used))


def _header_problems(model: ModelProto) -> Iterator[Problem]:
    version = model.ir_version
    if version == 0:
        yield error("ir-version-missing", "the model has no ir_version")
    elif version < 0:
        yield error("ir-version-invalid", f"the ir_version {version} is not positive")
    elif version > IR_VERSION:
        yield error(
            "ir-version-unsupported", f"the ir_version {version} is newer than {IR_VERSION}, the last one known"
        )
    keys = [(entry.key,) for entry in model.metadata_props]  # In a tuple, an empty key counts too.
    for position in repeats(keys):
        yield error("metadata-props-duplicate-key", f"metadata_props has the key {quote(keys[position][0])} twice")
    if version >= _IR_VERSION_WITH_OPSETS and not model.opset_import:
        yield error("opset-import-missing", "the model imports no opset", "Add one to opset_import")
    elif 0 < version < _IR_VERSION_WITH_OPSETS and model.opset_import:
        message = f"a model of IR version {version} cannot import opsets"
        yield error("opset-import-unexpected", message, "Set ir_version to 3 or higher")


def _check_training(run: Run, place: MessagePath, main: Walk) -> None:
    """Inference ignores the training graphs, so whatever is wrong with them is a warning."""
    run.tolerant = True
    weights = set(initializer_names(place.message.graph)) if place.message.training_info else set()
    for position, info in enumerate(place.message.training_info):
        at = place.child("training_info", position)
        own_weights = set(initializer_names(info.algorithm))
        # The algorithm continues the main graph; the initialization stands alone.
        for field, walk, bindings in (
            ("initialization", Walk(run, main.opsets), info.initialization_binding),
            ("algorithm", main, info.update_binding),
        ):
            if info.HasField(field):
                walk.check_subgraph(at.child(field))
            results = set(output_names(getattr(info, field)))
            for binding in bindings:
                if binding.key not in weights and binding.key not in own_weights:
                    run.report(at, warning("training-binding-invalid", f"{quote(binding.key)} is not an initializer"))
                if binding.value not in results and binding.value not in walk.visible:
                    message = f"{quote(binding.value)} is not an output of the {field}"
                    run.report(at, warning("training-binding-invalid", message))
    run.tolerant = False
