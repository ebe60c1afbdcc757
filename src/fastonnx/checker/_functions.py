"""Opset imports and local functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from fastonnx._graph import (
    CycleError,
    GraphError,
    call_keys,
    canonical_domain,
    function_key,
    opset_versions,
    quote,
    walk_bodies,
)
from fastonnx._proto import FunctionProto, ModelProto
from fastonnx.checker._bodies import BodyCheck, Walk
from fastonnx.checker._operators import attribute_parameters
from fastonnx.checker._problems import MessagePath, Problem, error, repeats, warning
from fastonnx.checker._run import Run
from fastonnx.defs import find_schema, schema_version_map


def import_problems(owner: ModelProto | FunctionProto, in_force: Mapping[str, int]) -> Iterator[Problem]:
    """`in_force` is `opset_versions(owner)`."""
    known = schema_version_map()
    for opset in owner.opset_import:
        domain, version = canonical_domain(opset.domain), opset.version
        subject = f"opset {version} of {quote(domain or 'ai.onnx')}"
        if not 0 <= version < 2**31:
            yield error("opset-version-invalid", f"{subject} is out of range")
        elif version != in_force[domain]:
            yield warning("opset-import-repeated", f"{subject} is overridden by a later import of {in_force[domain]}")
        elif domain in known and version > known[domain][1]:
            yield warning("opset-version-unknown", f"{subject} is newer than {known[domain][1]}, the last one known")


def check_functions(run: Run, model: MessagePath, opsets: Mapping[str, int]) -> None:
    functions = model.message.functions
    keys = [function_key(function) for function in functions]
    for position in repeats(keys):
        problem = error("function-duplicate", "an earlier function has the same domain, name and overload")
        run.report(model.child("functions", position), problem)
    # Where the model does not import a domain, the first function that does sets its version.
    shared = dict(opsets)
    for position, function in enumerate(functions):
        for domain, version in opset_versions(function).items():
            shared.setdefault(domain, version)
        check_function_at(run, model.child("functions", position), shared)
    try:
        run.functions.call_order()
    except CycleError as cycle:
        run.report(model.child("functions", keys.index(cycle.cycle[0])), error("function-recursive", str(cycle)))
    except GraphError as failure:
        run.report(model, error("nesting-too-deep", str(failure)))


def check_function_at(run: Run, place: MessagePath, model_opsets: Mapping[str, int]) -> None:
    function: FunctionProto = place.message
    opsets, parameters = opset_versions(function), attribute_parameters(function)
    run.report_all(place, _signature_problems(function, parameters))
    run.report_all(place, import_problems(function, opsets))
    if run.opset_compatibility:
        run.report_all(place, _compatibility_problems(function, opsets, model_opsets))
    defaults = [place.child("attribute_proto", position) for position in range(len(function.attribute_proto))]
    walk = Walk(run, opsets, parameters, defaults)
    BodyCheck(walk, place).check_function()
    # A graph that the body never uses has no place in it, and sees only the inputs.
    if unplaced := [default for default in defaults if default not in walk.placed_defaults]:
        at_start = Walk(run, opsets, parameters)
        BodyCheck(at_start, place).define(list(function.input))
        for default in unplaced:
            at_start.check_default(default)


def _signature_problems(function: FunctionProto, parameters: list[str]) -> Iterator[Problem]:
    if not function.name:
        yield error("required-field-empty", "the function has no name")
    if not function.HasField("domain"):
        yield error("required-field-missing", "the function has no domain")
    for noun, names in (("outputs", list(function.output)), ("attributes", parameters)):
        for position in repeats(names):
            yield error("function-signature-invalid", f"two {noun} are named {quote(names[position])}")


def _compatibility_problems(
    function: FunctionProto, opsets: Mapping[str, int], model_opsets: Mapping[str, int]
) -> Iterator[Problem]:
    """Each operator must have the same schema under the function's opset and the model's, so that it can be inlined."""
    differing = {domain for domain, version in opsets.items() if model_opsets.get(domain, version) != version}
    seen = set()
    for body in walk_bodies(function) if differing else ():
        for domain, op_type, _ in call_keys(body):
            if domain not in differing or (domain, op_type) in seen:
                continue
            seen.add((domain, op_type))
            mine, theirs = opsets[domain], model_opsets[domain]
            if find_schema(op_type, mine, domain) is not find_schema(op_type, theirs, domain):
                message = (
                    f"the operator {quote(op_type)} differs between the function's opset {mine} of "
                    f"{quote(domain or 'ai.onnx')} and the model's, {theirs}"
                )
                problem = error("function-opset-mismatch", message, "Convert both to one opset")
                yield problem if body is function else problem._replace(severity="warning")
