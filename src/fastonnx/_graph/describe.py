"""How nodes, functions and values are named in errors."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fastonnx._graph.opsets import canonical_domain
from fastonnx._proto import FunctionProto, NodeProto

_T = TypeVar("_T")

_MOST_LISTED = 10


def quote(name: str | bytes) -> str:
    """A name from a model in double quotes, with whatever a terminal would act on escaped."""
    return f'"{printable(name)}"'


def quote_all(names: Sequence[str]) -> str:
    """The quoted names with commas between them. A long list is cut short."""
    return listed(names, quote)


def listed(items: Sequence[_T], describe: Callable[[_T], str]) -> str:
    """The descriptions of the first few items, and a count of the rest."""
    text = ", ".join(map(describe, items[:_MOST_LISTED]))
    return text if len(items) <= _MOST_LISTED else f"{text} and {len(items) - _MOST_LISTED:,} more"


def describe_node(node: NodeProto) -> str:
    """`node "/stem/Conv" (Conv)`, or `node with output "y" (Conv)` for a node that has no name."""
    output = "" if node.name else next(filter(None, node.output), "")
    return describe_node_by(node.name, output, describe_operator(node.domain, node.op_type, node.overload))


def describe_node_by(name: str, first_output: str, operator: str) -> str:
    if name:
        return f"node {quote(name)} ({operator})"
    return f"node with output {quote(first_output)} ({operator})" if first_output else f"unnamed node ({operator})"


def describe_function(function: FunctionProto) -> str:
    """`function "local.Square"`, with `:overload` after the name if there is one."""
    return f'function "{describe_operator(function.domain, function.name, function.overload)}"'


def describe_operator(domain: str, name: str, overload: str) -> str:
    before = f"{printable(domain)}." if canonical_domain(domain) else ""
    after = f":{printable(overload)}" if overload else ""
    return before + printable(name) + after


def printable(name: str | bytes) -> str:
    """The text with whatever a terminal would act on escaped."""
    # Invalid UTF-8 is bytes in a message and surrogates in the graph layer. Both show as those bytes.
    text = name.decode(errors="backslashreplace") if isinstance(name, bytes) else name
    return text if text.isprintable() else "".join(c if c.isprintable() else _escaped(c) for c in text)


def _escaped(character: str) -> str:
    is_byte = "\udc80" <= character <= "\udcff"
    return f"\\x{ord(character) & 0xFF:x}" if is_byte else ascii(character)[1:-1]
