"""Makes equal objects the same object, without keeping them alive."""

from __future__ import annotations

from _thread import allocate_lock
from typing import Any
from weakref import ref

from fastonnx._wire import primitives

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

    def setdefault(self, key: object, first: Any) -> Any:
        """The live object under the key, which is `first` if there was none."""
        if len(self._references) >= self._purge_at:
            self._purge()
        reference = ref(first)
        primitives.untrack(reference)
        if self._references.setdefault(key, reference) is reference:
            return first
        with self._lock:  # A dead entry is replaced or dropped by one thread at a time.
            known = self._references.setdefault(key, reference)()
            if known is None:
                self._references[key] = reference
            return first if known is None else known

    def _purge(self) -> None:
        with self._lock:
            for key, reference in self._references.copy().items():
                if reference() is None:
                    del self._references[key]
            self._purge_at = max(2 * len(self._references), _FEWEST_BEFORE_PURGE)
