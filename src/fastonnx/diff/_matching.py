"""Finding the pairing that explains the second model with the fewest edits.

No pairing can hide a difference, because `Edits` checks every pair in full. A poor one only makes the list longer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from fastonnx.diff._alignment import align
from fastonnx.diff._edits import Edits
from fastonnx.diff._pairing import Pairing, label_of
from fastonnx.diff._structure import Structure, Vertex

_FEWEST_TELLING_ELEMENTS = 4  # Smaller weights are axes and scalars, which unrelated nodes share.
_LONGEST_REFINED = 2000  # A longer list that covers most of the graph is not worth another attempt to shorten it.
_LONGEST_RETRIED = 5000  # A longer one is not worth a second attempt if it is nearly as short as the labels allow.
_NEARLY = 1.25
_NAME = attrgetter("name")


def match(first: Structure, second: Structure, *, named: bool) -> Edits:
    """The shortest list that any of the strategies finds. `named` says that inputs and outputs go by their names."""
    # Operands are ordered, so in equal graphs the way back from the outputs identifies every live node.
    pairing, best = Pairing(first, second, named=named), None
    if pairing.follow_sources():
        best = _complete(pairing)
        if not best.count or (best.count > _LONGEST_RETRIED and best.count <= _NEARLY * _unlike(first, second)):
            return best
    pairing.link_users()
    tried: list[dict[Vertex, Vertex]] = []
    for strategy in (_by_names, _by_sources_first, _by_users_first, _by_weights_first):
        pairing = Pairing(first, second, named=named)
        if strategy(pairing) and (start := {a: pairing.partner[a] for a in pairing.paired}) not in tried:
            tried.append(start)
            edits = _complete(pairing)
            # Names win a tie: of several identical nodes, they know which one is new.
            if best is None or edits.count < best.count + (strategy is _by_names):
                best = edits
            if strategy is not _by_names and best.count > max(len(first.vertices) // 2, _LONGEST_REFINED):
                break
        if best is not None and best.count <= 1:
            break
    assert best is not None
    return best


def _unlike(first: Structure, second: Structure) -> int:
    """How many vertices have no like in the other graph, however they are paired."""
    ours, theirs = (Counter(map(label_of, structure.vertices)) for structure in (first, second))
    return max((ours - theirs).total(), (theirs - ours).total())


def _by_names(pairing: Pairing) -> bool:
    before = len(pairing.paired)
    pairing.pair_unique(lambda v: (v.kind, name) if v.role == "node" and (name := v.subject.name) else None)
    pairing.pair_unique(lambda v: (v.kind, *map(_NAME, filter(None, v.subject.outputs))) if v.role == "node" else None)
    return len(pairing.paired) > before


def _by_sources_first(pairing: Pairing) -> bool:
    """Whatever one edit is, each other node is computed as before or used as before."""
    pairing.pair_unique(pairing.upstream(label_of).get)
    pairing.pair_unique(pairing.downstream(label_of).get)
    return True


def _by_users_first(pairing: Pairing) -> bool:
    pairing.pair_unique(pairing.downstream(label_of).get)
    pairing.pair_unique(pairing.upstream(label_of).get)
    return True


def _by_weights_first(pairing: Pairing) -> bool:
    """Distinct weights cut the graph into stretches that seldom have two edits."""
    before = len(pairing.paired)
    _by_weights(pairing)
    return len(pairing.paired) > before and _by_sources_first(pairing)


def _complete(pairing: Pairing) -> Edits:
    most = min(len(pairing.first.vertices), len(pairing.second.vertices))
    steps = (_by_weights, align, Pairing.pair_twins, _by_operands, _by_dead_ends, align, _by_replacement, align)
    for step in steps:
        if len(pairing.paired) == most or pairing.is_hopeless:
            break
        pairing.link_users()
        step(pairing)
    return Edits(pairing)


def _by_weights(pairing: Pairing) -> None:
    """Pair the nodes whose weights no other node has, paired or not."""
    counts = Counter(vertex.label for structure in (pairing.first, pairing.second) for vertex in structure.vertices)

    def key(vertex: Vertex) -> int | None:
        if counts[vertex.label] != 2:
            return None
        is_telling = any(max(weight.shape, default=0) >= _FEWEST_TELLING_ELEMENTS for weight in vertex.weights)
        return vertex.label if is_telling and vertex.users else None

    pairing.pair_unique(key)


def _by_operands(pairing: Pairing) -> None:
    """Work forwards, to reach the nodes that nothing paired reads."""
    for field in ("label", "kind"):
        firsts, seconds = pairing.left()
        anchored = [vertex for vertex in firsts if any(vertex.sources)]
        for a, b in pairing.alike(anchored, seconds, partial(_operands_key, pairing, field, set(firsts))):
            pairing.pair(a, b)


def _operands_key(pairing: Pairing, field: str, firsts: set[Vertex], vertex: Vertex) -> Hashable:
    """With the sources as the second model has them."""
    partner = pairing.partner if vertex in firsts else {}
    return getattr(vertex, field), *[source and partner.get(source, source) for source in vertex.sources]


def _by_dead_ends(pairing: Pairing) -> None:
    for key in (label_of, lambda vertex: vertex.kind):
        firsts, seconds = (
            [
                vertex
                for vertex in side
                if vertex.role == "node" and not vertex.users and vertex.parent in pairing.partner
            ]
            for side in pairing.left()
        )
        for a, b in pairing.alike(firsts, seconds, key):
            pairing.pair(a, b)


def _source_kinds(vertex: Vertex) -> list[int]:
    return [source.kind for source in vertex.sources if source]


def _by_replacement(pairing: Pairing) -> None:
    """Pair nodes of different operators that stand between the same neighbours."""
    partner = pairing.partner
    firsts = [vertex for vertex in pairing.unpaired(pairing.first.vertices) if vertex.role == "node"]
    for a in firsts:
        for user, slot in a.users:
            other = partner.get(user)
            b = other.sources[slot] if other and slot < len(other.sources) else None
            if b and b.role == "node" and b not in partner:
                shared = {partner.get(source) for source in a.sources if source} & set(filter(None, b.sources))
                if shared or _source_kinds(a) == _source_kinds(b):
                    pairing.pair(a, b)
                break
    firsts, seconds = (
        [vertex for vertex in side if vertex.role == "node" and not vertex.users] for side in pairing.left()
    )
    for a, b in pairing.alike(firsts, seconds, partial(_operands_key, pairing, "role", set(firsts))):
        pairing.pair(a, b)
