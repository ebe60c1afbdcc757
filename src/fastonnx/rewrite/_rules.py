"""Rules: what to look for, and what to put in its place."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from fastonnx._graph import quote
from fastonnx.graph import Node, NodeWriter, Value
from fastonnx.rewrite._matching import Match, Matcher
from fastonnx.rewrite._pattern import Pattern

Replacement: TypeAlias = Value | Sequence[Value | None] | bool | None
"""A value for each output; True if the rule has made its edits itself; None or False if it declines."""

Attempt: TypeAlias = Callable[[Callable[[NodeWriter], Replacement]], bool]
"""Calls a function with a writer, and makes the replacement that it gives. False if it declined."""


class Rule:
    """Replaces what `pattern` describes by what `replacement` writes.

    Args:
        pattern: `pattern(op, x, ...)` is called once, with placeholders. A parameter that it passes as an input binds
            a `Value`; one that it passes as a keyword binds an attribute or a constant input as a plain Python value.
            One whose default is None may be absent.
        replacement: `replacement(op, x, ...)` gets a `NodeWriter` and the bindings that it names, and `match` if it
            names that. It returns the new value, or None to decline.
        condition: `condition(x, ...)` takes arguments in the same way, without `op`, and says whether to go on.
        name: For errors and counts. By default that of the pattern, or else of the replacement.
        opsets: The versions of the default domain in which it applies.

    Raises:
        TypeError: the functions do not fit each other.
    """

    name: str
    description: str
    """The first line of the replacement's docstring, or else of the pattern's."""
    ops: frozenset[str] | None
    """The operators of the nodes that it may replace; None for any."""
    inner_ops: frozenset[str] | None
    """Those of the other nodes that it looks at; None for any."""
    height: int
    """How many nodes upstream it looks, the replaced one included."""

    def __init__(
        self,
        pattern: Callable[..., Any],
        replacement: Callable[..., Replacement],
        condition: Callable[..., object] | None = None,
        *,
        name: str | None = None,
        opsets: range | None = None,
    ) -> None:
        self.name = name or _own_name(pattern) or _own_name(replacement) or _place_of(pattern)
        self.description, self.opsets = _summary(replacement) or _summary(pattern), opsets
        self._pattern = Pattern(pattern, str(self))
        self.ops, self.height = frozenset([self._pattern.root.op]), self._pattern.root.height
        self.inner_ops = frozenset(call.op for call in self._pattern.calls[1:])
        self._replacement = self._taking_a_match(replacement, "replacement", skipped=1)
        self._condition = condition and self._taking_a_match(condition, "condition", skipped=0)

    def __str__(self) -> str:
        return f"the rule {quote(self.name)}"

    def __repr__(self) -> str:
        return f"<Rule {quote(self.name)}>"

    def _may_match(self, node: Node) -> bool:
        return self._pattern.may_fit(node)

    def _try(self, node: Node, attempt: Attempt) -> Callable[[], str] | None:
        """None if it has replaced the node, and else what gives the reason."""
        refusals = []

        def accept(match: Match) -> bool:
            if self._condition is not None and not self._condition(match):
                refusals.append("the pattern fits, but the condition is false")
            elif attempt(lambda op: self._by_output(self._replacement(match, op))):
                return True
            else:
                refusals.append("the pattern fits, but the replacement declined")
            return False

        matcher = Matcher(self._pattern, node, accept)
        return None if matcher.run() else lambda: refusals[-1] if refusals else matcher.reason

    def _by_output(self, given: Replacement) -> Replacement:
        if given is None or isinstance(given, bool):
            return given
        values: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        returned = self._pattern.returned
        if returned == [0] and len(values) == 1:
            return values
        if len(values) != len(returned):
            raise TypeError(f"the pattern has {len(returned)} results, but the replacement gives {len(values)}")
        by_index = dict(zip(returned, values, strict=True))
        return [by_index.get(index) for index in range(max(returned) + 1)]

    def _taking_a_match(self, function: Callable[..., Any], role: str, *, skipped: int) -> Callable[..., Any]:
        """Arguments go by name. A function that has names of its own gets all the bindings, in order."""
        variables = [variable.name for variable in self._pattern.variables]
        parameters = list(inspect.signature(function).parameters.values())[skipped:]
        names = [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        needed = [each.name for each in parameters if each.name in names and each.default is each.empty]
        is_variadic = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        if not is_variadic and set(needed) <= {*variables, "match"}:
            wanted = [name for name in names if name in (*variables, "match")]
            wanted += [name for name in variables if name not in names] if len(names) < len(parameters) else []
            return lambda match, *op: function(*op, **{name: match.bindings.get(name, match) for name in wanted})
        if not is_variadic and len(needed) != len(variables):
            listing = ", ".join(variables) or "nothing"
            raise TypeError(f"the {role} of {self} takes {', '.join(needed)}, but the pattern binds {listing}")
        return lambda match, *op: function(*op, *match.bindings.values())


class NodeRule(Rule):
    """A rule that is no pattern: `function(op, node)` is called for each node of these operators, or of any.

    It returns a value for each output, or None to decline, or True if it has edited the graph itself.
    `condition(node)` is asked first, and costs less than a function that declines.
    """

    def __init__(
        self,
        ops: Iterable[str] | None,
        function: Callable[[NodeWriter, Node], Replacement],
        condition: Callable[[Node], object] | None = None,
        *,
        name: str | None = None,
        opsets: range | None = None,
    ) -> None:
        self.name = name or _own_name(function) or _place_of(function)
        self.description, self.opsets = _summary(function), opsets
        self.ops, self.height = None if ops is None else frozenset([ops] if isinstance(ops, str) else ops), 2
        self._function, self._is_worth_trying, self.inner_ops = function, condition, None

    def _may_match(self, node: Node) -> bool:
        return self._is_worth_trying is None or bool(self._is_worth_trying(node))

    def _try(self, node: Node, attempt: Attempt) -> Callable[[], str] | None:
        if not self._may_match(node):
            return lambda: "the condition is false"
        return None if attempt(lambda op: self._function(op, node)) else lambda: "the rule declined"


def rule(
    pattern: Callable[..., Any], condition: Callable[..., object] | None = None, *, opsets: range | None = None
) -> Callable[[Callable[..., Replacement]], Rule]:
    """Makes a `Rule` of the replacement that it decorates, with that function's name."""
    return lambda replacement: Rule(pattern, replacement, condition, name=_own_name(replacement), opsets=opsets)


def node_rule(
    *ops: str, condition: Callable[[Node], object] | None = None, opsets: range | None = None
) -> Callable[[Callable[[NodeWriter, Node], Replacement]], Rule]:
    """Makes a `NodeRule` of the function that it decorates. With no operators it meets every node."""
    return lambda function: NodeRule(ops or None, function, condition, opsets=opsets)


def _own_name(function: Callable[..., Any]) -> str | None:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else None


def _place_of(function: Callable[..., Any]) -> str:
    code = getattr(function, "__code__", None)
    return f"lambda at line {code.co_firstlineno}" if code else type(function).__name__


def _summary(function: Callable[..., Any]) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0] if inspect.isfunction(function) else ""
