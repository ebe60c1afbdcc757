import itertools
from random import Random

import numpy as np
import pytest
from onnx import TensorProto, parser

from fastonnx import defs
from support.bodies import (
    FLOATS,
    assert_body_agrees,
    bfloat16,
    body_opsets,
    by_reference,
    combinations,
    one_node_model,
    random,
)


def attention_inputs(dtype=np.float32, *, packed=False):
    """Four query heads share two key heads; three queries meet five keys."""
    inputs = [random(*shape, dtype=dtype) for shape in [(2, 4, 3, 8), (2, 2, 5, 8), (2, 2, 5, 6)]]
    return [x.swapaxes(1, 2).reshape(2, x.shape[2], -1) for x in inputs] if packed else inputs


def test_attention_over_a_sample_of_all_its_options():
    choose = Random(0).choice
    for (schema, opset), _ in itertools.product(body_opsets("Attention"), range(40)):
        dtype, packed = choose([np.float32, np.float32, *FLOATS]), choose([True, False])
        choices = {
            "is_causal": [None, 1],
            "qk_matmul_output_mode": [None, 1, 2, 3],
            "scale": [None, 0.2],
            "softcap": [None, 1.5],
            "softmax_precision": [None, TensorProto.DOUBLE],
            "left_window_size": [None, 0, 2],
            "right_window_size": [None, 0, 1],
        }
        attributes = {name: choose(values) for name, values in choices.items() if name in schema.attributes}
        attributes |= {"q_num_heads": 4, "kv_num_heads": 2} if packed else {}
        cache = choose(["none", "past", "counts"][: 2 if schema.since_version < 24 else 3])
        past = [random(2, 2, 2, 8, dtype=dtype), random(2, 2, 2, 6, dtype=dtype)]
        cached = {"none": [], "past": past, "counts": [None, None, np.array([2, 4])]}[cache]
        width = (7 if cache == "past" else 5) - choose([0, schema.since_version >= 24])
        mask = choose([None, random(3, width) > 0.8, random(2, 1, 3, width, dtype=dtype), random(4, 3, width) > -1])
        outputs = choose([["y"], ["y", "keys", "values", "scores"] if cache == "past" else ["y", "", "", "scores"]])
        inputs = [*attention_inputs(dtype, packed=packed), mask, *cached]
        expected = by_reference(*one_node_model(schema, opset, inputs, outputs, attributes))
        if "scores" in outputs and attributes["qk_matmul_output_mode"] is None:
            # The spec and ONNX Runtime give the scores before the soft cap, and onnx.reference those after it.
            uncapped = one_node_model(schema, opset, inputs, outputs, attributes | {"softcap": None})
            expected[-1] = by_reference(*uncapped)[-1]
        shapes = choose([True, False])
        assert_body_agrees(schema, opset, inputs, attributes, outputs=outputs, expected=expected, shapes=shapes)


def test_attention_takes_values_and_masks_of_other_types():
    schema, (query, key, value) = defs.get_schema("Attention"), attention_inputs()
    value, mask = value.astype(np.float16), random(3, 5, dtype=np.int32)
    expected = by_reference(*one_node_model(schema, 25, [query, key, np.float32(value), np.float32(mask)], 1, {}))
    assert_body_agrees(schema, 25, [query, key, value, mask], expected=expected)


def test_attention_takes_a_negative_scale():
    schema, (query, key, value) = defs.get_schema("Attention"), attention_inputs()
    expected = by_reference(*one_node_model(schema, 25, [-query, key, value], 1, {"scale": 0.3}))
    assert_body_agrees(schema, 25, [query, key, value], {"scale": -0.3}, expected=expected)


def modifier(text, precision):
    element = TensorProto.DataType.Name(precision).lower()
    return parser.parse_graph(f"modify ({element}[B, H, L, S] Q) => ({element}[B, H, L, S] Y) {{ {text} }}")


def test_flex_attention_applies_modifiers_that_share_their_names():
    for (schema, opset), dtype, precision in itertools.product(
        body_opsets("FlexAttention"), FLOATS, [None, TensorProto.DOUBLE]
    ):
        working = precision or (TensorProto.DOUBLE if dtype == np.float64 else TensorProto.FLOAT)
        score_mods = [None, modifier("softmax = Abs (Q) Y = Neg (softmax)", working)]
        prob_mods = [None, modifier("softmax = Mul (Q, Q) Y = Add (softmax, Q)", working)]
        for attributes in combinations(score_mod=score_mods, prob_mod=prob_mods, softmax_precision=[precision]):
            assert_body_agrees(schema, opset, attention_inputs(dtype), {"scale": precision and 0.2, **attributes})


@pytest.mark.parametrize("shapes", [True, False])
@pytest.mark.parametrize(("shape", "heads"), [((2, 3, 5, 8), None), ((2, 3, 5, 8), 3), ((2, 5, 24), 3)])
def test_rotary_embedding_in_every_layout(shape, heads, shapes):
    dtypes = itertools.cycle([np.float32, np.float16, bfloat16])
    for schema, opset in body_opsets("RotaryEmbedding"):
        for attributes in combinations(interleaved=[None, 1], rotary_embedding_dim=[None, 4], num_heads=[heads]):
            half = attributes.get("rotary_embedding_dim", 8) // 2
            for rows, ids in [((2, 5), []), ((9,), [random(2, 5, dtype=np.int64, low=0, high=9)])]:
                dtype = next(dtypes)
                angles = random(*rows, half)
                inputs = [random(*shape, dtype=dtype), np.cos(angles).astype(dtype), np.sin(angles).astype(dtype), *ids]
                assert_body_agrees(schema, opset, inputs, attributes, shapes=shapes)
