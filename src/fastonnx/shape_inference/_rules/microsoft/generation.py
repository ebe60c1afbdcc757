"""Tokenising, and the searches that run a whole decoder to generate text."""

from __future__ import annotations

from fastonnx._element_types import FLOAT, INT32, INT64, STRING
from fastonnx._proto import GraphProto
from fastonnx._symbolic import (
    UNKNOWN,
    Contradiction,
    Dim,
    Tensor,
    expect_at_least,
    expect_min_rank,
    expect_shape,
    fresh,
    normalize_axis,
    read_type,
    scalar_of,
    shape_of_rank,
    with_dim,
)
from fastonnx.shape_inference._rules.microsoft._domain import rule

_DECODER_ONLY = 0  # The `model_type` of GPT-2 and its kin.


@rule("Tokenizer")
def tokenizer(x: Tensor) -> Tensor:
    if x.dims is None:
        return Tensor(STRING.number)
    if x.rank not in (1, 2):
        raise Contradiction("rank", f"input {{0}} has rank {x.rank}, but must have rank 1 or 2")
    # An input without strings gets no axis of tokens. A named size is taken not to be 0.
    return Tensor(STRING.number, (*x.dims[:-1], 0) if 0 in x.dims else (*x.dims, UNKNOWN))


def _batch(prompt: Tensor) -> Dim:
    """Of token ids, or of Whisper's audio features."""
    expect_min_rank(prompt, 2, "the prompt {0}")
    return prompt.dims[0] if prompt.dims else fresh()


def _count(tensor: Tensor, what: str) -> Dim:
    """A size that an input gives. If it is not known, it is still the same in every output."""
    count = scalar_of(tensor, what)
    return fresh() if count is UNKNOWN else count


def _logits(decoder: GraphProto, vocab_size: int) -> Tensor:
    """The scores of one token, as the decoder's first output declares them. `vocab_size` may cut off padding."""
    if not decoder.output:
        raise Contradiction("subgraph-outputs", "its decoder has no outputs")
    declared = read_type(decoder.output[0].type)
    logits = declared if isinstance(declared, Tensor) else Tensor()
    last = logits.dims[-1] if logits.dims else UNKNOWN
    return logits.with_shape(vocab_size if vocab_size > 0 else last if isinstance(last, int) else UNKNOWN)


@rule("GreedySearch", "Sampling")
def greedy_search(
    prompt: Tensor, max_length: Tensor, *rest: Tensor | None, decoder: GraphProto, vocab_size: int = -1
) -> tuple[Tensor, Tensor]:
    batch, logits = _batch(prompt), _logits(decoder, vocab_size)
    return Tensor(INT32.number, (batch, _count(max_length, "max_length {1}"))), logits.with_shape(batch, *logits.shape)


@rule("BeamSearch", "WhisperBeamSearch")
def beam_search(
    prompt: Tensor,
    max_length: Tensor,
    min_length: Tensor | None,
    num_beams: Tensor,
    num_return_sequences: Tensor,
    *rest: Tensor | None,
    decoder: GraphProto,
    model_type: int = _DECODER_ONLY,
    vocab_size: int = -1,
) -> list[Tensor]:
    batch, logits = _batch(prompt), _logits(decoder, vocab_size)
    length, beams = _count(max_length, "max_length {1}"), _count(num_beams, "num_beams {3}")
    kept = _count(num_return_sequences, "num_return_sequences {4}")
    steps = length - shape_of_rank(prompt, 2, "the prompt {0}")[1] if model_type == _DECODER_ONLY else UNKNOWN
    layer_heads = rest[7] if len(rest) > 7 else None
    heads, _ = expect_shape(layer_heads, (UNKNOWN, 2), "input-length", "cross_qk_layer_head {12}")
    return [
        Tensor(INT32.number, (batch, kept, length)),
        logits.with_shape(batch, kept),
        logits.with_shape(steps, batch, beams, *logits.shape),
        Tensor(FLOAT.number, (batch, kept, heads, UNKNOWN, UNKNOWN)),
        logits.with_shape(batch),
    ]


@rule("NGramRepeatBlock")
def block_repeats(ids: Tensor, scores: Tensor) -> Tensor:
    batch, _ = shape_of_rank(ids, 2, "ids {0}")
    return scores.with_shape(*expect_shape(scores, (batch, UNKNOWN), "shape-mismatch", "scores {1}"))


@rule("BifurcationDetector")
def detect_bifurcation(
    source: Tensor, current: Tensor, match: Tensor, predicted: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    tokens = current.without_value() if predicted is None else Tensor(INT64.number, (UNKNOWN,))
    return tokens, match.without_value()


@rule("DynamicTimeWarping")
def warping_path(costs: Tensor) -> Tensor:
    expect_min_rank(costs, 2, "input {0}")
    return Tensor(INT32.number, (2, UNKNOWN))


@rule("UnfoldTensor", elem_from=0)
def unfold(x: Tensor, *, size: int, dim: int = -1, step: int = 1) -> Tensor:
    expect_at_least(1, size=size, step=step)
    axis = normalize_axis(dim, x.rank)
    return x.with_shape(*with_dim(x.shape, axis, (x.shape[axis] - size) // step + 1), size)
