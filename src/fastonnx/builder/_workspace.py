"""What the graphs of one model share while it is built: names, constants, opsets and the judgement of nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ELEMENT_TYPES, STRING, element_type_of
from fastonnx._errors import ValidationError
from fastonnx._graph import NameSource, copy_of, describe_node, quote
from fastonnx._graph.opsets import FIRST_IR_WITH_DEFAULTS
from fastonnx._proto import NodeProto, OperatorSetIdProto, Projection, TensorProto
from fastonnx._symbolic import constant_type
from fastonnx._values import to_raw
from fastonnx.builder._operands import Value
from fastonnx.checker import CLOSED_DOMAINS, Speller, did_you_mean, schema_problems
from fastonnx.defs import OpSchema, find_schema, operator_names, operator_versions, schema_version_map, unknown_word
from fastonnx.helper import find_min_ir_version_for
from fastonnx.numpy_helper import from_array
from fastonnx.shape_inference import NodeInferencer, Type

_OPERATION = Projection(NodeProto, "op_type", "domain", "attribute")


class Workspace:
    def __init__(self, opset: int) -> None:
        self.everywhere = object()
        """The scope of constants."""
        self.names = NameSource()
        self.node_names: set[str] = set()
        self.types: dict[str, Type] = {}
        self.opsets: dict[str, int] = {}
        self._inferencer = NodeInferencer({})
        self._schemas: dict[tuple[str, str], OpSchema | None] = {}
        self._constants: dict[tuple[Any, ...], Value] = {}
        self._verdicts: dict[tuple[Any, ...], tuple[Type, ...]] = {}
        self._ir_version = 0
        self.import_domain("", opset)

    def import_domain(self, domain: str, version: int) -> None:
        if isinstance(version, bool) or not isinstance(version, int):
            raise TypeError(f"an opset must be an int, not {type(version).__name__}")
        label = quote(domain or "ai.onnx")
        first, last = schema_version_map()[domain] if domain in CLOSED_DOMAINS else (1, max(1, version))
        if not first <= version <= last:
            raise ValueError(f"there is no opset {version} of {label}: the known ones are {first} to {last}")
        if self.opsets.setdefault(domain, version) != version:
            raise ValueError(f"{label} is already imported at version {self.opsets[domain]}")
        self._inferencer._operators = self._inferencer._engine.operators(dict(self.opsets))

    def schema(self, domain: str, op_type: str) -> OpSchema | None:
        """None in a domain that has operators without schemas. In the others, raises AttributeError."""
        if (domain, op_type) not in self._schemas:
            schema = find_schema(op_type, self.opsets[domain], domain)
            if schema is None and domain in CLOSED_DOMAINS:
                versions = operator_versions(op_type, domain)
                near = did_you_mean(Speller(operator_names(domain)).nearest(op_type))
                fix = f"It exists from opset {versions[0]}" if versions else near or ""
                where = f"opset {self.opsets[domain]} of {quote(domain or 'ai.onnx')}"
                raise AttributeError(f"there is no operator {quote(op_type)} in {where}. {fix}".rstrip())
            self._schemas[domain, op_type] = schema
        return self._schemas[domain, op_type]

    def check_free(self, names: Sequence[str]) -> None:
        seen = set()
        for name in names:
            if not isinstance(name, str) or not name:
                raise ValueError(f"a name must be a string that is not empty, not {name!r}")
            if name in self.names or name in seen:
                raise ValueError(f"the name {quote(name)} is taken")
            seen.add(name)

    def value(self, name: str, known: Type, scope: object, tensor: TensorProto | None = None) -> Value:
        self.names.reserve((name,))
        self.types[name] = known
        return Value(name, known, scope, tensor)

    def note_element_type(self, elem_type: int) -> None:
        if elem_type in ELEMENT_TYPES:
            self._ir_version = max(self._ir_version, ELEMENT_TYPES[elem_type].ir_version)

    def constant(self, tensor: TensorProto, name: str | None = None) -> Value:
        """It is visible in every graph, and is stored in the main one if a node that is kept reads it."""
        tensor = copy_of(tensor)
        tensor.name = name or self.names.fresh(tensor.name or "constant")
        return self.value(tensor.name, constant_type(tensor), self.everywhere, tensor)

    def shared_constant(self, array: NDArray[Any] | np.generic) -> Value:
        """Equal arrays are stored once. They are compared by content, since an array can change between two uses."""
        array = np.asarray(array)
        element = element_type_of(array.dtype)
        if element is STRING:
            return self.constant(from_array(array))
        data = to_raw(array, element)
        key = element.number, array.shape, data
        if key not in self._constants:
            self._constants[key] = self.constant(TensorProto(data_type=element.number, dims=array.shape, raw_data=data))
        return self._constants[key]

    def judge(
        self, node: NodeProto, schema: OpSchema | None, inputs: Sequence[str], outputs: Sequence[str], nested: bool
    ) -> tuple[Type, ...]:
        """The types of the node's outputs. Raises ValidationError or InferenceError."""
        operation = _OPERATION(node)
        key = (operation, *map(self.types.get, inputs), *map(bool, outputs))
        if key in self._verdicts:
            return self._verdicts[key]
        for problem in schema_problems(node, schema, self.opsets[schema.domain]) if schema else ():
            raise ValidationError(f"{describe_node(node)}: {problem.message}. {problem.fix or ''}".rstrip(". "))
        if schema and (cause := unknown_word(node, self.opsets[schema.domain])):
            raise ValidationError(f"{describe_node(node)}: {cause}")
        symbols = self._inferencer._engine.symbols
        made = symbols.count
        types = self._inferencer.infer(node, self.types)
        if symbols.count == made and operation[2] is not None and not nested:  # A size that depends on data is new.
            self._verdicts[key] = types
        return types

    def opset_imports(self) -> list[OperatorSetIdProto]:
        return [OperatorSetIdProto(domain=domain, version=version) for domain, version in self.opsets.items()]

    def ir_version(self, stored: Sequence[TensorProto]) -> int:
        for tensor in stored:
            self.note_element_type(tensor.data_type)
        for_opsets = find_min_ir_version_for(self.opset_imports(), ignore_unknown=True)
        return max(for_opsets, self._ir_version, FIRST_IR_WITH_DEFAULTS if stored else 0)
