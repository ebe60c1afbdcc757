import numpy as np
import pytest

from support.evaluating import assert_like_onnxruntime

TEXTS = np.array(["Hello, wide  world", "", "a;b ab;abc", "naïve café 42", ";", "x"], object)


@pytest.mark.parametrize(
    "splitting",
    [
        *[{"tokenexp": pattern} for pattern in (r"\b\w\w+\b", "[a-zA-Z0-9_]+", "a|ab|abc", "l*", ".")],
        *[{"separators": separators} for separators in ([" "], [";", " +"], ["a|ab"], [""])],
    ],
)
@pytest.mark.parametrize(("mark", "least"), [(0, 1), (1, 1), (0, 2)])
def test_tokens_are_onnxruntimes(splitting, mark, least):
    least = 1 if splitting in ({"tokenexp": "."}, {"separators": [""]}) else least
    for x in (TEXTS, TEXTS.reshape(2, 3), TEXTS[1:2], TEXTS[:0]):
        assert_like_onnxruntime(
            "Tokenizer", x, mark=mark, mincharnum=least, pad_value="#", domain="com.microsoft", **splitting
        )


@pytest.mark.parametrize("dtype", [object, np.int32, np.uint64, np.float32, np.float64])
@pytest.mark.parametrize("positive", [0, 1])
def test_hashes_are_onnxruntimes(dtype, positive):
    x = TEXTS if dtype is object else np.arange(6).astype(dtype) * 77
    assert_like_onnxruntime(
        "MurmurHash3", x.reshape(2, 3), positive=positive, seed=42 * positive, domain="com.microsoft"
    )
