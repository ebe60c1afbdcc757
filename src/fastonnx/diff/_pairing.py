"""Which vertex of the second model stands for which of the first, and the ways to tell that from fingerprints."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TypeAlias, TypeVar

from fastonnx.diff._structure import Structure, Vertex

T = TypeVar("T")
Key: TypeAlias = Callable[[Vertex], Hashable]
label_of: Key = attrgetter("label")

_MOST_REFINEMENTS = 4


class Pairing:
    """Starts with the inputs and outputs paired, by name if `named`. The parents of a pair are always a pair."""

    def __init__(self, first: Structure, second: Structure, *, named: bool) -> None:
        self.first, self.second = first, second
        self.partner: dict[Vertex, Vertex] = {}
        """In both directions."""
        self.paired: list[Vertex] = []
        """The first model's side, in the order of pairing."""
        self.is_hopeless = False
        """Whether so little lines up that the graphs are taken to be unrelated."""
        if named:
            ports = [
                [port for part in (structure.root.parts or {}).values() for port in part]
                for structure in (first, second)
            ]
            for a, b in self.alike(ports[0], ports[1], lambda port: (port.role, port.name)):
                self._record(a, b)
        self._record(first.root, second.root)
        for name, vertex in first.undefined.items():
            if name in second.undefined:
                self._record(vertex, second.undefined[name])

    def pair(self, a: Vertex, b: Vertex) -> bool:
        """Pair them and their parents, unless that contradicts a pair that exists. Say whether they are one now."""
        partner = self.partner
        if a not in partner and b not in partner and a.parent and b.parent:
            parents_agree = partner.get(a.parent) is b.parent or (
                a.parent.kind == b.parent.kind and self.pair(a.parent, b.parent)
            )
            if parents_agree and a not in partner and b not in partner:
                self._record(a, b)
        return partner.get(a) is b

    def _record(self, a: Vertex, b: Vertex) -> None:
        self.partner[a], self.partner[b] = b, a
        self.paired.append(a)
        if a.parts and b.parts and a.kind == b.kind:
            for key, part in a.parts.items():
                firsts, seconds = self.unpaired(part), self.unpaired(b.parts.get(key, ()))
                if len(firsts) == len(seconds):
                    for x, y in zip(firsts, seconds, strict=True):
                        self._record(x, y)

    def link_users(self) -> None:
        """Graphs that line up from their outputs, as most do, never need this."""
        for vertex in () if hasattr(self.first.root, "users") else (*self.first.vertices, *self.second.vertices):
            vertex.users, level = [], 0
            for slot, source in enumerate(vertex.sources):
                if source is not None:
                    source.users.append((vertex, slot))
                    level = level if level > source.level else source.level + 1
            vertex.level = level

    def unpaired(self, vertices: Iterable[Vertex]) -> list[Vertex]:
        partner = self.partner
        return [vertex for vertex in vertices if vertex not in partner]

    def left(self) -> tuple[list[Vertex], list[Vertex]]:
        """What is unpaired on each side."""
        return self.unpaired(self.first.vertices), self.unpaired(self.second.vertices)

    def alike(self, firsts: Iterable[T], seconds: Sequence[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
        """Unpaired vertices or weights of equal key, in order. The caller may pair others between two steps."""
        pools = defaultdict(list)
        for b in reversed(seconds):
            pools[key(b)].append(b)
        for a in firsts:
            pool = None if a in self.partner else pools.get(key(a))
            while pool:
                if (b := pool.pop()) not in self.partner:
                    yield a, b
                    break

    def pair_unique(self, key: Key) -> None:
        """Pair the vertices whose key no other unpaired one has. None is no key."""
        holders: list[dict[Hashable, Vertex | None]] = [{}, {}]
        for holder, vertices in zip(holders, self.left(), strict=True):
            for vertex in vertices:
                if (found := key(vertex)) is not None:
                    holder[found] = None if found in holder else vertex
        for found, a in holders[0].items():
            if a and (b := holders[1].get(found)) and a.kind == b.kind:
                self.pair(a, b)

    def follow_sources(self, start: int = 0) -> bool:
        """Pair the sources of the pairs from `paired[start]` on, slot by slot, and theirs. Stop, False, at a misfit."""
        partner, paired = self.partner, self.paired
        while start < len(paired):
            a = paired[start]
            start += 1
            for x, y in zip(a.sources, partner[a].sources):  # noqa: B905
                if (x or y) and not (x and y and can_replace(x, y) and self.pair(x, y)):
                    return False
        return True

    def upstream(self, key: Key) -> dict[Vertex, int]:
        """For each unpaired vertex, a hash of the keys of all that it is computed from, as far as paired vertices."""
        hashes = self._pair_numbers()
        for vertices in self.left():
            for vertex in vertices:
                inner = sum(hashes[part] for parts in vertex.parts.values() for part in parts) if vertex.parts else 0
                hashes[vertex] = hash((key(vertex), inner, *map(hashes.get, filter(None, vertex.sources))))
        return hashes

    def downstream(self, key: Key) -> dict[Vertex, int]:
        """Likewise for all that is computed from it."""
        hashes = self._pair_numbers()
        for vertices in self.left():
            for vertex in reversed(vertices):
                assert vertex.parent is not None
                uses = 0
                for user, slot in vertex.users:
                    uses += hash((hashes[user], slot)) ** 2  # In any order. Plain sums of such hashes often collide.
                hashes[vertex] = hash((key(vertex), hashes[vertex.parent], uses))
        return hashes

    def _pair_numbers(self) -> dict[Vertex, int]:
        numbers = {a: number for number, a in enumerate(self.paired)}
        return numbers | {self.partner[a]: number for a, number in numbers.items()}

    def pair_twins(self) -> None:
        """Pair what is alike in all its surroundings. Where several are, choose one and follow up that choice first."""
        firsts, seconds = self.left()
        if not firsts or not seconds:
            return
        colours, count = self.upstream(label_of), 0
        for _ in range(_MOST_REFINEMENTS):
            colours = self.upstream(self.downstream(colours.__getitem__).__getitem__)
            count, before = len({colours[vertex] for vertex in firsts}), count
            if count in (before, len(firsts)):
                break

        pending = [self.alike(reversed(firsts), seconds[::-1], colours.__getitem__)]
        while pending:
            candidates, mark = next(pending[-1], None), len(self.paired)
            if candidates is None:
                pending.pop()
            elif self.pair(*candidates):
                self.follow_sources(mark)
                for a in self.paired[mark:]:
                    pending += self._alike_followers(a, colours)

    def _alike_followers(self, a: Vertex, colours: dict[Vertex, int]) -> list[Iterator[tuple[Vertex, Vertex]]]:
        b = self.partner[a]
        slots: dict[Vertex, int] = dict(a.users + b.users)
        users = self.alike(dict(a.users), list(dict(b.users)), lambda user: (colours[user], slots[user]))
        return [self.alike(reversed(a.members), b.members[::-1], colours.__getitem__), users]


def can_replace(a: Vertex, b: Vertex) -> bool:
    """Whether they are of one kind, or nodes that read as many values."""
    return a.kind == b.kind or (a.role == b.role == "node" and len(a.sources) == len(b.sources))
