"""Splitting and hashing text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from fastonnx._symbolic import Contradiction, expect_at_least
from fastonnx.reference._kernels._patterns import compiled
from fastonnx.reference._kernels._registry import Array
from fastonnx.reference._kernels.microsoft._domain import kernel
from fastonnx.reference._kernels.strings import padded_rows

_START, _END = "\x02", "\x03"


def _longest_matches(pattern: re.Pattern[str], text: str, least: int) -> Iterator[tuple[int, int]]:
    """The spans of `least` characters or more. Of alternatives Python takes the first, but the operator the longest."""
    position = 0
    while position < len(text) and (match := pattern.search(text, position)):
        start, end = match.span()
        if "|" in pattern.pattern:
            end = next((stop for stop in range(len(text), end, -1) if pattern.fullmatch(text, start, stop)), end)
        if end - start >= least:
            yield start, end
        position = end if end - start >= least else start + 1


def _between(pattern: re.Pattern[str], text: str, least: int) -> list[str]:
    edges = [0, *chain.from_iterable(_longest_matches(pattern, text, 1)), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start >= least]


@kernel("Tokenizer")
def tokenizer(
    x: Array, *, mark: bool, mincharnum: int, pad_value: str, separators: Sequence[str] = (), tokenexp: str = ""
) -> Array:
    def tokens(text: str) -> list[str]:
        if tokenexp == "." or tuple(separators) == ("",):
            return list(text)
        if tokenexp:
            return [text[start:end] for start, end in _longest_matches(compiled(tokenexp), text, mincharnum)]
        pieces = [text]
        for pattern in map(compiled, separators):
            pieces = [part for piece in pieces for part in _between(pattern, piece, mincharnum)]
        return pieces

    expect_at_least(1, mincharnum=mincharnum)
    if bool(tokenexp) == bool(separators):
        raise Contradiction("attribute-value", "it needs exactly one of tokenexp and separators")
    if not x.size:
        return np.empty((*x.shape[:-1], 0), object)
    rows = list(map(tokens, x.flat))
    return padded_rows([[_START, *row, _END] for row in rows] if mark and any(rows) else rows, x.shape, pad_value)


def _rotated(words: Array, bits: int) -> Array:
    return words << bits | words >> 32 - bits


def _murmur(keys: Array, seed: int) -> Array:
    """Appleby's 32-bit hash of each row of bytes."""
    length = keys.shape[1]
    words = np.ascontiguousarray(np.pad(keys, [(0, 0), (0, -length % 4)])).view("<u4")
    words = _rotated(words * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    state = np.full(len(keys), seed % 2**32, np.uint32)
    for place, word in enumerate(words.T):
        state ^= word
        if place < length // 4:
            state = _rotated(state, 13) * np.uint32(5) + np.uint32(0xE6546B64)
    state ^= np.uint32(length)
    state = (state ^ state >> 16) * np.uint32(0x85EBCA6B)
    state = (state ^ state >> 13) * np.uint32(0xC2B2AE35)
    return state ^ state >> 16


@kernel("MurmurHash3")
def murmur_hash(x: Array, *, positive: int = 1, seed: int = 0) -> Array:
    if x.dtype.hasobject:
        keys = np.array([text.encode(errors="surrogateescape") for text in x.flat], object)
        lengths, hashes = np.fromiter(map(len, keys), np.intp), np.empty(x.size, np.uint32)
        for length in np.unique(lengths).tolist():
            alike = keys[lengths == length]
            hashes[lengths == length] = _murmur(
                np.frombuffer(b"".join(alike), np.uint8).reshape(len(alike), length), seed
            )
    else:
        hashes = _murmur(x.astype(x.dtype.newbyteorder("<")).ravel().view(np.uint8).reshape(x.size, x.itemsize), seed)
    return hashes.view(np.uint32 if positive == 1 else np.int32).reshape(x.shape)
