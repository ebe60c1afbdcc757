"""A model whose large tensors are kept beside it as arrays."""

import os
import re
from collections.abc import Iterable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import ELEMENT_TYPES, element_type_of, type_name
from fastonnx._graph import copy_of, model_bodies, quote, quote_all
from fastonnx._io import load_model, save_model
from fastonnx._proto import Blob, GraphProto, ModelProto, TensorProto
from fastonnx._storage import FileNames, embed, external_tensors, location_of, refer
from fastonnx._values import to_raw
from fastonnx.helper import make_model
from fastonnx.numpy_helper import to_array

__all__ = ["ModelContainer", "make_large_model", "make_large_tensor_proto"]


def make_large_tensor_proto(location: str, tensor_name: str, tensor_type: int, shape: tuple[int, ...]) -> TensorProto:
    """A tensor without data, which refers to the container's array `location`. Such names start with `#`."""
    tensor = TensorProto(name=tensor_name, data_type=tensor_type, dims=shape)
    refer(tensor, location=location)
    return tensor


class ModelContainer:
    """A model and the arrays that its tensors refer to. Nothing is written until `save`."""

    def __init__(self) -> None:
        self.model_proto_: ModelProto | None = None
        self.large_initializers: dict[str, NDArray[Any]] = {}

    @property
    def model_proto(self) -> ModelProto:
        """The model. Raises RuntimeError if there is none yet."""
        if self.model_proto_ is None:
            raise RuntimeError("ModelContainer is empty.")
        return self.model_proto_

    @model_proto.setter
    def model_proto(self, model_proto: ModelProto) -> None:
        self.model_proto_ = model_proto

    def __getitem__(self, name: str) -> NDArray[Any]:
        """The array at a location. Raises ValueError if there is none."""
        if name not in self.large_initializers:
            raise ValueError(f"there is no large tensor {quote(name)} among {quote_all(list(self.large_initializers))}")
        return self.large_initializers[name]

    def check_model(self) -> None:
        """Run the checker on the model, if there is one."""
        from fastonnx.checker import check_model

        if self.model_proto_ is not None:
            check_model(self.model_proto_)

    def enumerate_graph_protos(self) -> Iterable[GraphProto]:
        """The main graph and every other graph of the model."""
        return (body for body in model_bodies(self.model_proto) if isinstance(body, GraphProto))

    def is_in_memory_external_initializer(self, name: str) -> bool:
        """Whether a location names an array of a container, and not a file."""
        return name.startswith("#")

    def set_large_initializers(self, large_initializers: dict[str, NDArray[Any]]) -> None:
        """Replace the arrays, without copying them. Raises ValueError for a location that does not start with `#`."""
        for location in large_initializers:
            if not self.is_in_memory_external_initializer(location):
                raise ValueError(f"the location {quote(location)} must start with '#', to tell it from a file")
        self.large_initializers = large_initializers

    def check_large_initializers(self) -> None:
        """Raise RuntimeError if a tensor refers to an array that the container lacks."""
        for tensor in self._in_memory_tensors(self.model_proto):
            if (location := location_of(tensor)) not in self.large_initializers:
                raise RuntimeError(
                    f"tensor {quote(tensor.name)} refers to the large tensor {quote(location)}, "
                    f"which is not among {quote_all(list(self.large_initializers))}"
                )

    def save(self, file_path: str | os.PathLike[str], all_tensors_to_one_file: bool = False) -> ModelProto:
        """Write the model, and the arrays to `<file name>.weight` or each to `<stem>-<location>.weight`.

        Returns the model as saved, with its tensors referring to those files. The container is not changed.
        Raises RuntimeError if an array is missing, and ValueError if one does not have its tensor's size.
        """
        self.check_large_initializers()
        model = copy_of(self.model_proto)
        file_name, names = os.path.basename(file_path), FileNames()
        for tensor in self._in_memory_tensors(model):
            location = location_of(tensor)
            embed(tensor, _raw_data(self[location], tensor))
            own_file = f"{os.path.splitext(file_name)[0]}-{re.sub('[/:]', '', location)}.weight"
            refer(tensor, location=f"{file_name}.weight" if all_tensors_to_one_file else names.for_tensor(own_file))
        save_model(model, file_path)
        return load_model(file_path, load_external_data=False, mmap=True)

    def load(self, file_path: str | os.PathLike[str], load_large_initializers: bool = True) -> None:
        """Read a model, and by default its external tensors, which become the arrays `#t0`, `#t1` and so on."""
        self.model_proto_ = load_model(file_path, load_external_data=False)
        self.large_initializers = {}
        if load_large_initializers:
            self._load_large_initializers(file_path)

    def _load_large_initializers(self, file_path: str | os.PathLike[str]) -> None:
        """Finish a `load` that left them out. onnx's documentation names this method."""
        tensors = external_tensors(self.model_proto)
        folder = os.path.dirname(os.path.abspath(file_path))
        self.large_initializers = {f"#t{number}": to_array(tensor, folder) for number, tensor in enumerate(tensors)}
        for location, tensor in zip(self.large_initializers, tensors, strict=True):
            refer(tensor, location=location)

    def _in_memory_tensors(self, model: ModelProto) -> list[TensorProto]:
        return [t for t in external_tensors(model) if self.is_in_memory_external_initializer(location_of(t))]


def make_large_model(
    graph: GraphProto, large_initializers: dict[str, NDArray[Any]] | None = None, **kwargs: Any
) -> ModelContainer:
    """A container for `helper.make_model(graph, **kwargs)` and the arrays that the graph's tensors refer to.

    Raises RuntimeError if arrays are given and one is missing.
    """
    container = ModelContainer()
    container.model_proto = make_model(graph, **kwargs)
    if large_initializers:
        container.set_large_initializers(large_initializers)
        container.check_large_initializers()
    return container


def _raw_data(value: Any, tensor: TensorProto) -> Blob:
    """The bytes of an array, shared if it is laid out as `raw_data` is, or of any other object with `tobytes`."""
    if not isinstance(value, np.ndarray):
        data = Blob.of(value.tobytes())
    elif (element := element_type_of(value.dtype)).is_packed or not value.dtype.isnative:
        data = Blob.of(to_raw(value, element))
    else:
        data = Blob.of(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
    declared = ELEMENT_TYPES.get(tensor.data_type)
    if declared is None or len(data) != declared.byte_size(prod(tensor.dims)):
        raise ValueError(
            f"tensor {quote(tensor.name)} is {type_name(tensor.data_type)}{list(tensor.dims)}, "
            f"but its array has {len(data):,} bytes"
        )
    return data
