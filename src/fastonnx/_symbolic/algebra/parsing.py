"""Reads a `dim_param`."""

from __future__ import annotations

import re
from functools import lru_cache
from keyword import iskeyword

from fastonnx._limits import MAX_EXPRESSION_SIZE, MAX_NESTING
from fastonnx._symbolic.algebra.dims import UNKNOWN, Dim, at_least, is_placeholder, maximum, minimum, symbol

_ANONYMOUS = frozenset(("", "?", "None", "-1"))
_FUNCTIONS = {"min": minimum, "max": maximum}
_LARGEST_SIZE = 2**63 - 1


def is_identifier(name: str) -> bool:
    """Whether a symbol can be written inside a formula."""
    return name.isidentifier() and not iskeyword(name) and name not in _FUNCTIONS


@lru_cache(maxsize=4096)
def parse_dim(text: str) -> Dim:
    """The dimension that a `dim_param` stands for.

    An expression over names and integers with `+ - * // % min max` is a formula. `-1`, `?`, `None` and the empty string
    are `UNKNOWN`. Any other text is one symbol, and so is text with a hyphen between two words, such as `batch-size`.
    """
    if text in _ANONYMOUS or is_placeholder(text):
        return UNKNOWN
    if text.isidentifier() or re.search(r"[\w)]-[\w(]", text):
        return symbol(text)
    try:
        dim = _Parser(text).whole()
    except (ValueError, ZeroDivisionError):
        return symbol(text)
    if dim is UNKNOWN:
        return symbol(text)
    return UNKNOWN if at_least(-1, dim) or at_least(dim, _LARGEST_SIZE + 1) else dim


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = ["", *reversed(re.findall(r"\w+|//|\S", text))]
        if len(self.tokens) > 8 * MAX_EXPRESSION_SIZE:
            raise ValueError(text)

    def whole(self) -> Dim:
        dim = self.sum(0)
        self.expect("")
        return dim

    def take(self, *options: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in options else None

    def expect(self, token: str) -> None:
        if self.take(token) is None:
            raise ValueError(token)

    def sum(self, depth: int) -> Dim:
        dim = self.product(depth)
        while sign := self.take("+", "-"):
            dim = dim + self.product(depth) if sign == "+" else dim - self.product(depth)
        return dim

    def product(self, depth: int) -> Dim:
        dim = self.factor(depth)
        while operator := self.take("*", "//", "%"):
            right = self.factor(depth)
            dim = dim * right if operator == "*" else dim // right if operator == "//" else dim % right
        return dim

    def factor(self, depth: int) -> Dim:
        token = self.tokens.pop()
        if depth > MAX_NESTING // 2:
            raise ValueError(token)
        if token == "-":
            return -self.factor(depth + 1)
        if token == "(":
            dim = self.sum(depth + 1)
            self.expect(")")
            return dim
        if token in _FUNCTIONS:
            self.expect("(")
            operands = [self.sum(depth + 1)]
            while self.take(","):
                operands.append(self.sum(depth + 1))
            self.expect(")")
            return _FUNCTIONS[token](*operands)
        return symbol(token) if is_identifier(token) else int(token)
