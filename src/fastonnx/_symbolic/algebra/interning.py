"""Makes equal objects the same object."""

from __future__ import annotations

from _thread import allocate_lock
from sys import getrefcount
from typing import Any

_FEWEST_BEFORE_PURGE = 4096


class Interner:
    """Weak references would cost more than the objects do. Those that only it holds are dropped when it has doubled."""

    def __init__(self) -> None:
        self._objects: dict[object, Any] = {}
        self._purge_at = _FEWEST_BEFORE_PURGE
        # While references are being counted, no other thread may take a new one.
        self._purging = False
        self._lock = allocate_lock()

    def get(self, key: object) -> Any:
        """The object under the key, or None. Only `setdefault` is sure to find it."""
        return None if self._purging else self._objects.get(key)

    def setdefault(self, key: object, first: Any) -> Any:
        """The object under the key, which is `first` if there was none."""
        if len(self._objects) < self._purge_at and not self._purging:
            return self._objects.setdefault(key, first)
        with self._lock:
            if len(self._objects) >= self._purge_at:
                self._purge()
            return self._objects.setdefault(key, first)

    def _purge(self) -> None:
        try:
            self._purging = True
            # A new object shows what the count is when nothing else holds one.
            self._objects[self] = object()
            counts = list(map(getrefcount, self._objects.values()))
            entries = zip(self._objects.items(), counts, strict=True)
            self._objects = {key: held for (key, held), count in entries if count > counts[-1]}
            self._purge_at = max(2 * len(self._objects), _FEWEST_BEFORE_PURGE)
        finally:
            self._objects.pop(self, None)
            self._purging = False
