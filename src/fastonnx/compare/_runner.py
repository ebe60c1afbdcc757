"""What every runtime offers: a model to run, and a runner that lets an observer see the values inside it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT
from fastonnx._graph import expect
from fastonnx._io import load_model, with_graph
from fastonnx._limits import MAX_PROTOBUF_BYTES
from fastonnx._proto import ModelProto
from fastonnx._storage import file_origin
from fastonnx._symbolic import Type
from fastonnx.graph import Model
from fastonnx.reference import NodeRun

ModelSource: TypeAlias = "ModelProto | str | os.PathLike[str] | Subject"
Values: TypeAlias = dict[str, Any]
Observer: TypeAlias = Callable[[str, Any], None]
NodeObserver: TypeAlias = Callable[[NodeRun], object]


class Subject:
    """A model to run. It is not edited: a change makes another subject."""

    def __init__(self, message: ModelProto, label: str, file: str | None = None) -> None:
        self.model = Model(message)
        self.message, self.graph = self.model.message, self.model.graph
        self.label = label
        """What errors call it."""
        self.file = file
        """A file that holds just this model, in a form that ONNX Runtime reads."""
        self.outputs = [value.name for value in self.graph.outputs]

    @classmethod
    def of(cls, source: ModelSource, label: str = "the model") -> "Subject":
        """A path is its own label."""
        if not isinstance(source, str | os.PathLike):
            return source if isinstance(source, Subject) else cls(expect(source, label, ModelProto), label)
        path = os.fspath(source)
        message = with_graph(load_model(path, mmap=True), path)
        origin = file_origin(message)
        readable = origin is not None and origin.format == "protobuf" and os.path.isfile(path)
        return cls(message, path, path if readable and os.path.getsize(path) <= MAX_PROTOBUF_BYTES else None)

    @cached_property
    def inputs(self) -> dict[str, Type]:
        return {value.name: value.declared_type for value in self.graph.inputs}

    @cached_property
    def required(self) -> dict[str, Type]:
        """The inputs that no initializer gives a default."""
        return {name: known for name, known in self.inputs.items() if not self.graph.value(name).is_initializer}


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
    def run_within(self, feeds: Mapping[str, Any], seconds: float) -> Values:
        """`run`, which raises TimeoutError at the first node that ends later than that."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def is_exotic(elem_type: int) -> bool:
    """Whether numpy lacks the type. ONNX Runtime cannot exchange those with Python."""
    return elem_type in ELEMENT_TYPES and ELEMENT_TYPES[elem_type].needs_ml_dtypes


def exchanged_dtype(elem_type: int) -> np.dtype[Any]:
    """The dtype in which a runner takes and gives tensors of this type."""
    return FLOAT.dtype if is_exotic(elem_type) else ELEMENT_TYPES[elem_type].dtype
