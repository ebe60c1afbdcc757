import errno
import os
import sys

import pytest

from fastonnx._storage import system

fcntl = pytest.importorskip("fcntl")
F_FULLFSYNC = 51


@pytest.mark.parametrize(("is_supported", "expected"), [(True, [F_FULLFSYNC]), (False, [F_FULLFSYNC, "fsync"])])
def test_macos_is_asked_to_flush_the_drives_cache_where_it_can(monkeypatch, is_supported, expected):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, os.strerror(errno.ENOTSUP))

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    system.flush_to_disk(1)
    assert calls == expected
