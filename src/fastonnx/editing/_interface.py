"""Everyday changes to what a model takes, gives and says of itself. One that raises has changed nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from fastonnx._errors import InferenceError
from fastonnx._graph import GraphError, expect, expect_names, keep_only, quote
from fastonnx._proto import ModelProto
from fastonnx._symbolic import Tensor
from fastonnx.graph import Model, edit, erase_unused, is_made_up, one_of, set_text, value_named
from fastonnx.shape_inference import DECLARED_CODES, fix_input_sizes, infer, type_string


def fix_dims(model: ModelProto, sizes: Mapping[str, int | Sequence[int]]) -> None:
    """Gives numbers to dimensions by name, or a whole shape to an input by its name. The outputs' sizes follow.

    Raises:
        ValueError: a name is not among the inputs', or the sizes contradict the model.
        InferenceError: a node cannot run at these sizes.
    """
    fixed = fix_input_sizes(model, sizes)
    opened = Model(fixed, trust_declared=False)
    _refuse_new_faults(model, fixed)
    for value in opened.graph.values:
        declared, known = value.declared_type, value.type
        if isinstance(declared, Tensor) and isinstance(known, Tensor) and known.dims and not value.is_input:
            said = declared.dims if declared.dims and len(declared.dims) == len(known.dims) else known.dims
            dims = tuple([old if is_made_up(new) else new for old, new in zip(said, known.dims, strict=True)])
            if dims != declared.dims:
                value.declare(Tensor(declared.elem_type, dims))
    model.CopyFrom(opened.to_proto())


def _refuse_new_faults(model: ModelProto, fixed: ModelProto) -> None:
    def first_fault(candidate: ModelProto) -> object:
        return next((each for each in infer(candidate).faults if each.code not in DECLARED_CODES), None)

    if (fault := first_fault(fixed)) and not first_fault(model):
        raise InferenceError(f"the model cannot run at these sizes: {fault}")


def rename(model: ModelProto, names: Mapping[str, str]) -> None:
    """Gives new names to inputs, outputs or other values of the main graph, all at once, so that two can be swapped.

    Raises:
        GraphError: an old name is unknown, or a new one is empty or taken.
    """
    with edit(model) as graph:
        values = {value_named(graph, old): new for old, new in names.items()}
        for value in values:
            value.name = graph.fresh_name("renaming")
        for value, new in values.items():
            value.name = new


def add_outputs(model: ModelProto, names: Iterable[str]) -> None:
    """Makes values of the main graph outputs too, with their inferred types. One that is already stays as it is.

    Raises:
        GraphError: a name is unknown, or inference cannot tell its type.
    """
    with edit(model) as graph:
        for value in [value_named(graph, name) for name in expect_names(names, "names")]:
            if type_string(value.type) is None:
                raise GraphError(f"the type of {quote(value.name)} cannot be inferred: declare it in graph.value_info")
            if value not in graph.outputs:
                graph.add_output(value)


def remove_outputs(model: ModelProto, names: Iterable[str]) -> None:
    """Removes outputs, and the nodes and weights that only they needed. Inputs stay, so that callers keep working.

    Raises:
        GraphError: a name is not an output's, or none would be left.
    """
    with edit(model) as graph:
        gone = {one_of(graph.outputs, name, "output") for name in expect_names(names, "names")}
        if gone and gone.issuperset(graph.outputs):
            raise GraphError("the model would have no output left: add another one first")
        for position, value in reversed(list(enumerate(graph.outputs))):
            if value in gone:
                graph.remove_output(position)
        erase_unused(gone)


def set_metadata(model: ModelProto, entries: Mapping[str, str | None]) -> None:
    """Sets entries of `metadata_props`, or removes those whose value is None. The others stay."""
    expect(model, "model", ModelProto)
    for key, value in entries.items():
        if not expect(key, "a key", str):
            raise ValueError("a key of the metadata cannot be empty")
        expect(value, f"the value of {quote(key)}", str, type(None))
    stored = model.metadata_props
    keep_only(stored, [place for place, entry in enumerate(stored) if entries.get(entry.key, "") is not None])
    for key, value in entries.items():
        if value is not None:
            for entry in [entry for entry in stored if entry.key == key] or [stored.add(key=key)]:
                set_text(entry, "value", value)
