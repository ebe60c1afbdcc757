"""The public functions."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TypeAlias

from fastonnx._errors import DecodeError, EncodeError, InferenceError, ValidationError
from fastonnx._graph import GraphError, canonical_domain, expect
from fastonnx._io import load_model
from fastonnx._proto import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    ValueInfoProto,
)
from fastonnx.checker._bodies import BodyCheck, Walk, check_sparse
from fastonnx.checker._contexts import DEFAULT_CONTEXT, LEXICAL_SCOPE_CONTEXT, CheckerContext, LexicalScopeContext
from fastonnx.checker._functions import check_function_at
from fastonnx.checker._model import check_model_at
from fastonnx.checker._problems import MessagePath, Problem, error
from fastonnx.checker._run import FirstError, Run
from fastonnx.checker._tensors import check_tensor_at
from fastonnx.checker._types import declaration_problems

Source: TypeAlias = ModelProto | str | bytes | os.PathLike[str]


class UnreadableModelError(ValidationError, ValueError):
    """onnx raises `ValidationError` for a file that it cannot parse, and `ValueError` for bytes."""

    code = "model-unreadable"


def check_model(
    model: Source,
    full_check: bool = False,
    skip_opset_compatibility_check: bool = False,
    check_custom_domain: bool = False,
    check_external_data_files: bool = True,
) -> None:
    """Raise on the first error in a model: a message, its bytes or its path, of any size. No weights are read.

    Args:
        full_check: Also infer every type and shape, and reject contradictions.
        skip_opset_compatibility_check: Allow a function to import an opset in which its operators differ from the
            model's.
        check_custom_domain: Require a schema or a local function for the nodes of every domain.
        check_external_data_files: If false, check references to external data, but do not look at the files.

    Raises:
        ValidationError: The model is invalid or cannot be read. Its `code` names the rule.
        InferenceError: With `full_check`, types or shapes contradict each other.
    """
    run = Run(
        opset_compatibility=not skip_opset_compatibility_check,
        custom_domains=check_custom_domain,
        data_files=check_external_data_files,
        checksums=full_check,
    )
    root = MessagePath(_read(run, model))
    _perform(run, root, check_model_at)
    _raise_error(run, ValidationError, model)
    if full_check:
        _perform(run, root, _check_shapes)
        _raise_error(run, InferenceError, model)


def diagnose(
    model: Source,
    full_check: bool = False,
    skip_opset_compatibility_check: bool = False,
    check_custom_domain: bool = False,
    check_external_data_files: bool = True,
) -> list[Problem]:
    """Every problem of a model: the errors in the order that `check_model` meets them, then the warnings.

    The arguments are `check_model`'s. A model that cannot be read has that as its one problem. Shapes are checked
    only in a model that has no other errors.
    """
    run = Run(
        collect=True,
        opset_compatibility=not skip_opset_compatibility_check,
        custom_domains=check_custom_domain,
        data_files=check_external_data_files,
        checksums=full_check,
    )
    try:
        root = MessagePath(_read(run, model))
    except UnreadableModelError as failure:
        return [error("model-unreadable", str(failure))]
    _perform(run, root, check_model_at)
    if full_check and not run.errors:
        _perform(run, root, _check_shapes)
    return sorted(run.problems, key=lambda problem: problem.severity != "error")


def check_value_info(value_info: ValueInfoProto, ctx: CheckerContext = DEFAULT_CONTEXT) -> None:
    """Raise `ValidationError` unless the value could be an input or output of a main graph."""

    def check(run: Run, place: MessagePath) -> None:
        run.report_all(place, declaration_problems(run, value_info, named=True, complete=True))

    _check_part(expect(value_info, "value_info", ValueInfoProto), ctx, check)


def check_tensor(tensor: TensorProto, ctx: CheckerContext = DEFAULT_CONTEXT) -> None:
    """Raise `ValidationError` unless the tensor's data agrees with its type and shape."""
    _check_part(expect(tensor, "tensor", TensorProto), ctx, check_tensor_at)


def check_sparse_tensor(sparse: SparseTensorProto, ctx: CheckerContext = DEFAULT_CONTEXT) -> None:
    """Raise `ValidationError` unless each value has an index within the dense shape, in ascending order."""
    _check_part(expect(sparse, "sparse", SparseTensorProto), ctx, check_sparse)


def check_attribute(
    attr: AttributeProto,
    ctx: CheckerContext = DEFAULT_CONTEXT,
    lexical_scope_ctx: LexicalScopeContext = LEXICAL_SCOPE_CONTEXT,
) -> None:
    """Raise `ValidationError` unless the attribute holds one valid value of its type, or a reference."""
    expect(attr, "attr", AttributeProto)
    _check_part(attr, ctx, lambda run, place: Walk(run, _opsets(ctx)).check_attribute(place))


def check_node(
    node: NodeProto,
    ctx: CheckerContext = DEFAULT_CONTEXT,
    lexical_scope_ctx: LexicalScopeContext = LEXICAL_SCOPE_CONTEXT,
) -> None:
    """Raise `ValidationError` unless the node fits its operator's schema at the context's opset."""
    expect(node, "node", NodeProto)
    _check_part(node, ctx, lambda run, place: Walk(run, _opsets(ctx)).check_node(place))


def check_graph(
    graph: GraphProto,
    ctx: CheckerContext = DEFAULT_CONTEXT,
    lexical_scope_ctx: LexicalScopeContext = LEXICAL_SCOPE_CONTEXT,
) -> None:
    """Raise `ValidationError` unless the graph could be the main graph of a model with the context's opsets."""
    expect(graph, "graph", GraphProto)
    _check_part(graph, ctx, lambda run, place: BodyCheck(Walk(run, _opsets(ctx)), place).check_graph(is_main=True))


def check_function(
    function: FunctionProto,
    ctx: CheckerContext | None = None,
    lexical_scope_ctx: LexicalScopeContext = LEXICAL_SCOPE_CONTEXT,
) -> None:
    """Raise `ValidationError` unless the function is valid, and fits a model with the context's opsets, if given."""
    context = CheckerContext() if ctx is None else ctx
    expect(function, "function", FunctionProto)
    _check_part(function, context, lambda run, place: check_function_at(run, place, _opsets(context)))


def _opsets(context: CheckerContext) -> dict[str, int]:
    return {canonical_domain(domain): version for domain, version in context.opset_imports.items()}


def _check_part(part: object, context: CheckerContext, check: Callable[[Run, MessagePath], object]) -> None:
    run = Run()
    if expect(context, "ctx", CheckerContext).ir_version > 0:
        run.ir_version = context.ir_version
    _perform(run, MessagePath(part), check)
    _raise_error(run, ValidationError, part)


def _read(run: Run, source: Source) -> ModelProto:
    try:
        if isinstance(source, bytes | bytearray | memoryview):
            return ModelProto.FromString(source)
        if isinstance(source, str | os.PathLike):
            run.from_file = True
            return load_model(source, load_external_data=False, mmap=True)
    except OSError as failure:
        cause = f"{failure.filename}: {failure.strerror}" if failure.filename else str(failure)
        raise UnreadableModelError(cause) from failure
    except (DecodeError, ValueError) as failure:
        raise UnreadableModelError(str(failure)) from failure
    return expect(source, "model", ModelProto)


def _check_shapes(run: Run, model: MessagePath) -> None:
    from fastonnx.checker._shapes import check_shapes  # The rules are slow to import.

    check_shapes(run, model)


def _perform(run: Run, root: MessagePath, check: Callable[[Run, MessagePath], object]) -> None:
    try:
        check(run, root)
    except FirstError:
        pass
    except (EncodeError, GraphError) as failure:  # Only a model that was built in memory can nest this deep.
        run.problems.append(error("nesting-too-deep", str(failure)))
        run.errors += 1


def _raise_error(run: Run, kind: type[ValidationError | InferenceError], source: object) -> None:
    if run.errors:
        problem = run.problems[-1]
        failure = kind(f"{os.fsdecode(source)}: {problem}" if isinstance(source, str | os.PathLike) else str(problem))
        failure.code = problem.code
        raise failure
