"""A pattern function, traced once into a small tree."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastonnx.graph import Arithmetic, Node
from fastonnx.rewrite._numbers import frozen


class Term(Arithmetic):
    """What a pattern function computes with."""

    def _write(self, op_type: str, *operands: Any) -> Any:
        return _call(op_type, *operands)

    def __bool__(self) -> bool:
        raise TypeError("a pattern is traced once and cannot branch on a value: use the rule's condition")


@dataclass(eq=False)
class Variable(Term):
    """A parameter of the pattern. As an input it binds a value, and as a keyword a plain Python one."""

    name: str
    optional: bool = False


ANY = Variable("", optional=True)
"""In a pattern: any input or attribute, or none. As `attributes=ANY`, any attributes that are not mentioned."""


@dataclass(eq=False)
class Call:
    op: str
    inputs: tuple[Any, ...]
    keywords: dict[str, Any]
    others: Variable | None
    """It binds the attributes that are not mentioned. Without it they must have their defaults."""

    @property
    def height(self) -> int:
        return 1 + max((each.call.height for each in self.inputs if isinstance(each, Output)), default=0)


@dataclass(eq=False)
class Output(Term):
    call: Call
    index: int


class _Tracer:
    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        return partial(_call, op_type)


def _call(
    op_type: str,
    /,
    *inputs: Any,
    domain: str = "",
    outputs: int | None = None,
    attributes: Variable | None = None,
    **keywords: Any,
) -> Output | tuple[Output, ...]:
    if any(isinstance(each, Output) for each in keywords.values()):
        raise TypeError(f"{op_type}: in a pattern, give a computed input by position")
    inputs = tuple([each if isinstance(each, Term) else frozen(each) for each in inputs])
    keywords = {name: each if isinstance(each, Term) else frozen(each) for name, each in keywords.items()}
    call = Call(op_type if domain in ("", "ai.onnx") else f"{domain}.{op_type}", inputs, keywords, attributes)
    return Output(call, 0) if outputs is None else tuple(Output(call, index) for index in range(outputs))


class Pattern:
    def __init__(self, function: Callable[..., Any], name: str) -> None:
        """Raises TypeError unless the function returns outputs of one node, and uses each of its parameters."""
        parameters = list(inspect.signature(function).parameters.values())[1:]
        if any(each.kind not in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in parameters):
            raise TypeError(f"the pattern of {name} must take `op` and then plain parameters")
        self.variables = [Variable(each.name, each.default is None) for each in parameters]
        result = function(_Tracer(), *self.variables)
        results = list(result) if isinstance(result, tuple | list) else [result]
        if not results or not all(isinstance(each, Output) and each.call is results[0].call for each in results):
            raise TypeError(f"the pattern of {name} must return outputs of one operator")
        self.root: Call = results[0].call
        self.returned = [each.index for each in results]
        """Which outputs of the root are replaced."""
        self._feeding = {each.call.op for each in self.root.inputs if isinstance(each, Output)}
        self.calls = [self.root]
        for call in self.calls:
            inner = dict.fromkeys(each.call for each in call.inputs if isinstance(each, Output))
            self.calls += [each for each in inner if each not in self.calls]
        terms = [term for call in self.calls for term in (*call.inputs, *call.keywords.values(), call.others)]
        used = {term for term in terms if isinstance(term, Variable)}
        if unused := [each.name for each in self.variables if each not in used]:
            raise TypeError(f"the pattern of {name} does not use {', '.join(unused)}")

    def may_fit(self, root: Node) -> bool:
        """A quick look at the root's producers, which rules out most nodes."""
        missing = self._feeding
        for value in root.inputs if missing else ():
            if value is not None and (producer := value.producer) is not None and producer.op in missing:
                missing = missing - {producer.op}
        return not missing
