"""`load`, `save` and their variants. docs/files.md describes them."""

from typing import TYPE_CHECKING

from fastonnx._io.formats import PROTOBUF, choose_format
from fastonnx._io.loading import (
    load,
    load_from_string,
    load_model,
    load_model_from_string,
    load_tensor,
    load_tensor_from_string,
    with_graph,
)
from fastonnx._lazy import lazy_exports

if TYPE_CHECKING:
    from fastonnx._io.placement import DEFAULT_THRESHOLD, WeightLayout
    from fastonnx._io.references import references_in
    from fastonnx._io.saving import save, save_model, save_tensor, write_model
    from fastonnx._io.weights import movable_weights
else:
    __getattr__ = lazy_exports(
        __name__,
        placement="DEFAULT_THRESHOLD WeightLayout",
        references="references_in",
        saving="save save_model save_tensor write_model",
        weights="movable_weights",
    )

__all__ = [
    "DEFAULT_THRESHOLD",
    "PROTOBUF",
    "WeightLayout",
    "choose_format",
    "load",
    "load_from_string",
    "load_model",
    "load_model_from_string",
    "load_tensor",
    "load_tensor_from_string",
    "movable_weights",
    "references_in",
    "save",
    "save_model",
    "save_tensor",
    "with_graph",
    "write_model",
]
