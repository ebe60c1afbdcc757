"""The standard's regular expressions, which have RE2's syntax, in Python's engine."""

from __future__ import annotations

import re
import sys
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from fastonnx._symbolic import Contradiction

_POSIX_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "ascii": r"\x00-\x7f", "blank": r"\t ", "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9", "graph": "!-~", "lower": "a-z", "print": " -~", "punct": r"!-/:-@\[-`{-~", "space": r"\t-\r ",
    "upper": "A-Z", "word": "0-9A-Za-z_", "xdigit": "0-9A-Fa-f",
}  # fmt: skip
_PERL_CLASSES = {"d": "0-9", "s": r"\t\n\f\r ", "w": _POSIX_CLASSES["word"]}
_ANCHORS = {r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}
_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\."
_TOKEN = re.compile(
    rf"\\Q.*?(?:\\E|\Z)|{_ESCAPE}|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|\(\?[ims-]+[:)]|\(\?<(?=\w)|.", re.S
)
_MEMBER = re.compile(rf"{_ESCAPE}|\[:\^?\w+:\]|[\[&~|]", re.S)


@cache
def _ranges(name: str, negated: bool) -> str:
    """The members of a Unicode category, or of a class that is given by its members in brackets."""
    if name.startswith("["):
        listed = re.compile(name).match
        flags = [listed(chr(code)) is not None for code in range(128)] + [False] * (sys.maxunicode - 127)
    else:
        flags = [
            name == "Any" or unicodedata.category(chr(code)).startswith(name) for code in range(sys.maxunicode + 1)
        ]
    if not any(flags):
        raise NotImplementedError(f"the pattern has the class {name}, but only Unicode's general categories are known")
    ranges, start = [], 0
    for flag, run in groupby(flags):
        stop = start + len(list(run))
        ranges += [rf"\U{start:08x}-\U{stop - 1:08x}"] if flag != negated else []
        start = stop
    return "".join(ranges)


def _members(token: str) -> str:
    """As it is written between brackets."""
    if token[:2] in (r"\p", r"\P"):
        name = token[2:].strip("{}")
        return _ranges(name.lstrip("^"), (token[1] == "P") != name.startswith("^"))
    if token.startswith(r"\x{"):
        return rf"\U{token[3:-1]:0>8}"
    listed = _POSIX_CLASSES.get(token.strip("[:^]")) if token.startswith("[:") else _PERL_CLASSES.get(token[1:].lower())
    if listed is None:
        return token if len(token) > 1 else re.escape(token)
    return _ranges(f"[{listed}]", True) if token[1].isupper() or "^" in token else listed


def _translated(pattern: str) -> str:
    parts = []
    # For each open group: the scopes of flags that end with it, and whether `$` is the end of a line.
    groups: list[tuple[list[str], bool]] = [([], False)]
    for token in _TOKEN.findall(pattern):
        scopes, multiline = groups[-1]
        if token.startswith(r"\Q"):
            token = re.escape(token[2:].removesuffix(r"\E"))
        elif token in _ANCHORS:
            token = _ANCHORS[token]
        elif token[:2].lower() in (r"\p", r"\d", r"\s", r"\w") or token.startswith(r"\x{"):
            token = f"[{_members(token)}]"
        elif token[0] == "[":
            token = "[" + _MEMBER.sub(lambda member: _members(member[0]), token[1:])
        elif token == "$" and not multiline:
            token = r"\Z"
        elif token[0] == "(":
            added, _, removed = token.partition("-")
            multiline = "m" in added or (multiline and "m" not in removed)
            if token[-1] == ")":  # Python takes flags only for a group, so one is opened for the rest of this one.
                token = token[:-1] + ":"
                groups[-1] = [*scopes, token], multiline
            else:
                token = "(?P<" if token == "(?<" else token
                groups.append(([], multiline))
        elif token == "|":
            token = ")" * len(scopes) + "|" + "".join(scopes)
        elif token == ")" and len(groups) > 1:
            token = ")" * (len(groups.pop()[0]) + 1)
        parts.append(token)
    return "".join(parts) + ")" * len(groups[-1][0])


@lru_cache(maxsize=256)
def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_translated(pattern))
    except re.error as error:
        raise Contradiction("attribute-value", f"the pattern is no regular expression: {error.msg}") from None
