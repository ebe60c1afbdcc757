"""Pairing across edits. It works from the outputs back, where each slot of a pair proposes just one more pair."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from fastonnx.diff._pairing import Pairing, can_replace
from fastonnx.diff._structure import Vertex

# These bound the work for one vertex. They affect how short the list of changes is, never whether it is empty.
_MOST_PROPOSALS = 4
_MOST_SKIPPED = 24
_MOST_SLOTS = 3
_LOOKAHEAD = 4

# A search costs as much as fifty pairs that need none. Those earn more searches, so only unrelated graphs run out.
_SEARCHES_IN_ADVANCE = 5000.0
_SEARCHES_EARNED = 0.5

# Scores run from 0, nothing in common, to 1, alike as far as the lookahead goes.
_SAME_KIND = 0.7
_OWN_SHARE = 0.35
_LEVEL_COST = 0.08
_MOST_SKIP_COST = 0.8
_VOTE_BONUS = 0.1
_LEAST_SIMILARITY = 0.45


def align(pairing: Pairing) -> None:
    """Give each unpaired vertex the partner that its users propose, or one a few added vertices behind that."""
    partner = pairing.partner
    passed_on: dict[Vertex, list[Vertex]] = {}
    searches_left = _SEARCHES_IN_ADVANCE
    for a in reversed(pairing.unpaired(pairing.first.vertices)):
        if a in partner:
            continue
        votes = []
        for user, slot in a.users:
            if (other := partner.get(user)) and slot < len(other.sources):
                source = other.sources[slot]
                if source and source not in partner:
                    votes.append(source)
        if votes and votes.count(votes[0]) == len(votes) and _fits(a, votes[0], partner) and pairing.pair(a, votes[0]):
            searches_left += _SEARCHES_EARNED
            continue
        if searches_left < 1:
            continue
        proposals = _proposals(a, votes, passed_on, partner)
        searches_left -= bool(proposals)
        b = _choose(a, proposals, partner) if proposals else None
        if b is None or not pairing.pair(a, b):
            passed_on[a] = list(proposals)
    pairing.is_hopeless = searches_left < 1


def _fits(a: Vertex, b: Vertex, partner: dict[Vertex, Vertex]) -> bool:
    """Whether nothing speaks against the pair, one step back included."""
    if a.label != b.label:
        return False
    for x, y in zip(a.sources, b.sources, strict=True):
        if x and y and (partner.get(x) is not y if x in partner or y in partner else x.label != y.label):
            return False
    return True


def _proposals(
    a: Vertex, votes: list[Vertex], passed_on: dict[Vertex, list[Vertex]], partner: dict[Vertex, Vertex]
) -> dict[Vertex, float]:
    """Where to look for the partner, with a bonus for each place."""
    bonuses = {b: _VOTE_BONUS * count / len(votes) for b, count in Counter(votes).most_common(_MOST_PROPOSALS)}
    for user, slot in a.users:
        if len(bonuses) >= _MOST_PROPOSALS:
            break
        for b in _moved_to(a, user, slot, partner) if user in partner else passed_on.get(user, ()):
            if b not in partner:
                bonuses.setdefault(b, 0.0)
    return dict(list(bonuses.items())[:_MOST_PROPOSALS])


def _moved_to(a: Vertex, user: Vertex, slot: int, partner: dict[Vertex, Vertex]) -> Iterator[Vertex]:
    """The sources in the slots nearby that are more like `a` than like what used to be there."""
    nearby = slice(max(slot - _MOST_SLOTS, 0), slot + _MOST_SLOTS)
    for former, b in zip_longest(user.sources[nearby], partner[user].sources[nearby]):
        if b and b.kind == a.kind and former is not a:
            bar = _similarity(former, b, _LOOKAHEAD, partner) if former else 0
            if _similarity(a, b, _LOOKAHEAD, partner) > bar:
                yield b


def _choose(a: Vertex, proposals: dict[Vertex, float], partner: dict[Vertex, Vertex]) -> Vertex | None:
    """The best partner, unless it is a better guess that `a` was removed."""
    best, best_score, bar, origin = None, -1.0, 0.0, a
    for start, bonus in proposals.items():
        for b, cost in _behind(start, partner):
            is_voted = bonus > 0 and b is start
            gain = bonus if is_voted else -cost
            if (b.kind == a.kind or (is_voted and can_replace(a, b))) and 1 + gain > best_score:
                similarity = _similarity(a, b, _LOOKAHEAD, partner)
                is_plausible = similarity >= _LEAST_SIMILARITY or (is_voted and b.kind == a.kind)
                if is_plausible and similarity + gain > best_score:
                    best, best_score, bar, origin = b, similarity + gain, similarity - cost, start
    if best is None:
        return None
    for rival, cost in _behind(a, partner)[1:]:
        for b in dict.fromkeys((best, origin)):
            if rival.kind == b.kind and 1 - cost > bar and _similarity(rival, b, _LOOKAHEAD, partner) - cost > bar:
                return None
    return best


def _behind(start: Vertex, partner: dict[Vertex, Vertex]) -> list[tuple[Vertex, float]]:
    """The vertex and its nearest unpaired ancestors, with the cost of skipping to each."""
    found: list[tuple[Vertex, float]] = []
    seen, queue = {start}, [(0, 0, start)]
    while queue and len(found) < _MOST_SKIPPED:
        distance, _, vertex = heapq.heappop(queue)
        found.append((vertex, min(distance * _LEVEL_COST, _MOST_SKIP_COST)))
        for source in vertex.sources[:_MOST_SKIPPED]:
            if source and source not in seen and source not in partner:
                seen.add(source)
                heapq.heappush(queue, (start.level - source.level, len(seen), source))
    return found


def _similarity(a: Vertex, b: Vertex, depth: int, partner: dict[Vertex, Vertex]) -> float:
    if a in partner or b in partner:
        return partner.get(a) is b
    own = 1.0 if a.label == b.label else _SAME_KIND if a.kind == b.kind else 0.0
    if depth <= 0:
        return own
    firsts, seconds = [x for x in a.sources[:_MOST_SLOTS] if x], [y for y in b.sources[:_MOST_SLOTS] if y]
    if not firsts and not seconds:
        return own
    depth -= 1 if own else 2
    behind = sum([_similarity(x, y, depth, partner) for x, y in zip(firsts, seconds, strict=False)])
    score = _OWN_SHARE * own + (1 - _OWN_SHARE) * behind / max(len(firsts), len(seconds))
    if not own:  # One of the two may be another edit.
        for x, y in [(a, y) for y in seconds[:1]] + [(x, b) for x in firsts[:1]]:
            if x.kind == y.kind:
                score = max(score, (1 - _OWN_SHARE) * _similarity(x, y, depth, partner))
    return score
