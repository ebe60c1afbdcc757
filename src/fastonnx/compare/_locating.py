"""Finding the nodes at which two models drift apart."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT16
from fastonnx._limits import MAX_LOCATE_STEP_BYTES
from fastonnx._symbolic import Tensor
from fastonnx.compare._measuring import holds_labels, measure
from fastonnx.compare._results import Difference, Drift, DriftSearch
from fastonnx.compare._stepping import Stepper

# The relative error that rounding explains, by the narrowest type that either model computes in.
_NOISE = {FLOAT16.number: 1e-2, BFLOAT16.number: 5e-2}
_FLOAT32_NOISE = 1e-5
_JUMP = 3  # A node drifts if it multiplies the error upstream by this.
_MINOR = 0.1  # Drifts below this share of the largest are left out.
_UNKNOWN_BYTES = MAX_LOCATE_STEP_BYTES // 32


def locate_drift(
    first: Stepper, second: Stepper, outputs: Mapping[str, str], differing: Collection[str]
) -> DriftSearch:
    """`outputs` pairs the models' outputs. Only nodes that lead to a `differing` one are named."""
    matches = _match(first, second, outputs)
    relevant = first.dependencies.slice(differing).made
    wanted = [name for name in matches if name in relevant]
    first.expect(wanted)
    second.expect([matches[name] for name in wanted])
    differences, labels = {}, set()
    for names in _steps(first, wanted):
        for name, a, b in zip(names, first.take(names), second.take([matches[name] for name in names]), strict=True):
            is_array = isinstance(a, np.ndarray) and isinstance(b, np.ndarray)
            # Exporters number their values, so in different graphs one name can mean two things.
            if (
                is_array
                and a.shape != b.shape
                and name not in outputs
                and _operator(first, name) != _operator(second, matches[name])
            ):
                continue
            differences[name] = measure(name, a, b, forgive_masks=True)
            if is_array and holds_labels(a):
                labels.add(name)
    noise = max(_noise(first), _noise(second))
    drifts = list(_jumps(first, differences, noise))
    # A flipped label or a NaN is always a large error, so it says nothing about which errors are minor.
    sizes = [drift.difference.relative_error or 0 for drift in drifts if drift.difference.name not in labels]
    least = _MINOR * max(sizes, default=0)
    major = [drift for drift in drifts if _error(drift.difference) >= least]
    named = _with_insertions(first, second, matches, major, noise)
    return DriftSearch(tuple(named), len(matches), len(first.computed))


def _with_insertions(
    first: Stepper, second: Stepper, matches: Mapping[str, str], drifts: list[Drift], noise: float
) -> list[Drift]:
    """Blame a node that only the second model has, where it changes what passes through it on the way to a drift."""
    suspects: dict[str, list[tuple[str, str]]] = {}
    matched = set(matches.values())
    for drift in drifts:
        name = drift.difference.name
        ours = Counter(first.nodes[position].op_type for position in _stretch(first, name, matches))
        names = {first.nodes[position].name for position in _stretch(first, name, matches)} - {""}
        stretch = _stretch(second, matches[name], matched)
        found = []
        for position in sorted(stretch, key=lambda each: second.nodes[each].name not in names):
            node = second.nodes[position]
            ours[node.op_type] -= 1
            if ours[node.op_type] < 0 and "uantize" not in node.op_type:
                found += [(read, node.output[0]) for read in node.input if second.varies(read)][:1]
        if not +ours:  # Otherwise nodes were replaced, not inserted.
            suspects[name] = found
    second.expect([name for pairs in suspects.values() for pair in pairs for name in pair])
    named: dict[object, Drift] = {}
    for drift in drifts:
        for read, made in suspects.get(drift.difference.name, ()):
            change = measure(made, *(np.ravel(value) for value in second.take([read, made])))
            if _error(change) > noise:
                node = second.nodes[second.computed[made]]
                named.setdefault(made, replace(drift, node=node.name or made, op_type=node.op_type, inserted=True))
                break
        else:
            named[drift] = drift
    return list(named.values())


def _stretch(model: Stepper, name: str, matched: Collection[str]) -> list[int]:
    """The nodes that compute a value from the nearest matched ones, in order."""
    positions, pending = set(), [name]
    while pending:
        position = model.computed[pending.pop()]
        if position not in positions:
            positions.add(position)
            reads = model.dependencies.flow[position][0]
            pending += [read for read in reads if read in model.computed and read not in matched]
    return sorted(positions)


def _match(first: Stepper, second: Stepper, outputs: Mapping[str, str]) -> dict[str, str]:
    """Each value's counterpart: the one of its name, or else the same output of the node of its node's name."""
    by_node = {key: name for name in second.computed if (key := _node_key(second, name))[0]}
    matches = {}
    for name in first.computed:
        other = outputs.get(name) or (name if name in second.computed else by_node.get(_node_key(first, name)))
        if other is not None and other in second.computed:
            matches[name] = other
    return matches


def _node_key(model: Stepper, name: str) -> tuple[str, str, int]:
    position = model.computed[name]
    node = model.nodes[position]
    return node.name, node.op_type, model.dependencies.flow[position][1].index(name)


def _operator(model: Stepper, name: str) -> str:
    return model.nodes[_maker(model, name, ())].op_type


def _maker(model: Stepper, name: str, measured: Collection[str]) -> int:
    """The node that computes a value: the one before a Cast, unless that one's own result was measured."""
    node = model.nodes[model.computed[name]]
    while node.op_type == "Cast" and node.input[0] in model.computed and node.input[0] not in measured:
        name = node.input[0]
        node = model.nodes[model.computed[name]]
    return model.computed[name]


def _steps(model: Stepper, names: list[str]) -> Iterator[list[str]]:
    """The names in runs whose values and weights fit the budget together."""
    step: list[str] = []
    total = 0
    for name in names:
        weights = [
            read for read in model.dependencies.flow[model.computed[name]][0] if read and read not in model.computed
        ]
        size = sum(_bytes(model, value) for value in (name, *weights))
        if step and total + size > MAX_LOCATE_STEP_BYTES:
            yield step
            step, total = [], 0
        step.append(name)
        total += size
    if step:
        yield step


def _bytes(model: Stepper, name: str) -> int:
    inferred = model.shapes.get(name)
    if isinstance(inferred, Tensor) and isinstance(inferred.size, int) and inferred.elem_type in ELEMENT_TYPES:
        return ELEMENT_TYPES[inferred.elem_type].byte_size(inferred.size)
    return _UNKNOWN_BYTES


def _noise(model: Stepper) -> float:
    types = {inferred.elem_type for name in model.computed if isinstance(inferred := model.shapes.get(name), Tensor)}
    return max((_NOISE.get(number, _FLOAT32_NOISE) for number in types), default=_FLOAT32_NOISE)


def _error(difference: Difference) -> float:
    return 1.0 if difference.problem else difference.relative_error or 0.0


def _jumps(model: Stepper, differences: Mapping[str, Difference], noise: float) -> Iterator[Drift]:
    worst: dict[str, float] = {}  # The largest error of each value and all that it is computed from.
    broken: set[str] = set()  # The values that have a problem, or come from one that has.
    for name, position in model.computed.items():
        reads = model.dependencies.flow[position][0]
        incoming = worst[name] = max((worst.get(read, 0.0) for read in reads), default=0.0)
        if not broken.isdisjoint(reads):
            broken.add(name)
        elif (difference := differences.get(name)) is not None:
            error = _error(difference)
            worst[name] = max(incoming, error)
            if difference.problem:
                broken.add(name)
            if difference.problem or (error > noise and (incoming <= noise or error > _JUMP * incoming)):
                node = model.nodes[_maker(model, name, differences)]
                yield Drift(node.name, node.op_type, difference, incoming)
