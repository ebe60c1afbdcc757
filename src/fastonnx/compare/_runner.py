"""What every runtime offers: a model to run, and a runner that lets an observer see the values inside it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._graph import copy_of, defined_names, expect, rename_values
from fastonnx._graph.describe import printable
from fastonnx._io import load_model
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import ModelProto
from fastonnx._storage.origin import file_origin

Model: TypeAlias = "ModelProto | str | os.PathLike[str] | Subject"
Values: TypeAlias = dict[str, Any]
Observer: TypeAlias = Callable[[str, Any], None]


class Subject(NamedTuple):
    """A model to run."""

    model: ModelProto
    label: str
    """What errors call it."""
    file: str | None = None
    """A file that holds just this model, in a form that ONNX Runtime reads."""
    random: bool = False

    @classmethod
    def of(cls, source: Model, label: str = "the model") -> "Subject":
        """A copy of the model, which may be edited. A path is its own label."""
        if isinstance(source, Subject):
            return source._replace(model=copy_of(source.model))
        if isinstance(source, str | os.PathLike):
            label = os.fspath(source)
            model = load_model(label, mmap=True)
            origin = file_origin(model)
            readable = origin is not None and origin.format == "protobuf" and os.path.isfile(label)
            file = label if readable and os.path.getsize(label) <= MAX_PROTOBUF_BYTES else None
        else:
            model, file = copy_of(expect(source, label, ModelProto)), None
        # ONNX Runtime's Python interface fails on a name that is not UTF-8.
        escaped = {name: printable(name) for name in defined_names(model.graph) if not isinstance(name, str)}
        if escaped:
            rename_values(model.graph, escaped)
        return cls(model, label, None if escaped else file)


class Runner(ABC):
    """A loaded model. Use it in a `with` block: leaving frees its memory and its files."""

    description: str
    """The runtime and its version."""

    @abstractmethod
    def run(self, feeds: Mapping[str, Any], observer: Observer | None = None) -> Values:
        """Every output, by name. Raises CompareError.

        `observer(name, value)` is called with each watched value. It must copy what it keeps, and change nothing.
        """

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def exchanged_dtype(elem_type: int) -> np.dtype[Any]:
    """The dtype in which a runner takes and gives tensors of this type."""
    element = ELEMENT_TYPES[elem_type]
    return FLOAT.dtype if element.needs_ml_dtypes else element.dtype
