"""The rewrites that make a model round better or weigh less. They keep the names of the nodes that remain."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence

from fastonnx.analysis import Exclusion, label, model_weights
from fastonnx.compress._conversion import Original, freeze
from fastonnx.graph import Model, Value

_TYING = frozenset(("equal_weights", "transposed_weights"))
_MOST_LEFT_BY_A_TIE = 0.99
# An integer convolution must end in its activation, and its weight and bias must be its own constants.
_FOLDING = frozenset(("batch_normalization", "dead_nodes", "identity", "scale_or_shift", "store_constants"))


def prepared(original: Original, exclude: Sequence[str], is_calibrated: bool) -> Original:
    """The original itself if nothing would be gained, or if something excluded would be merged away."""
    rules = (_TYING if _may_repeat_a_table(original.model) else frozenset()) | (_FOLDING if is_calibrated else set())
    if not rules:
        return original
    from fastonnx.optimizer import list_rules, optimize

    skipped = [rule.name for rule in list_rules() if rule.name not in rules]
    result = Original(optimize(original.model.to_proto(), skip=skipped))
    # A merge changes what a runtime fuses, and so the last bits of results, which a sensitive model may not bear.
    if not is_calibrated and _stored_bytes(result.model) > _MOST_LEFT_BY_A_TIE * _stored_bytes(original.model):
        return original
    return result if _excluded(result.model, exclude) == _excluded(original.model, exclude) else original


def with_constant_layers(original: Original, exclude: Sequence[str], fed: Container[str]) -> tuple[Original, list[str]]:
    """Some exporters list every weight as an input too. Calibration changes biases and gains, so they must be fixed."""
    model = original.model
    exclusion = Exclusion(model, exclude)
    defaults = [value for value in model.graph.inputs if value.is_initializer and value.name not in fed]
    layers = {node for value in defaults for node in value.readers if node.traits.multiplies or node.traits.normalizes}
    read = {value for node in layers - exclusion.nodes for value in node.inputs[1:]} - exclusion.tensors
    warnings = freeze(value for value in defaults if value in read)
    return Original(model.to_proto()) if warnings else original, warnings


def _stored_bytes(model: Model) -> int:
    return sum(weight.nbytes for weight in model_weights(model))


def _may_repeat_a_table(model: Model) -> bool:
    matrices = [weight for weight in model_weights(model) if len(weight.shape) == 2 and weight.value]
    counts = Counter(frozenset(weight.shape) for weight in matrices)
    tables = (each for each in matrices if each.value and any(node.op == "Gather" for node in each.value.readers))
    return any(counts[frozenset(table.shape)] > 1 for table in tables)


def _excluded(model: Model, patterns: Sequence[str]) -> set[tuple[str, ...]]:
    """What the patterns keep: the layers with their matrices, and the matrices with their readers."""
    exclusion = Exclusion(model, patterns)
    layers = (
        node for node in exclusion.nodes if node.traits.multiplies or node.traits.indexes or node.traits.normalizes
    )
    nodes = {(label(node), *(each.name for each in filter(_is_matrix, node.reads))) for node in layers}
    return nodes | {(each.name, *sorted(map(label, each.readers))) for each in filter(_is_matrix, exclusion.tensors)}


def _is_matrix(value: Value) -> bool:
    return value.stored is not None and len(value.stored.dims) > 1
