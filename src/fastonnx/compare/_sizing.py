"""Choosing sizes for the inputs' free dimensions, such that shape inference finds no node that fails."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import NamedTuple, TypeAlias

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._graph import copy_of
from fastonnx._limits import MAX_GENERATED_ELEMENTS, MAX_SIZE_TRIALS
from fastonnx._proto import ModelProto
from fastonnx._symbolic import UNKNOWN, Dim, Formula, Tensor, substitute, symbol_name
from fastonnx.compare._runner import Subject
from fastonnx.shape_inference import Shapes, infer

Binding: TypeAlias = dict[str, int]

DEFAULT_LENGTH = 16
# The batch, a length, and a side of an image. The later ones are for models that fail in ways that shapes do not show.
_STARTS = [(2, DEFAULT_LENGTH, 64), (1, DEFAULT_LENGTH, 64), (1, 128, 224), (1, 1, 256), (1, 4096, 512)]
_OTHER_STARTS = [(3, 23, 96), (1, 23, 96), (1, 32, 128), *_STARTS]
_USUAL_SIZES = (32, 64, 128, 224, 256, 512, 1024, 4096, 16384, 8, 4, 2, 1)
_LARGEST_SIZE = 1 << 20


class Trial(NamedTuple):
    """What shape inference says about one choice of sizes."""

    binding: Binding
    input_shapes: dict[str, tuple[int, ...]]
    shapes: Shapes
    reached: float
    """The position of the first node that fails. Infinite if none does."""


def with_input_shapes(message: ModelProto, input_shapes: Mapping[str, Sequence[int]]) -> ModelProto:
    """A copy whose inputs have these shapes, whatever it declares about them."""
    message = copy_of(message)
    for value in message.graph.input:
        if value.name in input_shapes and value.type.HasField("tensor_type"):
            shape = value.type.tensor_type.shape
            shape.ClearField("dim")
            for size in input_shapes[value.name]:
                shape.dim.add(dim_value=size)
    return message


class SizeSearch:
    """Starts from small sizes, and mends each failing node by changing the symbols that its inputs' shapes have."""

    def __init__(self, subject: Subject, known: Mapping[str, Sequence[Dim]], sizes: Mapping[str, int]) -> None:
        """`known` has shapes whose numbers the inputs must have too, and `sizes` numbers for named dimensions."""
        self._model = model = copy_of(subject.message)
        self._nodes = list(subject.graph)
        for value in model.graph.input:
            if value.type.HasField("tensor_type") and not value.type.tensor_type.HasField("shape"):
                value.type.tensor_type.shape.SetInParent()
                for _ in range(len(known[value.name]) if value.name in known else 2):
                    value.type.tensor_type.shape.dim.add()
        self._symbolic = infer(model, constant_defaults=True)
        self._inputs = {
            name: found for name in subject.required if isinstance(found := self._symbolic.get(name), Tensor)
        }
        dims = [dim for tensor in self._inputs.values() for dim in tensor.shape if isinstance(dim, Formula)]
        self._uses = Counter(name for dim in dims for name in sorted(dim.symbols))
        self._pinned = {name: size for name, size in sizes.items() if name in self._uses}
        equations: list[tuple[Formula, int]] = []
        for name, tensor in self._inputs.items():
            if len(known.get(name, ())) == tensor.rank:
                pairs = zip(tensor.shape, known.get(name, ()), strict=True)
                equations += [(dim, size) for dim, size in pairs if isinstance(dim, Formula) and isinstance(size, int)]
        for dim, size in sorted(equations, key=lambda equation: symbol_name(equation[0]) is None):
            self._pin(dim, size)
        self._trials_left = MAX_SIZE_TRIALS

    def trials(self, other: bool = False) -> Iterator[Trial]:
        """Different choices, the likeliest first. There is at least one. `other` starts from unusual sizes."""
        seen = []
        for start in _OTHER_STARTS if other else _STARTS:
            trial = self._mended(self._try(self._start(*start)))
            if trial.binding not in seen:
                seen.append(trial.binding)
                yield trial

    def _pin(self, dim: Formula, size: int) -> None:
        if free := sorted(dim.symbols - self._pinned.keys()):
            solution = _solve(dim, size, free[:1], dict.fromkeys(free, 1) | self._pinned, least=0)
            if solution is not None:
                self._pinned |= dict.fromkeys(free, 1) | {free[0]: solution}

    def _start(self, batch: int, length: int, side: int) -> Binding:
        binding = dict.fromkeys(self._uses, length)
        for tensor in self._inputs.values():
            free = [name for dim in tensor.shape[1:] if (name := symbol_name(dim))]
            element = ELEMENT_TYPES.get(tensor.elem_type)
            if tensor.rank >= 4 and len(free) >= 2 and element is not None and element.kind in ("float", "uint"):
                binding |= dict.fromkeys(free, side)
        for tensor in self._inputs.values():
            if tensor.rank >= 2 and (name := symbol_name(tensor.shape[0])):
                binding[name] = batch
        return binding | self._pinned

    def _input_shapes(self, binding: Binding) -> dict[str, tuple[int, ...]]:
        return {
            name: tuple(max(_evaluate(dim, binding), 0) for dim in tensor.shape)
            for name, tensor in self._inputs.items()
        }

    def _try(self, binding: Binding) -> Trial:
        self._trials_left -= 1
        input_shapes = self._input_shapes(binding)
        shapes = infer(with_input_shapes(self._model, input_shapes), constant_defaults=True)
        failing = [
            int(fault.path[0]) for fault in shapes.faults if fault.path and not fault.code.startswith("declared")
        ]
        return Trial(binding, input_shapes, shapes, min(failing, default=math.inf))

    def _mended(self, trial: Trial) -> Trial:
        while trial.reached < math.inf:
            best = trial
            for binding in islice(self._alternatives(trial), max(self._trials_left, 0)):
                best = max(best, self._try(binding), key=lambda each: each.reached)
                if best.reached == math.inf:
                    break
            if best is trial:
                break
            trial = best
        return trial

    def _alternatives(self, trial: Trial) -> Iterator[Binding]:
        seen = [trial.binding]
        for names, size in self._changes(trial):
            binding = trial.binding | dict.fromkeys(names, size)
            if (
                binding not in seen
                and sum(map(math.prod, self._input_shapes(binding).values())) <= MAX_GENERATED_ELEMENTS
            ):
                seen.append(binding)
                yield binding

    def _changes(self, trial: Trial) -> Iterator[tuple[list[str], int]]:
        """Symbols to change together, and their new size."""
        operands = [value.name for value in self._nodes[int(trial.reached)].reads]
        formulas = [dim for dim in _dims_of(self._symbolic, operands) if isinstance(dim, Formula)]
        numbers = [dim for dim in _dims_of(trial.shapes, operands) if isinstance(dim, int) and dim > 1]
        # The symbol that the fewest inputs share is the likeliest to depend on the others, as a mask's length does.
        free = sorted((name for name in self._uses if name not in self._pinned), key=self._uses.__getitem__)
        suspects = [name for name in free if any(name in formula.symbols for formula in formulas)] or free
        for name in suspects:
            for formula in formulas:
                if symbol_name(formula) is None and name not in formula.symbols:
                    yield [name], max(_evaluate(formula, trial.binding), 1)
        for formula in formulas:
            names = [name for name in suspects if name in formula.symbols]
            for group in (names, *([name] for name in names)):
                for number in numbers:
                    if group and (size := _solve(formula, number, group, trial.binding)) is not None:
                        yield group, size
        alike = [
            [name for name in suspects if trial.binding[name] == size]
            for size in {trial.binding[name] for name in suspects}
        ]
        for size in _USUAL_SIZES:
            for group in sorted(alike, key=lambda names: -trial.binding[names[0]]):
                yield group, size
        for name in suspects:
            for pair in combinations([size for other, size in trial.binding.items() if other != name], 2):
                yield [name], sum(pair)


def _dims_of(shapes: Shapes, names: Iterable[str]) -> list[Dim]:
    """Once each, the dimensions of these values, and the sizes that those which hold a shape contain."""
    dims: list[Dim] = []
    for name in names:
        if isinstance(found := shapes.get(name), Tensor):
            dims += found.dims or ()
            if found.value is not None and len(found.value) <= 8:
                dims += [element for element in found.value if isinstance(element, int | Formula)]
    return [dim for dim in dict.fromkeys(dims) if dim is not UNKNOWN]


def _evaluate(dim: Dim, binding: Binding) -> int:
    """The number, or -1 if the binding gives none."""
    try:
        size = substitute(dim, binding)
    except ZeroDivisionError:
        return -1
    return size if isinstance(size, int) else -1


def _solve(formula: Formula, target: int, names: list[str], binding: Binding, least: int = 1) -> int | None:
    """The smallest size for all of `names` at which a growing formula is `target`."""

    def at(size: int) -> int:
        return _evaluate(formula, binding | dict.fromkeys(names, size))

    size = bisect_left(range(max(_LARGEST_SIZE, target + 1)), target, lo=least, key=at)
    return size if at(size) == target else None
