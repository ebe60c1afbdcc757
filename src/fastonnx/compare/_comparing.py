"""The comparison from start to end."""

from collections.abc import Mapping

from fastonnx._proto import ModelProto
from fastonnx.compare._baseline import Baseline, Progress
from fastonnx.compare._results import Comparison, Tolerance
from fastonnx.compare._runner import ModelSource, Subject
from fastonnx.compare._runtimes import Runtime
from fastonnx.compare._samples import Inputs


def compare(
    first: ModelSource,
    second: ModelSource,
    inputs: "Inputs | None" = None,
    *,
    sizes: Mapping[str, int] | None = None,
    max_error: float | None = None,
    min_cosine: float | None = None,
    locate: bool = False,
    runtime: str | tuple[str, str] | None = None,
    runtime_optimizations: bool = True,
    progress: Progress | None = None,
) -> Comparison:
    """Run both models on the same inputs, one after the other, on the CPU. Neither is changed.

    Args:
        first: The reference: a model or its path. Seeded inputs are made to suit it.
        second: The model to judge.
        inputs: Values by input name, a .npz or .npy file, a folder of such files, a reader with `get_next`, or an
            iterable of any of those. Inputs without a value get seeded ones.
        sizes: Numbers for named dimensions of the seeded inputs.
        max_error: The relative error that a sample may have. By default, what the models' lowest precision explains.
        min_cosine: The cosine that each sample must reach. It also bounds the error, to what it implies.
        locate: Also compare the values inside the models, to find the nodes at which they drift apart.
        runtime: `fastonnx` or `onnxruntime`, or one for each model. By default ONNX Runtime, where it is installed.
        runtime_optimizations: Whether the runtime may rewrite the graphs, as it does by default.
        progress: Called with the runs that are done, and their total.

    Raises:
        CompareError: The runtime cannot load or run a model, or the inputs do not fit.
        ImportError: ONNX Runtime is asked for, and is not installed.
        ValueError: `sizes` has a negative size or a name that no input has, or a bound is out of range.
        DecodeError, OSError: A file cannot be read.
    """
    tolerance = Tolerance.asked(max_error, min_cosine)
    ours, theirs = (runtime, runtime) if runtime is None or isinstance(runtime, str) else runtime
    Runtime.of(theirs)  # A wrong one fails before the first model runs.
    report = progress or (lambda done, total: None)
    candidate = Subject.of(second, "the second model")  # Once: it may be a pipe.
    baseline = Baseline(
        candidate if first is second and not isinstance(first, ModelProto) else first,
        inputs,
        sizes=sizes,
        suiting=candidate,
        runtime=ours,
        runtime_optimizations=runtime_optimizations,
        progress=lambda done, total: report(done, 2 * total),
    )
    return baseline.judge(
        candidate,
        tolerance,
        runtime=theirs,
        locate=locate,
        progress=lambda done, total: report(total + done, 2 * total),
    )
