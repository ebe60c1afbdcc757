"""Decides which file a tensor's `location` means, and whether it may be read or written."""

import os
import posixpath
import stat
from typing import NamedTuple

from fastonnx._storage.errors import INVALID_LOCATION, data_error, quoted


class Folder(NamedTuple):
    """The folder that locations are relative to. Both paths are free of symlinks."""

    path: str
    resolved: str
    """The folder of the resolved model file. It differs if the model is a symlink, as in the Hugging Face cache."""

    @classmethod
    def of_model(cls, path: str) -> "Folder":
        return cls(os.path.realpath(os.path.dirname(path)), os.path.dirname(os.path.realpath(path)))

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "Folder":
        real = os.path.realpath(os.fsdecode(path))
        return cls(real, real)

    def resolve(self, location: str, tensor_name: str | None = None) -> str:
        """The real path of the data file at `location`, which is a regular file or does not exist.

        Raises `ExternalDataError` if the location is not allowed.
        """
        check_location(location, tensor_name)
        real = os.path.realpath(os.path.join(self.path, os.path.normpath(location)))
        if os.path.realpath(real) != real:  # realpath gives up at a loop of links and leaves the rest unresolved.
            problem = "is a loop of symlinks"
        elif not any(is_inside(real, folder) for folder in (self.path, self.resolved, *_hub_stores(self.path))):
            problem = f"is a symlink to {quoted(real)}, outside the model's folder"
        elif os.path.lexists(real) and not stat.S_ISREG(os.lstat(real).st_mode):
            problem = "is not a regular file"
        else:
            return real
        raise data_error(tensor_name, f"the data file {quoted(location)} in {self.path} {problem}", INVALID_LOCATION)


def _hub_stores(folder: str) -> list[str]:
    """Where the files of a snapshot in the Hugging Face cache are kept: with its repository, or in a shared store."""
    repository, found, _ = folder.rpartition(f"{os.sep}snapshots{os.sep}")
    cache, name = os.path.split(repository)
    if not found or not name.startswith("models--"):
        return []
    return [os.path.join(repository, "blobs"), os.path.join(cache, "blobs")]


def check_location(location: str, tensor_name: str | None = None) -> None:
    """Raise `ExternalDataError` if the text alone rules `location` out, on any platform."""
    portable = posixpath.normpath(location.replace("\\", "/"))  # Windows reads both kinds of slash.
    if not location or "\0" in location or portable == "." or location.endswith(("/", "\\")):
        problem = "is not a file name"
    elif portable.startswith("/") or portable[1:3] == ":/" or os.path.splitdrive(location)[0]:
        problem = "is an absolute path; it must be relative to the model's folder"
    elif portable.partition("/")[0] == "..":
        problem = "is outside the model's folder"
    else:
        return
    raise data_error(tensor_name, f"the location {quoted(location)} {problem}", INVALID_LOCATION)


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))
