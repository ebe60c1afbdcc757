"""`OpSchema`: one version of one operator."""

from __future__ import annotations

from copy import copy
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias

from fastonnx.defs import _parameters as parts
from fastonnx.defs._parameters import SchemaError
from fastonnx.defs._type_strings import string_to_type, type_to_string

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence

    from fastonnx._proto import FunctionProto, NodeProto, TypeProto

    InferenceFunction: TypeAlias = Callable[[Any], None]
    BodyBuilder: TypeAlias = Callable[[NodeProto, list[TypeProto]], FunctionProto | None]

_UNBOUNDED = 2**31 - 1
_NEWEST_BODY = -1


class OpSchema:
    """The inputs, outputs, attributes and types of one version of an operator, and its function body if it has one.

    Raises:
        ValueError: a `type_str` is neither a type variable of the schema nor a type.
        SchemaError: two type constraints have one name.
        RuntimeError: an input or output has no name, or a variadic one is not the last.
    """

    Attribute: TypeAlias = parts.Attribute
    AttrType: TypeAlias = parts.AttrType
    DifferentiationCategory: TypeAlias = parts.DifferentiationCategory
    FormalParameter: TypeAlias = parts.FormalParameter
    FormalParameterOption: TypeAlias = parts.FormalParameterOption
    NodeDeterminism: TypeAlias = parts.NodeDeterminism
    SupportType: TypeAlias = parts.SupportType
    TypeConstraintParam: TypeAlias = parts.TypeConstraintParam

    # Runs a standard operator's rule on an InferenceContext. The inference layer sets it, as it owns both.
    standard_inference: ClassVar[Callable[[OpSchema, Any], None] | None] = None

    file = "unknown"
    line = 0
    deprecated = False
    support_level = parts.SupportType.COMMON
    has_data_propagation_function = False
    has_type_and_shape_inference_function = False

    # Copies of a schema share its containers, so these are replaced and never changed in place.
    _inference_function: InferenceFunction | None = None
    # By opset. None stands for the standard's body, which `_bodies` writes on demand.
    _functions: Mapping[int, bytes | None] = {}
    _function_builders: Mapping[int, BodyBuilder | None] = {}
    # The domain and name in the standard, which find the bodies even after a copy has been renamed.
    _standard: tuple[str, str] | None = None

    def __init__(
        self,
        name: str,
        domain: str,
        since_version: int,
        doc: str = "",
        *,
        inputs: Sequence[parts.FormalParameter] = (),
        outputs: Sequence[parts.FormalParameter] = (),
        type_constraints: Sequence[tuple[str, Sequence[str], str]] = (),
        attributes: Sequence[parts.Attribute] = (),
        node_determinism: parts.NodeDeterminism = parts.NodeDeterminism.Unknown,
    ) -> None:
        if not (isinstance(name, str) and isinstance(domain, str) and isinstance(since_version, int)):
            raise TypeError("OpSchema takes a name and a domain, both strings, and then an integer since_version")
        self.name = name
        self.domain = domain
        self.since_version = since_version
        self.doc = doc or None
        self._determinism = parts.NodeDeterminism(node_determinism)

        constraints = [parts.TypeConstraintParam(*constraint) for constraint in type_constraints]
        allowed: dict[str, frozenset[str]] = {}
        for constraint in constraints:
            if constraint.type_param_str in allowed:
                raise SchemaError(f"Duplicate type constraint name {constraint.type_param_str!r} in schema {name!r}")
            allowed[constraint.type_param_str] = canonical_types(constraint.allowed_type_strs)
        self._set_signature(
            _resolved(name, inputs, allowed), _resolved(name, outputs, allowed), constraints, attributes
        )

    def _set_signature(
        self,
        inputs: Sequence[parts.FormalParameter],
        outputs: Sequence[parts.FormalParameter],
        constraints: Sequence[parts.TypeConstraintParam],
        attributes: Sequence[parts.Attribute],
    ) -> None:
        self._inputs = tuple(inputs)
        self._outputs = tuple(outputs)
        self._type_constraints = tuple(constraints)
        self._attributes: dict[str, parts.Attribute] = {}
        for attribute in attributes:
            self._attributes.setdefault(attribute.name, attribute)
        self.min_input, self.max_input = _arity(inputs)
        self.min_output, self.max_output = _arity(outputs)

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self))
        return duplicate

    @property
    def inputs(self) -> list[parts.FormalParameter]:
        return list(self._inputs)

    @property
    def outputs(self) -> list[parts.FormalParameter]:
        return list(self._outputs)

    @property
    def type_constraints(self) -> list[parts.TypeConstraintParam]:
        return list(self._type_constraints)

    @property
    def attributes(self) -> dict[str, parts.Attribute]:
        return dict(self._attributes)

    def attribute(self, name: str) -> parts.Attribute | None:
        """One of `attributes`, without a copy of them all."""
        return self._attributes.get(name)

    @property
    def is_standard(self) -> bool:
        """Whether it is the standard's, and not one that a user has made."""
        return self._standard is not None

    @property
    def standard_key(self) -> tuple[str, str]:
        """Its domain and name in the standard, even if this copy has been renamed."""
        return self._standard or (self.domain, self.name)

    @staticmethod
    def is_infinite(count: int, /) -> bool:
        """Whether a `max_input` or `max_output` means "any number"."""
        return count == _UNBOUNDED

    @property
    def node_determinism(self) -> parts.NodeDeterminism:
        """Whether equal inputs give equal outputs.

        If the schema does not say, one that takes a graph is not deterministic, and one with a body is unknown.
        """
        if self._determinism is not parts.NodeDeterminism.Unknown:
            return self._determinism
        graphs = (parts.AttrType.GRAPH, parts.AttrType.GRAPHS)
        if any(attribute.type in graphs for attribute in self._attributes.values()):
            return parts.NodeDeterminism.NonDeterministic
        if self._functions or self._function_builders:
            return parts.NodeDeterminism.Unknown
        return parts.NodeDeterminism.Deterministic

    @property
    def non_deterministic(self) -> bool:
        """True unless the operator is known to be deterministic."""
        return self.node_determinism is not parts.NodeDeterminism.Deterministic

    def set_type_and_shape_inference_function(self, function: InferenceFunction, /) -> Self:
        """Makes shape inference call `function(context)` for each node. Set it before `register_schema`."""
        if not callable(function):
            raise TypeError(f"the inference function of {self.name!r} must be callable, not {function!r}")
        self._inference_function = function
        self.has_type_and_shape_inference_function = True
        return self

    def get_type_and_shape_inference_function(self) -> InferenceFunction:
        """The function that infers a node's output types. If the schema has none, one that does nothing."""
        return self._inference_function or self._infer_as_standard

    @property
    def has_own_inference(self) -> bool:
        """Whether a user has set its inference function."""
        return self._inference_function is not None

    def without_own_inference(self) -> Self:
        """A copy that inference treats as the standard's operator."""
        plain = copy(self)
        plain._inference_function = None
        return plain

    def _infer_as_standard(self, context: Any) -> None:
        # Contexts are made by the inference layer, so it has set the hook by the time there is one.
        infer = OpSchema.standard_inference
        if infer is not None and self.has_type_and_shape_inference_function:
            infer(self, context)

    def _infer_node_outputs(
        self,
        nodeBytes: bytes,
        valueTypesByNameBytes: Mapping[str, bytes],
        inputDataByNameBytes: Mapping[str, bytes] = {},
        inputSparseDataByNameBytes: Mapping[str, bytes] = {},
        opsetImports: Mapping[str, int] = {},
        irVersion: int = 14,
    ) -> dict[str, bytes]:
        """onnx's form of `shape_inference.infer_node_outputs` on encoded messages. Nothing in fastonnx calls it."""
        import fastonnx

        inferred = fastonnx.shape_inference.infer_node_outputs(
            self,
            fastonnx.NodeProto.FromString(nodeBytes),
            {name: fastonnx.TypeProto.FromString(data) for name, data in valueTypesByNameBytes.items()},
            {name: fastonnx.TensorProto.FromString(data) for name, data in inputDataByNameBytes.items()},
            {name: fastonnx.SparseTensorProto.FromString(data) for name, data in inputSparseDataByNameBytes.items()},
            [fastonnx.OperatorSetIdProto(domain=domain, version=version) for domain, version in opsetImports.items()],
            irVersion,
        )
        return {name: type_proto.SerializeToString() for name, type_proto in inferred.items()}

    @property
    def has_function(self) -> bool:
        return bool(self._functions)

    @property
    def has_context_dependent_function(self) -> bool:
        return bool(self._function_builders)

    @property
    def function_opset_versions(self) -> list[int]:
        return sorted(self._functions)

    @property
    def context_dependent_function_opset_versions(self) -> list[int]:
        return sorted(self._function_builders)

    @property
    def all_function_opset_versions(self) -> list[int]:
        return sorted({*self._functions, *self._function_builders})

    def set_function_body(self, body: FunctionProto, opset_version: int | None = None) -> Self:
        """Defines the operator by `body`, from `opset_version` of its own domain on (by default `since_version`).

        The body's name and domain become the schema's. Set it before `register_schema`.
        """
        opset = self.since_version if opset_version is None else opset_version
        self._functions = {**self._functions, opset: body.SerializeToString()}
        return self

    def set_context_dependent_function(self, builder: BodyBuilder, opset_version: int | None = None) -> Self:
        """Like `set_function_body`, for a body that depends on the node.

        `builder(node, input_types)` returns the body, or None if it cannot write one for this node.
        """
        if not callable(builder):
            raise TypeError(f"the body builder of {self.name!r} must be callable, not {builder!r}")
        opset = self.since_version if opset_version is None else opset_version
        self._function_builders = {**self._function_builders, opset: builder}
        return self

    @property
    def function_body(self) -> FunctionProto:
        """The fixed body for the newest opset that has one, or an empty message."""
        from fastonnx._proto import FunctionProto

        return self.fixed_body(_NEWEST_BODY) or FunctionProto()

    @property
    def _function_body(self) -> bytes:
        return _encoded(self.fixed_body(_NEWEST_BODY))

    def get_function_with_opset_version(self, opset_version: int, /) -> bytes:
        """The encoded fixed body to use in a model of that opset, or `b""` if there is none."""
        return _encoded(self.fixed_body(opset_version))

    def get_context_dependent_function(self, node: bytes, input_types: Sequence[bytes], /) -> bytes:
        """`get_context_dependent_function_with_opset_version` at the schema's `since_version`."""
        return self.get_context_dependent_function_with_opset_version(self.since_version, node, input_types)

    def get_context_dependent_function_with_opset_version(
        self, opset_version: int, node: bytes, input_types: Sequence[bytes], /
    ) -> bytes:
        """The encoded body for an encoded `NodeProto` and the encoded `TypeProto` of each of its inputs.

        It is `b""` if that opset has no body, or if the node or the types are too incomplete to write one.

        Raises:
            ValueError: the bytes are not such messages.
        """
        from fastonnx._errors import DecodeError
        from fastonnx._proto import NodeProto, TypeProto

        if not self._function_builders:
            return b""
        try:
            call, types = NodeProto.FromString(node), [TypeProto.FromString(encoded) for encoded in input_types]
        except DecodeError as error:
            raise ValueError(f"cannot read the {self.name} node or its input types: {error}") from error
        return _encoded(self.context_body(opset_version, call, types))

    def fixed_body(self, opset_version: int) -> FunctionProto | None:
        from fastonnx._proto import FunctionProto

        if opset_version == _NEWEST_BODY:
            opset_version = max(self._functions, default=0)
        opset = newest_up_to(self._functions, opset_version)
        if opset is None:
            return None
        encoded = self._functions[opset]
        if encoded is not None:
            return self._named(FunctionProto.FromString(encoded))
        return self._named(_standard_bodies().fixed_body(self, opset_version))

    def context_body(self, opset_version: int, node: NodeProto, types: Sequence[TypeProto]) -> FunctionProto | None:
        from fastonnx._proto import FunctionProto

        opset = newest_up_to(self._function_builders, opset_version)
        if opset is None:
            return None
        builder = self._function_builders[opset]
        if builder is not None:
            built = builder(node, list(types))
            return None if built is None else self._named(FunctionProto.FromString(built.SerializeToString()))
        body = _standard_bodies().context_body(self, opset_version, node, types)
        return None if body is None else self._named(body)

    def _named(self, body: FunctionProto) -> FunctionProto:
        body.name, body.domain = self.name, self.domain
        return body

    def __repr__(self) -> str:
        fields = ("name", "domain", "since_version", "doc", "type_constraints", "inputs", "outputs", "attributes")
        return "OpSchema(\n" + ",\n".join(f"    {field}={getattr(self, field)!r}" for field in fields) + "\n)"


def newest_up_to(versions: Iterable[int], limit: int) -> int | None:
    """The version in force at opset `limit`."""
    return max((version for version in versions if version <= limit), default=None)


def canonical_types(types: Iterable[str]) -> frozenset[str]:
    return frozenset(type_to_string(string_to_type(text)) for text in types)


def _resolved(
    schema_name: str, parameters: Sequence[parts.FormalParameter], allowed: Mapping[str, frozenset[str]]
) -> list[parts.FormalParameter]:
    """The parameters, checked and told which types they allow."""
    if not all(parameter.name for parameter in parameters):
        raise RuntimeError(f"schema {schema_name!r}: every input and output needs a name")
    for parameter in parameters[:-1]:
        if parameter.option is parts.FormalParameterOption.Variadic:
            raise RuntimeError(f"schema {schema_name!r}: {parameter.name!r} is variadic, so it must come last")
    return [
        parameter._allowing(
            allowed[parameter.type_str] if parameter.type_str in allowed else canonical_types([parameter.type_str])
        )
        for parameter in parameters
    ]


def _arity(parameters: Sequence[parts.FormalParameter]) -> tuple[int, int]:
    least = 0
    for index, parameter in enumerate(parameters):
        if parameter.option is parts.FormalParameterOption.Variadic:
            return index + parameter.min_arity, _UNBOUNDED
        if parameter.option is parts.FormalParameterOption.Single:
            least = index + 1
    return least, len(parameters)


def _encoded(body: FunctionProto | None) -> bytes:
    return b"" if body is None else body.SerializeToString()


def _standard_bodies() -> Any:
    """They are written with the node writer, which stands above the schemas. This is the one way up to them."""
    return import_module("fastonnx._bodies")
