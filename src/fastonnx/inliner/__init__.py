"""Replacing calls of functions by their bodies."""

from fastonnx._graph import canonical_domain, expect
from fastonnx._proto import ModelProto
from fastonnx.inliner._expansion import inline
from fastonnx.inliner._selection import Selection

__all__ = ["inline_local_functions", "inline_selected_functions"]


def inline_local_functions(model: ModelProto, convert_version: bool = False) -> ModelProto:
    """A copy of the model with the calls of its local functions inlined, at any depth, and those functions removed.

    A function written for another opset than the model's is inlined if its operators are the same in both. Otherwise
    it stays, unless `convert_version` is set and only the default domain differs: then its nodes are converted.

    Raises ValidationError for recursive functions and for a result past the limit on inlined nodes, and RuntimeError
    for a call with too many inputs or outputs.
    """
    return inline(expect(model, "model", ModelProto), Selection(frozenset(), exclude=True, convert=convert_version))


def inline_selected_functions(
    model: ModelProto,
    function_ids: list[tuple[str, str]],
    exclude: bool = False,
    inline_schema_functions: bool = False,
) -> ModelProto:
    """Like `inline_local_functions`, for the (domain, name) pairs in `function_ids`, or with `exclude` for all others.

    With `inline_schema_functions`, operators that the specification defines by a function count too. One whose body
    depends on input types that cannot be inferred stays as it is. A local function that has the name of an operator is
    never called, as in runtimes, unless `function_ids` selects it by name.

    Also raises RuntimeError if a selected function uses an operator that differs in the model's opset.
    """
    names = frozenset((canonical_domain(domain), name) for domain, name in function_ids)
    selection = Selection(names, exclude=exclude, schemas=inline_schema_functions, strict=True)
    return inline(expect(model, "model", ModelProto), selection)
