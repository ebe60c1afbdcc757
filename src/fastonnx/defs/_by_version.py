"""A table of what implements each operator over a range of opsets: shape rules in one, kernels in another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from fastonnx._graph import canonical_domain

_T = TypeVar("_T")


class ByVersion(Generic[_T]):
    """`load(domain)` is called before each look-up, so that a domain's entries are imported when first needed."""

    def __init__(self, load: Callable[[str], object] = lambda domain: None) -> None:
        self._load = load
        self._entries: dict[tuple[str, str], list[tuple[int, int | None, _T]]] = {}

    def add(self, entry: _T, op_types: Sequence[str], domain: str, since: int, until: int | None) -> None:
        """For the opsets `since` to `until` inclusive."""
        for op_type in op_types:
            self._entries.setdefault((canonical_domain(domain), op_type), []).append((since, until, entry))

    def find(self, domain: str, op_type: str, opset: int) -> list[_T]:
        """The entries that cover the opset, in the order in which they were added."""
        self._load(domain)
        ranges = self._entries.get((domain, op_type), ())
        return [entry for since, until, entry in ranges if since <= opset and (until is None or opset <= until)]
