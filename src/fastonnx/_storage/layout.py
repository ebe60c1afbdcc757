"""Where tensors go in data files, and what those files are called."""

import heapq
import os
import re
from collections.abc import Callable

from fastonnx._proto import Blob, Buffer

ALIGNMENT = 65536  # The coarsest granularity of a mapping, Windows's.
ALIGNED_FROM = 2**20

_LONGEST_NAME = 180  # bytes; file systems allow 255
_UNPORTABLE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f]|^[.-]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


class DataFile:
    """The planned contents of a data file."""

    def __init__(self, location: str, path: str) -> None:
        self.location = location
        self.path = path
        self.parts: list[tuple[int, Blob]] = []
        self.size = 0
        self._offsets: dict[tuple[Buffer, int, int], int] = {}
        self._kept: dict[str, tuple[int, Blob]] = {}
        self._kept_ahead: list[tuple[int, int]] = []  # A heap of the kept ranges that lie past `_filled`.
        self._filled = 0

    def keep(self, offset: int, data: Blob, tensor_name: str) -> None:
        """Hold a tensor's data where the file being replaced has it. Call this before `append`."""
        if self._offsets.get((data.buffer, data.start, data.stop)) != offset:
            self._put(offset, data)
            heapq.heappush(self._kept_ahead, (offset, offset + len(data)))
        self._kept[tensor_name] = offset, data

    def append(self, data: Blob, wanted_offset: int | None = None, tensor_name: str = "") -> int:
        """Place `data` in the next free range, or at `wanted_offset` if that is just past the end. Returns its offset.

        Bytes that the file has already are not added again: those that tensors share, and those of a kept namesake.
        """
        if wanted_offset is not None and may_follow(self.size, wanted_offset):
            return self._put(wanted_offset, data)
        if (shared := self._offsets.get((data.buffer, data.start, data.stop))) is not None:
            return shared
        if tensor_name in self._kept and self._kept[tensor_name][1].same_as(data):
            return self._kept[tensor_name][0]
        return self._put(self._claim(len(data)), data)

    def _claim(self, size: int) -> int:
        """Gaps between kept tensors are used, so that a file does not grow as the models that share it take turns."""
        while self._kept_ahead:
            offset = next_offset(self._filled, size)
            if offset + size <= self._kept_ahead[0][0]:
                self._filled = offset + size
                return offset
            self._filled = max(self._filled, heapq.heappop(self._kept_ahead)[1])
        return next_offset(self.size, size)

    def _put(self, offset: int, data: Blob) -> int:
        self.parts.append((offset, data))
        self.size = max(self.size, offset + len(data))
        self._offsets[data.buffer, data.start, data.stop] = offset
        return offset

    def has_room(self, data: Blob, limit: int | None) -> bool:
        """A tensor is never split, so an empty file has room for any."""
        return limit is None or self.size == 0 or next_offset(self.size, len(data)) + len(data) <= limit


def next_offset(end: int, size: int) -> int:
    """Where a tensor of `size` bytes starts in a file that has `end` bytes so far."""
    return end + -end % ALIGNMENT if size >= ALIGNED_FROM else end


def may_follow(end: int, offset: int) -> bool:
    return end <= offset <= end + ALIGNMENT


def shard_location(location: str, index: int) -> str:
    """`model.onnx.data`, then `model.onnx.data_1` and so on."""
    return f"{location}_{index}" if index else location


class FileNames:
    """Gives tensors file names that are valid everywhere and distinct, also where case is ignored."""

    def __init__(self, is_free: Callable[[str], bool] = lambda name: True) -> None:
        self._is_free = is_free
        self._taken: set[str] = set()
        self._attempts: dict[str, int] = {}

    def for_tensor(self, tensor_name: str | bytes) -> str:
        stem = os.fsencode(tensor_name)[:_LONGEST_NAME].decode(errors="ignore")
        stem = _UNPORTABLE.sub("_", stem) or "tensor"
        if _DEVICE.match(stem):
            stem = f"_{stem}"
        key = stem.casefold()
        while True:
            attempt = self._attempts[key] = self._attempts.get(key, -1) + 1
            name = shard_location(stem, attempt)
            if name.casefold() not in self._taken and self._is_free(name):
                self._taken.add(name.casefold())
                return name


def is_plain_data_name(location: str) -> bool:
    """Whether a file of this name is surely inert. A model must not choose to put a `conftest.py` in another folder."""
    return re.fullmatch(r"\w[\w .-]*[._](data|bin|weights?)(_\d+)?", location) is not None


def placeholder_location() -> str:
    """A unique location for tensors marked before the model has a file name. A save puts its own in its place."""
    return f"unnamed-{os.urandom(8).hex()}.data"


def is_placeholder(location: str) -> bool:
    return re.fullmatch(r"unnamed-[0-9a-f]{16}\.data", location) is not None
