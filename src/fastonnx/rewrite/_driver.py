"""Applying rules until none matches. A worklist takes the neighbours of each edit, so no pass rescans the graph."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fastonnx._graph import GraphError, quote_all
from fastonnx._limits import MAX_REWRITE_DEPTH
from fastonnx.graph import Graph, Node, NodeWriter, Operator, OpsetError, Value, erase_unused, replace_uses
from fastonnx.rewrite._rules import Replacement, Rule

_RECENT_STEPS = 100  # A cycle is named by the rules of its last rewrites, not those that led into it.


class RewriteError(GraphError):
    """Rules keep rewriting each other's results, or a replacement does not fit the graph."""


class _Lineage(NamedTuple):
    """The rewrites that led to a node. One that uses up an original node starts anew, so only a cycle grows deep."""

    depth: int
    rule: str
    earlier: _Lineage | None


_ORIGINAL = _Lineage(0, "", None)


class Driver:
    def __init__(self, rules: Iterable[Rule], counts: Counter[str], where: Callable[[Node], object] | None) -> None:
        self._rules, self._counts, self._where = list(rules), counts, where
        if odd := [type(each).__name__ for each in self._rules if not isinstance(each, Rule)]:
            raise TypeError(f"each rule must be a Rule, not {odd[0]}")
        self._height = max((rule.height for rule in self._rules), default=0)
        inner = [rule.inner_ops for rule in self._rules]
        self._inner_ops = None if None in inner else {op for ops in inner for op in ops or ()}
        self._candidates: dict[Operator, list[Rule]] = {}
        self._pending: dict[Node, None] = {}  # A stack: what an edit touched comes next.
        self._lineages: dict[Node, _Lineage] = {}
        self._known: set[Node] = set()  # Any other node is the work of the rewrite in hand.
        self._erased: list[Node] = []
        self._edited: list[Node] = []
        self._released: list[Value] = []
        self._roots: set[Graph] = set()

    def run(self, roots: Sequence[Graph]) -> int:
        """Returns the number of rewrites."""
        before = self._counts.total()
        nodes = [node for root in roots for node in root.all_nodes()]
        self._known, self._roots = set(nodes), set(roots)
        by_operator = {node.operator: node for node in nodes}
        wanted = {operator for operator, node in by_operator.items() if self._rules_for(node)}
        self._pending = {node: None for node in reversed(nodes) if node.operator in wanted}
        with roots[0].model.watched_by(self):
            while self._pending:
                node, _ = self._pending.popitem()
                if not node.is_erased and node.is_needed and (self._where is None or self._where(node)):
                    self._visit(node)
        self._known, self._lineages = set(), {}  # They would keep every node from being freed.
        return self._counts.total() - before

    def edited(self, node: Node) -> None:
        self._edited.append(node)

    def lost_use(self, value: Value) -> None:
        self._released.append(value)

    def _rules_for(self, node: Node) -> list[Rule]:
        rules = self._candidates.get(node.operator)
        if rules is None:
            rules = self._candidates[node.operator] = [rule for rule in self._rules if not obstacle(rule, node)]
        return rules

    def _visit(self, node: Node) -> None:
        for rule in self._rules_for(node):
            if not rule._may_match(node):
                continue
            if attempt(rule, node, self._replace) is None:
                self._counts[rule.name] += 1
                self._follow_edits(rule, node)
                return
            self._edited.clear()
            self._released.clear()

    def _replace(self, root: Node, writer: NodeWriter, result: Replacement) -> bool:
        if result is not True:
            pairs = pairs_to_replace(root, result)
            if not pairs:
                return False
            for old, new in pairs:
                replace_uses(old, new, equal=True)
        released = [*self._released, *[value for node in writer.written for value in node.outputs], *writer.constants]
        self._erased = erase_unused([*released, *root.outputs])
        _name_after(root, [node for node in writer.written if not node.is_erased])
        return True

    def _follow_edits(self, rule: Rule, root: Node) -> None:
        lineages = self._lineages
        earlier = lineages.pop(root, _ORIGINAL)
        for node in self._erased:
            other = lineages.pop(node, _ORIGINAL) if node is not root else earlier
            earlier = other if other.depth < earlier.depth else earlier
        lineage = _Lineage(earlier.depth + 1, rule.name, earlier)
        if lineage.depth > MAX_REWRITE_DEPTH:
            raise RewriteError(f"{_recent_rules(lineage)} without end, at {root}")
        changed = [node for node in (*self._edited, root) if not node.is_erased]
        lineages.update({node: lineage for node in changed if node is root or node not in self._known})
        self._known.update(changed)
        for value in self._released:
            if not value.is_erased and (reader := value.only_reader) is not None:
                changed.append(reader)
            if not value.is_erased and (producer := value.producer) is not None:
                changed.append(producer)
        self._edited.clear()
        self._released.clear()
        self._push_with_readers(changed)

    def _push_with_readers(self, changed: list[Node]) -> None:
        """A pattern whose root is further down may reach up to them."""
        reached = dict.fromkeys(changed, 1)
        queue, inner_ops = list(reached), self._inner_ops
        for node in queue:
            if reached[node] < self._height and (inner_ops is None or node.op in inner_ops):
                for value in node.outputs:
                    for reader in value.readers if value is not None else ():
                        if reader not in reached:
                            reached[reader] = reached[node] + 1
                            queue.append(reader)
        for node in reversed(reached):
            if node not in self._pending and self._rules_for(node) and self._is_in_scope(node.graph):
                self._pending[node] = None

    def _is_in_scope(self, graph: Graph | None) -> bool:
        return graph is not None and (graph in self._roots or self._is_in_scope(graph.outer))


def obstacle(rule: Rule, node: Node) -> str | None:
    """Why the rule is not for any node of this operator, if it is not."""
    if rule.ops is not None and node.op not in rule.ops:
        return f"it replaces {' or '.join(sorted(rule.ops))}, not {node.op}"
    if rule.opsets is not None and node.graph.opset() not in rule.opsets:
        return f"it does not apply in opset {node.graph.opset()}"
    return None


def attempt(
    rule: Rule, root: Node, replace: Callable[[Node, NodeWriter, Replacement], bool]
) -> Callable[[], str] | None:
    """None if `replace` has taken a result of the rule, and else what gives the reason. A refusal leaves no trace."""

    def write(replacement: Callable[[NodeWriter], Replacement]) -> bool:
        writer, is_replaced = NodeWriter(root.graph, before=root), False
        try:
            with writer:
                result = replacement(writer)
            is_replaced = result is not None and result is not False and replace(root, writer, result)
        finally:
            if not is_replaced and (writer.written or writer.constants):
                _undo(writer)
        return is_replaced

    try:
        return rule._try(root, write)
    except OpsetError as error:
        raise RewriteError(f"{rule} cannot replace {root}: {error}") from None
    except Exception as error:
        error.add_note(f"in {rule}, at {root}")
        raise


def pairs_to_replace(root: Node, result: Replacement) -> list[tuple[Value, Value]]:
    """Each output that is used and its new value, unless the replacement would only bring the root back."""
    news = list(result) if isinstance(result, list | tuple) else [result]
    if odd := [type(each).__name__ for each in news if each is not None and not isinstance(each, Value)]:
        raise TypeError(f"a replacement must give a Value, not {odd[0]}: make a constant with op.constant()")
    pairs = [(old, new) for old, new in zip(root.outputs, news, strict=False) if old and isinstance(new, Value)]
    pairs = [(old, new) for old, new in pairs if old is not new and old.is_used]
    if root.op == "Identity" and pairs and root.output.is_output and pairs[0][1] is root.input(0):
        source = pairs[0][1]
        if not root.output.uses and (source.producer is None or source.graph is not root.graph or source.is_output):
            return []
    return pairs


def _undo(writer: NodeWriter) -> None:
    for node in reversed(writer.written):
        if not node.is_erased and not node.is_needed:
            node.erase()
    erase_unused(writer.constants)


def _name_after(root: Node, written: list[Node]) -> None:
    """New nodes stay in the root's module. The last one is the root's heir, for tools that pair nodes by name."""
    for node in written:
        if not node.name:
            node.take_description(root)
            if root.name and (node is not written[-1] or not root.is_erased):
                node.name = f"{root.name}_{node.graph.fresh_name(node.op_type)}"


def _recent_rules(lineage: _Lineage | None) -> str:
    names: list[str] = []
    while lineage is not None and len(names) < _RECENT_STEPS:
        names.append(lineage.rule)
        lineage = lineage.earlier
    distinct = sorted(set(names))
    if len(distinct) == 1:
        return f"the rule {quote_all(distinct)} rewrites its own result"
    return f"the rules {quote_all(distinct)} rewrite each other's results"
