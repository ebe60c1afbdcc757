"""The rules, by operator and version."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias, TypeVar

from fastonnx._proto import AttributeProto, GraphProto
from fastonnx._symbolic import (
    UNTYPED,
    Contradiction,
    Element,
    MapOf,
    OptionalOf,
    SequenceOf,
    SparseTensor,
    Tensor,
    Type,
    constant_type,
    read_type,
    sparse_constant_type,
)
from fastonnx.defs import ByVersion, InputParameter, Readers, Signature

Inputs: TypeAlias = tuple[Type | None, ...]
"""The types of a node's inputs, with None for an omitted one."""
Outputs: TypeAlias = tuple[Type, ...]

_RuleFunction = TypeVar("_RuleFunction", bound=Callable[..., Type | Iterable[Type]])
_Requirement = TypeVar("_Requirement", bound=Callable[..., None])
_ValueFunction = TypeVar("_ValueFunction", bound=Callable[..., Iterable[Element] | None])

_KINDS = (Tensor, SparseTensor, SequenceOf, OptionalOf, MapOf, Type)
_MESSAGE_CLASSES: dict[type, int] = {
    Tensor: AttributeProto.TENSOR,
    SparseTensor: AttributeProto.SPARSE_TENSOR,
    Type: AttributeProto.TYPE_PROTO,
    GraphProto: AttributeProto.GRAPH,
}
_BUILT_IN = __name__.rpartition(".")[0]

# Most models use none of these, so they are imported when a node asks.
_DOMAIN_MODULES = {
    "ai.onnx.ml": "ml",
    "ai.onnx.preview": "preview",
    "ai.onnx.preview.training": "training",
    "com.microsoft": "microsoft",
    "com.microsoft.nchwc": "microsoft",
}


class Parameter(NamedTuple):
    """What a rule takes for one input."""

    kinds: tuple[type[Type], ...]
    optional: bool

    @property
    def blank(self) -> Type:
        """Stands for an input of which nothing is known."""
        return self.kinds[0]() if len(self.kinds) == 1 and self.kinds[0] is not Type else UNTYPED


def _parameter(taken: InputParameter) -> Parameter:
    return Parameter(tuple([kind for kind in taken.classes if kind in _KINDS]) or (Type,), taken.optional)


@cache
def _readers(read_external: bool) -> Readers:
    return {
        AttributeProto.TENSOR: partial(constant_type, read_external=read_external),
        AttributeProto.SPARSE_TENSOR: sparse_constant_type,
        AttributeProto.TYPE_PROTO: read_type,
    }


class Rule:
    registered = 0
    """How many there are in the tables."""

    def __init__(self, function: Callable[..., Any], elem_from: int | tuple[int, ...] | None = None) -> None:
        self.function, self.elem_from = function, elem_from
        self.built_in = str(getattr(function, "__module__", "")).startswith(_BUILT_IN)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.function, _MESSAGE_CLASSES, {kind.__name__: kind for kind in _KINDS})

    @cached_property
    def inputs(self) -> tuple[Parameter, ...]:
        return tuple(map(_parameter, self.signature.inputs))

    @cached_property
    def variadic(self) -> Parameter | None:
        return self.signature.variadic and _parameter(self.signature.variadic)

    @cached_property
    def tensor_counts(self) -> tuple[int, int, int]:
        """How many inputs it requires, names, and takes at most. The last is -1 unless each may be a dense tensor."""
        every = (*self.inputs, self.variadic) if self.variadic else self.inputs
        required = max([index + 1 for index, taken in enumerate(self.inputs) if not taken.optional], default=0)
        most = sys.maxsize if self.variadic else len(self.inputs)
        return required, len(self.inputs), most if all(issubclass(Tensor, taken.kinds) for taken in every) else -1

    def arguments(self, inputs: Inputs) -> Inputs:
        """One for each positional parameter. Raises Contradiction if the inputs do not fit them."""
        parameters = self.inputs
        if self.variadic is not None:
            parameters += (self.variadic,) * (len(inputs) - len(parameters))
        elif any(inputs[len(parameters) :]):
            raise Contradiction("input-count", f"it has {len(inputs)} inputs, but takes at most {len(parameters)}")
        arguments = [*inputs[: len(parameters)], *[None] * (len(parameters) - len(inputs))]
        for index, (known, parameter) in enumerate(zip(arguments, parameters, strict=True)):
            if isinstance(known, parameter.kinds):
                continue
            if known is UNTYPED:
                arguments[index] = parameter.blank
            elif known is not None:
                wanted = " or ".join(kind.kind for kind in parameter.kinds)
                raise Contradiction("type-constraint", f"input {{{index}}} has type {known}, but must be a {wanted}")
            elif not parameter.optional:
                raise Contradiction("input-missing", f"input number {index} is missing")
        return tuple(arguments)

    def keywords(
        self, attributes: Iterable[AttributeProto], opset: int, output_count: int, read_external: bool
    ) -> dict[str, Any]:
        """Raises Contradiction if an attribute that the rule needs is missing or of another type."""
        return self.signature.bind(attributes, _readers(read_external), opset=opset, output_count=output_count)


@cache
def _load(domain: str) -> None:
    if domain in _DOMAIN_MODULES:
        import_module(f"{_BUILT_IN}.{_DOMAIN_MODULES[domain]}")


_rules = ByVersion[Rule](_load)
_value_rules = ByVersion[Rule]()
_requirements = ByVersion[Rule](lambda domain: import_module(f"{_BUILT_IN}.requirements"))


def rule(
    *op_types: str,
    domain: str = "",
    since: int = 1,
    until: int | None = None,
    elem_from: int | tuple[int, ...] | None = None,
) -> Callable[[_RuleFunction], _RuleFunction]:
    """Registers a function as the shape rule of operators, for the opset versions `since` to `until` inclusive.

    Its positional parameters are the node's inputs, annotated with the kind of type they take; an omitted input is
    None. Its keyword-only parameters are attributes, and `opset` and `output_count` if it wants them. It returns a type
    or several, or raises `Contradiction`. It must depend on its arguments alone, because its results are remembered.

    If it reads the shape of an input whose rank is unknown, it is abandoned, and the outputs take the element type of
    input number `elem_from` (one number for all, or one for each), or else what the operator's schema implies.

    A rule wins over those registered before it, and over the built-in ones.
    """
    return _registrar(_rules, op_types, domain, since, until, elem_from)


def value_rule(
    *op_types: str, domain: str = "", since: int = 1, until: int | None = None
) -> Callable[[_ValueFunction], _ValueFunction]:
    """Registers a function that gives the contents of an operator's first output.

    It takes arguments as a `rule` does, and is called when that output has a fixed, small shape. It returns the
    elements in row-major order, with `UNKNOWN` for any that it does not know, or None.
    """
    return _registrar(_value_rules, op_types, domain, since, until, None)


def requirement(
    *op_types: str, domain: str = "", since: int = 1, until: int | None = None
) -> Callable[[_Requirement], _Requirement]:
    """Registers a check that only `check_type` makes. It takes arguments as a `rule` does, and raises as one does."""
    return _registrar(_requirements, op_types, domain, since, until, None)


def _registrar(
    table: ByVersion[Rule],
    op_types: tuple[str, ...],
    domain: str,
    since: int,
    until: int | None,
    elem_from: int | tuple[int, ...] | None,
) -> Callable[[Any], Any]:
    if not op_types or not all(isinstance(op_type, str) for op_type in op_types):
        raise TypeError('name the operators of a rule, as in @rule("MyOp", domain="my.domain")')

    def register(function: Any) -> Any:
        table.add(Rule(function, elem_from), op_types, domain, since, until)
        Rule.registered += 1
        return function

    return register


def find_rule(domain: str, op_type: str, version: int) -> Rule | None:
    return _winner(_rules.find(domain, op_type, version))


def find_value_rule(domain: str, op_type: str, version: int) -> Rule | None:
    return _winner(_value_rules.find(domain, op_type, version))


def find_requirements(domain: str, op_type: str, version: int) -> list[Rule]:
    return _requirements.find(domain, op_type, version)


def _winner(rules: list[Rule]) -> Rule | None:
    """A user's rule may have been registered before the built-in ones of its domain were imported."""
    return ([rule for rule in rules if not rule.built_in] or rules)[-1] if rules else None
