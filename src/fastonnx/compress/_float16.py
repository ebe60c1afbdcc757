"""The conversion to float16: deciding the precision of every step, and writing that into the graphs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, FLOAT16
from fastonnx._graph import Body, FunctionTable, declared_names, function_key, keep_only, quote_all
from fastonnx._proto import GraphProto, ModelProto, NodeProto, TypeProto
from fastonnx._values import TensorReader
from fastonnx.analysis._exclusion import Exclusion
from fastonnx.analysis._quantization import quantization_plan
from fastonnx.analysis._weights import body_weights, model_weights
from fastonnx.compress import _operators as operators
from fastonnx.compress._conversion import Run, no_longer_inputs, some
from fastonnx.compress._cut import place_casts
from fastonnx.compress._dataflow import Dataflow, Port, Scope, Step, Value
from fastonnx.compress._editing import Editor, at_least_opset, remove_inputs, tensor_of
from fastonnx.compress._jobs import Float16Job
from fastonnx.compress._numerics import keep_fragile_steps
from fastonnx.compress._report import CompressError, group_by_reason
from fastonnx.helper import make_attribute
from fastonnx.inliner import inline_selected_functions
from fastonnx.numpy_helper import from_array

_OLDEST_OPSET = 7  # Before it, Cast's target was text and runtimes have few kernels.
_MOST_ELEMENTS_STORED_TWICE = 64  # A larger constant that is read in both precisions gets a Cast.
_FEWEST_ELEMENTS_OF_A_WEIGHT = 16  # A smaller default of an input is taken for a setting, and stays an input.
_MOST_ROUNDING_ERROR = 0.01  # Twenty times what float16 loses within its range.


class Float16:
    """Raises `CompressError` if nothing can be converted."""

    def __init__(self, model: ModelProto, exclude: Sequence[str], convert_io: bool) -> None:
        _refuse_quantized(model)
        model = at_least_opset(model, _OLDEST_OPSET)
        stored = body_weights(model.graph, FunctionTable())
        weights = {
            each.name
            for each in stored
            if each.elem_type == FLOAT.number and each.elements >= _FEWEST_ELEMENTS_OF_A_WEIGHT
        }
        self.warnings = no_longer_inputs(remove_inputs(model.graph, weights.__contains__))
        self._model, self._flow = _analyse(model, exclude, convert_io)
        large = [value.name for value in keep_fragile_steps(self._flow)]
        place_casts(self._flow)

        self._jobs = {
            value: Float16Job(value.weight) for value in self._flow.values if value.weight and _is_rounded(value)
        }
        self.jobs = list(self._jobs.values())
        if not self.jobs and not any(map(_is_half, self._flow.values)):
            cause = "all its float32 values must stay so" if self._flow.values else "it has no float32 values"
            raise CompressError(f"it has nothing to convert: {cause}")
        nodes = (step for step in self._flow.steps if step.single and step.body is not None)
        self.kept = group_by_reason((step.single, step.name) for step in nodes if step.reads or step.writes)
        rounded = {value.name for value in self._jobs}
        if large := [name for name in large if name not in rounded]:
            self.warnings.append(
                f"out of float16's range, and kept in float32 rather than saturated: {some(large, 'mask or constant')}"
            )

    def apply(self, run: Run) -> ModelProto:
        run(self.jobs)
        if saturated := [job for job in self.jobs if job.loss.saturated]:
            count, names = sum(job.loss.saturated for job in saturated), [job.weight.name for job in saturated]
            self.warnings.append(f"out of float16's range, and saturated to ±65504: {count:,} in {quote_all(names)}")
        if faded := [job for job in self.jobs if job.loss.relative > _MOST_ROUNDING_ERROR and not job.loss.saturated]:
            names = [job.weight.name for job in faded]
            self.warnings.append(f"too small for float16, and rounded towards zero: {some(names, 'tensor')}")
        _Writer(self._model, self._jobs).write(self._flow)
        return self._model


def _refuse_quantized(model: ModelProto) -> None:
    weights = model_weights(model)
    floats = sum(weight.nbytes for weight in weights if weight.elem_type == FLOAT.number)
    elements = ((weight, ELEMENT_TYPES.get(weight.elem_type)) for weight in weights)
    if sum(weight.nbytes for weight, element in elements if element and element.bits <= 8) > floats:
        plan = quantization_plan(model)
        if not plan.weights and any(decision.code == "already-quantized" for decision in plan.decisions):
            raise CompressError("it is quantised already. Start from the float model.")


def _analyse(model: ModelProto, exclude: Sequence[str], convert_io: bool) -> tuple[ModelProto, Dataflow]:
    """A function is converted once for all its calls, so one whose types depend on the call is inlined."""
    while (flow := Dataflow(model, exclusion := Exclusion(model, exclude), convert_io)).varying:
        count, varying = len(model.functions), {key[:2] for key in flow.varying}
        for function in model.functions:
            if function_key(function)[:2] in varying:
                exclusion.mark(function)
        model = inline_selected_functions(model, list(varying))
        if len(model.functions) == count:
            raise CompressError(f"the functions {quote_all([key[1] for key in flow.varying])} cannot be inlined")
    return model, flow


def _is_result(port: Port) -> bool:
    return port.step.op == operators.OUTPUT


def _is_half(value: Value) -> bool:
    """Whether it is made or stored as float16."""
    if value.maker:
        return not value.maker.single
    deciding = list(filter(_is_result, value.ports)) or value.ports
    return not any(port.step.single for port in deciding)


def _is_rounded(constant: Value) -> bool:
    """Whether float16 data is stored for it, in its place or beside it."""
    assert constant.weight is not None
    is_small = constant.weight.elements <= _MOST_ELEMENTS_STORED_TWICE
    return _is_half(constant) or (
        is_small and any(not port.step.single and not port.takes_any for port in constant.ports)
    )


class _Writer:
    def __init__(self, model: ModelProto, jobs: dict[Value, Float16Job]) -> None:
        self._editor, self._jobs = Editor(model), jobs
        self._half_under_its_name: dict[Value, bool] = {}

    def write(self, flow: Dataflow) -> None:
        half = {value: _is_half(value) for value in flow.values}
        self._half_under_its_name.update(half)
        for step in flow.steps:
            if step.body is not None and not step.single:
                _retype_node(step, half)
        for value in flow.values:
            self._write_value(value, half[value])
        for body, scope in flow.scopes:
            self._retype_declarations(body, scope)
        for port in (port for value in flow.values for port in value.ports if port.position is None):
            if not port.step.single and isinstance(port.body, GraphProto):
                _retype(port.body.output[port.slot].type)
        self._editor.finish()

    def _write_value(self, value: Value, is_half: bool) -> None:
        editor, job = self._editor, self._jobs.get(value)
        if job and is_half:
            _replace_constant(value, job)
        others = [port for port in value.ports if bool(port.step.single) == is_half and not port.takes_any]
        if not others:
            return
        before = 0 if value.position is None else value.position + 1
        to = FLOAT.number if is_half else FLOAT16.number
        if any(map(_is_result, others)) and value.position is not None:  # The model's output keeps the name.
            made = editor.name(value.name, "fp16" if is_half else "fp32")
            outputs = value.body.node[value.position].output
            outputs[list(outputs).index(value.name)] = made
            editor.add_node(value.body, before, "Cast", [made], value.name, to=to)
            self._half_under_its_name[value] = not is_half
            _redirect([port for port in value.ports if port.takes_any or bool(port.step.single) != is_half], made)
            return
        other = editor.name(value.name, "fp32" if is_half else "fp16")
        if job and not is_half:
            editor.add_tensor(value.body, other, tensor_of(job.values, job.weight.shape))
        else:
            editor.add_node(value.body, before, "Cast", [value.name], other, to=to)
        _redirect(others, other)

    def _retype_declarations(self, body: Body, scope: Scope) -> None:
        for field in ("input", "value_info") if isinstance(body, GraphProto) else ("value_info",):
            for index, name in enumerate(declared_names(body, field)):
                if isinstance(value := scope.get(name), Value) and self._half_under_its_name[value]:
                    _retype(getattr(body, field)[index].type)


def _redirect(ports: Sequence[Port], name: str) -> None:
    for _, body, position, slot, _ in ports:
        if position is not None:
            body.node[position].input[slot] = name
        elif isinstance(body, GraphProto):
            body.output[slot].name = name
        else:
            body.output[slot] = name


def _replace_constant(value: Value, job: Float16Job) -> None:
    rounded = tensor_of(job.values, job.weight.shape)
    if value.position is not None:
        node = value.body.node[value.position]
        node.ClearField("attribute")
        node.attribute.append(make_attribute("value", rounded))
    else:
        tensor = job.weight.tensor
        for field in ("dims", "float_data", "raw_data", "data_location", "external_data"):
            tensor.ClearField(field)
        tensor.MergeFrom(rounded)


def _retype_node(step: Step, half: dict[Value, bool]) -> None:
    """Change the attribute that names a node's type."""
    if step.op in operators.CASTS and step.node.op_type == "Cast":
        node = step.node
        to = FLOAT16.number if step.writes else next((each.i for each in node.attribute if each.name == "to"), 0)
        if to == FLOAT16.number and (step.op == operators.FROM_FLOAT16 or any(half[value] for value in step.reads)):
            node.op_type = "Identity"
            node.ClearField("attribute")
        elif step.writes:
            _set_attribute(node, "to", to)
    elif step.writes and step.op == "SequenceEmpty":
        _set_attribute(step.node, "dtype", FLOAT16.number)
    elif step.writes and step.op == "ConstantOfShape":
        fill = next((TensorReader(each.t).whole() for each in step.node.attribute if each.name == "value"), [0])
        _set_attribute(step.node, "value", from_array(np.array(fill, np.float16)))
    elif step.writes and step.op == "Optional":
        for attribute in step.node.attribute:
            _retype(attribute.tp)


def _set_attribute(node: NodeProto, name: str, value: object) -> None:
    keep_only(node.attribute, [index for index, attribute in enumerate(node.attribute) if attribute.name != name])
    node.attribute.append(make_attribute(name, value))


def _retype(declared: TypeProto) -> None:
    while (kind := declared.WhichOneof("value")) in ("sequence_type", "optional_type"):
        declared = getattr(declared, kind).elem_type
    if declared.tensor_type.elem_type == FLOAT.number:
        declared.tensor_type.elem_type = FLOAT16.number
