"""The node writer of a builder, which checks each node as it is added."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._errors import ValidationError
from fastonnx._graph import quote
from fastonnx._proto import TensorProto
from fastonnx.checker import CLOSED_DOMAINS, Speller, did_you_mean, schema_problems
from fastonnx.defs import OpSchema, operator_names, operator_versions, unknown_word
from fastonnx.graph import Data, ElementLike, Graph, Node, NodeWriter, Repeater, Value, element_of, tensor_of

_SMALL = 1 << 16  # Bytes.


class Ledger:
    """What the graphs of one builder share."""

    def __init__(self, main: Graph) -> None:
        self.value_names = {value.name for graph in main.walk() for value in graph.values}
        self.repeater = Repeater(self.value_names)
        self.node_names = {node.name for node in main.all_nodes()}
        self.constants: dict[object, Value] = {}
        """Those that the builder has added, by themselves and by content: an array can change between two uses."""
        self.arrays: dict[object, Value] = {}
        """The constants of small arrays, by the array's own bytes."""
        self.former_outputs: list[Value] = []
        self.sound_forms: set[tuple[Any, ...]] = set()
        """The operators, attributes and omitted values that have passed their schema."""

    def check_free(self, names: Sequence[str]) -> None:
        for position, name in enumerate(names):
            if not isinstance(name, str) or not name:
                raise ValueError(f"a name must be a string that is not empty, not {name!r}")
            if name in self.value_names or name in names[:position]:
                raise ValueError(f"the name {quote(name)} is taken")


class CheckingWriter(NodeWriter):
    """A call that fails leaves no node."""

    def __init__(self, graph: Graph, ledger: Ledger) -> None:
        super().__init__(graph)
        self._ledger = ledger

    def schema(self, op_type: str, domain: str = "") -> OpSchema | None:
        """None in a domain that has operators without schemas. In the others, raises AttributeError."""
        operator = self.graph.operator(op_type, domain)
        if operator.schema is None and operator.function is None and domain in CLOSED_DOMAINS:
            versions = operator_versions(op_type, domain)
            near = did_you_mean(Speller(operator_names(domain)).nearest(op_type))
            fix = f"It exists from opset {versions[0]}" if versions else near or ""
            where = f"opset {operator.opset} of {quote(domain or 'ai.onnx')}"
            raise AttributeError(f"there is no operator {quote(op_type)} in {where}. {fix}".rstrip())
        return operator.schema

    def constant(self, data: Data, dtype: ElementLike | None = None, hint: str = "constant") -> Value:
        """Equal arrays are stored once, whatever their size."""
        tensor = tensor_of(data, None if dtype is None else element_of(dtype))
        if tensor is data or not tensor.HasField("raw_data"):
            return self.own_constant(tensor, tensor.name or "constant")
        key = tensor.data_type, tuple(tensor.dims), tensor.raw_data
        if key not in self._ledger.constants:
            self._ledger.constants[key] = self.own_constant(tensor, "constant")
        if dtype is None and type(data) is np.ndarray and data.dtype.kind in "biuf" and data.nbytes <= _SMALL:
            self._ledger.arrays[data.dtype, data.shape, data.tobytes()] = self._ledger.constants[key]
        return self._ledger.constants[key]

    def stored_array(self, operand: Any) -> Value | None:
        """A value as it is, and for a small array the constant that was made of an equal one."""
        if type(operand) is np.ndarray and operand.nbytes <= _SMALL:
            return self._ledger.arrays.get((operand.dtype, operand.shape, operand.tobytes()))
        return operand if type(operand) is Value else None

    def own_constant(self, tensor: TensorProto, hint: str) -> Value:
        value = self.graph.root.add_initializer(tensor, hint)
        self._ledger.constants[value] = value
        self._ledger.value_names.add(value.name)
        return value

    def add_node(
        self,
        op_type: str,
        inputs: Sequence[Value | None],
        attributes: dict[str, Any],
        outputs: int | Sequence[str | None],
        domain: str,
        name: str,
    ) -> Node:
        hints = [op_type] * outputs if isinstance(outputs, int) else outputs
        node = self.graph.add_node(op_type, inputs, attributes, outputs=hints, domain=domain, name=name)
        try:
            if (form := node.form) not in self._ledger.sound_forms:
                _check_schema(node)
                self._ledger.sound_forms.add(form)
            node.check_types()
        except BaseException:
            node.erase()
            raise
        self._ledger.value_names.update([value.name for value in node.outputs if value])
        return node


def _check_schema(node: Node) -> None:
    operator = node.operator
    if operator.schema is not None:
        message = node.to_proto()
        for problem in schema_problems(message, operator.schema, operator.opset):
            raise ValidationError(f"{node}: {problem.message}. {problem.fix or ''}".rstrip(". "))
        if cause := unknown_word(message, operator.opset):
            raise ValidationError(f"{node}: {cause}")
