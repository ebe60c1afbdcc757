import itertools

import numpy as np
import pytest

from fastonnx import defs
from support.bodies import (
    assert_body_agrees,
    bfloat16,
    body_opsets,
    combinations,
    random,
)

HALVES_AND_FLOAT = (np.float32, np.float16, bfloat16)


def test_causal_conv_with_every_optional_input_and_activation():
    for (schema, opset), dtype in itertools.product(body_opsets("CausalConvWithState"), HALVES_AND_FLOAT):
        dilations = [None, 2] if "dilation" in schema.attributes else [None]
        for attributes in combinations(activation=[None, "silu"], dilation=dilations):
            bias, past = random(3, dtype=dtype), random(2, 3, 3 * attributes.get("dilation", 1), dtype=dtype)
            for optional in ([], [bias], [None, past]):
                inputs = [random(2, 3, 5, dtype=dtype), random(3, 1, 4, dtype=dtype), *optional]
                assert_body_agrees(schema, opset, inputs, attributes, outputs=2)


@pytest.mark.parametrize(("length", "taps"), [(1, 4), (0, 4), (3, 1)])
def test_causal_conv_with_a_short_input_or_no_history(length, taps):
    inputs = [random(2, 3, length), random(3, 1, taps)]
    assert_body_agrees(defs.get_schema("CausalConvWithState"), 29, inputs, {"activation": "swish"}, outputs=2)


def linear_attention_inputs(rule, query_heads, key_heads, heads, *, length=3, dtype=np.float32, wide=True, past=None):
    def tokens(width, **bounds):
        return random(2, length, width, dtype=dtype, **{"low": -1, "high": 1, **bounds})

    decay = tokens(heads * 4 if wide else heads, high=0) if "gated" in rule else None
    beta = tokens(heads if wide else 1, low=0) if "delta" in rule else None
    state = None if past is None else random(2, heads, 4, 3, dtype=past)
    return [tokens(query_heads * 4), tokens(key_heads * 4, low=-0.5), tokens(heads * 3), state, decay, beta]


@pytest.mark.parametrize("rule", ["linear", "gated", "delta", "gated_delta"])
def test_linear_attention_with_every_grouping_of_heads(rule):
    for (schema, opset), wide in itertools.product(body_opsets("LinearAttention"), [True, False]):
        groupings = [(2, 2, None), (6, 2, None)] + [(2, 2, 6)] * ("v_num_heads" in schema.attributes)
        for query_heads, key_heads, heads in groupings:
            past = np.float32 if wide else None
            inputs = linear_attention_inputs(rule, query_heads, key_heads, heads or key_heads, wide=wide, past=past)
            attributes = {"update_rule": rule, "scale": 0.3 if wide else None}
            attributes |= {"q_num_heads": query_heads, "kv_num_heads": key_heads, "v_num_heads": heads}
            assert_body_agrees(schema, opset, inputs, attributes, outputs=len(schema.outputs))


@pytest.mark.parametrize("length", [0, 2])
def test_linear_attention_gives_states_the_type_of_the_past_one(length):
    for dtype, past in itertools.product(HALVES_AND_FLOAT, [None, np.float32, np.float16]):
        inputs = linear_attention_inputs("gated_delta", 2, 1, 1, length=length, dtype=dtype, past=past)
        assert_body_agrees(
            defs.get_schema("LinearAttention"), 29, inputs, {"q_num_heads": 2, "kv_num_heads": 1}, outputs=3
        )
