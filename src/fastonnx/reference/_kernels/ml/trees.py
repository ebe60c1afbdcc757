"""The three tree ensembles. Each reads its attributes into a `Forest`, which is all that differs between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastonnx._symbolic import Contradiction, expect_at_least, expect_choice
from fastonnx.reference._kernels._preparing import prepared
from fastonnx.reference._kernels._registry import Array, Compute
from fastonnx.reference._kernels.ml._forest import (
    AGGREGATES,
    LEAF,
    MEMBER,
    MODES,
    Forest,
    indices,
    node_table,
    same_length,
)
from fastonnx.reference._kernels.ml._scores import POST_TRANSFORMS, transformed


def _numbers(floats: Sequence[float], tensor: Array | None) -> Array:
    return np.array(floats) if tensor is None else tensor.reshape(-1).astype(np.float64)


class _ListedNodes:
    """Nodes as the older operators list them: each by its tree's number and its own."""

    def __init__(
        self,
        trees: Sequence[int],
        numbers: Sequence[int],
        modes: Sequence[str],
        features: Sequence[int],
        splits: Array,
        yes: Sequence[int],
        no: Sequence[int],
        missing: Sequence[int],
    ) -> None:
        missing = missing or (0,) * len(trees)
        same_length(nodes_treeids=trees, nodes_nodeids=numbers, nodes_modes=modes, nodes_featureids=features)
        same_length(nodes_treeids=trees, nodes_values=splits, nodes_truenodeids=yes, nodes_falsenodeids=no)
        same_length(nodes_treeids=trees, nodes_missing_value_tracks_true=missing)
        for mode in set(modes):
            expect_choice("a node's mode", mode, (*MODES[:MEMBER], "LEAF"))
        kinds, tree, own = np.fromiter(map(MODES.index, modes), np.int64), np.array(trees), np.array(numbers)
        keys = self._key(tree, own)
        self._order = np.argsort(keys)
        self._keys = keys[self._order]
        if (self._keys[1:] == self._keys[:-1]).any():
            raise Contradiction("attribute-value", "two nodes of one tree have the same number")
        yes_at, no_at = (self.find(tree, np.where(kinds == LEAF, own, side)) for side in (yes, no))
        self.table = node_table(kinds, features, splits, yes_at, no_at, np.array(missing, np.bool_))
        self.roots = np.unique(tree, return_index=True)[1]

    @staticmethod
    def _key(trees: Any, numbers: Any) -> Array:
        return indices("a list of trees", trees, 2**31) << 31 | indices("a list of nodes", numbers, 2**31)

    def find(self, trees: Any, numbers: Any) -> Array:
        keys = self._key(trees, numbers)
        places = np.searchsorted(self._keys, keys)
        if len(absent := keys[np.append(self._keys, -1)[places] != keys]):
            raise Contradiction("attribute-value", "tree {} has no node {}".format(*divmod(absent[0], 2**31)))
        return self._order[places]


@prepared("TreeEnsembleRegressor", domain="ai.onnx.ml")
def regressor(
    *,
    aggregate_function: str = "SUM",
    base_values: Sequence[float] = (),
    base_values_as_tensor: Array | None = None,
    n_targets: int | None = None,
    nodes_falsenodeids: Sequence[int] = (),
    nodes_featureids: Sequence[int] = (),
    nodes_missing_value_tracks_true: Sequence[int] = (),
    nodes_modes: Sequence[str] = (),
    nodes_nodeids: Sequence[int] = (),
    nodes_treeids: Sequence[int] = (),
    nodes_truenodeids: Sequence[int] = (),
    nodes_values: Sequence[float] = (),
    nodes_values_as_tensor: Array | None = None,
    post_transform: str = "NONE",
    target_ids: Sequence[int] = (),
    target_nodeids: Sequence[int] = (),
    target_treeids: Sequence[int] = (),
    target_weights: Sequence[float] = (),
    target_weights_as_tensor: Array | None = None,
) -> Compute:
    splits, weights = _numbers(nodes_values, nodes_values_as_tensor), _numbers(target_weights, target_weights_as_tensor)
    branches = nodes_truenodeids, nodes_falsenodeids, nodes_missing_value_tracks_true
    nodes = _ListedNodes(nodes_treeids, nodes_nodeids, nodes_modes, nodes_featureids, splits, *branches)
    same_length(target_ids=target_ids, target_nodeids=target_nodeids, target_treeids=target_treeids, weights=weights)
    width = max(target_ids, default=0) + 1 if n_targets is None else n_targets
    expect_at_least(1, n_targets=width)
    leaves, targets = nodes.find(target_treeids, target_nodeids), indices("target_ids", target_ids, width)
    forest = Forest(nodes.table, nodes.roots, leaves, targets, weights, width, aggregate_function)
    base = _base(_numbers(base_values, base_values_as_tensor), width)
    return lambda x: transformed(forest.scores(x) + base, post_transform).astype(np.float32)


def _base(values: Array, width: int) -> Array:
    if len(values) not in (0, 1, width):
        raise Contradiction("attribute-length", f"base_values has {len(values)} values, but there are {width} scores")
    return values if len(values) else np.zeros(1)


@prepared("TreeEnsembleClassifier", domain="ai.onnx.ml")
def classifier(
    *,
    base_values: Sequence[float] = (),
    base_values_as_tensor: Array | None = None,
    class_ids: Sequence[int] = (),
    class_nodeids: Sequence[int] = (),
    class_treeids: Sequence[int] = (),
    class_weights: Sequence[float] = (),
    class_weights_as_tensor: Array | None = None,
    classlabels_int64s: Sequence[int] = (),
    classlabels_strings: Sequence[str] = (),
    nodes_falsenodeids: Sequence[int] = (),
    nodes_featureids: Sequence[int] = (),
    nodes_missing_value_tracks_true: Sequence[int] = (),
    nodes_modes: Sequence[str] = (),
    nodes_nodeids: Sequence[int] = (),
    nodes_treeids: Sequence[int] = (),
    nodes_truenodeids: Sequence[int] = (),
    nodes_values: Sequence[float] = (),
    nodes_values_as_tensor: Array | None = None,
    post_transform: str = "NONE",
) -> Compute:
    splits, weights = _numbers(nodes_values, nodes_values_as_tensor), _numbers(class_weights, class_weights_as_tensor)
    branches = nodes_truenodeids, nodes_falsenodeids, nodes_missing_value_tracks_true
    nodes = _ListedNodes(nodes_treeids, nodes_nodeids, nodes_modes, nodes_featureids, splits, *branches)
    same_length(class_ids=class_ids, class_nodeids=class_nodeids, class_treeids=class_treeids, class_weights=weights)
    labels = np.array(classlabels_strings, object) if classlabels_strings else np.array(classlabels_int64s, np.int64)
    expect_at_least(1, classes=len(labels))
    leaves, classes = nodes.find(class_treeids, class_nodeids), indices("class_ids", class_ids, len(labels))
    forest = Forest(nodes.table, nodes.roots, leaves, classes, weights, len(labels), "SUM")
    base = _base(_numbers(base_values, base_values_as_tensor), len(labels))
    # Converters give two classes one score, which is the second's: a probability or a margin.
    only_score = classes[0] if len(labels) == 2 and len(np.unique(classes)) == 1 else None
    is_probability = post_transform in ("NONE", "PROBIT") and weights.min(initial=0) >= 0

    def classify(x: Array) -> tuple[Array, Array]:
        scores = (forest.scores(x) + base).astype(np.float32)  # Rounded first, so that a tie of votes is one.
        if only_score is not None:
            second = scores[:, only_score]
            scores = np.stack([1 - second if is_probability else -second, second], 1)
        return labels[scores.argmax(1)], transformed(scores, post_transform)

    return classify


@prepared("TreeEnsemble", domain="ai.onnx.ml")
def ensemble(
    *,
    leaf_targetids: Sequence[int],
    leaf_weights: Array,
    nodes_falseleafs: Sequence[int],
    nodes_falsenodeids: Sequence[int],
    nodes_featureids: Sequence[int],
    nodes_modes: Array,
    nodes_splits: Array,
    nodes_trueleafs: Sequence[int],
    nodes_truenodeids: Sequence[int],
    tree_roots: Sequence[int],
    aggregate_function: int = 1,
    membership_values: Array | None = None,
    n_targets: int | None = None,
    nodes_missing_value_tracks_true: Sequence[int] = (),
    post_transform: int = 0,
) -> Compute:
    expect_choice("aggregate_function", aggregate_function, range(len(AGGREGATES)))
    expect_choice("post_transform", post_transform, range(len(POST_TRANSFORMS)))
    modes, splits, weights = nodes_modes.reshape(-1), _numbers((), nodes_splits), _numbers((), leaf_weights)
    missing = nodes_missing_value_tracks_true or (0,) * len(modes)
    same_length(leaf_targetids=leaf_targetids, leaf_weights=weights)
    same_length(nodes_modes=modes, nodes_splits=splits, nodes_featureids=nodes_featureids, missing_values=missing)
    same_length(nodes_modes=modes, nodes_truenodeids=nodes_truenodeids, nodes_trueleafs=nodes_trueleafs)
    same_length(nodes_modes=modes, nodes_falsenodeids=nodes_falsenodeids, nodes_falseleafs=nodes_falseleafs)

    # A test for membership becomes a test for equality with each member in turn. The leaves come last.
    copies, splits = _with_members(indices("nodes_modes", modes, LEAF), splits, _numbers((), membership_values))
    first, source = copies.cumsum() - copies, np.repeat(np.arange(len(modes)), copies)
    leaves = np.arange(len(weights)) + len(source)

    def children(numbers: Sequence[int], are_leaves: Sequence[int]) -> Array:
        found, leaf = np.array(numbers, np.int64), np.array(are_leaves, np.bool_)
        found[leaf] = leaves[indices("a list of leaves", found[leaf], len(leaves))]
        found[~leaf] = first[indices("a list of nodes", found[~leaf], len(first))]
        return found[source]

    yes, no = children(nodes_truenodeids, nodes_trueleafs), children(nodes_falsenodeids, nodes_falseleafs)
    no = np.where(source == np.append(source[1:], -1), np.arange(len(source)) + 1, no)
    features, tracks = np.array(nodes_featureids, np.int64)[source], np.array(missing, np.bool_)[source]
    columns = [np.pad(column, (0, len(leaves))) for column in (features, splits, yes, no, tracks)]
    nodes = node_table(np.append(modes[source], np.full(len(leaves), LEAF)), *columns)

    width = max(leaf_targetids, default=0) + 1 if n_targets is None else n_targets
    expect_at_least(1, n_targets=width)
    roots, targets = indices("tree_roots", tree_roots, len(modes)), indices("leaf_targetids", leaf_targetids, width)
    forest = Forest(nodes, first[roots], leaves, targets, weights, width, AGGREGATES[aggregate_function])
    return lambda x: transformed(forest.scores(x), list(POST_TRANSFORMS)[post_transform]).astype(x.dtype)


def _with_members(modes: Array, splits: Array, members: Array) -> tuple[Array, Array]:
    """How many values each node compares with, and all of those. A NaN ends each set of members."""
    sets = np.split(members, np.flatnonzero(np.isnan(members)) + 1)
    tests = np.flatnonzero(modes == MEMBER)
    if len(sets) - (not len(sets[-1])) < len(tests):
        raise Contradiction("attribute-length", f"membership_values has too few sets for {len(tests)} nodes")
    sets = [each[~np.isnan(each)] if len(each) > 1 else each for each in sets[: len(tests)]]
    copies = np.ones(len(modes), np.int64)
    copies[tests] = list(map(len, sets))
    values = np.repeat(splits, copies)
    values[np.repeat(modes == MEMBER, copies)] = np.concatenate([np.empty(0), *sets])
    return copies, values
