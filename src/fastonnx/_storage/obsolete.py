"""A note of the files that a save makes obsolete, by which they are removed even if it is cut short."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress

from fastonnx._storage.origin import retain
from fastonnx._storage.system import remove
from fastonnx._storage.versions import Version

_NAME = "obsolete.json"


def note_obsolete(staging: str, files: Iterable[str], models: Iterable[str]) -> None:
    """Note that `files` can go once one of the staged `models` is in place."""
    note = {"models": list(map(Version.of, models)), "files": {path: Version.of(path) for path in files}}
    with open(os.path.join(staging, _NAME), "w", encoding="ascii") as file:
        json.dump(note, file)


def remove_obsolete(staging: str, model: str) -> None:
    """Remove the noted files that have not changed, if `model` is still what the save that noted them put there."""
    try:
        with open(os.path.join(staging, _NAME), encoding="ascii") as file:
            note = json.load(file)
        files = dict(note["files"]) if list(Version.of(model)) in note["models"] else {}
    except (OSError, ValueError, KeyError, TypeError):  # There is no note, or it was being written.
        return
    retain(files)
    for path, version in files.items():
        with suppress(OSError):
            if list(Version.of(path)) == version:
                remove(path)
