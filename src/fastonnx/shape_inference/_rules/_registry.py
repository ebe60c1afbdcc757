"""The rules, by operator and version."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from fastonnx._symbolic import (
    UNTYPED,
    Element,
    MapOf,
    OptionalOf,
    SequenceOf,
    SparseTensor,
    Tensor,
    Type,
)

_RuleFunction = TypeVar("_RuleFunction", bound=Callable[..., Type | Iterable[Type]])
_Requirement = TypeVar("_Requirement", bound=Callable[..., None])
_ValueFunction = TypeVar("_ValueFunction", bound=Callable[..., Iterable[Element] | None])

_KINDS: dict[str, type[Type]] = {
    kind.__name__: kind for kind in (Type, Tensor, SparseTensor, SequenceOf, OptionalOf, MapOf)
}
_VARIADIC_FLAG = 0x04  # inspect.CO_VARARGS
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


class Signature(NamedTuple):
    inputs: tuple[Parameter, ...]
    variadic: Parameter | None
    attributes: dict[str, str]  # The annotation of each keyword, as text.
    required: tuple[str, ...]


class Rule:
    def __init__(
        self, function: Callable[..., Any], since: int, until: int | None, elem_from: int | tuple[int, ...] | None
    ) -> None:
        self.function, self.since, self.until, self.elem_from = function, since, until, elem_from
        self.built_in = str(getattr(function, "__module__", "")).startswith(_BUILT_IN)

    def covers(self, version: int) -> bool:
        return self.since <= version and (self.until is None or version <= self.until)

    @cached_property
    def signature(self) -> Signature:
        """Read from the code object, because `inspect.signature` would be most of a small model's time."""
        function = self.function
        while hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        code = function.__code__
        hints = {name: _hint_text(hint) for name, hint in function.__annotations__.items()}
        count, end = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
        first_default = count - len(function.__defaults__ or ())
        inputs = tuple(
            _parameter(hints.get(name, ""), position >= first_default)
            for position, name in enumerate(code.co_varnames[:count])
        )
        variadic = _parameter(hints.get(code.co_varnames[end], ""), False) if code.co_flags & _VARIADIC_FLAG else None
        attributes = {name: hints.get(name, "") for name in code.co_varnames[count:end]}
        defaults = function.__kwdefaults__ or {}
        return Signature(inputs, variadic, attributes, tuple(name for name in attributes if name not in defaults))


def _hint_text(hint: object) -> str:
    return hint.__name__ if isinstance(hint, type) else str(hint)


def _parameter(hint: str, has_default: bool) -> Parameter:
    words = [word.strip(" '").rpartition(".")[2] for word in hint.split("|")]
    kinds = tuple(_KINDS[word] for word in words if word in _KINDS)
    return Parameter(kinds or (Type,), has_default or "None" in words or "Optional[" in hint)


_rules: dict[tuple[str, str], list[Rule]] = {}
_value_rules: dict[tuple[str, str], list[Rule]] = {}
_requirements: dict[tuple[str, str], list[Rule]] = {}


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


def requirement(*op_types: str, since: int = 1, until: int | None = None) -> Callable[[_Requirement], _Requirement]:
    """Registers a check that only `check_type` makes. It takes arguments as a `rule` does, and raises as one does."""
    return _registrar(_requirements, op_types, "", since, until, None)


def _registrar(
    table: dict[tuple[str, str], list[Rule]],
    op_types: tuple[str, ...],
    domain: str,
    since: int,
    until: int | None,
    elem_from: int | tuple[int, ...] | None,
) -> Callable[[Any], Any]:
    if not op_types or not all(isinstance(op_type, str) for op_type in op_types):
        raise TypeError('name the operators of a rule, as in @rule("MyOp", domain="my.domain")')

    def register(function: Any) -> Any:
        entry = Rule(function, since, until, elem_from)
        for op_type in op_types:
            table.setdefault(("" if domain == "ai.onnx" else domain, op_type), []).append(entry)
        return function

    return register


def find_rule(domain: str, op_type: str, version: int) -> Rule | None:
    if domain in _DOMAIN_MODULES:
        import_module(f"{_BUILT_IN}.{_DOMAIN_MODULES[domain]}")
    return _latest(_rules.get((domain, op_type), []), version)


def find_value_rule(domain: str, op_type: str, version: int) -> Rule | None:
    return _latest(_value_rules.get((domain, op_type), []), version)


def find_requirements(domain: str, op_type: str, version: int) -> list[Rule]:
    import_module(f"{_BUILT_IN}.requirements")
    return [each for each in _requirements.get((domain, op_type), ()) if each.covers(version)]


def _latest(rules: list[Rule], version: int) -> Rule | None:
    best = None
    for rule in rules:
        if rule.covers(version) and (best is None or best.built_in or not rule.built_in):
            best = rule
    return best
