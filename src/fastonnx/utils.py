"""Extracting part of a model."""

import os
from collections import Counter
from functools import cached_property

from fastonnx._graph import (
    Cutter,
    FunctionTable,
    GraphError,
    declare_required_inputs,
    declared_names,
    declared_types,
    defined_names,
    expect,
    expect_names,
    quote,
    quote_all,
    walk_bodies,
)
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import ModelProto, TensorProto, ValueInfoProto
from fastonnx._storage import external_tensors, file_origin, load_tensors, same_file

__all__ = ["Extractor", "extract_model"]


class Extractor:
    """Cuts sub-models out of one model, which it reads once and never changes. They share its weights."""

    def __init__(self, model: ModelProto) -> None:
        self.model = expect(model, "model", ModelProto)
        self.graph = model.graph
        self._cutter = Cutter(model.graph)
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
        return dict(self._cutter.dependencies.producers)

    def extract_model(self, input_names: list[str] | None, output_names: list[str] | None) -> ModelProto:
        """The model that computes `output_names` from `input_names`, which are values of the main graph.

        It has the nodes, initializers and functions that those outputs need, through subgraphs too. The types of its
        inputs and outputs are inferred where the model does not declare them. None stands for the model's own outputs,
        or for those of its inputs that are needed.

        Raises ValueError for a name that is unknown or whose type is, and names any inputs that are missing.
        """
        outputs = (
            declared_names(self.graph, "output") if output_names is None else expect_names(output_names, "output_names")
        )
        if input_names is None:
            needed = set(self._cutter.dependencies.slice(outputs).sources)
            inputs = [name for name in declared_names(self.graph, "input") if name in needed]
        else:
            inputs = expect_names(input_names, "input_names")
            _require_distinct(inputs, "input")
        self._require_values([*inputs, *outputs])
        graph = self._cutter.part([self._type_of(name) for name in inputs], [self._type_of(name) for name in outputs])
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

    def _require_values(self, names: list[str]) -> None:
        unknown = [name for name in dict.fromkeys(names) if not self._cutter.defines(name)]
        if not unknown:
            return
        problem = f"the main graph has no value named {quote_all(unknown)}"
        first = unknown[0]
        if any(first in defined_names(body) for body in walk_bodies(self.graph)):
            problem += f"; {quote(first)} is inside a subgraph, which cannot be cut"
        elif outputs := [name for node in self.graph.node if node.name == first for name in node.output]:
            problem += f"; {quote(first)} is a node, whose outputs are {quote_all(outputs)}"
        raise GraphError(problem)

    def _type_of(self, name: str) -> ValueInfoProto:
        info = vars(self).get("value_infos", {}).get(name) or self._cutter.declared_type(name)
        if info is None or _is_incomplete(info):
            info = self._inferred_types.get(name, info)
        if info is None or not info.type.WhichOneof("value"):
            raise GraphError(f"the type of {quote(name)} cannot be inferred: declare it in graph.value_info")
        return info

    @cached_property
    def _inferred_types(self) -> dict[str, ValueInfoProto]:
        from fastonnx.shape_inference import infer_shapes

        return declared_types(infer_shapes(self.model).graph)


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
        model = shape_inference.infer_shapes(model)
    part = Extractor(model).extract_model(input_names, output_names)
    if check_model:
        if unranked := [info.name for info in (*part.graph.input, *part.graph.output) if _is_incomplete(info)]:
            raise checker.ValidationError(
                f"the rank of {quote_all(unranked)} cannot be inferred. The checker needs it, though runtimes do not: "
                "declare it in graph.value_info, or turn the check off"
            )
        checker.check_model(part)
    _io.save_model(part, output_path, save_as_external_data=part.ByteSize() > MAX_PROTOBUF_BYTES)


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
