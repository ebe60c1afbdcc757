"""If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fastonnx._element_types import BOOL, INT64
from fastonnx._graph import output_names
from fastonnx._limits import MAX_LOOP_NESTING, MAX_LOOP_PASSES
from fastonnx._proto import GraphProto
from fastonnx._symbolic import (
    UNKNOWN,
    UNTYPED,
    Contradiction,
    Dim,
    Formula,
    OptionalOf,
    SequenceOf,
    Tensor,
    Type,
    at_least,
    differ,
    empty_axes_count,
    maximum,
    minimum,
    normalize_axis,
    same_dim,
    symbol_name,
    union,
    without_shapes,
)
from fastonnx.shape_inference._engine.counters import integer_in, margins, trips_until_spent
from fastonnx.shape_inference._engine.declared import declared_in, reconcile
from fastonnx.shape_inference._engine.fresh import Source
from fastonnx.shape_inference._engine.operations import Operation
from fastonnx.shape_inference._engine.scope import InferredBody
from fastonnx.shape_inference._engine.state import RunState, Task
from fastonnx.shape_inference._rules._elements import as_stored, choose, select
from fastonnx.shape_inference._rules._registry import Inputs, Outputs, Rule

_NO_LIMIT = 2**31 - 1  # Exporters give a while loop this trip count, or a larger one.


class _Site(NamedTuple):
    """The node being inferred."""

    run: RunState
    scope: InferredBody
    position: int
    inputs: Inputs
    output_count: int
    mark: int  # Symbols made since this `count` belong to its subgraphs.

    def enter(self, attribute: str, graph: GraphProto, inputs: Sequence[Type]) -> InferredBody:
        child = self.scope.subgraph(self.position, attribute, graph)
        self.run.enter_subgraph(child, inputs)
        return child

    def expect_outputs(self, attribute: str, graph: GraphProto, extra: int = 0) -> None:
        if len(graph.output) != self.output_count + extra:
            cause = f"its {attribute} has {len(graph.output)} outputs, but must have {self.output_count + extra}"
            raise Contradiction("subgraph-outputs", cause)

    def outside(self, known: Type) -> Type:
        """A type from inside a body, without the symbols that stand for another size on each trip."""
        return self.run.symbols.forget_since(self.mark, known)

    def given(self, start: int) -> list[Type]:
        """The inputs from this one on, none of which is optional."""
        given = [known for known in self.inputs[start:] if known is not None]
        if len(given) < len(self.inputs) - start:
            raise Contradiction("input-missing", f"input number {self.inputs.index(None, start)} is missing")
        return given

    def tensor(self, index: int) -> Tensor | None:
        known = self.inputs[index] if index < len(self.inputs) else None
        return None if known is None else _tensor(known, f"input {{{index}}}")


def _tensor(known: Type, what: str) -> Tensor:
    if known is UNTYPED:
        return Tensor()
    if not isinstance(known, Tensor):
        raise Contradiction("type-constraint", f"{what} has type {known}, but must be a tensor")
    return known


def _either(first: Type, second: Type, what: str) -> Type:
    try:
        return union(first, second)
    except Contradiction as failure:
        raise Contradiction(failure.code, f"{what} have the types {first} and {second}") from None


def _if(site: _Site, *, then_branch: GraphProto, else_branch: GraphProto) -> Task[Outputs]:
    condition = site.tensor(0) or Tensor()
    if isinstance(condition.size, int) and condition.size != 1:
        raise Contradiction("rank", f"the condition {{0}} has {condition.size} elements, but must have one")
    taken = condition.scalar
    branches = []
    for attribute, graph, skipped_on in (("then_branch", then_branch, 0), ("else_branch", else_branch, 1)):
        site.expect_outputs(attribute, graph)
        branch = site.enter(attribute, graph, ())
        branch.reachable = taken != skipped_on
        yield branch
        branches.append(branch.outputs)
    outputs = []
    for index, (yes, no) in enumerate(zip(*branches, strict=True)):
        common = _either(yes, no, f"the branches' outputs number {index}")
        if isinstance(taken, int):
            chosen = yes if taken else no
            outputs.append(common if chosen is UNTYPED else chosen)
        else:
            outputs.append(_selected(taken, site.outside(yes), site.outside(no), common))
    return tuple(outputs)


def _selected(condition: Formula, yes: Type, no: Type, common: Type) -> Type:
    """If the condition is a formula over sizes, so is each size and element in which the branches differ."""
    if not (isinstance(yes, Tensor) and isinstance(no, Tensor) and isinstance(common, Tensor)):
        return common
    if condition is UNKNOWN or common.dims is None:
        return common
    if yes.value and no.value and yes.dims == no.dims:
        return common.with_value([choose(condition, a, b) for a, b in zip(yes.value, no.value, strict=True)])
    if not common.has_unnamed:
        return common
    return common.with_shape(*[select(condition, a, b) for a, b in zip(yes.shape, no.shape, strict=True)])


def _iterate(
    site: _Site, initial: list[Type], enter: Callable[[list[Type]], InferredBody]
) -> Task[tuple[InferredBody, list[Type]]]:
    """Widens the carried types until they hold on every trip."""
    states = initial
    passes = MAX_LOOP_PASSES if site.scope.loops < MAX_LOOP_NESTING else 0
    while True:
        if passes == 0:
            states = [without_shapes(state) for state in states]
        scope = enter(states)
        yield scope
        results = map(_rewrapped, scope.outputs[1:], states)
        widened = [
            _either(state, site.outside(result), f"the start and the next value of carried value number {index}")
            for index, (state, result) in enumerate(zip(states, results, strict=False))
        ]
        if widened == states or passes == 0:
            return scope, widened
        states, passes = widened, passes - 1


def _rewrapped(result: Type, state: Type) -> Type:
    """A body may return a plain value for one that is carried as an optional."""
    plain = isinstance(state, OptionalOf) and result is not UNTYPED and not isinstance(result, OptionalOf)
    return OptionalOf(result, True) if plain else result


def _completed(known: Type, declared: Type) -> Type:
    """`known` with its gaps filled, if the two agree."""
    with suppress(Contradiction):
        return reconcile(known, declared, lambda _: False)
    return known


def _loop(site: _Site, *, body: GraphProto) -> Task[Outputs]:
    site.expect_outputs("body", body, extra=1)
    formal = declared_in(body, "input")
    given = site.given(2)
    if len(formal) < len(given) + 2 or site.output_count < len(given):
        cause = (
            f"it carries {len(given)} values, but has {site.output_count} outputs and a body of {len(formal)} inputs"
        )
        raise Contradiction("subgraph-inputs", cause)
    limit, condition = site.tensor(0), site.tensor(1)
    for single, what in ((limit, "the trip count {0}"), (condition, "the condition {1}")):
        if single is not None and differ(single.size, 1):
            raise Contradiction("not-scalar", f"{what} has {single.size} elements, but must have one")
    _check_condition_rank(site, condition, formal[1][1])
    counter = Tensor(INT64.number, _single(formal[0][1]))
    running = Tensor(BOOL.number, () if condition and condition.dims == () else _single(formal[1][1]), [1])

    def enter(states: list[Type], trip: Dim = UNKNOWN) -> InferredBody:
        scope = site.scope.subgraph(site.position, "body", body)
        scope.loops += 1
        counted = [_with_named_length(site, state) for state in states]
        site.run.enter_subgraph(scope, [counter.with_value([trip]), running, *counted], as_given=len(states))
        return scope

    # A body often declares the shapes of its first trip only, so they count for no more than that.
    initial = [_completed(known, declared) for known, (_, declared) in zip(given, formal[2:], strict=False)]
    scope, states = yield from _iterate(site, initial, enter)

    trips: Dim = UNKNOWN
    if limit is not None and _tensor(scope.outputs[0], "the body's condition").scalar == 1:
        trips = maximum(limit.scalar, 0) * (1 if condition is None else condition.scalar)
    # Without a condition input, runtimes differ on whether the body's is heeded.
    may_count = trips is UNKNOWN and condition is not None and condition.scalar is not UNKNOWN
    steps, counted = yield from _count(site, scope, initial, states, enter, may_count)
    if may_count and condition is not None:
        if limit is not None and not at_least(limit.scalar, _NO_LIMIT):
            counted = minimum(counted, maximum(limit.scalar, 0))
        trips = select(condition.scalar, counted, 0)
    scope.trips = trips
    finals = [
        _grown(site, state, start, scope.lookup(name) or UNTYPED, result, trips)
        for state, start, (name, _), result in zip(states, initial, formal[2:], scope.outputs[1:], strict=False)
    ]
    for index, step in steps.items():
        final = _tensor(finals[index], "a counter")
        finals[index] = final.with_value([as_stored(integer_in(initial[index]) + trips * step, final.elem_type)])
    if at_least(trips, 1):
        finals = [_completed(final, site.outside(last)) for final, last in zip(finals, scope.outputs[1:], strict=False)]
    return (*finals, *[_stacked(site, row, 0, trips) for row in scope.outputs[1 + len(given) :]])


def _check_condition_rank(site: _Site, condition: Tensor | None, declared: Type) -> None:
    """Runtimes take a list of one for the scalar that the body declares, so the shapes are inferred all the same."""
    if condition and condition.dims and isinstance(declared, Tensor) and declared.dims == ():
        failure = Contradiction("given-rank", f"the condition {{1}} is {condition}, but the body takes a scalar")
        if site.scope.operators.options.check_type:
            site.run.note(site.scope, site.position, failure)


def _count(
    site: _Site,
    scope: InferredBody,
    initial: list[Type],
    states: list[Type],
    enter: Callable[..., InferredBody],
    wanted: bool,
) -> Task[tuple[dict[int, Dim], Dim]]:
    """What each carried counter gains on a trip, and after how many trips the body stops, if that is `wanted`.

    It infers the body again with a symbol for each. A symbol is not negative, so neither a start nor a gain may be.
    """
    symbols = site.run.symbols
    counters = [
        index
        for index, (start, state) in enumerate(zip(initial, states, strict=False))
        if at_least(integer_in(start), 0) and isinstance(state, Tensor) and state.size == 1 and state.value is None
    ]
    if site.scope.loops >= MAX_LOOP_NESTING or not site.output_count or not (counters or wanted):
        return {}, UNKNOWN
    source = Source(site.scope, site.position, site.scope.rows[site.position][1][0])
    trip = symbols.new(source)
    for _ in range(2):  # Once more without the integers that turn out not to count.
        named = {index: symbols.new(source) for index in counters}
        marked = [_tensor(x, "a counter").with_value([named[i]]) if i in named else x for i, x in enumerate(states)]
        probe = enter(marked, trip)
        yield probe
        site.scope.children[site.position]["body"] = scope  # Its types hold without the symbols.
        steps = {index: integer_in(probe.outputs[1 + index]) - name for index, name in named.items()}
        counters = [i for i, step in steps.items() if at_least(step, 0) and not symbols.made_since(site.mark, step)]
        if len(counters) == len(steps):
            break
    else:
        return {}, UNKNOWN

    def at_trip(number: Dim) -> dict[str, Dim]:
        values = {named[index]: integer_in(initial[index]) + number * step for index, step in steps.items()}
        return {symbol_name(name) or "": value for name, value in {**values, trip: number}.items()}

    found = margins(probe, output_names(probe.body)[0]) or []
    return steps, trips_until_spent(found, at_trip, trip, lambda dim: symbols.made_since(site.mark, dim))


def _single(declared: Type) -> tuple[int, ...]:
    """Runtimes give the trip number, and a condition that is not a scalar, the rank that the body declares."""
    return (1,) if isinstance(declared, Tensor) and declared.dims is not None and len(declared.dims) == 1 else ()


def _with_named_length(site: _Site, state: Type) -> Type:
    if isinstance(state, SequenceOf) and state.length is UNKNOWN:
        output = site.scope.rows[site.position][1][0]
        return SequenceOf(state.element, site.run.symbols.new(Source(site.scope, site.position, output)))
    return state


def _grown(site: _Site, state: Type, start: Type, before: Type, after: Type, trips: Dim) -> Type:
    """The final type of a carried value: a size that gains the same amount on each trip is still a formula."""

    def final(common: Dim, first: Dim, old: Dim, new: Dim) -> Dim:
        if common is not UNKNOWN:
            return common
        return UNKNOWN if site.run.symbols.made_since(site.mark, new - old) else first + trips * (new - old)

    if isinstance(state, OptionalOf) and after is not UNTYPED and not isinstance(after, OptionalOf):
        return state.element
    types = (state, start, before, after)
    tensors = [known.dims for known in types if isinstance(known, Tensor) and known.dims is not None]
    if isinstance(state, Tensor) and state.has_unnamed and len(tensors) == len(types):
        return state.with_shape(*map(final, *tensors))
    lengths = [known.length for known in types if isinstance(known, SequenceOf)]
    if isinstance(state, SequenceOf) and len(lengths) == len(types):
        return SequenceOf(state.element, final(*lengths), state.members)
    return state


def _stacked(site: _Site, row: Type, axis: int, count: Dim) -> Tensor:
    tensor = _tensor(site.outside(row), "an output that the body stacks")
    if tensor.dims is None:
        return tensor
    at = normalize_axis(axis, tensor.rank + 1)
    if empty_axes_count() and not at_least(count, 1):  # With no trip, ONNX Runtime gives 0 for what is not declared.
        tensor = tensor.with_shape(*[UNKNOWN] * tensor.rank)
    return tensor.with_shape(*tensor.shape[:at], count, *tensor.shape[at:])


def _unstacked(tensor: Tensor, axis: int) -> tuple[Dim, Tensor]:
    if tensor.dims is None:
        return UNKNOWN, tensor
    at = normalize_axis(axis, tensor.rank)
    return tensor.dims[at], tensor.with_shape(*tensor.dims[:at], *tensor.dims[at + 1 :])


def _common_length(lengths: Sequence[Dim], what: str) -> Dim:
    cause = f"its {what} have the lengths {{a}} and {{b}}, which must be equal"
    common: Dim = UNKNOWN
    for length in lengths:
        common = same_dim(common, length, "scan-length", cause)
    return common


def _scan(
    site: _Site,
    *,
    body: GraphProto,
    num_scan_inputs: int,
    scan_input_axes: tuple[int, ...] | None = None,
    scan_output_axes: tuple[int, ...] | None = None,
    opset: int,
) -> Task[Outputs]:
    site.expect_outputs("body", body)
    given, batch = site.given(int(opset < 9)), None
    if opset < 9:  # The first input has the lengths, and every other a batch axis.
        batches = [_unstacked(_tensor(known, "an input"), 0) for known in given]
        batch, given = _common_length([size for size, _ in batches], "batches"), [each for _, each in batches]
    carried = len(given) - num_scan_inputs
    if num_scan_inputs < 1 or not 0 <= carried <= site.output_count:
        cause = f"num_scan_inputs is {num_scan_inputs}, but it has {len(given)} inputs and {site.output_count} outputs"
        raise Contradiction("attribute-value", cause)
    input_axes = (0,) * num_scan_inputs if scan_input_axes is None else scan_input_axes
    output_axes = (0,) * (site.output_count - carried) if scan_output_axes is None else scan_output_axes
    if len(input_axes) != num_scan_inputs or len(output_axes) != site.output_count - carried:
        raise Contradiction("attribute-value", "it must have one axis for each scanned input and each stacked output")

    scanned = [_unstacked(_tensor(x, "a scanned input"), a) for x, a in zip(given[carried:], input_axes, strict=True)]
    trips = _common_length([length for length, _ in scanned], "scanned inputs")
    # Unlike a Loop's, the carried values must keep their shapes.
    states = [_tensor(known, "a carried value").without_value() for known in given[:carried]]
    scope = site.enter("body", body, [*states, *[item for _, item in scanned]])
    scope.trips = trips if batch is None else trips * batch
    yield scope
    finals = []
    for index, (state, result) in enumerate(zip(states, scope.outputs, strict=False)):
        try:
            finals.append(reconcile(state, site.outside(result), lambda _: False))
        except Contradiction as failure:
            cause = f"carried value number {index} starts as {state}, but the body makes it {result}"
            raise Contradiction(failure.code, cause) from None
    rows = zip(scope.outputs[carried:], output_axes, strict=True)
    outputs = [_tensor(final, "a carried value").without_value() for final in finals]
    outputs += [_stacked(site, row, axis, trips) for row, axis in rows]
    return tuple(outputs if batch is None else [_stacked(site, output, 0, batch) for output in outputs])


def _sequence_map(site: _Site, *, body: GraphProto) -> Task[Outputs]:
    site.expect_outputs("body", body)
    given = site.given(0)
    if not given or not (given[0] is UNTYPED or isinstance(given[0], SequenceOf)):
        raise Contradiction("type-constraint", "its first input must be a sequence")
    length = _common_length([known.length for known in given if isinstance(known, SequenceOf)], "sequences")
    scope = site.enter("body", body, [known.element if isinstance(known, SequenceOf) else known for known in given])
    scope.trips = length
    yield scope
    members = [_tensor(site.outside(result), "an output of the body") for result in scope.outputs]
    return tuple([SequenceOf(member.without_value(), length) for member in members])


_OPERATORS: dict[str, Callable[..., Any]] = {"If": _if, "Loop": _loop, "Scan": _scan, "SequenceMap": _sequence_map}
_RULES = {op_type: Rule(function) for op_type, function in _OPERATORS.items()}


def infer(run: RunState, operation: Operation, scope: InferredBody, position: int, inputs: Inputs) -> Task[Outputs]:
    rule = _RULES[operation.definition.op_type]
    # The graphs must be this node's own, which results are written into, and not those of an equal node.
    node = scope.body.node[position]
    attributes = rule.keywords(node.attribute, operation.definition.opset, operation.output_count, read_external=False)
    site = _Site(run, scope, position, inputs, operation.output_count, run.symbols.count)
    outputs: Outputs = yield from rule.function(site, **attributes)
    return outputs
