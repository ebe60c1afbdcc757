"""Making inputs that a model accepts. The same model always gets the same ones."""

import math
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from operator import index
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, STRING, ElementType
from fastonnx._graph import quote, quote_all
from fastonnx._limits import MAX_GENERATED_ELEMENTS, MAX_SEEDED_LOOP_SECONDS
from fastonnx._symbolic import Dim, MapOf, OptionalOf, SequenceOf, Tensor, Type
from fastonnx.compare._describing import describe_value
from fastonnx.compare._given import fitted
from fastonnx.compare._indices import Use, UseFinder
from fastonnx.compare._measuring import Array, has_nan
from fastonnx.compare._results import ArgumentError, CompareError
from fastonnx.compare._runner import Runner, Subject, Values
from fastonnx.compare._sizing import DEFAULT_LENGTH, SizeSearch, Trial, with_input_shapes
from fastonnx.shape_inference import input_symbols

# Nothing in a graph marks these, so their names decide.
_MASK = re.compile(r"mask(?!ed)", re.IGNORECASE)
_PADDING_MASK = re.compile(r"pad(ding)?_?mask", re.IGNORECASE)
_POSITIONS = re.compile(r"position|(?<![a-z])pos(?![a-z])", re.IGNORECASE)
_LENGTHS = re.compile(r"length|lens?(?![a-z])", re.IGNORECASE)
_VOCABULARIES = ("cats_strings", "keys_strings", "pool_strings", "string_vocabulary", "int64_vocabulary")
_MOST_SETTINGS = 4  # A vector this short holds settings, such as a speed or a temperature, not data.


def seeders(
    subject: Subject,
    given: Mapping[str, Any],
    other: Mapping[str, Sequence[Dim]],
    sizes: Mapping[str, int],
    seed: int = 0,
) -> Iterator["Seeder"]:
    """A seeder for each choice of sizes. They agree with the `given` values and the numbers in the `other` shapes.

    Odd seeds have other sizes than even ones, where the model allows it.
    """
    known = {**other, **{name: value.shape for name, value in given.items() if isinstance(value, np.ndarray)}}
    trials = SizeSearch(subject, known, sizes).trials(other=bool(seed % 2))
    return (Seeder(subject, given, trial, seed) for trial in trials)


def run_seeded(runner: Runner, subject: Subject, choices: Iterator["Seeder"]) -> tuple[Values, Values]:
    """The first inputs that the model accepts, and its outputs. Where those hold NaN, positive inputs are tried."""
    run: Callable[[Values], Values] = runner.run
    if any(node.op == "Loop" for node in subject.model.all_nodes()):  # On noise, it may never find its end.
        run = partial(runner.run_within, seconds=MAX_SEEDED_LOOP_SECONDS)
    failures = []
    for seeder in choices:
        feeds = fitted(seeder.inputs(), subject)
        try:
            results = run(feeds)
            break
        except TimeoutError:
            raise CompareError(
                f"{subject.label} has a Loop, and had not ended after {MAX_SEEDED_LOOP_SECONDS} seconds on seeded "
                "inputs. Give it real values."
            ) from None
        except CompareError as error:
            shapes = ", ".join(f"{quote(name)} {describe_value(value)}" for name, value in list(feeds.items())[:4])
            failures.append(f"{error} (with seeded inputs {shapes}{', ...' if len(feeds) > 4 else ''}).")
    else:
        raise CompareError(f"{failures[0]} Give it sizes with --dim, or real values with --inputs.")
    if any(map(has_nan, results.values())):
        positive = fitted(seeder.inputs(positive=True), subject)
        with suppress(CompareError, TimeoutError):
            if not any(map(has_nan, (retried := run(positive)).values())):
                return positive, retried
    return feeds, results


def checked_sizes(sizes: Mapping[str, int] | None, *subjects: Subject) -> dict[str, int]:
    """Raises ValueError for a negative size, or a name that no input has."""
    names = list(dict.fromkeys(name for subject in subjects for name in input_symbols(subject.message)))
    for name, size in (sizes or {}).items():
        if name not in names:
            raise ArgumentError(f"no input has a dimension named {quote(name)}; they have {quote_all(names) or 'none'}")
        if index(size) < 0:
            raise ArgumentError(f"the size of {quote(name)} cannot be {size}")
    return {name: index(size) for name, size in (sizes or {}).items()}


class Seeder:
    def __init__(self, subject: Subject, given: Mapping[str, Any], trial: Trial, seed: int) -> None:
        self._subject, self._given, self._trial, self._seed = subject, given, trial, seed
        self._declared = subject.required
        self._finder = UseFinder(with_input_shapes(subject.message, trial.input_shapes))

    def inputs(self, *, positive: bool = False) -> dict[str, Any]:
        """The given values, and one for each other input. `positive` keeps floats between 0 and 1."""
        made = {}
        for name, declared in self._declared.items():
            if name not in self._given:
                random = np.random.default_rng(zlib.crc32(ascii(name).encode(), self._seed))
                made[name] = self._value(name, declared, random, positive)
        return {**self._given, **made}

    def _value(self, name: str, declared: Type, random: np.random.Generator, positive: bool) -> Any:
        if isinstance(declared, OptionalOf):
            return self._value(name, declared.element, random, positive)
        if isinstance(declared, SequenceOf):
            return [self._value(name, declared.element, random, positive) for _ in range(2)]
        if isinstance(declared, MapOf):
            keys = self._vocabulary[str if declared.key_type == STRING.number else int]
            return {key: random.random() for key in keys}
        element = ELEMENT_TYPES.get(declared.elem_type) if isinstance(declared, Tensor) else None
        refusal = f"cannot make a value for the input {quote(name)} of {self._subject.label}"
        if not isinstance(declared, Tensor) or element is None or element.kind in ("undefined", "complex"):
            raise CompareError(f"{refusal}, which is {declared}")
        shape = self._trial.input_shapes.get(name)
        if shape is None:
            dims = (DEFAULT_LENGTH,) if declared.dims is None else declared.dims
            shape = tuple(
                dim if isinstance(dim, int) else self._trial.binding.get(str(dim), DEFAULT_LENGTH) for dim in dims
            )
        if math.prod(max(size, 1) for size in shape) > MAX_GENERATED_ELEMENTS:
            raise CompareError(f"{refusal}: {list(shape)} is more than {MAX_GENERATED_ELEMENTS:,} elements")
        return np.asarray(self._tensor(name, element, shape, random, positive)).astype(element.dtype)

    def _tensor(
        self, name: str, element: ElementType, shape: tuple[int, ...], random: np.random.Generator, positive: bool
    ) -> Any:
        if element.kind == "string":
            return random.choice(np.array(self._vocabulary[str], object), shape)
        use, text = self._finder.use_of(name), str(name)
        if _MASK.search(text) and (use is None or use.high < 2) and not _POSITIONS.search(text):
            return _mask(shape) != bool(_PADDING_MASK.search(text))
        is_setting = len(shape) <= 1 and math.prod(shape) <= _MOST_SETTINGS
        if element.kind == "bool":
            return np.zeros(shape) if is_setting else random.integers(0, 2, shape)
        if element.kind == "float" and use is None:
            values: Array
            if is_setting or positive:
                values = random.uniform(0.8 if is_setting else 0.05, 0.95, shape)
            else:
                values = random.standard_normal(shape, np.float32)
            # These survive a cast to float16, so a model with that interface sees the same numbers.
            return np.asarray(values).astype(np.float16)
        largest = 2 ** (element.bits - (element.kind != "uint")) - 1
        if use is not None and use.is_length:
            return np.full(shape, min(use.high, largest))
        if _LENGTHS.search(text) and len(shape) <= 1 + (shape[1:] == (1,)):
            return np.full(shape, min(self._length(), use.high if use else largest))
        if _POSITIONS.search(text) and shape:
            low, high, _ = use or Use(0, largest)
            return np.broadcast_to(np.minimum(low + np.arange(shape[-1]), min(high, 2**62)), shape)
        if use is not None:
            return random.integers(min(use.low, largest), min(use.high, largest), shape, endpoint=True)
        if is_setting:
            return np.ones(shape)
        # Small integers are pixels or quantised values. For others, only 0 and 1 are safe whatever they mean.
        return random.integers(0, largest if element.bits <= 8 else 1, shape, endpoint=True)

    def _length(self) -> int:
        """The shortest free axis after the batch: a length that no input is too short for."""
        free, fixed = [], []
        for name, shape in self._trial.input_shapes.items():
            declared = self._declared[name]
            if isinstance(declared, Tensor) and declared.dims is not None:
                for dim, size in zip(declared.dims[1:], shape[1:], strict=True):
                    if not isinstance(dim, int):
                        free.append(size)
                    elif size > 1:
                        fixed.append(size)
        return min(free or fixed, default=1)

    @cached_property
    def _vocabulary(self) -> dict[type, list[Any]]:
        """The words and keys that the model's encoders know. Without any, digits, which also cast to numbers."""
        lists = [node.attributes.get(name, ()) for node in self._subject.model.all_nodes() for name in _VOCABULARIES]
        words, keys = ([each for listed in lists for each in listed if isinstance(each, kind)] for kind in (str, int))
        return {str: words or list("0123456789"), int: keys or list(range(10))}


def _mask(shape: tuple[int, ...]) -> Array:
    """All true but for the end of the last of several rows: padding is where conversions break attention."""
    mask = np.ones(shape, bool)
    if len(shape) == 2 and shape[0] > 1:
        mask[-1, shape[1] - shape[1] // 8 :] = False
    return mask
