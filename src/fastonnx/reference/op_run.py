"""Operators as classes, for `new_ops`."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from fastonnx._graph import captures, describe_node, quote
from fastonnx._proto import AttributeProto, GraphProto, NodeProto, SparseTensorProto, TypeProto
from fastonnx._symbolic import type_proto
from fastonnx.defs import OpSchema, attribute_argument, bound_body, find_schema, schema_version_map
from fastonnx.graph import make_attribute
from fastonnx.numpy_helper import to_array
from fastonnx.reference._errors import RuntimeImplementationError
from fastonnx.reference._kernels._value_types import type_of

__all__ = [
    "DefaultNone",
    "Graph",
    "OnnxType",
    "OpFunction",
    "OpFunctionContextDependant",
    "OpRun",
    "OpRunExpand",
    "RefAttrName",
    "RuntimeContextError",
    "RuntimeImplementationError",
    "RuntimeTypeError",
    "SparseTensor",
    "to_sparse_tensor",
]


class RuntimeTypeError(RuntimeError):
    """For an implementation to raise when a value has the wrong type."""


class RuntimeContextError(RuntimeError):
    """An operator's definition depends on its node and input types, which were not given."""


class DefaultNone:
    """Stands for a parameter that was not set, where None would mean something."""


class RefAttrName:
    """An attribute that takes its value from the attribute `name` of the function around it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"


class OnnxType:
    """An attribute that holds a type."""

    def __init__(self, type_proto: TypeProto) -> None:
        self.type_proto = type_proto


class Graph:
    """Holds a graph that is not to be evaluated."""

    __slots__ = ("g",)

    def __init__(self, g: GraphProto) -> None:
        self.g = g


class SparseTensor:
    """An attribute that holds a sparse tensor."""

    def __init__(self, values: Any, indices: Any, shape: tuple[int, ...]) -> None:
        self.values, self.indices, self.shape = values, indices, shape

    @property
    def dtype(self) -> Any:
        return self.values.dtype


def to_sparse_tensor(att: SparseTensorProto) -> SparseTensor:
    return SparseTensor(to_array(att.values), to_array(att.indices), tuple(att.dims))


class OpRun(abc.ABC):
    """The base of an operator's implementation. A subclass has the operator's name, sets `op_domain` and writes `_run`.

    Each attribute of the node, and each that its schema has a default or none for, is set on the instance and passed to
    `_run` by keyword. Lists come as lists, tensors as arrays, and graphs as evaluators.
    """

    op_domain = ""
    op_schema: ClassVar[OpSchema | None] = None
    """Where the defaults come from. Without one, from the operator's schema at the node's opset."""
    _evaluator_class: ClassVar[Any]

    def __init__(self, onnx_node: NodeProto, run_params: dict[str, Any], schema: Any = None) -> None:
        self.onnx_node, self.run_params = onnx_node, run_params
        opset = run_params.get("opsets", {}).get(onnx_node.domain)
        self._schema = schema or self.op_schema or _schema_of(onnx_node.op_type, onnx_node.domain, opset)
        declared = self._schema.attributes if self._schema else {}
        values = dict.fromkeys(declared)
        for attribute in (*[each.default_value for each in declared.values()], *onnx_node.attribute):
            if attribute.name:
                values[attribute.name] = self._attribute_value(attribute)
        self.attributes_names_ = set(values)
        self.has_linked_attribute = any(attribute.ref_attr_name for attribute in onnx_node.attribute)
        self.has_subgraph = any(attribute.HasField("g") for attribute in onnx_node.attribute)
        vars(self).update(values)

    def _attribute_value(self, attribute: AttributeProto) -> Any:
        if attribute.ref_attr_name:
            return RefAttrName(attribute.ref_attr_name)
        readers: dict[int, Callable[[Any], Any]] = {
            AttributeProto.FLOAT: np.float32,
            AttributeProto.TENSOR: to_array,
            AttributeProto.SPARSE_TENSOR: to_sparse_tensor,
            AttributeProto.TYPE_PROTO: OnnxType,
            AttributeProto.GRAPH: self._evaluator,
        }
        value = attribute_argument(attribute, readers)
        return list(value) if isinstance(value, tuple) else value

    def _evaluator(self, body: Any) -> Any:
        parameters = self.run_params
        return parameters.get("evaluator_cls", self._evaluator_class)(
            body,
            opsets=parameters.get("opsets", {}),
            functions=list(parameters.get("existing_functions", {}).values()),
            verbose=max(parameters.get("verbose", 0) - 2, 0),
            new_ops=list((parameters.get("new_ops") or {}).values()),
        )

    def _log(self, pattern: str, *args: Any) -> None:
        self.run_params["log"](pattern, *args)

    def __str__(self) -> str:
        attributes = ", ".join(f"{name}={vars(self)[name]}" for name in sorted(self.attributes_names_))
        return f"{type(self).__name__}({attributes})"

    @property
    def input(self) -> Any:
        return self.onnx_node.input

    @property
    def output(self) -> Any:
        return self.onnx_node.output

    @property
    def op_type(self) -> str:
        return self.onnx_node.op_type

    @property
    def domain(self) -> str:
        return self.onnx_node.domain

    @staticmethod
    def implicit_inputs(graph: GraphProto) -> list[str]:
        """The names that the graph reads from those around it."""
        return list(captures(graph))

    def need_context(self) -> bool:
        """Whether `_run` takes `context`: by name, the node's inputs and what its subgraphs capture."""
        return False

    @abc.abstractmethod
    def _run(self, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A tuple of the outputs. The inputs must not be changed."""

    def run(self, *args: Any, linked_attributes: Any = None, context: Any = None, bindings: Any = None) -> Any:
        """Calls `_run`. `linked_attributes` are those of the function around the node."""
        keywords = {name: vars(self)[name] for name in self.attributes_names_}
        for name, value in keywords.items():
            if isinstance(value, RefAttrName):
                if value.name not in (linked_attributes or {}):
                    raise ValueError(
                        f"{describe_node(self.onnx_node)} needs the function's attribute {quote(value.name)}"
                    )
                keywords[name] = linked_attributes[value.name]
        if self.has_subgraph:
            keywords["attributes"] = linked_attributes
        if context is not None:
            keywords["context"] = context
        return self._check_and_fix_outputs(self._run(*args, **keywords))

    def _check_and_fix_outputs(self, results: Any) -> tuple[Any, ...]:
        if not isinstance(results, tuple):
            raise TypeError(f"{type(self).__name__}._run must return a tuple, not {type(results).__name__}")
        return tuple([np.asarray(each) if np.isscalar(each) else each for each in results])

    @classmethod
    def infer_name(cls) -> tuple[str, int]:
        """The operator and its opset: the number in a name like `Pad_18`, that of `op_schema`, or the newest."""
        name, _, suffix = cls.__name__.rpartition("_")
        if name and suffix.isdecimal():
            return name, int(suffix)
        newest = schema_version_map().get(cls.op_domain, (1, 1))[1]
        return cls.__name__, cls.op_schema.since_version if cls.op_schema else newest

    @classmethod
    def make_node(cls, n_inputs: int | None = None, n_outputs: int | None = None, **kwargs: Any) -> NodeProto:
        """A node with these attributes, and by default the fewest inputs and outputs that its schema allows."""
        op_type, opset = cls.infer_name()
        schema = cls.op_schema or _schema_of(op_type, cls.op_domain, opset)
        fewest = (schema.min_input, schema.min_output) if schema else (1, 1)
        node = NodeProto(op_type=op_type, domain=cls.op_domain or None)
        node.input.extend([f"x{index}" for index in range(fewest[0] if n_inputs is None else n_inputs)])
        node.output.extend([f"y{index}" for index in range(fewest[1] if n_outputs is None else n_outputs)])
        for name, value in kwargs.items():
            if value is not None:
                declared = schema.attribute(name) if schema else None
                node.attribute.append(
                    make_attribute(name, _stored_form(value), declared.type.value if declared else None)
                )
        return node

    @classmethod
    def create(cls, n_inputs: int | None = None, n_outputs: int | None = None, verbose: int = 0, **kwargs: Any) -> Self:
        """An instance for the node of `make_node`."""
        opsets = {domain: last for domain, (_, last) in schema_version_map().items()}
        parameters = {
            "log": lambda pattern, *arguments: print(pattern % arguments) if verbose > 1 else None,
            "opsets": opsets | {cls.op_domain: cls.infer_name()[1]},
            "verbose": verbose,
            "new_ops": None,
        }
        return cls(cls.make_node(n_inputs, n_outputs, **kwargs), parameters)

    @classmethod
    def eval(cls, *args: Any, n_outputs: int | None = None, verbose: int = 0, **kwargs: Any) -> Any:
        """The output for these inputs and attributes, or a tuple of several."""
        results = cls.create(len(args), n_outputs, verbose, **kwargs).run(*args)
        return results[0] if len(results) == 1 else results


def _schema_of(op_type: str, domain: str, opset: int | None) -> OpSchema | None:
    return find_schema(op_type, domain=domain) if opset is None else find_schema(op_type, opset, domain)


def _stored_form(value: Any) -> Any:
    """What an attribute holds for a value that `_run` is given."""
    return value.type_proto if isinstance(value, OnnxType) else getattr(value, "proto_", value)


class OpRunExpand(OpRun):
    """In `new_ops`, a subclass makes the operator of its name run by the function that defines it."""

    def _run(self, *inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        return OpFunctionContextDependant(self.onnx_node, self.run_params)._run(*inputs, **kwargs)


class OpFunction(OpRun):
    """Runs a node by `impl`, the evaluator of a function. `attributes` are defaults for the function's."""

    def __init__(
        self,
        onnx_node: NodeProto,
        run_params: dict[str, Any] | None,
        impl: Any = None,
        attributes: dict[str, Any] | None = None,
    ) -> None:
        if impl is None:
            raise RuntimeError(f"{describe_node(onnx_node)} needs the evaluator of a function as `impl`")
        super().__init__(onnx_node, run_params or {})
        self.impl_, self.attributes_ = impl, attributes or {}

    def _run(self, *inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        attributes = {name: _stored_form(value) for name, value in (self.attributes_ | kwargs).items()}
        return _call(self.impl_, inputs, attributes)


class OpFunctionContextDependant(OpFunction):
    """Runs a node by the function that its schema gives for the inputs' types."""

    def __init__(self, onnx_node: NodeProto, run_params: dict[str, Any] | None, parent: Any = None) -> None:
        OpRun.__init__(self, onnx_node, run_params or {})
        self.parent = parent

    def _run(self, *inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        schema, types = self._schema, [TypeProto() if each is None else type_proto(type_of(each)) for each in inputs]
        opset = self.run_params.get("opsets", {}).get(self.domain)
        body = schema and bound_body(schema, opset or schema.since_version, self.onnx_node, types)
        if not body:
            raise RuntimeImplementationError(f"no function defines {describe_node(self.onnx_node)}")
        return _call(self._evaluator(body), inputs, None)[: len(self.output)]


def _call(function: Any, inputs: tuple[Any, ...], attributes: dict[str, Any] | None) -> tuple[Any, ...]:
    feeds = dict.fromkeys(function.input_names) | dict(zip(function.input_names, inputs, strict=False))
    return tuple(function.run(None, feeds, attributes=attributes))
