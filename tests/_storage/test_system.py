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


def test_reserving_changes_no_size_and_passes_over_a_file_that_refuses(tmp_path):
    with open(tmp_path / "data", "wb") as file:
        system.reserve(file.fileno(), 0, 2**20)
        assert os.fstat(file.fileno()).st_size == 0
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as pipe:
        system.reserve(writing, 0, 2**20)
        pipe.write(b"x")
        assert source.read(1) == b"x"
