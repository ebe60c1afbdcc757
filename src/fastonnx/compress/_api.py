"""The library call: from one file to another."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable
from typing import Literal

from fastonnx._foreign import refuse_foreign
from fastonnx._graph import GraphError, opset_version, printable, quote, root_bodies, sort_topologically
from fastonnx._limits import MAX_BLOCK_SIZE
from fastonnx._proto import ModelProto
from fastonnx._storage import Progress
from fastonnx.analysis import Exclusion
from fastonnx.checker import diagnose
from fastonnx.compare import Inputs, Tolerance, read_samples
from fastonnx.compress._files import Path, Source, Target, expected_size
from fastonnx.compress._report import CompressError, ConvertedTensor, Report
from fastonnx.compress._rounding import Job
from fastonnx.compress._weights import ELEMENTS
from fastonnx.compress._workflow import Options, Workflow
from fastonnx.graph import Model

# The checker's findings that leave a node without a meaning. A model with any other may still run.
_MALFORMED = frozenset(
    (
        *("attribute-value-invalid", "function-call-mismatch", "function-recursive", "graph-output-not-produced"),
        *("input-not-defined", "node-empty", "node-schema-mismatch"),
    )
)


def compress(
    source: Path | ModelProto,
    target: Path | None = None,
    to: Literal["fp16", "int8", "int4", "fp8"] = "int8",
    *,
    calibration: Inputs | None = None,
    weights_only: bool = False,
    max_error: float | None = None,
    verify: bool = True,
    block_size: int | None = None,
    exclude: Iterable[str] = (),
    convert_io: bool = False,
    external_data: bool | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Write a smaller form of a model, in standard operators and within an error budget.

    The result is run beside the original. If it is too far off, the weights that do the harm get a higher precision.
    The source is never changed, and the target appears whole or not at all.

    Args:
        source: The model, or its path.
        target: The file to write. A dry run needs none.
        to: `fp16` converts weights and computation; the others quantise weights.
        calibration: Real inputs: a .npz file or a folder of them, an iterable of feeds, or a reader with `get_next`.
            They guide the rounding, and a part is held out for the verdict. With them, int8 quantises activations too.
        weights_only: Leave the activations in float.
        max_error: The budget, as `compare` measures it. By default, `compare`'s tolerance for the format.
        verify: If false, the result is not run, and there is no budget.
        block_size: How many weights share a scale. By default int8 and fp8 have one scale for each channel, and int4
            has blocks of 16 in matrices and kernels and of 32 in embedding tables.
        exclude: Names or shell patterns of nodes and initializers to keep as they are. An unnamed node goes by its
            first output. A node's subgraphs, and the functions that it calls, are kept with it.
        convert_io: With `fp16`, make the model's float inputs and outputs float16 too.
        external_data: Whether the weights go to `<target>.data`. By default they do if the source has external data.
        dry_run: Plan only: run nothing, convert no weights and write nothing.
        progress: Called with the work that is done and its total, which is the model's size in bytes.

    Raises:
        BudgetError: Too little can be converted within the budget. It is a `CompressError`.
        CompareError: A sample does not fit the model, or is not finite.
        CompressError: There is nothing to convert, a node is malformed, a weight holds NaN, or the target would
            replace a source file.
        ConvertError: The model cannot be raised to the opset that the result needs.
        OSError: A file cannot be read or written.
        ValueError: An argument or a tensor is invalid.
    """
    refuse_foreign(source)
    _check_options(to, block_size, convert_io)
    if weights_only and to == "fp16":
        raise ValueError("fp16 converts the computation too, so it has no weights-only form")
    tolerance = Tolerance.asked(max_error)
    if tolerance and not verify:
        raise ValueError("a result that is not verified has no budget: give max_error or verify=False, not both")
    if target is None and not dry_run:
        raise ValueError("compress needs a target, unless dry_run is set")
    patterns = [exclude] if isinstance(exclude, str) else list(exclude)
    opened = Source(source)
    if target is not None:
        if os.path.isdir(target):  # Saving would say so too, but only after all the work.
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(target))
        opened.protect_from(os.fspath(target))
    output = None if dry_run or target is None else Target(os.fspath(target))
    try:
        _check_model(opened.model)
        unmatched = Exclusion(Model(opened.model), patterns).unmatched if patterns else []
        samples = None if calibration is None else read_samples(opened.model, calibration, finite=True)
        options = Options(to, block_size, patterns, convert_io, weights_only, tolerance, verify)
        workflow = Workflow(opened, output, options, samples, progress)
        outcome = workflow.run()
    except CompressError as error:
        error.args = (f"cannot compress {opened.name} to {to}: {error}",)
        raise
    except GraphError as error:
        raise CompressError(f"cannot compress {opened.name} to {to}: {error}") from None
    external = opened.has_external_data if external_data is None else external_data
    result, converted = outcome.result, outcome.converted
    bytes_after = (
        output.write(result, external, workflow.meter.stage("writing")) if output else expected_size(result, external)
    )
    warnings = [f"no node or tensor matches the excluded pattern {quote(pattern)}" for pattern in unmatched]
    if bytes_after >= opened.nbytes:
        warnings.append("the result is no smaller, because little of this model is weights that can be converted")
    if verify and output and outcome.unverified:
        warnings.append(f"the result is unverified: {outcome.unverified}")
    return Report(
        to=to,
        dry_run=dry_run,
        bytes_before=opened.nbytes,
        bytes_after=bytes_after,
        opset_before=opset_version(opened.model),
        opset_after=opset_version(result),
        tensors=[_describe(job, dry_run) for job in converted.jobs],
        kept=converted.kept,
        warnings=warnings + workflow.warnings + converted.warnings,
        comparison=outcome.comparison,
        unverified=outcome.unverified,
        raised=list(outcome.raised),
        calibration_samples=len(workflow.calibrating or ()),
        integer_nodes=list(converted.integer_nodes),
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


def _check_model(message: ModelProto) -> None:
    if message.training_info:
        raise CompressError("it has training graphs, which need the weights as they are. Clear training_info first.")
    for body in root_bodies(message):
        sort_topologically(body)
    for problem in diagnose(message, check_external_data_files=False):
        if problem.severity == "error" and problem.code in _MALFORMED:
            raise CompressError(str(problem))


def _describe(job: Job, dry_run: bool) -> ConvertedTensor:
    weight, size = job.weight, sum(section.nbytes for section in job.sections)
    error = None if dry_run else job.loss.relative
    return ConvertedTensor(printable(weight.name), weight.shape, job.description, weight.nbytes, size, error)
