from itertools import product

import numpy as np
import pytest

from fastonnx.reference import EvaluationError
from support.evaluating import assert_like_onnxruntime, run_node

TEXTS = np.array(
    [
        "",
        "a",
        "A",
        "ab",
        "aB",
        "AB",
        "a\n",
        "a\nb",
        "é",
        "Éa",
        "\u0661",
        "12",
        "a.b",
        "a b",
        "_",
        "&",
        "[",
        "]",
        "a|b",
        "\v",
    ],
    object,
)


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            r"\w+",
            r"\W",
            r"\d+",
            r"\s",
            r"[^\W\d]+",
            r"[\S]+",
            r"\pL+",
            r"\p{Lu}\p{Ll}",
            r"[\PL]",
            r"\p{^N}+",
            r"\x{e9}",
        ),
        *(
            "[[:alpha:]]+",
            "[[:^alpha:]]",
            "[[:punct:][:digit:]]+",
            "[]&&[]",
            "[^]a]",
            r"\Qa.b\E",
            r"\Qa|b",
            r"a\z",
            r"a\b.",
        ),
        *(
            "a$\n?",
            "(?m)a$\n^b",
            "(?s)a.b?",
            "(?i)éA",
            "a(?i)b|ab",
            "(a(?i)b)|A",
            "(?i:a)b",
            "(?P<x>a)b",
            "(?<x>a)b",
            "",
        ),
    ],
)
def test_patterns_mean_what_they_do_in_re2(pattern):
    assert_like_onnxruntime("RegexFullMatch", TEXTS, pattern=pattern)


def test_a_malformed_pattern_is_the_models_fault():
    with pytest.raises(EvaluationError, match="no regular expression"):
        run_node("RegexFullMatch", TEXTS, pattern="(a")


@pytest.mark.parametrize("attributes", [{}, {"maxsplit": 1}, {"delimiter": "a"}, {"delimiter": " ", "maxsplit": 2}])
@pytest.mark.parametrize("texts", [[" a  b c", "", "a a", "x"], [["banana"], ["   "]], [], "a b"])
def test_splitting_is_onnxruntimes(texts, attributes):
    assert_like_onnxruntime("StringSplit", np.array(texts, object), outputs=2, **attributes)


@pytest.mark.parametrize("shapes", [((), ()), ((2, 1), (3,)), ((0,), (1,))])
def test_joining_broadcasts(shapes):
    assert_like_onnxruntime("StringConcat", *[np.resize(TEXTS[1:], shape) for shape in shapes])


@pytest.mark.parametrize(("action", "sensitive"), list(product(["NONE", "LOWER", "UPPER"], [0, 1])))
@pytest.mark.parametrize("words", [["The", "cat", "the"], [["the"]]])
def test_normalizing_is_onnxruntimes(words, action, sensitive):
    attributes = {"case_change_action": action, "is_case_sensitive": sensitive, "stopwords": ["the"], "locale": "C"}
    assert_like_onnxruntime("StringNormalizer", np.array(words, object), **attributes)


@pytest.mark.parametrize("seed", range(18))
def test_counting_n_grams_is_onnxruntimes(seed):
    rng = np.random.default_rng(seed)
    pool, x = np.array([0, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2]), rng.integers(0, 3, (3, 20)[seed % 2 :])
    attributes = {"pool_int64s": pool.tolist()} if seed & 2 else {"pool_strings": pool.astype(str).tolist()}
    assert_like_onnxruntime(
        "TfIdfVectorizer",
        x if seed & 2 else x.astype(str).astype(object),
        min_gram_length=int(rng.integers(1, 3)),
        max_gram_length=int(rng.integers(2, 4)),
        max_skip_count=int(rng.integers(3)),
        mode=["TF", "IDF", "TFIDF"][seed % 3],
        ngram_counts=[0, 2, 8],
        ngram_indexes=rng.permutation(6).tolist(),
        weights=rng.random(6).tolist(),
        **attributes,
    )
