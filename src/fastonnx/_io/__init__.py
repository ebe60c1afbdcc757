"""`load`, `save` and their variants. docs/files.md describes them."""

from typing import TYPE_CHECKING, Any

from fastonnx._io.loading import (
    load,
    load_from_string,
    load_model,
    load_model_from_string,
    load_tensor,
    load_tensor_from_string,
)

if TYPE_CHECKING:
    from fastonnx._io.saving import save, save_model, save_tensor
else:

    def __getattr__(name: str) -> Any:
        """Importing what saves takes longer than mapping a model does."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from fastonnx._io import saving

        return getattr(saving, name)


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
