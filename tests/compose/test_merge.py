import numpy as np
import onnx.compose
import pytest

import fastonnx
from fastonnx import compose, helper
from support.oracle import ours, run, theirs
from support.surgery import (
    BRANCHING,
    X,
    add_sparse,
    annotate,
    annotations,
    assert_equivalent,
    dims,
    function,
    names,
    operators,
    parse,
    random_model,
    saved_externally,
    weighted,
)

FIRST = "one (float[2] a, float[2] b) => (float[2] sum, float[2] neg) { [n1] sum = Add(a, b)  [n2] neg = Neg(a) }"
SECOND = "two (float[2] p, float[2] q) => (float[2] m, float[2] e) { [n3] m = Mul(p, q)  [n4] e = Exp(p) }"


@pytest.mark.parametrize(
    "arguments",
    [
        {"io_map": []},
        {"io_map": [("sum", "p")]},
        {"io_map": [("sum", "p"), ("sum", "q")], "name": "both", "doc_string": "text", "model_version": 4},
        {"io_map": [("sum", "p"), ("neg", "q")], "prefix1": "l/", "prefix2": "r/"},
        {"io_map": [("sum", "p")], "outputs": ["e", "sum"], "name": "g", "doc_string": "text"},
        {"io_map": [("neg", "p")], "inputs": ["a"], "outputs": ["e"], "name": "g", "doc_string": "text"},
    ],
)
def test_the_result_is_onnxs(arguments):
    first, second = parse(FIRST), parse(SECOND)
    result = compose.merge_models(first, second, **arguments)
    expected = ours(onnx.compose.merge_models(theirs(first), theirs(second), **arguments))
    for model in (result, expected):
        model.graph.ClearField("value_info")
        del model.opset_import[2:]  # onnx lists each import twice
    assert result == expected
    assert (first, second) == (parse(FIRST), parse(SECOND))


def test_random_models_compute_their_composition():
    for seed in range(10):
        first, second = random_model(seed), random_model(seed + 100)
        io_map = [(first.graph.output[0].name, "x")]
        merged = compose.merge_models(first, second, io_map, prefix1="a_", prefix2="b_" if seed % 2 else None)
        for c in (np.array(True), np.array(False)):
            expected = run(second, {"x": run(first, {"x": X, "c": c})[0], "c": c})
            np.testing.assert_array_equal(run(merged, {"a_x": X, "a_c": c, "b_c" if seed % 2 else "c": c}), expected)


def test_node_names_and_the_names_inside_subgraphs_need_no_prefix():
    first = parse("f (float[2] d) => (float[2] e) { [relu] t = Abs(d)  [neg] e = Neg(t) }")
    merged = compose.merge_models(first, parse(BRANCHING), [("e", "x")])
    assert_equivalent(merged, parse(BRANCHING.replace("Relu(x)", "Sub(x, x)")))


def test_a_connected_input_loses_its_default():
    second = parse("two (float[2] p) => (float[2] m) <float[2] p = {5, 5}> { m = Neg(p) }")
    merged = compose.merge_models(parse(FIRST), second, [("neg", "p")], outputs=["m"])
    np.testing.assert_array_equal(run(merged, {"a": X, "b": X}), [X])


def test_an_input_that_is_also_an_output_keeps_its_name():
    merged = compose.merge_models(parse(FIRST), parse("two (float[2] p) => (float[2] p) {}"), [("neg", "p")])
    assert names(merged.graph.output) == ["sum", "p"]
    np.testing.assert_array_equal(run(merged, {"a": X, "b": X})[1], -X)


def test_sparse_initializers_and_annotations_come_along():
    second = parse("two (float[2] p) => (float[2] m) { m = Add(p, s) }")
    add_sparse(second.graph, "s")
    annotate(second.graph, "p", "scale")
    merged = compose.merge_models(parse(FIRST), second, [("neg", "p")], outputs=["r_m"], prefix2="r_")
    assert annotations(merged.graph) == {"neg": "r_scale"}
    np.testing.assert_array_equal(run(merged, {"a": X, "b": X}), [[0, 7] - X])


def test_equal_functions_and_metadata_are_shared_and_different_ones_refused():
    first, second = (parse(text + function("F (v) => (w) { w = Neg(v) }")) for text in (FIRST, SECOND))
    for model in (first, second):
        helper.set_model_props(model, {"licence": "MIT"})
    merged = compose.merge_models(first, second, [])
    assert (len(merged.functions), len(merged.metadata_props)) == (1, 1)
    second.functions[0].node[0].op_type = "Abs"
    with pytest.raises(ValueError, match=r'both models have function "local\.F"'):
        compose.merge_models(first, second, [])
    second.metadata_props[0].value = "BSD"
    with pytest.raises(ValueError, match='metadata property "licence"'):
        compose.merge_models(first, second, [], prefix2="p")


@pytest.mark.parametrize(
    ("second", "arguments", "text"),
    [
        (parse(SECOND), {"io_map": [("x", "p")]}, 'Output "x" is not present'),
        (parse(SECOND), {"io_map": [("sum", "x")]}, 'Input "x" is not present'),
        (parse(SECOND), {"io_map": [("sum", "p"), ("neg", "p")]}, "more than one output"),
        (parse(SECOND), {"io_map": [("sum", "p")], "inputs": ["a"]}, 'also depend on "b", "q"'),
        (parse(SECOND), {"io_map": [], "outputs": ["x"]}, 'no output "x"'),
        (parse(FIRST), {"io_map": []}, "overlapping names"),
        (parse(SECOND, opset=20), {"io_map": []}, "versions 21 and 20"),
        (parse(SECOND, ir_version=9), {"io_map": []}, "IR version"),
    ],
)
def test_what_cannot_be_merged_is_explained(second, arguments, text):
    with pytest.raises(ValueError, match=text):
        compose.merge_models(parse(FIRST), second, **arguments)


def test_graphs_are_merged_without_their_models():
    graph = compose.merge_graphs(parse(FIRST).graph, parse(SECOND).graph, [("sum", "p")], prefix1="l/")
    assert (graph.name, operators(graph), graph.node[2].input) == (
        "one_two",
        ["Add", "Neg", "Mul", "Exp"],
        ["l/sum", "q"],
    )


def test_overlaps_are_onnxs():
    graph = parse("g (float[2] x) => (float[2] y) <float k = {1}, float[2] a> { a = Add(x, k) y = Add(a, s) }").graph
    add_sparse(graph, "s")
    for io_map in (None, [("y", "x")]):
        expected = onnx.compose.check_overlapping_names(theirs(graph), theirs(graph), io_map)
        found = compose.check_overlapping_names(graph, graph, io_map)
        assert [(kind, set(shared)) for kind, shared in found] == [(kind, set(shared)) for kind, shared in expected]


@pytest.mark.parametrize("options", [{"load_external_data": False}, {"mmap": True}])
def test_data_files_of_one_name_in_two_folders_stay_apart(tmp_path, options):
    first, second = (fastonnx.load(saved_externally(weighted(n), tmp_path / str(n)), **options) for n in (1, 100))
    fastonnx.save(compose.merge_models(first, second, [("y", "x")], prefix1="a_", prefix2="b_"), tmp_path / "out.onnx")
    np.testing.assert_array_equal(run(tmp_path / "out.onnx", {"a_x": X}), [X + np.array([1111, 2222])])


def test_choosing_the_inputs_of_old_models_keeps_their_initializers_as_inputs():
    model = parse("g (float[2] x, float[2] k = {1, 2}) => (float[2] y) { y = Add(x, k) }", opset=8, ir_version=3)
    merged = compose.merge_models(model, model, [("y", "x")], inputs=["a/x"], prefix1="a/", prefix2="b/")
    assert names(merged.graph.input) == ["a/x", "a/k", "b/k"]
    onnx.checker.check_model(theirs(merged))


def declared_dims(model):
    return {info.name: dims(info) for info in (*model.graph.input, *model.graph.value_info, *model.graph.output)}


@pytest.mark.parametrize(
    ("result", "expected"),
    [("n", ["n", "2*n"]), ('"2*n"', ["2*n", "4*n"]), ("3", [3, 6]), ("?", ["n_1", "2*n_1"])],
)
def test_a_dimension_name_of_both_models_means_one_size(result, expected):
    first = parse(f"one (float[n] a) => (float[{result}] b) {{ b = local.Any(a) }}")
    second = parse('two (float[n] p) => (float["2*n"] q) <float[n] t> { t = Neg(p)  q = Concat<axis = 0>(t, t) }')
    found = declared_dims(compose.merge_models(first, second, [("b", "p")]))
    assert [found["a"], found["t"], found["q"]] == [["n"], *([size] for size in expected)]


def test_dimensions_that_no_connection_ties_are_separated_in_subgraphs_too():
    branch = "b () => (float[n, None] r) { r = Neg(x) }"
    choice = f"If<then_branch = {branch}, else_branch = {branch}>"
    text = f"g (float[n, None] x, bool c) => (float[n, 2] y) {{ y = {choice}(c) }}"
    merged = compose.merge_graphs(parse(text).graph, parse(text).graph, [], prefix2="b_")
    returned = [node.attribute[0].g.output[0].type.tensor_type.shape.dim for node in merged.node]
    assert [[dim.dim_param for dim in shape] for shape in returned] == [["n", "None"], ["n_1", ""]]


@pytest.mark.parametrize("prefix", [None, "p/"])
def test_one_input_feeds_both_models(prefix):
    first = parse("one (float[n] x, float[n] mask) => (float[n] h) { h = Add(x, mask) }")
    second = parse("two (float[n] p, float[n] mask) => (float[n] y) { y = Mul(p, mask) }")
    merged = compose.merge_models(first, second, [("h", "p"), ("mask", "mask")], prefix2=prefix)
    assert (names(merged.graph.input), dims(merged.graph.output[0])) == (["x", "mask"], ["n"])
    np.testing.assert_array_equal(run(merged, {"x": X, "mask": 2 * X}), [6 * X * X])
    with pytest.raises(ValueError, match=r'add \("mask", "mask"\) to io_map'):
        compose.merge_models(first, second, [("h", "p")])
    second.graph.input[1].type.tensor_type.elem_type = fastonnx.TensorProto.INT64
    with pytest.raises(ValueError, match="cannot be one"):
        compose.merge_models(first, second, [("mask", "mask")], prefix2=prefix)


def test_the_producer_stays_unless_another_is_given():
    def producer(**arguments):
        merged = compose.merge_models(first, second, [], **arguments)
        return merged.producer_name, merged.producer_version

    first, second = parse(FIRST), parse(SECOND)
    second.producer_name, second.producer_version = "tf2onnx", "1.16"
    assert producer() == ("tf2onnx", "1.16")
    first.producer_name, first.producer_version = "pytorch", "2.4"
    assert producer() == ("pytorch", "2.4")
    assert producer(producer_name="mine", producer_version="3") == ("mine", "3")
