"""The known name nearest to an unknown one, in logarithmic time."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import compress, count
from operator import ne

from fastonnx._graph import quote

# How many names to try on each side: many for the first few mistakes, and few once there is a flood of them.
_WIDE_SEARCHES = 50
_WIDE_REACH = 100
_NARROW_REACH = 2
_LEAST_SHARED = 0.6


class Speller:
    """A mistake leaves the start or the end of a name intact, so the right name sorts close by in one direction."""

    def __init__(self, names: Iterable[str]) -> None:
        self._known = dict.fromkeys(names)
        self._names = {name.casefold(): name for name in self._known if isinstance(name, str)}
        self._forwards = sorted(self._names)
        self._backwards = sorted(name[::-1] for name in self._names)
        self._searches = 0

    def __contains__(self, name: str) -> bool:
        return name in self._known

    def nearest(self, name: str, *, typos_only: bool = False, among: Callable[[str], bool] = bool) -> str | None:
        """The closest name that `among` allows, if any is close. A typo changes at most two characters."""
        if not isinstance(name, str):
            return None
        folded = name.casefold()
        self._searches += 1
        reach = _WIDE_REACH if self._searches <= _WIDE_SEARCHES else _NARROW_REACH
        candidates = _around(self._forwards, folded, reach)
        candidates += [near[::-1] for near in _around(self._backwards, folded[::-1], reach)]
        best, most_shared = None, _LEAST_SHARED
        for candidate in dict.fromkeys(candidates):
            total = len(folded) + len(candidate)
            known = self._names[candidate]
            if 2 * min(len(folded), len(candidate)) <= most_shared * total or known == name or not among(known):
                continue
            mine, theirs = _differing_parts(folded, candidate)
            if typos_only and max(len(mine), len(theirs)) > 2:
                continue
            swapped = len(mine) == 2 and mine == theirs[::-1]
            shared = 1 - (1 if swapped else len(mine) + len(theirs)) / total
            if shared > most_shared:
                best, most_shared = known, shared
        return best


def did_you_mean(name: str | None) -> str | None:
    return None if name is None else f"Did you mean {quote(name)}?"


def _around(names: list[str], name: str, reach: int) -> list[str]:
    position = bisect_left(names, name)
    return names[max(position - reach, 0) : position + reach]


def _differing_parts(first: str, second: str) -> tuple[str, str]:
    """What is left of each, backwards, without their common start and end."""
    start = _shared_start(first, second)
    first, second = first[start:][::-1], second[start:][::-1]
    end = _shared_start(first, second)
    return first[end:], second[end:]


def _shared_start(first: str, second: str) -> int:
    return next(compress(count(), map(ne, first, second)), min(len(first), len(second)))
