"""Holds this process to Windows' rules for files that are in use. It needs Linux's /proc.

- A file that is open or mapped cannot be replaced or deleted.
- It can be renamed only if each of its descriptors shares the right to delete, which those of `open` do not.
- A file that is deleted on close keeps its name until its last descriptor has gone.

A descriptor's right is kept in a flag that means nothing for a regular file, so its duplicates have it too.
"""

import errno
import fcntl
import os
from contextlib import suppress

from fastonnx._storage import mapping, system, windows

SHARES_DELETE = os.O_NONBLOCK
ACCESS_DENIED = 5


def refusal(code, path):
    error = PermissionError(errno.EACCES, "Access is denied" if code == ACCESS_DENIED else "The file is in use", path)
    error.winerror = code
    return error


def holders(path):
    """For each descriptor of the file, whether it shares the right to delete. A mapping keeps a descriptor."""
    found = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                found.append(bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & SHARES_DELETE))
    return found


class WindowsRules:
    def __init__(self, monkeypatch):
        self._doomed = set()
        self._real = {name: getattr(os, name) for name in ("replace", "unlink", "rmdir")}
        for name in ("rename", "replace", "unlink", "rmdir"):
            monkeypatch.setattr(os, name, getattr(self, name))
        monkeypatch.setattr(os, "remove", self.unlink)
        for name in ("pread", "preadv"):
            monkeypatch.delattr(os, name)
        monkeypatch.setattr(system, "WINDOWS", True)
        monkeypatch.setattr(mapping, "_MOST_OPEN_FILES", float("inf"))
        monkeypatch.setattr(windows, "create_file", self.create_file)
        monkeypatch.setattr(windows, "_PAUSES", (0.001, 0.001))

    def settle(self):
        """Delete what the system would have deleted when it was closed."""
        for path in [path for path in self._doomed if not holders(path)]:
            self._doomed.remove(path)
            self._real["unlink"](path)

    def create_file(self, path, access, share, disposition=windows.OPEN_EXISTING, flags=0):
        self.settle()
        held = holders(path)
        if held and (share == windows.SHARE_NOTHING or (access & windows.DELETE and not all(held))):
            raise refusal(windows.SHARING_VIOLATION, path)
        if path in self._doomed or os.path.isdir(path):
            raise refusal(ACCESS_DENIED, path)
        creates = os.O_CREAT if disposition == windows.OPEN_ALWAYS else 0
        descriptor = os.open(path, os.O_RDONLY | creates | (SHARES_DELETE if share == windows.SHARE_ALL else 0))
        if flags & windows.DELETE_ON_CLOSE:
            self._doomed.add(path)
        return descriptor

    def replace(self, source, target):
        self.settle()
        if not all(holders(source)):
            raise refusal(windows.SHARING_VIOLATION, source)
        if holders(target) or source in self._doomed:
            raise refusal(ACCESS_DENIED, target)
        self._real["replace"](source, target)

    def rename(self, source, target):
        self.settle()
        if os.path.exists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
        self.replace(source, target)

    def unlink(self, path, **options):
        if holders(path):
            raise refusal(ACCESS_DENIED, path)
        self._real["unlink"](path, **options)

    def rmdir(self, path, **options):
        self.settle()
        self._real["rmdir"](path, **options)
