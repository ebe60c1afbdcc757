"""The feeds that a model is run on: checked once at the start, then read one at a time, as often as needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, overload

import numpy as np

from fastonnx._graph import quote, quote_all
from fastonnx.compare._given import assign, fitted, read_arrays
from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import ModelSource, Subject, Values
from fastonnx.compare._shelf import Shelf


class Reader(Protocol):
    """Like ONNX Runtime's `CalibrationDataReader`."""

    def get_next(self) -> Mapping[str, Any] | None: ...


class Sample(NamedTuple):
    """The inputs of one run."""

    label: str
    """Its file, or else its number. Empty for a lone mapping."""
    feeds: Values


Inputs: TypeAlias = "Mapping[str, Any] | str | os.PathLike[str] | Reader | Sample | Iterable[Inputs]"


class Samples(Sequence[Sample]):
    """A sequence that reads each sample when it is asked for. A slice is a `Samples` too."""

    def __init__(self, readers: Sequence[Callable[[], Sample]], notes: Iterable[str] = ()) -> None:
        self._readers = readers
        self.notes = tuple(dict.fromkeys(notes))
        """What the user should know, such as that an array was ignored."""

    def __len__(self) -> int:
        return len(self._readers)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Samples": ...
    def __getitem__(self, index: int | slice) -> "Sample | Samples":
        return Samples(self._readers[index], self.notes) if isinstance(index, slice) else self._readers[index]()

    def split(self, every: int) -> tuple["Samples", "Samples"]:
        """The rest, and each `every`th sample from the first on, to hold out. A lone sample is in both."""
        rest = [reader for number, reader in enumerate(self._readers) if number % every]
        return Samples(rest or self._readers, self.notes), self[::every]


def read_samples(model: ModelSource, inputs: Inputs, *, finite: bool = False) -> Samples:
    """Check every sample against the model's inputs, and give them in its element types.

    Args:
        model: A model or its path.
        inputs: A mapping of input names, a .npz or .npy file, a folder of such files, a reader with `get_next`, or an
            iterable of any of those. What is not a file is read once, and kept in the temporary folder.
        finite: Refuse NaN and infinities.

    Raises:
        CompareError: There is no sample, or one lacks an input or does not fit. The message names it.
        OSError: A file cannot be read.
    """
    subject = Subject.of(model)

    def prepare(values: Mapping[str, Any], notes: list[str]) -> Values:
        feeds = fitted(assign(values, list(subject.required), list(subject.inputs), notes), subject)
        if missing := [name for name in subject.required if name not in feeds]:
            raise CompareError(f"there is no value for the input {quote_all(missing)}")
        for name, value in feeds.items():
            if finite and isinstance(value, np.ndarray) and value.dtype.kind == "f" and not np.isfinite(value).all():
                raise CompareError(f"{quote(name)} holds NaN or an infinity")
        return feeds

    return collect(inputs, prepare)


def collect(inputs: Inputs, prepare: Callable[[Mapping[str, Any], list[str]], Values]) -> Samples:
    """`prepare(values, notes)` makes a sample's feeds, or raises CompareError."""
    shelf = Shelf()
    notes: dict[str, None] = {}

    def prepared(label: str, values: Mapping[str, Any]) -> Sample:
        said: list[str] = []
        try:
            sample = Sample(label, prepare(values, said))
        except CompareError as error:
            raise CompareError(f"{label}: {error}" if label else str(error)) from None
        notes.update(dict.fromkeys(said))
        return sample

    def from_file(path: str) -> Sample:
        return prepared(path, read_arrays(path))

    readers: list[Callable[[], Sample]] = []
    for number, source in enumerate(_sources(inputs)):
        if isinstance(source, Sample):
            sample = prepared(*source)
        elif isinstance(source, str):
            sample = from_file(source)
        else:
            sample = prepared("" if source is inputs else f"sample {number}", source)
        is_file = isinstance(source, str) and os.path.isfile(source)
        readers.append(partial(from_file, sample.label) if is_file else partial(shelf.read, shelf.write(sample)))
    if not readers:
        raise CompareError("the inputs hold no sample. A reader or a generator may have been read to its end already.")
    return Samples(readers, notes)


def _sources(inputs: Inputs) -> Iterator[str | Sample | Mapping[str, Any]]:
    if isinstance(inputs, Mapping | Sample):
        yield inputs
    elif isinstance(inputs, str | os.PathLike):
        yield from _files_in(Path(inputs)) if os.path.isdir(inputs) else [os.fspath(inputs)]
    elif hasattr(inputs, "get_next"):
        while (feeds := inputs.get_next()) is not None:
            yield from _sources(feeds)
    elif isinstance(inputs, Iterable) and not isinstance(inputs, bytes) and not hasattr(inputs, "__array__"):
        for each in inputs:
            yield from _sources(each)
    else:
        raise TypeError(f"a sample is a mapping of input names to values, or a path, not {type(inputs).__name__}")


def _files_in(folder: Path) -> list[str]:
    """Hidden files are left out: macOS puts a `._name.npz` beside each file on other systems' drives."""
    visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
    for suffix in (".npz", ".npy"):
        if files := sorted(str(path) for path in visible if path.suffix.lower() == suffix):
            return files
    raise CompareError(f"{folder} holds no .npz file. Write each sample with numpy.savez(path, **inputs).")
