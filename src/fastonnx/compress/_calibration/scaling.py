"""Moving scale between activations and weights, where it folds into stored tensors.

SmoothQuant, AWQ and cross-layer equalisation are all this. They differ in the rounding that they prepare for, so the
factors are chosen by a model of the noise that the rounding will add.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastonnx._element_types import FLOAT
from fastonnx._graph import printable
from fastonnx._proto import TensorProto
from fastonnx._storage import Progress, Spool
from fastonnx._values import TensorReader
from fastonnx.analysis import Exclusion
from fastonnx.compare import Samples
from fastonnx.compress._calibration.channels import Channels, channels_into
from fastonnx.compress._calibration.gauges import ChannelSizes
from fastonnx.compress._calibration.layers import Layer
from fastonnx.compress._calibration.sweeping import sweep
from fastonnx.compress._rounding import BLOCK_ELEMENTS, Floats
from fastonnx.graph import Model, Node, NodeWriter, Use, Value, replace_uses

_Vector = NDArray[np.float64]

_MOST_SAMPLES = 32
_SAMPLED_OUTPUTS = 128
_STRENGTHS = (0.25, 0.5, 0.75, 1.0)
_LEAST_SHARE = 0.25  # Of the median. A channel that is quiet on the samples may not be so on other inputs.
_MOST_NOISE_IF_FOLDED, _MOST_NOISE_WITH_A_NODE = 0.97, 0.5  # As a share of the noise without factors.


class Rounding(NamedTuple):
    """What will be done to a layer."""

    layer: Layer
    block_size: int | None
    weight_steps: int
    """From zero to the largest magnitude."""
    activation_steps: int | None
    quantizes_rows: bool
    """Its input is then passed over several times anyway, so a factor that does not fold may cost a node."""


def move_scales(
    model: Model, roundings: Sequence[Rounding], exclusion: Exclusion, samples: Samples, progress: Progress
) -> bool:
    """Edits the model into one that computes the same and rounds better. Returns whether anything changed."""
    by_node = {each.layer.nodes[0]: each for each in roundings if _is_own(each.layer)}
    families = list(_families({node: each.layer for node, each in by_node.items()}, exclusion))
    families += _unfolded(by_node, families)
    samples = samples[:: -(-len(samples) // _MOST_SAMPLES)]
    shared = {layer.input_key: ChannelSizes(layer, len(samples)) for each in families for layer in each.readers}
    waiting = {number: {shared[layer.input_key] for layer in each.readers} for number, each in enumerate(families)}
    chosen: list[tuple[Channels, _Vector]] = []
    for finished in sweep(model, samples, list(shared.values()), progress):
        for number, unfinished in list(waiting.items()):
            unfinished.difference_update(finished)
            if not unfinished:
                readers = families[number].readers
                noises = [_Noise(by_node[layer.nodes[0]], shared[layer.input_key]) for layer in readers]
                most_noise = _MOST_NOISE_IF_FOLDED if families[number].values else _MOST_NOISE_WITH_A_NODE
                if (factors := _best_factors(noises, most_noise)) is not None:
                    chosen.append((families[number], factors))
                for layer in readers:
                    shared[layer.input_key].rows.clear()
                del waiting[number]
    _apply(chosen)
    return bool(chosen)


def _is_own(layer: Layer) -> bool:
    nodes = (*layer.nodes, *layer.look_ups)
    is_plain = all(node.output.elem_type == FLOAT.number and not node.graph.root.is_function for node in nodes)
    return len(layer.nodes) == 1 and is_plain and not layer.value.is_input and layer.weight.elem_type == FLOAT.number


def _families(layers: Mapping[Node, Layer], exclusion: Exclusion) -> Iterator[Channels]:
    seen: set[Value] = set()
    for node, layer in layers.items():
        if node.input(0) not in seen:
            family, folds = channels_into(layer, layers, exclusion)
            seen |= family.values
            if folds:
                yield family


def _unfolded(roundings: Mapping[Node, Rounding], families: Sequence[Channels]) -> list[Channels]:
    """Families without values: the layers that share an input which a Mul of its own would have to divide."""
    folded = {layer.nodes[0] for family in families for layer in family.readers}
    readers = defaultdict(list)
    for node, rounding in roundings.items():
        if rounding.quantizes_rows and node not in folded:
            readers[rounding.layer.input_key].append(rounding.layer)
    return [Channels(set(), [], [], layers) for layers in readers.values()]


class _Noise:
    """The squared error that rounding adds to a layer's output, as a share of that output, for any factors."""

    def __init__(self, rounding: Rounding, sizes: ChannelSizes) -> None:
        self._rounding, self._sizes, self.peaks, self.squares = rounding, sizes, sizes.peaks, sizes.mean_squares
        weights = _sampled_weights(rounding.layer)
        self._magnitudes = np.abs(weights)
        layer = rounding.layer
        if layer.look_ups or (not layer.is_convolution and layer.nodes[0].output.is_output):
            # Such outputs are mostly logits, and what moves them all alike changes no prediction.
            weights = weights - weights.mean(axis=2, keepdims=True)
        energies = np.square(weights, dtype=np.float64).sum(axis=(1, 2))
        self._energy = float(energies @ self.squares) or 1.0
        # Each looked-up row is an output too, with all its elements alike in weight.
        self._demands = self.squares / self._energy + bool(layer.look_ups) / (energies.sum() or 1)
        self.gains: _Vector = energies / self._energy
        """How much an error in each channel counts."""

    def __call__(self, factors: _Vector) -> float:
        layer, block_size, weight_steps, activation_steps, _ = self._rounding
        noise = 0.0
        if layer.groups == 1:  # A depthwise kernel has a scale for each channel, which takes up the factor.
            magnitudes = (self._magnitudes * factors.astype(np.float32)[:, None, None]).reshape(layer.depth, -1)
            starts = np.arange(0, layer.depth, block_size or layer.depth)
            steps = np.maximum.reduceat(magnitudes, starts).astype(np.float64) / weight_steps
            inputs = np.add.reduceat(np.repeat(self._demands / factors**2, layer.taps), starts)
            noise = float(inputs @ np.square(steps).sum(axis=1))
        if activation_steps:
            noise += self._sizes.squared_range(factors) / activation_steps**2 * float(self.gains @ factors**2)
        return noise


def _best_factors(noises: Sequence[_Noise], most_noise: float) -> _Vector | None:
    peaks = np.max([noise.peaks for noise in noises], axis=0)
    roots = np.sqrt(np.max([noise.squares for noise in noises], axis=0))
    gains = np.sqrt(np.sum([noise.gains for noise in noises], axis=0))
    if not all(np.isfinite(each).all() and each.any() for each in (peaks, roots, gains)):
        return None
    peaks, roots, gains = map(_relative, (peaks, roots, gains))
    candidates = [sizes**power / gains ** (1 - power) for sizes in (peaks, roots) for power in _STRENGTHS]
    candidates += [sizes**power for sizes in (peaks, roots) for power in _STRENGTHS[:2]]

    def total(factors: _Vector) -> float:
        return sum(noise(factors) for noise in noises)

    best = min(candidates, key=total)
    return best if total(best) < most_noise * total(np.ones_like(peaks)) else None


def _relative(sizes: _Vector) -> _Vector:
    return np.maximum(sizes / np.median(sizes[sizes > 0]), _LEAST_SHARE)


def _sampled_weights(layer: Layer) -> Floats:
    """Those of some outputs, as [input channel, tap, output]."""
    stride = 1 if layer.groups > 1 else -(-layer.outputs // _SAMPLED_OUTPUTS)
    reader = TensorReader(layer.weight.tensor)
    if layer.output_axis:
        matrix = np.concatenate([band[:, ::stride].copy() for _, band in _bands(reader)])
    else:
        starts = range(0, reader.size, stride * layer.depth)
        matrix = np.array([reader.read(start, start + layer.depth) for start in starts]).T
    weights: Floats = matrix
    return weights.T[..., None] if layer.groups > 1 else weights.reshape(-1, layer.taps, matrix.shape[1])


def _bands(reader: TensorReader) -> Iterator[tuple[slice, Floats]]:
    count, width = reader.shape[0], prod(reader.shape[1:])
    height = max(BLOCK_ELEMENTS // width, 1)
    for start in range(0, count, height):
        stop = min(start + height, count)
        yield slice(start, stop), reader.read(start * width, stop * width).reshape(-1, *reader.shape[1:])


def _apply(chosen: Sequence[tuple[Channels, _Vector]]) -> None:
    """The new tensors wait in the temporary folder. A weight is changed for all its uses, a constant for one."""
    changes: dict[Value | Use, list[tuple[int, _Vector]]] = defaultdict(list)
    for family, factors in chosen:
        for use, axis in family.constants:
            changes[use].append((axis, 1 / factors))
        for layer in family.makers:
            changes[layer.value].append((layer.output_axis, 1 / factors))
        for layer in family.readers:
            changes[layer.value].append((0 if layer.groups > 1 else 1 - layer.output_axis, factors))
    values = [key.node.required_input(key.slot) if isinstance(key, Use) else key for key in changes]
    with Spool() as spool:
        shapes = [_write(value, each, spool.write) for value, each in zip(values, changes.values(), strict=True)]
        data, start = spool.finish(), 0
    for key, value, dims in zip(changes, values, shapes, strict=True):
        tensor, stop = TensorProto(data_type=FLOAT.number, dims=dims), start + FLOAT.byte_size(prod(dims))
        tensor.raw_data, start = data.slice(start, stop), stop  # type: ignore[assignment]
        if isinstance(key, Use) and (len(value.uses) > 1 or value.is_output):
            key.node.set_input(key.slot, key.node.graph.add_initializer(tensor, printable(value.name)))
        else:
            value.graph.set_initializer(value, tensor)
    for family, factors in chosen:
        _add_divisions(family, (1 / factors).astype(np.float32))


def _add_divisions(family: Channels, inverses: Floats) -> None:
    for node in (node for layer in family.readers for node in layer.look_ups):
        replace_uses(node.output, NodeWriter(node.graph, before=node.next).Mul(node.output, inverses))
    if not family.values:
        first = family.readers[0].nodes[0]
        divided = NodeWriter(first.graph, before=first).Mul(first.required_input(0), inverses)
        for layer in family.readers:
            layer.nodes[0].set_input(0, divided)


def _write(value: Value, factors: Sequence[tuple[int, _Vector]], write: Callable[[bytes], None]) -> tuple[int, ...]:
    assert isinstance(value.stored, TensorProto)
    reader = TensorReader(value.stored)
    for rows, band in _bands(reader):
        for axis, vector in factors:
            along = (vector if axis else vector[rows]).astype(np.float32)
            band = band * along.reshape(-1, *[1] * (band.ndim - 1 - axis))
        write(band.astype("<f4", copy=False).tobytes())
    return reader.shape
