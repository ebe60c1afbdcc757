"""onnx's way to infer an operator: a function on its schema that reads and writes `TypeProto`s through a context."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import TypeAlias

from fastonnx._graph import quote
from fastonnx._proto import AttributeProto, NodeProto, SparseTensorProto, TensorProto, TensorShapeProto, TypeProto
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Dim,
    Formula,
    Tensor,
    Type,
    constant_type,
    parse_dim,
    read_type,
    type_proto,
)
from fastonnx.defs import OpSchema
from fastonnx.shape_inference._rules._registry import Inputs

_InferSubgraph: TypeAlias = Callable[[str, Sequence[Type]], Sequence[Type]]
_FindStored: TypeAlias = Callable[[str], TensorProto | SparseTensorProto | None]


class InferenceContext:
    """What a schema's inference function sees of one node. Every message that it returns is a copy.

    An index past the node's inputs or outputs raises RuntimeError, except in `has_input` and `has_output`.
    """

    def __init__(self, node: NodeProto, inputs: Inputs, infer_subgraph: _InferSubgraph, stored: _FindStored) -> None:
        self._node, self._inputs, self._infer_subgraph, self._stored = node, inputs, infer_subgraph, stored
        self._outputs: list[Type] = [UNTYPED] * len(node.output)
        self._written: dict[Dim, Dim] = {}

    def get_attribute(self, name: str, /) -> AttributeProto | None:
        return next((copy(attribute) for attribute in self._node.attribute if attribute.name == name), None)

    def get_num_inputs(self) -> int:
        return len(self._inputs)

    def has_input(self, index: int, /) -> bool:
        return 0 <= index < len(self._inputs) and self._inputs[index] is not None

    def get_input_type(self, index: int, /) -> TypeProto | None:
        """None if the input is omitted, or nothing is known of it."""
        known = self._input(index)
        return None if known is None or known is UNTYPED else self._write(known)

    def get_input_data(self, index: int, /) -> TensorProto | None:
        """The input's contents, if it is a constant or inference has worked out every element."""
        from fastonnx.helper import make_tensor

        known, name = self._input(index), self._node.input[index]
        stored = self._stored(name)
        if isinstance(stored, TensorProto):
            return copy(stored)
        if not isinstance(known, Tensor) or known.floats is None:
            return None
        dims = [dim for dim in known.shape if isinstance(dim, int)]
        return make_tensor(name, known.elem_type, dims, known.ints or known.floats)

    def get_input_sparse_data(self, index: int, /) -> SparseTensorProto | None:
        """The input's contents, if it is a sparse initializer."""
        stored = None if self._input(index) is None else self._stored(self._node.input[index])
        return copy(stored) if isinstance(stored, SparseTensorProto) else None

    def get_symbolic_input(self, index: int, /) -> TensorShapeProto | None:
        """The elements of an integer scalar or vector, as dimensions, if any is known."""
        known = self._input(index)
        if not isinstance(known, Tensor) or known.value is None or known.rank > 1:
            return None
        shape = TensorShapeProto()
        for element in known.value:
            if isinstance(element, int):
                shape.dim.add(dim_value=element)
            elif isinstance(element, Formula):
                shape.dim.add(dim_param=None if element is UNKNOWN else self._spell(element))
            else:
                return None
        return shape

    def get_num_outputs(self) -> int:
        return len(self._outputs)

    def has_output(self, index: int, /) -> bool:
        return 0 <= index < len(self._outputs) and bool(self._node.output[index])

    def get_output_type(self, index: int, /) -> TypeProto:
        """What has been set so far. Change it, and give it to `set_output_type`."""
        return self._write(self._outputs[_checked(index, len(self._outputs), "Output")])

    def set_output_type(self, index: int, type_proto: TypeProto, /) -> bool:
        """A `dim_param` may be a formula over the inputs' names."""
        self._outputs[_checked(index, len(self._outputs), "Output")] = self._read(type_proto)
        return True

    def get_graph_attribute_inferencer(self, name: str, /) -> GraphInferencer:
        """Raises InferenceError if the attribute holds no graph."""
        attribute = self.get_attribute(name)
        if attribute is None or not attribute.HasField("g"):
            raise Contradiction("attribute-missing", f"the attribute {quote(name)} holds no graph")
        return GraphInferencer(self, name)

    def get_display_name(self) -> str:
        node = self._node
        return f"node {node.op_type}" + (f"[{node.domain}]" * bool(node.domain)) + (f" ({node.name})" * bool(node.name))

    def _input(self, index: int) -> Type | None:
        return self._inputs[_checked(index, len(self._inputs), "Input")]

    def _spell(self, dim: Formula) -> str:
        # A formula over a name that is no identifier does not parse back to itself.
        self._written[parse_dim(str(dim))] = dim
        return str(dim)

    def _write(self, known: Type) -> TypeProto:
        return type_proto(known, self._spell)

    def _read(self, proto: TypeProto) -> Type:
        return read_type(proto).map_dims(lambda dim: dim if dim is UNKNOWN else self._written.get(dim, dim))


class GraphInferencer:
    """Infers a graph that a node holds, with the values that it captures."""

    def __init__(self, context: InferenceContext, attribute: str) -> None:
        self._context, self._attribute = context, attribute

    def do_inferencing(
        self, input_types: Sequence[TypeProto | None], input_data: Sequence[TensorProto | None], /
    ) -> list[TypeProto]:
        """The types of its outputs. Raises InferenceError if it takes another number of inputs."""
        context = self._context
        types = [UNTYPED if proto is None else context._read(proto) for proto in input_types]
        for index, data in enumerate(input_data[: len(types)]):
            if data is not None:
                types[index] = constant_type(data)
        return [context._write(known) for known in context._infer_subgraph(self._attribute, types)]


def _checked(index: int, count: int, what: str) -> int:
    if not 0 <= index < count:
        raise RuntimeError(f"{what} {index} is out of bounds.")
    return index


def run_inference_function(
    schema: OpSchema, node: NodeProto, inputs: Inputs, infer_subgraph: _InferSubgraph, stored: _FindStored
) -> list[Type]:
    """What the schema's function makes of the node. `stored` finds a constant of the node's graph by name."""
    context = InferenceContext(node, inputs, infer_subgraph, stored)
    schema.get_type_and_shape_inference_function()(context)
    return context._outputs
