"""Optimising a model, with or without a check of the result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from fastonnx._graph import copy_of, expect, expect_names, opset_version
from fastonnx._proto import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, find_messages
from fastonnx.optimizer._report import Census, Report
from fastonnx.optimizer._rounds import Progress, check_names, run_rules
from fastonnx.rewrite import Rule

if TYPE_CHECKING:
    from fastonnx.compare import Inputs

Dims = Mapping[str, int | Sequence[int]]


def optimize(
    model: ModelProto,
    *,
    dims: Dims | None = None,
    opset: int | None = None,
    skip: Iterable[str] = (),
    rules: Iterable[Rule] = (),
    strip_metadata: bool = False,
) -> ModelProto:
    """A model with fewer nodes that computes the same, with the same inputs and outputs. It shares unchanged weights.

    Args:
        dims: Sizes to fix first, as for `editing.fix_dims`.
        opset: The opset to convert to first. A later one allows more fusions.
        skip: The names of rules to leave out; `list_rules` has them.
        rules: Your own, which each round takes first.
        strip_metadata: Drop what the exporter noted on nodes and values, such as stack traces. The model's own stays.

    Raises:
        ValueError: a rule in `skip` is unknown, `dims` do not fit, or the graph has a cycle.
    """
    skipped, own = _checked(skip, rules)
    return run_rules(_prepared(model, dims, opset, strip_metadata), skipped, own)[0]


def optimize_and_verify(
    model: ModelProto,
    inputs: Inputs | None = None,
    *,
    dims: Dims | None = None,
    opset: int | None = None,
    skip: Iterable[str] = (),
    rules: Iterable[Rule] = (),
    strip_metadata: bool = False,
    verify: bool = True,
    progress: Progress | None = None,
) -> Report:
    """`optimize`, with a report. Both models are run, on `inputs` as `compare` takes them, or seeded at two sizes.

    If the original cannot be run, the report says that the result is unverified.

    Raises:
        VerificationError: the results differ. It names the rule.
        CompareError: `inputs` do not fit the model.
    """
    skipped, own = _checked(skip, rules)
    prepared = _prepared(model, dims, opset, strip_metadata)
    verifier = None
    if verify:
        from fastonnx.optimizer._verifying import Verifier

        verifier = Verifier(model, prepared, inputs)
    result, counts = run_rules(prepared, skipped, own, progress)
    comparison = None
    reason: str | None = "it was not asked for"
    if verifier is not None:
        comparison = verifier.verdict(result, list(counts), lambda more: run_rules(prepared, {*skipped, *more}, own)[0])
        reason = verifier.obstacle
    return Report(result, Census.of(model), Census.of(result), dict(counts.most_common()), comparison, reason)


def _checked(skip: Iterable[str], rules: Iterable[Rule]) -> tuple[set[str], list[Rule]]:
    own = [expect(rule, "each rule", Rule) for rule in rules]
    names = expect_names(skip, "skip")
    check_names(names, own)
    return set(names), own


def _prepared(model: ModelProto, dims: Dims | None, opset: int | None, strip_metadata: bool) -> ModelProto:
    expect(model, "model", ModelProto)
    if dims:
        from fastonnx.editing import edited

        model = edited(model, dims=dims)
    if opset is not None and opset != opset_version(model):
        from fastonnx.version_converter import convert_version

        model = convert_version(model, opset)
    return _without_notes(model) if strip_metadata else model


def _without_notes(model: ModelProto) -> ModelProto:
    model = copy_of(model)
    for kind in (GraphProto, NodeProto, TensorProto, ValueInfoProto):
        for field in ("doc_string", "metadata_props"):
            for message in find_messages(model, kind, having=field):
                message.ClearField(field)
    return model
