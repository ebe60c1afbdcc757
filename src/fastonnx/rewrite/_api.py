"""Applying rules to a model, and asking why one does not apply."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing

from fastonnx._graph import expect, quote
from fastonnx._proto import ModelProto, NodeProto
from fastonnx.graph import Graph, Model, Node, NodeWriter, collector_paused, decoded
from fastonnx.rewrite._driver import Driver, RewriteError, attempt, obstacle, pairs_to_replace
from fastonnx.rewrite._rules import Replacement, Rule


def apply(
    model: ModelProto | Model | Graph,
    rules: Iterable[Rule] | Rule,
    *,
    where: Callable[[Node], object] | None = None,
    counts: Counter[str] | None = None,
) -> int:
    """Applies the rules in place, in subgraphs and functions too, until none matches. Returns how often one did.

    Of the rules that match a node, the first is taken. Outputs keep their names, and a matched node stays if something
    else reads it. A `ModelProto` is changed only if all goes well.

    Args:
        where: Only the nodes for which it is true may be replaced.
        counts: It gains the number of matches of each rule, by name.

    Raises:
        RewriteError: the rules go round in a cycle, or a replacement needs another opset.
    """
    driver = Driver([rules] if isinstance(rules, Rule) else rules, Counter() if counts is None else counts, where)
    with collector_paused():
        if isinstance(model, Model | Graph):
            return driver.run(model.roots if isinstance(model, Model) else [model])
        with closing(Model(model, exact=True)) as opened:
            if count := driver.run(opened.roots):
                model.CopyFrom(opened.to_proto())
        return count


def explain(model: ModelProto | Model, rule: Rule, node: str | NodeProto | Node) -> str:
    """A sentence that says whether the rule would replace the node, and if not, why. Nothing is changed.

    Args:
        node: The last node of the expected match; or its name, or that of one of its outputs.

    Raises:
        KeyError: the model has no such node.
    """
    copy = Model(model.to_proto() if isinstance(model, Model) else model, exact=True)
    root = _find(copy, expect(node, "node", str, NodeProto, Node))

    def would_replace(root: Node, writer: NodeWriter, result: Replacement) -> bool:
        return result is True or bool(pairs_to_replace(root, result))

    try:
        reason = obstacle(rule, root) or ((why := attempt(rule, root, would_replace)) and why())
    except RewriteError as error:
        return str(error)
    return f"{rule} does not match at {root}: {reason}" if reason else f"{rule} matches at {root}"


def _find(model: Model, wanted: str | NodeProto | Node) -> Node:
    if isinstance(wanted, Node):
        wanted = wanted.to_proto()
    name = wanted if isinstance(wanted, str) else decoded(wanted.name or next(filter(None, wanted.output), ""))
    for graph in model.graphs():
        for node in graph:
            if name and (node.name == name or any(value and value.name == name for value in node.outputs)):
                return node
    raise KeyError(f"no node has the name or the output {quote(name)}")
