"""Makes equal objects the same object, without keeping them alive."""

from __future__ import annotations

from _thread import allocate_lock
from typing import Any
from weakref import ref

_FEWEST_BEFORE_PURGE = 4096


class Interner:
    """Several times as quick as a `WeakValueDictionary`: dead entries have no callback, and are dropped in bulk."""

    def __init__(self) -> None:
        self._references: dict[object, ref[Any]] = {}
        self._purge_at = _FEWEST_BEFORE_PURGE
        self._lock = allocate_lock()

    def get(self, key: object) -> Any:
        reference = self._references.get(key)
        return None if reference is None else reference()

    def setdefault(self, key: object, new: Any) -> Any:
        with self._lock:
            known = self.get(key)
            if known is not None:
                return known
            if len(self._references) >= self._purge_at:
                for dead in [each for each, reference in self._references.items() if reference() is None]:
                    del self._references[dead]
                self._purge_at = max(2 * len(self._references), _FEWEST_BEFORE_PURGE)
            self._references[key] = ref(new)
            return new
