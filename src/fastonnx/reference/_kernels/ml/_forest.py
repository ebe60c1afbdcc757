"""Decision trees as checked tables, whichever operator listed them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from fastonnx._symbolic import Contradiction, expect_choice
from fastonnx.reference._kernels import _loops
from fastonnx.reference._kernels._loops.threads import in_parallel
from fastonnx.reference._kernels._registry import Array

# In the order in which TreeEnsemble numbers them. The older operators list their leaves among the nodes.
MODES = ("BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER", "LEAF")
LEQ, LT, GTE, GT, EQ, NEQ, MEMBER, LEAF = range(len(MODES))
AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")

# Every test is whether a feature lies in a closed interval. The next node is for outside it, inside it, or NaN.
NODE = np.dtype([("low", np.float64), ("high", np.float64), ("feature", np.int32), ("next", np.int32, 3)])
_PATHS_AT_A_TIME = 2**18
_PATH_COST = 400  # In simple operations on the elements of a vector.


def same_length(**lists: Sequence[object] | Array) -> None:
    (first, expected), *others = [(name, len(values)) for name, values in lists.items()]
    for name, length in others:
        if length != expected:
            raise Contradiction("attribute-length", f"{name} has {length} values, but {first} has {expected}")


def indices(name: str, values: ArrayLike, count: int) -> Array:
    array = np.asarray(values, np.int64)
    if len(wrong := array[(array < 0) | (array >= count)]):
        raise Contradiction("attribute-value", f"{name} has {wrong[0]}, but each must be from 0 to {count - 1}")
    return array


def node_table(modes: Array, features: ArrayLike, splits: Array, yes: Array, no: Array, missing: ArrayLike) -> Array:
    """`yes` and `no` are positions in the table. A leaf leads to itself. `missing` says where NaN takes `yes`."""
    nodes, leaf, splits = np.zeros(len(modes), NODE), modes == LEAF, splits.astype(np.float64)
    nodes["feature"] = indices("nodes_featureids", np.where(leaf, 0, features), 2**31)
    nodes["low"] = np.where((modes == LEQ) | (modes == GT), -np.inf, splits)
    nodes["high"] = np.where((modes == GTE) | (modes == LT), np.inf, splits)
    negated = ((modes == LT) | (modes == GT)) & ~np.isnan(splits) | (modes == NEQ)
    following = np.where(negated, yes, no), np.where(negated, no, yes), np.where((modes == NEQ) | missing, yes, no)
    nodes["next"] = np.where(leaf, np.arange(len(modes)), following).T
    _check_ends(nodes, leaf)
    return nodes


def _check_ends(nodes: Array, leaf: Array) -> None:
    """Every path must reach a leaf, which it does if branches can be taken away from the top until none is left."""
    children = nodes["next"][:, :2]
    parents = np.bincount(children[~leaf].reshape(-1), minlength=len(nodes))
    top = np.flatnonzero((parents == 0) & ~leaf)
    while len(top):
        below, times = np.unique(children[top], return_counts=True)
        parents[below] -= times
        top = below[(parents[below] == 0) & ~leaf[below]]
    if parents.any():
        raise Contradiction("tree-cycle", "the branches of a tree lead back to an earlier node")


class Forest:
    """Each leaf votes weights for some of the targets."""

    def __init__(
        self, nodes: Array, roots: Array, leaves: Array, targets: Array, weights: Array, width: int, aggregate: str
    ) -> None:
        expect_choice("aggregate_function", aggregate, AGGREGATES)
        self.nodes, self.roots, self.width, self.aggregate = nodes, roots.astype(np.int32), width, aggregate
        votes = np.arange(len(weights)) if aggregate in ("MIN", "MAX") else np.flatnonzero(weights)
        votes = votes[np.argsort(leaves[votes], kind="stable")]
        self.targets, self.weights = targets[votes].astype(np.int32), weights[votes].astype(np.float64)
        self.first_votes = np.searchsorted(leaves[votes], np.arange(len(nodes) + 1)).astype(np.int32)
        branches = nodes["next"][:, 0] != np.arange(len(nodes))
        self.features = int(nodes["feature"][branches].max(initial=-1)) + 1

    def scores(self, x: Array) -> Array:
        """In float64, with a row for each sample. A target that gets no vote is 0."""
        if x.ndim == 0:
            raise Contradiction("rank", "input {0} is a scalar, but must have rank 1 or more")
        samples = x[None] if x.ndim == 1 else x.reshape(len(x), prod(x.shape[1:]))
        if samples.shape[1] < self.features:
            cause = f"a tree reads feature {self.features - 1}, but {{0}} has only {samples.shape[1]}"
            raise Contradiction("feature-count", cause)
        if not self.features:
            samples = np.zeros((len(samples), 1))
        scores = np.full((len(samples), self.width), np.nan if self.aggregate in ("MIN", "MAX") else 0.0)
        step = max(_PATHS_AT_A_TIME // max(len(self.roots), 1), 1)
        for start in range(0, len(samples), step):
            self._vote(np.ascontiguousarray(samples[start : start + step], np.float64), scores[start : start + step])
        if self.aggregate in ("MIN", "MAX"):
            scores[np.isnan(scores)] = 0
        return scores / max(len(self.roots), 1) if self.aggregate == "AVERAGE" else scores

    def _vote(self, samples: Array, scores: Array) -> None:
        if _loops.COMPILED:
            from fastonnx.reference._kernels._loops.forests import vote

            in_parallel(partial(vote, self, samples, scores), len(samples), _PATH_COST * len(samples) * len(self.roots))
            return
        rows, reached = np.repeat(np.arange(len(samples)), len(self.roots)), np.tile(self.roots, len(samples))
        moving = np.arange(len(reached))
        while len(moving):
            at = reached[moving]
            nodes = self.nodes.take(at)
            value = samples[rows[moving], nodes["feature"]]
            side = ((nodes["low"] <= value) & (value <= nodes["high"])) + 2 * np.isnan(value)
            reached[moving] = following = nodes["next"][np.arange(len(at)), side]
            moving = moving[following != at]
        first = self.first_votes[reached]
        counts = self.first_votes[reached + 1] - first
        votes = np.repeat(first - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        combine = {"MIN": np.fmin, "MAX": np.fmax}.get(self.aggregate, np.add)
        combine.at(scores.reshape(-1), np.repeat(rows, counts) * self.width + self.targets[votes], self.weights[votes])
