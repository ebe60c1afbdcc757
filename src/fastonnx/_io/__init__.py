"""`load`, `save` and their variants. docs/files.md describes them."""

from fastonnx._io.loading import load_model, load_model_from_string, load_tensor, load_tensor_from_string
from fastonnx._io.saving import save_model, save_tensor

load = load_model
load_from_string = load_model_from_string
save = save_model

__all__ = [
    "load",
    "load_from_string",
    "load_model",
    "load_model_from_string",
    "load_tensor",
    "load_tensor_from_string",
    "save",
    "save_model",
    "save_tensor",
]
