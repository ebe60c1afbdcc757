import numpy as np
from onnx import parser

from fastonnx import defs, inliner
from support.bodies import assert_body_agrees, assert_close, body_opsets, by_runtime, random
from support.oracle import ours

SAMPLES = [random(2), random(2, low=0), random(2, high=0)]


def test_sequence_map_takes_samples_of_sequences_and_the_whole_of_tensors():
    body = parser.parse_graph("""
        each (float[2] a, float[2] whole, float[2] b) => (float[2] sum, int64[1] shape, float[2] a) <float two = {2}> {
            doubled = Mul (b, two)
            sum = Sum (a, whole, doubled)
            shape = Shape (a)
        }""")
    whole = np.float32([10, 20])
    expected = [[a + whole + 2 * b for a, b in zip(SAMPLES, SAMPLES[::-1], strict=True)], [np.array([2])] * 3, SAMPLES]
    for schema, opset in body_opsets("SequenceMap"):
        assert_body_agrees(schema, opset, [SAMPLES, whole, SAMPLES[::-1]], {"body": body}, outputs=3, expected=expected)


def test_the_names_in_the_mapped_graph_cannot_clash_with_those_of_the_body():
    body = parser.parse_graph("""
        each (float[2] input_sequence) => (float[2] out_sequence) {
            sequenceat = Neg (input_sequence)
            loop = Abs (sequenceat)
            out_sequence = Add (loop, input_sequence)
        }""")
    expected = [[abs(sample) + sample for sample in SAMPLES]]
    assert_body_agrees(defs.get_schema("SequenceMap"), 17, [SAMPLES], {"body": body}, expected=expected)


def test_the_mapped_graph_still_reads_the_values_around_the_node():
    model = parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 17]>
        outer (seq(float[2]) samples, float[2] constant) => (seq(float[2]) sums) {
            sums = SequenceMap <body = each (float[2] x) => (float[2] y) { y = Add (x, constant) }> (samples)
        }""")
    inlined = inliner.inline_selected_functions(ours(model), [("", "SequenceMap")], inline_schema_functions=True)
    assert "SequenceMap" not in {node.op_type for node in inlined.graph.node}
    actual = by_runtime(inlined, {"samples": SAMPLES, "constant": SAMPLES[0]})
    assert_close(actual, [[sample + SAMPLES[0] for sample in SAMPLES]], "sums")
