"""Several everyday edits in one call, as `fastonnx edit` makes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from fastonnx._graph import copy_of, expect
from fastonnx._proto import ModelProto
from fastonnx.editing import _freezing, _interface
from fastonnx.graph import Data


def edited(
    model: ModelProto,
    *,
    dims: Mapping[str, int | Sequence[int]] | None = None,
    freeze: Mapping[str, Data] | None = None,
    add_outputs: Iterable[str] = (),
    remove_outputs: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    metadata: Mapping[str, str | None] | None = None,
) -> ModelProto:
    """A copy of the model, sharing its weights, with the edits made in this order. So all names are the old ones."""
    result = copy_of(expect(model, "model", ModelProto))
    if dims:
        _interface.fix_dims(result, dims)
    if freeze:
        _freezing.freeze_inputs(result, freeze)
    if add_outputs:
        _interface.add_outputs(result, add_outputs)
    if remove_outputs:
        _interface.remove_outputs(result, remove_outputs)
    if rename:
        _interface.rename(result, rename)
    if metadata:
        _interface.set_metadata(result, metadata)
    return result
