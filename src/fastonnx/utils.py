"""Extracting part of a model."""

import os
from collections import Counter
from functools import cached_property

from fastonnx._graph import (
    FunctionTable,
    GraphError,
    declare_required_inputs,
    expect,
    expect_names,
    quote,
    quote_all,
)
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import ModelProto, TensorProto, ValueInfoProto
from fastonnx._storage import external_tensors, file_origin, load_tensors, same_file
from fastonnx._symbolic import UNKNOWN, Formula, Tensor, Type, read_type, write_type
from fastonnx.graph import Cutter, Model, Value, collector_paused, decoded, value_named

__all__ = ["Extractor", "extract_model"]


class Extractor:
    """Cuts sub-models out of one model, which it reads once and never changes. They share its weights."""

    def __init__(self, model: ModelProto) -> None:
        self.model = expect(model, "model", ModelProto)
        self.graph = model.graph
        with collector_paused():
            self._opened = Model(model).graph
            self._cutter = Cutter(self._opened)
            self._opened.model.close_with(self._cutter)
        self._functions = FunctionTable(model.functions)

    @cached_property
    def initializers(self) -> dict[str, TensorProto]:
        """The main graph's dense initializers, by name."""
        return {tensor.name: tensor for tensor in self.graph.initializer}

    @cached_property
    def value_infos(self) -> dict[str, ValueInfoProto]:
        """The main graph's value_info, inputs and outputs, by name. A type put here is used at a part's boundary."""
        return {info.name: info for info in (*self.graph.value_info, *self.graph.input, *self.graph.output)}

    @cached_property
    def outmap(self) -> dict[str, int]:
        """The position of the node that makes each value."""
        return {value.name: place for place, node in enumerate(self._opened) for value in node.outputs if value}

    def extract_model(self, input_names: list[str] | None, output_names: list[str] | None) -> ModelProto:
        """The model that computes `output_names` from `input_names`, which are values of the main graph.

        It has the nodes, initializers and functions that those outputs need, through subgraphs too. The types of its
        inputs and outputs are inferred where the model does not declare them. None stands for the model's own outputs,
        or for those of its inputs that are needed.

        Raises ValueError for a name that is unknown or whose type is, and names any inputs that are missing.
        """
        opened = self._opened
        outputs = opened.outputs if output_names is None else self._values(expect_names(output_names, "output_names"))
        if input_names is None:
            needed = set(self._cutter.sources(outputs))
            inputs = [value for value in opened.inputs if value in needed]
        else:
            _require_distinct(expect_names(input_names, "input_names"), "input")
            inputs = self._values(input_names)
        described = {value: self._described(value) for value in (*inputs, *outputs)}
        with collector_paused():
            graph = self._cutter.part({each: described[each] for each in inputs}, [(v, described[v]) for v in outputs])
        graph.name = f"Extracted from {{{self.graph.name}}}"
        declare_required_inputs(graph, self.model.ir_version)
        part = ModelProto(
            ir_version=self.model.ir_version,
            producer_name="onnx.utils.extract_model",
            opset_import=self.model.opset_import,
            metadata_props=self.model.metadata_props,
            configuration=self.model.configuration,
            functions=self._functions.call_order([graph]),
        )
        part.graph.Swap(graph)
        return part

    def _values(self, names: list[str]) -> list[Value]:
        return [value_named(self._opened, decoded(name)) for name in names]

    def _described(self, value: Value) -> ValueInfoProto:
        """A size that the inputs decide is written as its formula, so the sizes at a boundary keep their relations."""
        given = vars(self).get("value_infos", {}).get(value.name)
        info = value.declaration if given is None else given.__copy__()
        declared = read_type(info.type)
        if _is_incomplete(info) or (declared is value.declared_type and self._is_vague(value, declared)):
            write_type(value.type, info.type)
        if not info.type.WhichOneof("value"):
            raise GraphError(f"the type of {quote(value.name)} cannot be inferred: declare it in graph.value_info")
        return info

    def _is_vague(self, value: Value, declared: Type) -> bool:
        """Whether it has a size that is no formula of the inputs'. The model's own interface stays as it is."""
        sizes = [dim for dim in declared.all_dims() if isinstance(dim, Formula)]
        is_inner = not value.is_input and not value.is_output and isinstance(declared, Tensor)
        return is_inner and any(dim is UNKNOWN or not dim.symbols <= self._input_symbols for dim in sizes)

    @cached_property
    def _input_symbols(self) -> set[str]:
        from fastonnx.shape_inference import input_symbols

        return set(input_symbols(self.model))


def extract_model(
    input_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str],
    input_names: list[str] | None,
    output_names: list[str] | None,
    check_model: bool = True,
    infer_shapes: bool = True,
) -> None:
    """Save the part of a model file that computes `output_names` from `input_names`. See `Extractor.extract_model`.

    Only the weights of that part are read. Past 2 GiB they go to `<output_path>.data`. `check_model` checks the model
    and, before it is written, the part. `infer_shapes` records the shapes of the part's inner values.

    Raises ValueError for bad paths or names, and ValidationError from the check.
    """
    extract_to_file(input_path, output_path, input_names, output_names, check_model, infer_shapes)


def extract_to_file(
    input_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str],
    input_names: list[str] | None,
    output_names: list[str] | None,
    check_model: bool = True,
    infer_shapes: bool = True,
) -> ModelProto:
    """`extract_model`, which returns the part too."""
    from fastonnx import _io, checker, shape_inference

    if not os.path.exists(input_path):
        raise ValueError(f"Invalid input model path: {os.fspath(input_path)}")
    if not os.fspath(output_path):
        raise ValueError("the output path is empty")
    if same_file(input_path, output_path):
        raise ValueError(f"the output path is the input model, {os.fspath(input_path)}: choose another")
    for names, role in ((input_names, "input"), (output_names, "output")):
        if names is not None:
            if not names:
                raise ValueError(f"the list of {role} names is empty")
            _require_distinct(expect_names(names, f"{role}_names"), role)

    model = _io.load_model(input_path, load_external_data=False, mmap=True)
    _spare_data_files(model, output_path)
    load_tensors(external_tensors(model))
    if check_model:
        checker.check_model(model)
    if infer_shapes:
        model = shape_inference.infer_shapes(model, data_prop=True)
    part = Extractor(model).extract_model(input_names, output_names)
    if check_model:
        if unranked := [info.name for info in (*part.graph.input, *part.graph.output) if _is_incomplete(info)]:
            raise checker.ValidationError(
                f"the rank of {quote_all(unranked)} cannot be inferred. The checker needs it, though runtimes do not: "
                "declare it in graph.value_info, or turn the check off"
            )
        checker.check_model(part)
    _io.save_model(part, output_path, save_as_external_data=part.ByteSize() > MAX_PROTOBUF_BYTES)
    return part


def _spare_data_files(model: ModelProto, output_path: str | os.PathLike[str]) -> None:
    origin = file_origin(model)
    in_use = {file.path for file in origin.files.values()} if origin else set()
    for path in (os.fspath(output_path), f"{os.fspath(output_path)}.data"):
        if os.path.realpath(path) in in_use:
            raise ValueError(f"{path} is a data file of the input model: choose another output path")


def _require_distinct(names: list[str], role: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Duplicate names found in the {role} tensor names: {quote_all(repeated)}")


def _is_incomplete(info: ValueInfoProto) -> bool:
    return info.type.WhichOneof("value") in ("tensor_type", None) and not info.type.tensor_type.HasField("shape")
