"""The operators that ONNX Runtime's converters and skl2onnx write, against runs where it has a kernel."""

import numpy as np
import onnx
import pytest

from fastonnx import shape_inference
from support.oracle import ours, run
from support.rules import Call, name_dims, problems, problems_at_any_knowledge

MS = "com.microsoft."
TOKENIZER = f'{MS}Tokenizer<mark = 0, mincharnum = 1, pad_value = "#", separators = [" "]>'
LINEAR = f'{MS}LinearAttention<update_rule = "linear", q_num_heads = %d, kv_num_heads = %d>'

EXACT = [
    Call(f"{MS}NGramRepeatBlock<ngram_size = 2>", "int64[2,3]; [2,7]"),
    Call(f"{MS}BifurcationDetector", "int64[4]; int64[3]; int64[]", 2),
    Call(f"{MS}UnfoldTensor<size = 3, dim = 1, step = 2>", "[2,8,4]"),
    Call(f"{MS}UnfoldTensor<size = 3>", "[2,8]"),
    Call(f"{MS}CausalConvWithState", "[2,4,5]; [4,1,3]", 2),
    Call(f"{MS}CausalConvWithState<dilation = 2>", "[2,4,5]; [4,1,3]; [4]; [2,4,4]", 2),
    Call(f"{MS}CausalConvWithState<channels_last = 1>", "[2,5,4]; [4,1,3]", 2),
    Call(LINEAR % (4, 2), "[2,3,16]; [2,3,8]; [2,3,6]", 2),
    Call(LINEAR % (2, 4), "[2,3,8]; [2,3,16]; [2,3,12]; [2,4,4,3]", 2),
    Call(f"{MS}LinearAttentionGate", "[2,3,4]; [4]; [4]; [2,3,4]", 2),
    Call(
        f"{MS}AttnLSTM<hidden_size = 2>",
        "[5,1,3]; [1,8,7]; [1,8,2]; -; -; -; -; -; [1,2,6]; [1,4,6]; [1,6]; [1,9,4]; int32[1] = {9}",
        3,
    ),
    Call(f"{MS}BranchwiseRMSNorm", "[2,3,4]"),
    Call(f"{MS}ExpandDims", "[2,3]; int32 = {-1}"),
    Call(f"{MS}Range", "int64 = {2}; int64[1] = {7}"),
    Call(f"{MS}Pad", "[2,3]; int64[1,4] = {0,1,2,3}"),
    Call(f"{MS}CropAndResize", "[2,3,8,8]; [5,4]; int32[5]; int32[2] = {4,6}"),
    Call(f"{MS}ConvTransposeWithDynamicPads<strides = [2,2]>", "[1,2,4,4]; [2,3,3,3]; int64[4] = {1,0,1,0}"),
    Call(f"{MS}MaxpoolWithMask<kernel_shape = [2,2]>", "[1,1,4,4]; int32[1,1,4,4]"),
    Call(f"{MS}WordConvEmbedding", "int32[3,5]; [6,1,2,4]; [6]; [9,4]"),
    Call("Affine<alpha = 1.0, beta = 0.0>", "[2,3]", opset=9),
    Call("ImageScaler<bias = [0.0,0.0]>", "[1,2,3,3]", opset=9),
    Call("Scale<scale = 2.0>", "[2,3]", opset=9),
    Call("ScaledTanh<alpha = 1.0, beta = 1.0>", "[2,3]", opset=9),
    Call("ParametricSoftplus<alpha = 1.0, beta = 1.0>", "[2,3]", opset=9),
    Call("Crop<border = [1,2,0,1]>", "[1,2,8,9]", opset=9),
    Call("Crop<border = [1,2,0,1], scale = [3,4]>", "[1,2,8,9]", opset=9),
    Call("DynamicSlice", "[4,5]; int64[1] = {1}; int64[1] = {3}; int64[1] = {1}", opset=9),
]
SIZED_BY_DATA = [
    Call(TOKENIZER, "string[3]"),
    Call(TOKENIZER, "string[3,2]"),
    Call(TOKENIZER, "string[0]"),
    Call(TOKENIZER, "string[0,2]"),
    Call(f"{MS}Unique", "[5]", 3),
    Call(f"{MS}DynamicTimeWarping", "[3,4]"),
    Call(f"{MS}BifurcationDetector", "int64[4]; int64[3]; int64[]; int64[5]", 2),
    Call(f"{MS}ConvTransposeWithDynamicPads", "[1,2,4,4]; [2,3,3,3]; int64[4]"),
]


@pytest.mark.parametrize("call", EXACT, ids=str)
def test_inferred_types_are_the_runtimes(call):
    outputs = call.run()
    assert outputs is not None
    assert problems_at_any_knowledge(call, outputs) == []


@pytest.mark.parametrize("call", SIZED_BY_DATA, ids=str)
def test_sizes_that_depend_on_data_leave_the_rank_and_the_rest(call):
    outputs, model = call.run(), call.model()
    assert outputs is not None
    assert problems(model, outputs) + problems(model, outputs, name_dims(model)) == []
    assert "..." not in call.inferred()


@pytest.mark.parametrize(
    ("call", "types"),
    [
        (Call(TOKENIZER, "string[batch]"), "string[batch, unk__0]"),
        # ONNX Runtime has these only for GPUs, so the expectations are those of their schemas.
        (Call(f"{MS}QOrderedMatMul", "int8[b,s,8]; []; int8[8,4]; []; []"), "int8[b, s, 4]"),
        (
            Call(f"{MS}QOrderedAttention", "int8[b,s,8]; []; []; []; []; int8[8,4]; int8[8,4]; int8[8,6]"),
            "int8[b, s, 6]",
        ),
        (Call(f"{MS}QuantizeWithOrder", "[b,8]; []"), "int8[b, 8]"),
        (Call(f"{MS}DequantizeWithOrder<to = 10>", "int8[b,8]; []"), "float16[b, 8]"),
        (Call(f"{MS}NhwcFusedConv", "[n,h,9,3]; [8,3,1,2]"), "float[n, h, 8, 8]"),
        (Call(f"{MS}MatMulNBitsQkv<K = 8, Nq = 4, Nkv = 2>", "[b,8]", 3), "float[b, 4]; float[b, 2]; float[b, 2]"),
        (Call(f"{MS}MatMulBlockQuantizedFp4Weight", "float16[b,8]; uint8[6,4]"), "float16[b, 6]"),
        (Call(f"{MS}TorchEmbedding", "[100,8]; int64[b,s]"), "float[b, s, 8]"),
        (Call(f"{MS}Rfft", "[b,8]"), "float[b, 5, 2]"),
        (Call(f"{MS}Irfft", "[b,5,2]"), "float[b, 8]"),
    ],
    ids=str,
)
def test_types_over_named_sizes(call, types):
    assert call.inferred() == types


def test_a_text_pipeline_of_scikit_learn_keeps_its_batch_size():
    import skl2onnx
    from skl2onnx.common.data_types import StringTensorType
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    texts = np.array(["good fine film", "bad dull film", "fine play"], object)
    fitted = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, [1, 0, 1])
    types = [("text", StringTensorType([None, 1]))]
    model = skl2onnx.convert_sklearn(fitted, initial_types=types, options={"zipmap": False})
    assert "Tokenizer" in [node.op_type for node in model.graph.node]
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    for output in model.graph.output:
        output.ClearField("type")
    shapes = shape_inference.infer(ours(model))
    assert [str(shapes[output.name]) for output in model.graph.output] == ["int64[batch]", "float[batch, 2]"]


TABLE = "table = RandomUniform<shape = [11, 11], seed = 1.0>()"
GPT = f"""decoder = step (
        int32[b, s] input_ids, int32[b, s] position_ids, int32[b, t] attention_mask, float[2, b, 1, p, 11] past_0
    ) => (float[b, s, 11] logits, float[2, b, 1, t, 11] present_0) {{
        {TABLE}
        logits = Gather(table, input_ids)
        axes = Constant<value_ints = [0, 2]>()
        new = Unsqueeze(logits, axes)
        both = Concat<axis = 0>(new, new)
        present_0 = Concat<axis = 3>(past_0, both)
    }}"""
WHISPER = f"""model_type = 2, decoder_start_token_id = 1,
    encoder = listen (float[b, 4, 11] encoder_input_ids, int32[b, s] decoder_input_ids) => (
        float[b, s, 11] logits, float[b, 4, 11] encoder_hidden_states,
        float[b, 1, s, 11] present_key_self_0, float[b, 1, s, 11] present_value_self_0,
        float[b, 1, 4, 11] present_key_cross_0, float[b, 1, 4, 11] present_value_cross_0
    ) {{
        {TABLE}
        logits = Gather(table, decoder_input_ids)
        encoder_hidden_states = Identity(encoder_input_ids)
        axes = Constant<value_ints = [1]>()
        present_key_self_0 = Unsqueeze(logits, axes)
        present_value_self_0 = Unsqueeze(logits, axes)
        present_key_cross_0 = Unsqueeze(encoder_input_ids, axes)
        present_value_cross_0 = Unsqueeze(encoder_input_ids, axes)
    }},
    decoder = step (
        int32[b, 1] input_ids, float[b, 1, p, 11] past_key_self_0, float[b, 1, p, 11] past_value_self_0,
        float[b, 1, 4, 11] past_key_cross_0, float[b, 1, 4, 11] past_value_cross_0
    ) => (float[b, 1, 11] logits, float[b, 1, t, 11] present_key_self_0, float[b, 1, t, 11] present_value_self_0) {{
        {TABLE}
        logits = Gather(table, input_ids)
        axes = Constant<value_ints = [1]>()
        new = Unsqueeze(logits, axes)
        present_key_self_0 = Concat<axis = 2>(past_key_self_0, new)
        present_value_self_0 = Concat<axis = 2>(past_value_self_0, new)
    }}"""
BEAMS = "x, longest, kept, beams, kept, penalty, penalty"


@pytest.mark.parametrize(
    ("operator", "attributes", "inputs", "types"),
    [
        ("GreedySearch", GPT, "x, longest", ["int32[batch, 8]"]),
        ("Sampling", GPT, "x, longest", ["int32[batch, 8]"]),
        ("BeamSearch", GPT, BEAMS, ["int32[batch, 2, 8]", "float[batch, 2]", "float[8 - prompt, batch, 3, 11]"]),
        (
            "BeamSearch",
            f"vocab_size = 9, {GPT}",
            BEAMS,
            ["int32[batch, 2, 8]", "float[batch, 2]", "float[8 - prompt, batch, 3, 9]"],
        ),
        ("WhisperBeamSearch", WHISPER, BEAMS, ["int32[batch, 2, 8]", "float[batch, 2]", "float[unk__0, batch, 3, 11]"]),
    ],
    ids=["greedy", "sampling", "beam", "padded vocabulary", "whisper"],
)
def test_a_search_has_the_shapes_of_its_run(operator, attributes, inputs, types):
    is_audio, names = operator.startswith("Whisper"), [f"y{index}" for index in range(len(types))]
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 17, "com.microsoft": 1]>
        g ({"float[batch, 4, 11]" if is_audio else "int32[batch, prompt]"} x) => ({", ".join(names)})
            <int32[1] longest = {{8}}, int32[1] beams = {{3}}, int32[1] kept = {{2}}, float[1] penalty = {{1}}> {{
            {", ".join(names)} = {MS}{operator}<eos_token_id = 0, pad_token_id = 0, {attributes}>({inputs})
        }}""")
    shapes = shape_inference.infer(ours(model))
    assert [str(shapes[name]) for name in names] == types
    outputs = run(model, {"x": np.ones((5, 4, 11), np.float32) if is_audio else np.ones((5, 3), np.int32)})
    assert problems(model, outputs, {"batch": 5, "prompt": 3}) == []
