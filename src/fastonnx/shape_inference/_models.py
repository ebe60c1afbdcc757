"""Inference on whole models."""

from __future__ import annotations

import os

from fastonnx._errors import DecodeError, ValidationError
from fastonnx._graph import (
    FIRST_IR_WITH_DEFAULTS,
    FIRST_IR_WITH_OPSETS,
    FunctionTable,
    GraphError,
    copy_of,
    expect,
    opset_versions,
)
from fastonnx._proto import ModelProto
from fastonnx.shape_inference._engine.definitions import Options
from fastonnx.shape_inference._engine.engine import Engine
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.visits import Visit
from fastonnx.shape_inference._results.faults import faults_in, raise_faults
from fastonnx.shape_inference._results.query import Shapes
from fastonnx.shape_inference._results.why import Tracer
from fastonnx.shape_inference._results.writing import TypeAnnotator
from fastonnx.shape_inference._sizes import Sizes, fix_input_sizes

_CHECKING_TYPES, _NOT_CHECKING_TYPES = Options(check_type=True), Options(check_type=False)
_NO_FUNCTIONS = FunctionTable()


def infer_main_graph(model: ModelProto, options: Options, *, constant_defaults: bool) -> tuple[Engine, InferredBody]:
    graph = model.graph
    engine = Engine([graph], FunctionTable(model.functions) if model.functions else _NO_FUNCTIONS, options)
    opsets = opset_versions(model) or ({"": 1} if 0 < model.ir_version < FIRST_IR_WITH_OPSETS else {})
    scope = InferredBody(graph, engine.operators(opsets))
    engine.enter_main_graph(scope, constant_defaults=constant_defaults or model.ir_version < FIRST_IR_WITH_DEFAULTS)
    return engine, engine.run(scope)


def infer(
    model: ModelProto,
    sizes: Sizes | None = None,
    *,
    check_type: bool = False,
    constant_defaults: bool = False,
    read_external_data: bool = True,
) -> Shapes:
    """The type of every value, with formulas for sizes. The model is not changed.

    A contradiction does not stop it: see the result's `faults`.

    Args:
        sizes: Sizes of the inputs to assume, as for `fix_input_sizes`.
        check_type: Also check each node against the type constraints of its schema.
        constant_defaults: Assume that no run overrides an initializer that is also an input.
        read_external_data: Read those unloaded tensors that are small enough to hold sizes.

    Raises:
        ValueError: `sizes` do not fit the model.
    """
    expect(model, "model", ModelProto)
    model = fix_input_sizes(model, sizes) if sizes else model
    engine, scope = infer_main_graph(
        model, Options(check_type, read_external_data), constant_defaults=constant_defaults
    )
    root = Visit(scope)
    return Shapes(root, Tracer(root, engine.symbols))


def infer_shapes(
    model: ModelProto | bytes, check_type: bool = False, strict_mode: bool = False, data_prop: bool = False
) -> ModelProto:
    """A copy of the model, sharing its weights, with the type of every value in `value_info`.

    Args:
        check_type: Raise if a node breaks the type constraints of its schema.
        strict_mode: Raise on any contradiction. Without it, the outputs of a node that cannot run get no shapes, and a
            declared type that is not the inferred one is replaced.
        data_prop: Write formulas such as `past + seq`. Without it each gets a name, `unk__N`, and an initializer that
            is also an input counts as a constant, both as in onnx. Values are propagated either way.

    Raises:
        InferenceError: as the arguments ask. It names each node, its inputs' shapes and the cause.
        ValidationError: the local functions are recursive, or nested too deeply.
    """
    result = copy_of(model) if isinstance(model, ModelProto) else _parsed(model)
    if result.functions:
        try:
            FunctionTable(result.functions).call_order()
        except GraphError as error:
            raise ValidationError(str(error)) from None
    options = _CHECKING_TYPES if check_type else _NOT_CHECKING_TYPES
    engine, scope = infer_main_graph(result, options, constant_defaults=not data_prop)
    if strict_mode or check_type:
        raise_faults([fault for fault in faults_in(Visit(scope)) if strict_mode or fault.code == "type-constraint"])
    TypeAnnotator(engine, scope, data_prop).write()
    return result


def _parsed(data: bytes) -> ModelProto:
    if isinstance(data, str | os.PathLike):
        raise TypeError("infer_shapes takes a ModelProto or its bytes; for a path, use infer_shapes_path")
    if not isinstance(data, bytes):
        expect(data, "model", ModelProto)
    try:
        return ModelProto.FromString(data)
    except DecodeError as error:
        raise ValueError(f"the bytes are not a model: {error}") from error


def infer_shapes_path(
    model_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str] = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
) -> None:
    """`infer_shapes` from one file to another, or to the same one if `output_path` is empty.

    Weights are not loaded, and external data is copied only if the output is in another folder.

    Raises:
        ValidationError: the file cannot be read as a model.
    """
    from fastonnx import _io

    if isinstance(model_path, ModelProto):
        raise TypeError("infer_shapes_path takes a path; for a ModelProto, use infer_shapes")
    try:
        model = _io.load(model_path, load_external_data=False, mmap=True)
    except (OSError, DecodeError) as error:
        raise ValidationError(str(error)) from error
    _io.save(infer_shapes(model, check_type, strict_mode, data_prop), os.fspath(output_path) or model_path)
