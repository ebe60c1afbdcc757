"""The text forms in both libraries, and messages to put through them."""

import warnings

import onnx

from fastonnx import ModelProto
from fastonnx.serialization import registry
from support.oracle import theirs

FORMATS = ["onnxtxt", "textproto", "json"]

AWKWARD_NAMES = [
    *[
        "/encoder/layer.0/Add:0",
        "with space",
        "0",
        "1st",
        "a-b",
        "a,b",
        "é",
        "名前",
        "🙂",
        "float",
        "seq",
        "inf",
        "nan",
    ],
    *['say "hi"', "back\\slash", "ends\\", "\\n", "two\nlines", "cr\rlf\r\n", "tab\t", "#hash", "]>)}", "@at", "?"],
    *["it's", "\x1b[2J", "\x7f", "\u2028", "\ufffd", "\ufeff", "#fastonnx name: 'x'"],
]

# Every construct of the text syntax.
EVERYTHING = r"""
<ir_version: 10, opset_import: ["" : 21, "my.domain" : 1], producer_name: "me", producer_version: "1", domain: "d",
 model_version: 7, doc_string: "a \"quoted\" \\ text", metadata_props: ["k": "v", "l": ""]>
# a comment
"main graph" (float[N, 3, ?] x, int64 scalar = {3}, float[] any, seq(map(int64, float[2])) s, optional(seq(bool)) o,
      sparse_tensor(float[2, "a b"]) sparse, untyped) => (float[N] y, "out/1")
    <float[2] w = {1.5, -2e-3}, double[2] d = {1e300, -inf}, uint64[1] u = {18446744073709551615}, int8[0] none = {},
     string[2] words = {"a", "b\"c"}, float[4] far = ["location": "w.bin", "offset": "0"], float16[N] between>
{
    [first] a, , b = Split <axis = -1, split: ints = [1, 2], empty: floats = []> (x, , w)  # trailing
    ["/second"] c = my.domain.Twice:fast (a) <alpha = 0.5, mode = "x", names = ["a", "b"], scales = [1.0, 2.5]>
    k = Constant <value = int64[2] named {1, -9223372036854775808}> ()
    e = Optional <type = float[2]> ()
    y = If (scalar) <then_branch = then () => (float[N] t) { t = Identity (c) },
                     else_branch: graph = otherwise () => (float[N] f) <float one = {1}> { f = Add (c, one) }>
    "out/1" = Neg (y)
}
<domain: "my.domain", overload: "fast", opset_import: ["" : 21], doc_string: "doubles">
Twice <mode, alpha: float = 2.0> (float[N] p) => (q) <float[N] r>
{
    r = LeakyRelu <alpha: float = @alpha> (p)
    q = Add (r, r)
}
"""


def write(message, format):
    return registry.get(format).serialize_proto(message)


def read(text, format, cls=ModelProto):
    return registry.get(format).deserialize_proto(text, cls())


def onnx_writes(message, format):
    return onnx.serialization.registry.get(format).serialize_proto(message)


def onnx_reads(text, format, cls=onnx.ModelProto):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it calls onnxtxt experimental
        return onnx.serialization.registry.get(format).deserialize_proto(text, cls())


def meaning(message):
    """onnx's copy of a message, without the two things that the text syntax does not keep.

    They are whether an empty string or a zero was set, and which field holds a tensor's values.
    """
    copy = theirs(message)
    _normalize(copy)
    return copy


def _normalize(message):
    if isinstance(message, onnx.TensorProto) and message.data_type != message.STRING and not message.data_location:
        message.raw_data = onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(message)).raw_data
        message.ClearField(onnx.helper.tensor_dtype_to_field(message.data_type))
    for field, value in message.ListFields():
        if field.message_type:
            for child in value if field.is_repeated else [value]:
                _normalize(child)
        elif not field.is_repeated and not value and not field.containing_oneof:
            message.ClearField(field.name)
