"""Statistics of the weights' values, read a block at a time."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fastonnx._element_types import ElementType
from fastonnx._graph import quote
from fastonnx._proto import ModelProto
from fastonnx.analysis._models import model_weights, opened
from fastonnx.graph import Model, Weight

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from fastonnx._values import BaseDir, TensorReader

_BLOCK_ELEMENTS = 1 << 17  # Small enough that the several passes over a block find it in the processor's cache.
_FLOAT16_MAX = 65504.0
_FLOAT16_ROUNDS_TO_ZERO = 2.0**-25

_FEWEST_LISTED_ELEMENTS = 9  # Smaller tensors are mostly shapes, axes and pads.


@dataclass(slots=True)
class TensorStats:
    """The values of one weight. The range and the mean are of its finite values, and None if it has none.

    Complex values go by their magnitudes. Of a sparse tensor, only the stored values count.
    """

    name: str
    elem_type: int
    shape: tuple[int, ...]
    elements: int
    nbytes: int
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    float16_overflows: int = 0
    """Finite floats whose magnitude is above 65504."""
    float16_underflows: int = 0
    """Floats other than zero that float16 would round to zero."""
    duplicate_of: str | None = None
    """The first weight that has the same type, shape and bits."""
    error: str | None = None
    """Why its data could not be read. The figures above are then empty."""

    @property
    def zero_share(self) -> float:
        return self.zeros / self.elements if self.elements else 0.0

    @property
    def remarks(self) -> list[str]:
        """What a reader should know of it, in a few words each. Tiny duplicates, such as axes, go unremarked."""
        counts = {"NaN": self.nans, "infinite": self.infinities, "beyond float16": self.float16_overflows}
        remarks = [f"{count:,} {what}" for what, count in counts.items() if count]
        if self.float16_underflows * 100 > self.elements:  # A few are in any large matrix.
            remarks.append(f"{self.float16_underflows:,} zero in float16")
        if self.duplicate_of is not None and self.elements >= _FEWEST_LISTED_ELEMENTS:
            remarks.append(f"same as {quote(self.duplicate_of)}")
        return [self.error] if self.error else remarks


@dataclass
class WeightStats:
    """The statistics of each weight, in the model's order."""

    tensors: list[TensorStats] = field(repr=False)
    duplicates: list[list[TensorStats]] = field(repr=False)
    """The groups of identical weights."""

    @property
    def duplicate_bytes(self) -> int:
        """What storing each group once would save."""
        return sum(tensor.nbytes for group in self.duplicates for tensor in group[1:])

    @property
    def notable(self) -> list[TensorStats]:
        """The tensors without the tiny constants that have no remarks."""
        return [tensor for tensor in self.tensors if tensor.elements >= _FEWEST_LISTED_ELEMENTS or tensor.remarks]


def weight_stats(model: ModelProto | Model, base_dir: BaseDir = None) -> WeightStats:
    """Read every initializer and Constant, at any depth, in constant memory.

    External data is found in `base_dir`, by default the folder that the model came from. A tensor that cannot be read
    raises nothing: it gets an `error`.
    """
    tensors = []
    alike: dict[object, list[tuple[Weight, TensorStats]]] = {}
    for weight in model_weights(opened(model)):
        stats = _measure(weight, base_dir)
        tensors.append(stats)
        if stats.error is None and weight.elements and weight.source != "sparse":
            key = (weight.elem_type, weight.shape, stats.minimum, stats.maximum, stats.mean)
            alike.setdefault(key, []).append((weight, stats))

    # Only tensors whose statistics agree are read a second time.
    groups: dict[object, list[TensorStats]] = {}
    for figures, members in alike.items():
        for weight, stats in members if len(members) > 1 else ():
            groups.setdefault((figures, _digest(weight, base_dir)), []).append(stats)
    duplicates = [group for group in groups.values() if len(group) > 1]
    for first, *others in duplicates:
        for stats in others:
            stats.duplicate_of = first.name
    return WeightStats(tensors, duplicates)


def _reader(weight: Weight, base_dir: BaseDir) -> TensorReader:
    from fastonnx._values import TensorReader

    return TensorReader(weight.tensor, base_dir)


def _measure(weight: Weight, base_dir: BaseDir) -> TensorStats:
    header = (weight.name, weight.elem_type, weight.shape, weight.elements, weight.nbytes)
    stats = TensorStats(*header)
    try:
        reader = _reader(weight, base_dir)
        if reader.element.kind != "string":
            for block in reader.blocks(_BLOCK_ELEMENTS):
                _add_block(stats, _as_real(block, reader.element), reader.element.kind in ("float", "complex"))
    except (OSError, TypeError, ValueError) as error:
        return TensorStats(*header, error=str(error))
    if stats.mean is not None:
        stats.mean *= stats.elements / (stats.elements - stats.nans - stats.infinities)
    return stats


def _as_real(block: NDArray[Any], element: ElementType) -> NDArray[Any]:
    """The values in a type that numpy computes with quickly and exactly."""
    if element.kind == "complex":
        return abs(block)
    if element.kind == "float":
        return block.astype("float32") if element.bits < 32 else block
    return block.astype("int16") if element.is_packed or element.kind == "bool" else block


def _add_block(stats: TensorStats, values: NDArray[Any], is_float: bool) -> None:
    """Until the last block, `stats.mean` is the sum so far divided by the count of all elements."""
    import numpy as np

    low, high = values.min().item(), values.max().item()
    if not (math.isfinite(low) and math.isfinite(high)):
        nans = int(np.count_nonzero(np.isnan(values)))
        finite = values[np.isfinite(values)]
        stats.nans += nans
        stats.infinities += len(values) - len(finite) - nans
        if len(finite):
            _add_block(stats, finite, is_float)
        return
    stats.minimum = low if stats.minimum is None else min(stats.minimum, low)
    stats.maximum = high if stats.maximum is None else max(stats.maximum, high)
    if values.dtype == np.float64:  # A sum of doubles can overflow where their mean does not.
        share = (values / stats.elements).sum()
    else:
        share = values.sum(dtype=np.float64) / stats.elements
    stats.mean = (stats.mean or 0.0) + float(share)
    zeros = int(np.count_nonzero(values == 0))
    stats.zeros += zeros
    if is_float:
        magnitudes = np.abs(values)
        stats.float16_underflows += int(np.count_nonzero(magnitudes <= _FLOAT16_ROUNDS_TO_ZERO)) - zeros
        if max(high, -low) > _FLOAT16_MAX:
            stats.float16_overflows += int(np.count_nonzero(magnitudes > _FLOAT16_MAX))


def _digest(weight: Weight, base_dir: BaseDir) -> bytes:
    digest = hashlib.sha256()
    for block in _reader(weight, base_dir).blocks(_BLOCK_ELEMENTS):
        digest.update(repr(block.tolist()).encode() if block.dtype == object else block.view("uint8").data)
    return digest.digest()
