"""Putting things after what they depend on."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from fastonnx._graph.describe import describe_node, listed
from fastonnx._graph.errors import CycleError
from fastonnx._graph.scopes import data_flow, producer_positions
from fastonnx._graph.walk import Body, walk_bodies

_Item = TypeVar("_Item", bound=Hashable)


def dependency_order(
    roots: Iterable[_Item], needs: Callable[[_Item], Iterable[_Item]], explain: Callable[[list[_Item]], str]
) -> list[_Item]:
    """The roots and all that they need, each after its needs and otherwise in the roots' order.

    Raises CycleError, with the message that `explain` gives for the cycle's members.
    """
    done: dict[_Item, None] = {}
    for root in roots:
        if root in done:
            continue
        path, on_path = [(root, iter(needs(root)))], {root}
        while path:
            item, remaining = path[-1]
            for need in remaining:
                if need in on_path:
                    members = [member for member, _ in path]
                    cycle = members[members.index(need) :]
                    raise CycleError(explain(cycle), cycle)
                if need not in done:
                    path.append((need, iter(needs(need))))
                    on_path.add(need)
                    break
            else:
                path.pop()
                on_path.remove(item)
                done[item] = None
    return list(done)


def topological_order(body: Body) -> list[int]:
    """The positions of the nodes, in an order in which they can run. A node moves only to precede one that needs it.

    Raises CycleError, whose `cycle` holds positions.
    """
    flow = data_flow(body)
    producers = producer_positions(flow)
    if all(producers.get(name, -1) < position for position, (reads, _) in enumerate(flow) for name in reads):
        return list(range(len(flow)))

    def needs(position: int) -> list[int]:
        return sorted(producers[name] for name in flow[position][0] if name in producers)

    def explain(cycle: list[int]) -> str:
        return f"the graph has a cycle through {listed(cycle, lambda position: describe_node(body.node[position]))}"

    return dependency_order(range(len(flow)), needs, explain)


def sort_topologically(body: Body) -> None:
    """Sort the nodes of the body and of every graph nested in it, in place. A sorted body is left untouched.

    Raises CycleError, and then changes nothing.
    """
    for current, order in [(current, topological_order(current)) for current in walk_bodies(body)]:
        if order != list(range(len(order))):
            reorder(current.node, order)


def reorder(field: Any, order: Sequence[int]) -> None:
    """Permute a repeated message field. Its messages are not copied, so references to them stay live."""
    ranks = [0] * len(order)
    for rank, position in enumerate(order):
        ranks[position] = rank
    # `sort` asks for the keys once each, in the field's order.
    field.sort(key=partial(next, iter(ranks)))
