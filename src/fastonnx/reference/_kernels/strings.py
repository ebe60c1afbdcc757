"""Operators on text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from fastonnx._symbolic import Contradiction, expect_at_least, expect_choice
from fastonnx.reference._kernels._patterns import compiled
from fastonnx.reference._kernels._preparing import prepared
from fastonnx.reference._kernels._registry import Array, Compute, kernel


@kernel("StringConcat")
def string_concat(x: Array, y: Array) -> Array:
    return np.asarray(x + y, object)


@kernel("RegexFullMatch")
def regex_full_match(x: Array, *, pattern: str = "") -> Array:
    matches = compiled(pattern).fullmatch
    return np.array([matches(text) is not None for text in x.flat], np.bool_).reshape(x.shape)


def padded_rows(rows: Sequence[list[str]], shape: tuple[int, ...], padding: str) -> Array:
    """A list of strings for each element of `shape`, along a new last axis."""
    width = max(map(len, rows), default=0)
    return np.array([row + [padding] * (width - len(row)) for row in rows], object).reshape(*shape, width)


@kernel("StringSplit")
def string_split(x: Array, *, delimiter: str = "", maxsplit: int = -1) -> tuple[Array, Array]:
    rows: list[list[str]] = [text.split(delimiter or None, maxsplit) if text else [] for text in x.flat]
    return padded_rows(rows, x.shape, ""), np.array(list(map(len, rows)), np.int64).reshape(x.shape)


@kernel("StringNormalizer")
def string_normalizer(
    x: Array, *, case_change_action: str = "NONE", is_case_sensitive: bool = False, stopwords: Sequence[str] = ()
) -> Array:
    changes: dict[str, Callable[[str], str]] = {"NONE": str, "LOWER": str.lower, "UPPER": str.upper}
    expect_choice("case_change_action", case_change_action, changes)
    if x.shape[:-1] not in ((), (1,)) or not x.ndim:
        raise Contradiction("rank", f"input {{0}} has the shape {list(x.shape)}, but must be [C] or [1, C]")
    compared = changes["NONE" if is_case_sensitive else "LOWER"]
    dropped = set(map(compared, stopwords))
    words = [changes[case_change_action](word) for word in x.flat if compared(word) not in dropped]
    return np.array(words or [""], object).reshape(*x.shape[:-1], -1)


@prepared("TfIdfVectorizer")
def tf_idf_vectorizer(
    *,
    max_gram_length: int,
    max_skip_count: int,
    min_gram_length: int,
    mode: str,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    pool_int64s: Sequence[int] = (),
    pool_strings: Sequence[str] = (),
    weights: Sequence[float] = (),
) -> Compute:
    expect_choice("mode", mode, ("TF", "IDF", "TFIDF"))
    expect_at_least(0, max_skip_count=max_skip_count, **{"the least of ngram_indexes": min(ngram_indexes, default=0)})
    pool = pool_strings or pool_int64s
    if not all(0 <= start <= len(pool) for start in ngram_counts):
        raise Contradiction("attribute-value", f"ngram_counts must be positions in the pool, which has {len(pool)}")
    sections = enumerate(pairwise([*ngram_counts, len(pool)]), 1)
    grams = [tuple(pool[at : at + size]) for size, (start, stop) in sections for at in range(start, stop, size)]
    if len(grams) != len(ngram_indexes) or len(weights) not in (0, len(grams)):
        cause = (
            f"the pool has {len(grams)} n-grams, but there are {len(ngram_indexes)} indexes and {len(weights)} weights"
        )
        raise Contradiction("attribute-length", cause)
    columns = dict(zip(grams, ngram_indexes, strict=True))
    width = max(ngram_indexes, default=-1) + 1
    factors = np.ones(width, np.float32)
    factors[list(ngram_indexes)] = weights or 1

    def found(tokens: list[object]) -> list[int]:
        hits = []
        for size in range(max(min_gram_length, 1), min(max_gram_length, len(ngram_counts)) + 1):
            for step in range(1, min(max_skip_count, len(tokens)) + 2 if size > 1 else 2):
                candidates = zip(*[tokens[place * step :] for place in range(size)], strict=False)
                hits += [column for column in map(columns.get, candidates) if column is not None]
        return hits

    def vectorize(x: Array) -> Array:
        rows = np.atleast_2d(x)
        counts = np.zeros((len(rows), width), np.float32)
        for row, tokens in zip(counts, rows.tolist(), strict=True):
            np.add.at(row, found(tokens), 1)
        y = counts if mode == "TF" else (np.minimum(counts, 1) if mode == "IDF" else counts) * factors
        return y.reshape(*x.shape[:-1], width)

    return vectorize
