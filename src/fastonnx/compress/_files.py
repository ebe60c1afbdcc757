"""The file that is read, and the one that is written."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from fastonnx._graph import copy_of
from fastonnx._io import (
    DEFAULT_THRESHOLD,
    WeightLayout,
    choose_format,
    load_model,
    movable_weights,
    references_in,
    write_model,
)
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import ModelProto, field_length
from fastonnx._storage import (
    DataFiles,
    Progress,
    embed,
    errors_naming,
    external_tensors,
    fetch,
    file_origin,
    is_stream,
    next_offset,
    same_file,
)
from fastonnx.compress._report import CompressError
from fastonnx.compress._rounding import Job, run_jobs

Path = str | os.PathLike[str]
_REFERENCE_BYTES = 64  # About what a tensor's location, offset and length take.


class Source:
    """A copy of the model to work on, with its weights left on disk."""

    def __init__(self, source: Path | ModelProto) -> None:
        if isinstance(source, ModelProto):
            self.name, self.model = "the model", copy_of(source)
        else:
            self.name, self.model = os.fspath(source), load_model(source, load_external_data=False, mmap=True)
        tensors = [tensor for tensor in external_tensors(self.model) if not tensor.HasField("raw_data")]
        self.has_external_data = bool(tensors)
        extents = list(map(DataFiles().locate, tensors))
        self._files = {extent.file for extent in extents if isinstance(extent.file, str)}
        if not isinstance(source, ModelProto) and os.path.isfile(source):
            self.nbytes = sum(map(os.path.getsize, [source, *self._files]))
        else:
            self.nbytes = self.model.ByteSize() + sum(stop - start for _, start, stop in set(extents))
        self.runnable: ModelProto | str = self.model
        """What to run for the original's results: its file, if that can be read again."""
        if not isinstance(source, ModelProto) and os.path.isfile(source):
            self.runnable = self.name
        if origin := file_origin(source if isinstance(source, ModelProto) else self.model):
            self._files.add(origin.path)
        for tensor, data in zip(tensors, fetch(extents, mapped=True), strict=True):
            embed(tensor, data)

    def protect_from(self, target: str) -> None:
        for path in filter(os.path.isfile, [target, f"{target}.data"]):
            if any(same_file(path, file) for file in self._files):
                raise CompressError(
                    f"{path} holds the model that is being read, and compression cannot be undone. "
                    "Choose another name for the output."
                )


class Target:
    def __init__(self, path: str) -> None:
        self._path = path
        # The temporary folder may be in memory, so the converted tensors wait beside the target.
        self._folder = None if is_stream(path) else os.path.dirname(os.path.realpath(path))

    def run(self, jobs: Sequence[Job], advance: Callable[[int], object]) -> None:
        with errors_naming(self._path):
            run_jobs(jobs, self._folder, advance)

    def write(self, model: ModelProto, external: bool, progress: Progress) -> int:
        """Returns the size of the files."""
        path = self._path
        write_model(model, path, None, WeightLayout(external, all_weights=True), progress)
        if is_stream(path):
            return model.ByteSize()
        return sum(map(os.path.getsize, [path, *references_in(path, choose_format(None, path))]))


def expected_size(model: ModelProto, external: bool) -> int:
    size, data_size = model.ByteSize(), 0
    for tensor in movable_weights(model) if external or size > MAX_PROTOBUF_BYTES else ():
        if (length := field_length(tensor, "raw_data")) >= DEFAULT_THRESHOLD:
            size += _REFERENCE_BYTES - length
            data_size = next_offset(data_size, length) + length
    return size + data_size
