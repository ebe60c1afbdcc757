"""Replaces a model and its data files so that, at every moment, its path holds a complete model, old or new."""

import errno
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from fastonnx._proto import Blob
from fastonnx._storage import system
from fastonnx._storage.layout import DataFile
from fastonnx._storage.locations import Folder, is_inside
from fastonnx._storage.mapped_bytes import Mapping as MappedBytes
from fastonnx._storage.obsolete import note_obsolete, remove_obsolete
from fastonnx._storage.origin import Origin, retain
from fastonnx._storage.staging import Staging
from fastonnx._storage.writing import FileWriter, Progress, errors_naming

Encode = Callable[[Mapping[DataFile, str]], Sequence[Blob]]
"""Serialises the model with its data files at the given locations."""

_OPEN_DESCRIPTORS = ("/dev/fd/", "/proc/self/fd/")


def is_stream(path: str) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, which must be written to and never replaced."""
    is_descriptor = system.standard_stream(path) is not None or path.startswith(_OPEN_DESCRIPTORS)
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


def write_file(
    path: str,
    pieces: Sequence[Blob],
    *,
    source: Origin | None = None,
    files_in_use: Callable[[], Collection[str]] = tuple,
    progress: Progress | None = None,
) -> None:
    """Replace a file that has no data files in one step, or write to a pipe or a device."""
    if is_stream(path):
        descriptor = system.standard_stream(path)
        with errors_naming(path), open(path if descriptor is None else os.dup(descriptor), "wb") as file:
            write_stream(file, pieces, source=source, progress=progress)
    else:
        with transaction(path, files_in_use) as pending:
            pending.commit(lambda _: pieces, source=source, progress=progress)


def write_stream(
    file: IO[bytes], pieces: Sequence[Blob], *, source: Origin | None = None, progress: Progress | None = None
) -> None:
    with _unchanged_inputs(pieces, source):
        FileWriter(sum(map(len, pieces)), progress).write(file, pieces)


@contextmanager
def _unchanged_inputs(pieces: Iterable[Blob], source: Origin | None) -> Iterator[None]:
    """Raise an `OSError` that names the mapped file, behind the pieces or the `source`, that has been written into."""
    inputs = dict.fromkeys(piece.buffer for piece in pieces if isinstance(piece.buffer, MappedBytes))
    inputs |= dict.fromkeys(source.mappings() if source else ())

    def check() -> None:
        for mapping in inputs:
            mapping.require_unchanged()

    check()
    try:
        yield
    except OSError:  # Writing from a truncated mapping fails as if the output were at fault.
        check()
        raise
    check()


@contextmanager
def transaction(path: str, files_in_use: Callable[[], Collection[str]] = tuple) -> Iterator["Transaction"]:
    """Hold the right to replace `path`, and clear up afterwards.

    `files_in_use` gives the real paths of the data files that the model now at `path` refers to.
    """
    folder, target = Folder.of_model(path), os.path.realpath(path)
    with ExitStack() as stack:
        with errors_naming(path):
            _check_writable(path)
            # A rename cannot cross file systems, so a symlinked model needs a staging folder at either end.
            names = {folder.path: os.path.basename(path), folder.resolved: os.path.basename(target)}
            stagings = {}
            for parent in sorted(names):
                stagings[parent] = Staging(parent, names[parent])
                stack.callback(stagings[parent].close)

        def sweep() -> None:
            for staging in stagings.values():
                with suppress(OSError):
                    if staging.files():
                        remove_obsolete(staging.path, target)
                        staging.sweep(keep=files_in_use())

        sweep()  # What a killed save left may be what fills the disk.
        stack.callback(sweep)
        yield Transaction(path, folder, stagings[folder.path], stagings[folder.resolved])


class Transaction:
    def __init__(self, path: str, folder: Folder, data_staging: Staging, model_staging: Staging) -> None:
        self.path = path
        self.folder = folder
        self._target = os.path.realpath(path)
        self._data_staging = data_staging
        self._model_staging = model_staging

    def commit(
        self,
        encode: Encode,
        files: Sequence[DataFile] = (),
        *,
        source: Origin | None = None,
        obsolete: Collection[str] = (),
        stream: IO[bytes] | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Write everything, put it in place, and then remove the `obsolete` files.

        Nothing is replaced if a mapped file that the bytes come from, or that of the model's `source`, has changed.
        If the caller has the model's file open, the model goes to that `stream` and only the data is renamed.
        """
        replaces_model = stream is None and os.path.exists(self._target) and os.path.getsize(self._target) > 0
        replaced = {file for file in files if os.path.exists(file.path)}
        durable = replaces_model or bool(replaced)
        staged = {file: self._data_staging.new_path() for file in files}

        # No order of renames keeps a model and its data matched, so an interim model points at the staged data.
        interim: Sequence[Blob] | None = None
        locations = {file: file.location for file in files}
        if replaces_model and replaced:
            relative = {file: os.path.relpath(staged[file], self.folder.path).replace(os.sep, "/") for file in replaced}
            interim = encode(locations | relative)
        final = encode(locations)
        pieces = [*(blob for file in files for _, blob in file.parts), *(interim or ()), *final]
        writer = FileWriter(sum(map(len, pieces)), progress)
        for path in [*(file.path for file in replaced), *([self._target] if replaces_model else [])]:
            system.require_replaceable(path)

        # All that can run out of space comes before the first rename.
        ready = {}
        with _unchanged_inputs(pieces, source):
            for file, path in staged.items():
                with errors_naming(file.path):
                    writer.create(path, file.parts, durable=durable)
                    ready[file] = self._ready_to_rename(path, file.path, keep=interim is not None and file in replaced)
            with errors_naming(self.path):
                interim_path = None if interim is None else self._stage_model(writer, interim, durable)
                final_path = None if stream is not None else self._stage_model(writer, final, durable)
                if obsolete:
                    note_obsolete(self._data_staging.path, obsolete, filter(None, (interim_path, final_path)))
                if stream is not None:
                    writer.write(stream, final)

        with errors_naming(self.path):
            retain({*(file.path for file in files), *obsolete})
            _install_data({ready[file]: file.path for file in files if file not in replaced}, durable)
            if interim_path:
                _sync_folders([self._data_staging.path, self.folder.path])
                self._install_model(interim_path, durable)
            _install_data({ready[file]: file.path for file in files if file in replaced}, durable)
            if final_path:
                self._install_model(final_path, durable)
        remove_obsolete(self._data_staging.path, self._target)
        with suppress(OSError):  # The save has succeeded, whatever is left over.
            self._data_staging.sweep()

    def _ready_to_rename(self, staged: str, target: str, *, keep: bool) -> str:
        """A path with the staged contents that can be renamed to `target`. With `keep`, it is a second one."""
        os.makedirs(os.path.dirname(target), exist_ok=True)
        staging = self._data_staging if is_inside(target, self.folder.path) else self._model_staging
        if staging is self._data_staging and not keep:
            return staged
        twin = staging.new_path()
        try:
            os.link(staged, twin)
        except OSError:  # FAT and some network file systems have no hard links.
            _copy(staged, twin)
        return twin

    def _stage_model(self, writer: FileWriter, pieces: Sequence[Blob], durable: bool) -> str:
        path = self._model_staging.new_path()
        writer.create(path, ((None, piece) for piece in pieces), durable=durable, like=_status(self._target))
        return path

    def _install_model(self, staged: str, durable: bool) -> None:
        old = _status(self._target)
        if old is not None and old.st_size == 0 and old.st_nlink == 1:
            # There is no model to protect, and whoever made the file with tempfile may read through their handle.
            try:
                _copy(staged, self._target)
            except BaseException:
                os.truncate(self._target, 0)
                raise
            os.unlink(staged)
            return
        system.replace(staged, self._target)
        if durable:
            _sync_folders([self.folder.resolved])


def _install_data(targets: Mapping[str, str], durable: bool) -> None:
    for source, target in targets.items():
        system.replace(source, target)
    if durable:
        _sync_folders(map(os.path.dirname, targets.values()))


def _check_writable(path: str) -> None:
    """A rename ignores the permissions of the file that it replaces. Its owner's wish still counts."""
    with suppress(FileNotFoundError):
        os.stat(path)
        if not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    if not os.path.basename(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _copy(source: str, target: str) -> None:
    import shutil

    shutil.copyfile(source, target)
    with open(target, "r+b") as file:
        system.flush_to_disk(file.fileno())


def _sync_folders(folders: Iterable[str]) -> None:
    """Make renames reach the disk in the order in which they were made, where the file system can."""
    for folder in set(folders):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                system.flush_to_disk(descriptor)
            finally:
                os.close(descriptor)
