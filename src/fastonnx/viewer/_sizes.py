"""The sizes that the page opens with, and the conditions by which it tells whether others fit the model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Literal, NamedTuple

from fastonnx._symbolic import UNKNOWN, Dim, Formula, Tensor, symbol_name
from fastonnx.analysis import Amount, Execution, Figure, Profile, Trace, Uncountable, count_of, symbols_of, value_at

_USUAL_SIZES = ((128, 224), (64, 256), (32, 128), (16, 64), (8, 32), (1, 1))  # A length, and the side of an image.
_FIRST_NUMPY_BROADCAST = 7

_Rule = Literal["broadcast", "equal", "count"]
_Pair = tuple[_Rule, Sequence[Dim], Sequence[Dim]]


class Condition(NamedTuple):
    """Two counts that must be equal for the node at `row` to run. Under "broadcast", either may be 1 instead."""

    row: int
    rule: _Rule
    a: Amount
    b: Amount
    symbol: tuple[str | None, str | None]
    """For each side, the dimension that it is, if it is just one."""


def conditions(trace: Trace) -> list[Condition]:
    """Each with the first node that has it. A subgraph may never run, so its nodes have none."""
    found: dict[object, Condition] = {}
    seen = set()
    for row, execution in enumerate(trace.executions if trace.dimensions else ()):
        node, cost = execution.node, execution.cost
        key = (node.operator, cost.outputs, *[buffer.type for buffer in execution.reads])
        if key in seen or any(cost.path[1::2]):
            continue
        seen.add(key)
        for rule, first, second in _pairs(execution):
            with suppress(Uncountable):
                a, b = count_of(*first), count_of(*second)
                if a != b and not (rule == "broadcast" and 1 in (a, b)) and Figure in (type(a), type(b)):
                    symbols = (symbol_name(first[0]), symbol_name(second[0])) if rule != "count" else (None, None)
                    found.setdefault((rule, a, b), Condition(row, rule, a, b, symbols))
    return list(found.values())


def _pairs(execution: Execution) -> Iterator[_Pair]:
    node, traits = execution.node, execution.node.traits
    types = [buffer.type for buffer in execution.reads]
    shapes = [known.dims for known in types if isinstance(known, Tensor) and known.dims is not None]
    if not shapes or len(shapes) < len(types):
        return
    if traits.elementwise and not (traits.casts or traits.quantizes or traits.dequantizes or traits.quantized):
        if node.domain or node.operator.opset >= _FIRST_NUMPY_BROADCAST:
            for a, b in combinations(dict.fromkeys(shapes), 2):
                yield from _broadcast(a, b)
    elif node.op == "Expand" and isinstance(target := types[-1], Tensor) and target.value:
        yield from _broadcast(shapes[0], [dim if isinstance(dim, int | Formula) else UNKNOWN for dim in target.value])
    elif node.op == "MatMul" and len(shapes) == 2 and all(shapes):
        a, b = shapes
        yield "equal", a[-1:], b[-2:][:1]
        yield from _broadcast(a[:-2], b[:-2])
    elif node.op == "Gemm" and [len(shape) for shape in shapes[:2]] == [2, 2]:
        flips = [bool(node.attributes.get(name)) for name in ("transA", "transB")]
        yield "equal", [shapes[0][1 - flips[0]]], [shapes[1][flips[1]]]
    elif node.op in ("Conv", "ConvTranspose") and min(map(len, shapes[:2])) > 2 and len(shapes) > 1:
        group = node.attributes.get("group")
        if isinstance(group, int):
            yield "equal", [shapes[0][1]], [shapes[1][1] * group if node.op == "Conv" else shapes[1][0]]
    elif node.op == "Concat" and shapes[0] and isinstance(joined := node.attributes.get("axis"), int):
        for other in shapes[1:]:
            pairs = enumerate(zip(shapes[0], other, strict=False))
            yield from (("equal", [a], [b]) for axis, (a, b) in pairs if axis != joined % len(shapes[0]))
    elif traits.reshapes:
        for result in execution.cost.outputs[:1]:
            if isinstance(result, Tensor) and result.dims is not None:
                yield "count", shapes[0], result.dims


def _broadcast(first: Sequence[Dim], second: Sequence[Dim]) -> Iterator[_Pair]:
    return (("broadcast", [a], [b]) for a, b in zip(reversed(first), reversed(second), strict=False))


def leaders(costs: Profile, rules: Sequence[Condition]) -> dict[str, Amount]:
    """Input sizes that the model ties to a sum of others, as a mask's length is to the past and the new tokens."""
    tied: dict[str, Amount] = {}
    used: set[str] = set()
    for rule in rules:
        for name, other, other_name in zip(rule.symbol, (rule.b, rule.a), reversed(rule.symbol), strict=True):
            symbols = symbols_of(other)
            is_free = name in costs.trace.input_symbols and name not in {*tied, *used, *symbols}
            if name and is_free and other_name is None and symbols <= costs.trace.input_symbols - tied.keys():
                tied[name] = other
                used |= symbols
    return tied


def examples(costs: Profile, sizes: Mapping[str, int], rules: Sequence[Condition]) -> dict[str, int]:
    """A size for every dimension: the given ones, and for the others the first usual ones that fit the model."""
    shapes = [value.type.dims for value in costs.trace.inputs if isinstance(value.type, Tensor)]
    batches = {symbol_name(shape[0]) for shape in shapes if shape}
    planes = [shape[2:] for shape in shapes if shape and len(shape) == 4 and shape[1] in (1, 3)]
    images = {symbol_name(dim) for plane in planes if all(map(symbol_name, plane)) for dim in plane}
    tied, inputs = leaders(costs, rules), costs.trace.input_symbols
    rules = [rule for rule in rules if symbols_of(rule.a) | symbols_of(rule.b) <= inputs]

    def with_usual(length: int, side: int) -> dict[str, int]:
        usual = {name: 1 if name in batches else side if name in images else length for name in inputs}
        return dict.fromkeys(costs.dimensions, _USUAL_SIZES[0][0]) | usual | dict(sizes)

    def fits(chosen: dict[str, int]) -> bool:
        try:
            chosen = chosen | {name: value_at(leader, chosen) for name, leader in tied.items() if name not in sizes}
            sides = [(rule.rule, {value_at(rule.a, chosen), value_at(rule.b, chosen)}) for rule in rules]
        except ValueError:
            return False
        return all(len(both) == 1 or (rule == "broadcast" and 1 in both) for rule, both in sides)

    options = [with_usual(*usual) for usual in _USUAL_SIZES]
    return next(filter(fits, options), options[0])
