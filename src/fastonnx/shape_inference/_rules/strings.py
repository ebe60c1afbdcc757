"""Operators on text."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx._element_types import BOOL, FLOAT, INT64, STRING
from fastonnx._symbolic import UNKNOWN, Contradiction, Tensor, at_least, broadcast, differ, expect_at_least, shape_text
from fastonnx.shape_inference._rules._registry import rule


@rule("StringConcat")
def string_concat(x: Tensor, y: Tensor) -> Tensor:
    return Tensor(STRING.number, broadcast(x.shape, y.shape))


@rule("RegexFullMatch")
def regex_full_match(x: Tensor) -> Tensor:
    return x.with_elem_type(BOOL.number)


@rule("StringSplit")
def string_split(x: Tensor) -> tuple[Tensor, Tensor]:
    return Tensor(STRING.number, (*x.shape, UNKNOWN)), x.with_elem_type(INT64.number)


@rule("StringNormalizer")
def string_normalizer(x: Tensor, *, stopwords: Sequence[str] = ()) -> Tensor:
    if x.rank not in (1, 2) or (x.rank == 2 and differ(x.shape[0], 1)):
        raise Contradiction("rank", f"input {{0}} has the shape {shape_text(x.shape)}, but must be [C] or [1, C]")
    count = x.shape[-1]
    # When no word is left, the output is one empty string.
    kept = count != 0 and (not stopwords or at_least(1, count))
    return Tensor(STRING.number, (*[1] * (x.rank - 1), count if kept else UNKNOWN))


@rule("TfIdfVectorizer")
def tf_idf_vectorizer(x: Tensor, *, ngram_indexes: Sequence[int]) -> Tensor:
    if x.rank not in (1, 2):
        raise Contradiction("rank", f"input {{0}} has rank {x.rank}, but must have rank 1 or 2")
    expect_at_least(0, **{"the least of ngram_indexes": min(ngram_indexes, default=0)})
    return Tensor(FLOAT.number, (*x.shape[:-1], max(ngram_indexes, default=-1) + 1))
