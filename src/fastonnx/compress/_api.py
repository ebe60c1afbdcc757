"""The library call: from one file to another."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Sequence
from typing import Literal

from fastonnx._foreign import refuse_foreign
from fastonnx._graph import (
    FIRST_IR_WITH_DEFAULTS,
    GraphError,
    copy_of,
    opset_version,
    printable,
    quote,
    root_bodies,
    sort_topologically,
)
from fastonnx._io import (
    DEFAULT_THRESHOLD,
    WeightLayout,
    choose_format,
    load_model,
    movable_weights,
    references_in,
    write_model,
)
from fastonnx._limits import MAX_BLOCK_SIZE, MAX_PROTOBUF_BYTES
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
from fastonnx.analysis import Exclusion
from fastonnx.checker import diagnose
from fastonnx.compress._float16 import to_float16
from fastonnx.compress._report import CompressError, ConvertedTensor, Report
from fastonnx.compress._rounding import Job, run_jobs, skip_jobs
from fastonnx.compress._weights import ELEMENTS, quantize
from fastonnx.graph import Model, remove_dead

_Path = str | os.PathLike[str]
_REFERENCE_BYTES = 64  # About what a tensor's location, offset and length take.
# The checker's findings that leave a node without a meaning. A model with any other may still run.
_MALFORMED = frozenset(
    (
        *("attribute-value-invalid", "function-call-mismatch", "function-recursive", "graph-output-not-produced"),
        *("input-not-defined", "node-empty", "node-schema-mismatch"),
    )
)


def compress(
    source: _Path | ModelProto,
    target: _Path | None = None,
    to: Literal["fp16", "int8", "int4", "fp8"] = "int8",
    *,
    block_size: int | None = None,
    exclude: Iterable[str] = (),
    convert_io: bool = False,
    external_data: bool | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Write a smaller form of a model, in standard operators and in constant memory.

    The source is never changed, and the target appears whole or not at all.

    Args:
        source: The model, or its path.
        target: The file to write. A dry run needs none.
        to: `fp16` converts weights and computation; the others quantise weights only.
        block_size: How many weights share a scale. By default int8 and fp8 have one scale for each channel, and int4
            has blocks of 16 in matrices and kernels and of 32 in embedding tables.
        exclude: Names or shell patterns of nodes and initializers to keep as they are. An unnamed node goes by its
            first output. A node's subgraphs, and the functions that it calls, are kept with it.
        convert_io: With `fp16`, make the model's float inputs and outputs float16 too.
        external_data: Whether the weights go to `<target>.data`. By default they do if the source has external data.
        dry_run: Plan only: convert no weights and write nothing.
        progress: Called with the bytes handled so far and the total.

    Raises:
        CompressError: There is nothing to convert, a node is malformed, a weight holds NaN, or the target would
            replace a source file.
        ConvertError: The model cannot be raised to the opset that the result needs.
        OSError: A file cannot be read or written.
        ValueError: An argument or a tensor is invalid.
    """
    refuse_foreign(source)
    _check_options(to, block_size, convert_io)
    if target is None and not dry_run:
        raise ValueError("compress needs a target, unless dry_run is set")
    patterns = [exclude] if isinstance(exclude, str) else list(exclude)
    opened = _Source(source)
    path = None if target is None else os.fspath(target)
    if path is not None:
        if os.path.isdir(path):  # Saving would say so too, but only after all the work.
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        opened.protect_from(path)
    opset_before = opset_version(opened.model)
    output = None if dry_run or path is None else _Output(path, opened.nbytes, progress)
    run = output.run if output else skip_jobs
    try:
        model = _open(opened.model)
        unmatched = Exclusion(model, patterns).unmatched
        _remove_unused(model)
        if to == "fp16":
            converted = to_float16(model, patterns, convert_io, run)
        else:
            converted = quantize(model, ELEMENTS[to], block_size, patterns, run)
        _remove_unused(converted.model)
        result = converted.model.to_proto()
    except (CompressError, GraphError) as error:
        raise CompressError(f"cannot compress {opened.name} to {to}: {error}") from None
    external = opened.has_external_data if external_data is None else external_data
    bytes_after = output.write(result, external) if output else _expected_size(result, external)
    warnings = [f"no node or tensor matches the excluded pattern {quote(pattern)}" for pattern in unmatched]
    if bytes_after >= opened.nbytes:
        warnings.append("the result is no smaller, because little of this model is weights that can be converted")
    return Report(
        to=to,
        dry_run=dry_run,
        bytes_before=opened.nbytes,
        bytes_after=bytes_after,
        opset_before=opset_before,
        opset_after=opset_version(result),
        tensors=[_describe(job, dry_run) for job in converted.jobs],
        kept=converted.kept,
        warnings=warnings + converted.warnings,
    )


def _check_options(to: str, block_size: int | None, convert_io: bool) -> None:
    if to != "fp16" and to not in ELEMENTS:
        raise ValueError(f"cannot compress to {to!r}: choose fp16, int8, int4 or fp8")
    if convert_io and to != "fp16":
        raise ValueError(f"only fp16 can convert the inputs and outputs; {to} changes weights alone")
    if block_size is not None and to == "fp16":
        raise ValueError("fp16 has no scales, so it takes no block size")
    if block_size is not None and not (isinstance(block_size, int) and 2 <= block_size <= MAX_BLOCK_SIZE):
        raise ValueError(f"the block size must be a whole number from 2 to {MAX_BLOCK_SIZE:,}, not {block_size!r}")


def _open(message: ModelProto) -> Model:
    if message.training_info:
        raise CompressError("it has training graphs, which need the weights as they are. Clear training_info first.")
    for body in root_bodies(message):
        sort_topologically(body)
    for problem in diagnose(message, check_external_data_files=False):
        if problem.severity == "error" and problem.code in _MALFORMED:
            raise CompressError(str(problem))
    model = Model(message)
    model.ir_version = max(model.ir_version, FIRST_IR_WITH_DEFAULTS)  # Before it, initializers are listed as inputs.
    return model


def _remove_unused(model: Model) -> None:
    for root in model.roots:
        remove_dead(root)


def _expected_size(model: ModelProto, external: bool) -> int:
    size, data_size = model.ByteSize(), 0
    for tensor in movable_weights(model) if external or size > MAX_PROTOBUF_BYTES else ():
        if (length := field_length(tensor, "raw_data")) >= DEFAULT_THRESHOLD:
            size += _REFERENCE_BYTES - length
            data_size = next_offset(data_size, length) + length
    return size + data_size


def _describe(job: Job, dry_run: bool) -> ConvertedTensor:
    weight, size = job.weight, sum(section.nbytes for section in job.sections)
    error = None if dry_run else job.loss.relative
    return ConvertedTensor(printable(weight.name), weight.shape, job.description, weight.nbytes, size, error)


class _Source:
    """A copy of the model to work on, with its weights left on disk."""

    def __init__(self, source: _Path | ModelProto) -> None:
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


class _Output:
    """Converts the tensors and then writes the model, as one job for the progress callback."""

    def __init__(self, path: str, source_bytes: int, progress: Progress | None) -> None:
        self._path, self._progress = path, progress
        self._to_convert, self._converted, self._to_write = 0, 0, source_bytes

    def run(self, jobs: Sequence[Job]) -> None:
        if not self._to_convert:  # Later runs are of a few tensors, and must not make the total grow.
            self._to_convert = sum(job.weight.nbytes for job in jobs)
            new_bytes = sum(section.nbytes for job in jobs for section in job.sections)
            self._to_write = max(self._to_write - self._to_convert, 0) + new_bytes
        # The temporary folder may be in memory, so the converted tensors wait beside the target.
        folder = None if is_stream(self._path) else os.path.dirname(os.path.realpath(self._path))
        with errors_naming(self._path):
            run_jobs(jobs, folder, self._advance)

    def write(self, model: ModelProto, external: bool) -> int:
        """Returns the size of the files."""
        path = self._path
        write_model(model, path, None, WeightLayout(external, all_weights=True), self._written)
        if is_stream(path):
            return model.ByteSize()
        return sum(map(os.path.getsize, [path, *references_in(path, choose_format(None, path))]))

    def _advance(self, count: int) -> None:
        self._converted = min(self._converted + count, self._to_convert)
        self._report(self._converted)

    def _written(self, done: int, total: int) -> None:
        self._report(self._to_convert + self._to_write * done // max(total, 1))

    def _report(self, done: int) -> None:
        if self._progress:
            self._progress(done, self._to_convert + self._to_write)
