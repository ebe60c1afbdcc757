import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import helper, model_container, parser
from fastonnx.reference import EvaluationError, InputError, ReferenceEvaluator
from fastonnx.reference.shape_annotation_checker import ShapeAnnotationError
from support.modeling import floats, model_of

X = np.float32([1, -2])
SCALED = "g (float[n] x) => (float[n] y) <float[1] w = {2}> { t = Mul(x, w)  y = Relu(t) }"
LEAKY = '<opset_import: ["": 21], domain: "local"> Leaky <slope: float = 0.25> (x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }'  # noqa: E501


def outputs(source, feeds=None, **options):
    return [each.tolist() for each in ReferenceEvaluator(source, **options).run(None, feeds or {"x": X})]


def test_a_model_may_come_as_a_message_a_path_or_bytes(tmp_path):
    model, path = model_of(SCALED), tmp_path / "model.onnx"
    fastonnx.save(model, path, save_as_external_data=True, size_threshold=0)
    for source in (model_of(SCALED), path, str(path), model_of(SCALED).SerializeToString()):
        assert outputs(source) == [[2, 0]]


def test_a_graph_needs_opsets_and_a_node_has_the_newest():
    graph = model_of(SCALED).graph
    assert outputs(graph, opsets={"": 13}) == [[2, 0]]
    assert outputs(helper.make_node("Add", ["x", "x"], ["y"])) == [[2, -4]]
    assert outputs(helper.make_node("Unsqueeze", ["x"], ["y"], axes=[0]), opsets={"": 11}) == [[[1, -2]]]
    with pytest.raises(TypeError, match="opsets"):
        ReferenceEvaluator(graph)


def test_a_subgraph_on_its_own_is_fed_what_it_captured():
    graph = parser.parse_graph("g () => (y) { y = Neg(x) }")
    assert outputs(graph, opsets={"": 21}) == [[-1, 2]]


def test_a_function_takes_its_attributes_from_each_run_or_its_defaults():
    evaluator = ReferenceEvaluator(parser.parse_function(LEAKY))
    assert evaluator.has_linked_attribute
    for attributes, expected in [({"slope": 0.5}, -1), (None, -0.5), ({"slope": 2.0}, -4)]:
        assert evaluator.run(None, {"x": X}, attributes=attributes)[0].tolist() == [1, expected]


def test_a_graph_may_call_functions_or_their_evaluators():
    graph, function = (
        parser.parse_graph("g (x) => (y) { y = local.Leaky<slope = 0.5>(x) }"),
        parser.parse_function(LEAKY),
    )
    for callee in (function, ReferenceEvaluator(function)):
        assert outputs(graph, opsets={"": 21, "local": 1}, functions=[callee]) == [[1, -1]]


def test_a_container_supplies_its_large_tensors():
    graph = parser.parse_graph("g (float[2] x) => (y) { y = Add(x, w) }")
    graph.initializer.append(model_container.make_large_tensor_proto("#w", "w", onnx.TensorProto.FLOAT, (2,)))
    assert outputs(model_container.make_large_model(graph, {"#w": X})) == [[2, -4]]


def test_it_describes_the_model_as_onnxs_does():
    from onnx.reference import ReferenceEvaluator as Theirs

    model = model_of(SCALED)
    mine, theirs = ReferenceEvaluator(model), Theirs(model.SerializeToString())
    for name in ("input_names", "output_names", "opsets", "has_linked_attribute"):
        assert getattr(mine, name) == getattr(theirs, name)
    assert (str(mine), str(mine.input_types)) == (str(theirs), str(theirs.input_types))
    assert (mine.get_result_types("y"), mine.get_result_types("t", exc=False)) == (model.graph.output[0].type, None)
    assert mine.run(None, {"x": X}, intermediate=True).keys() == theirs.run(None, {"x": X}, intermediate=True).keys()


def test_any_value_may_be_asked_for_and_an_initializer_given_another():
    evaluator = ReferenceEvaluator(model_of(SCALED))
    assert [each.tolist() for each in evaluator.run(["t", "w", "x"], {"x": X})] == [[2, -4], [2], [1, -2]]
    assert evaluator.run(["t"], {"x": X, "w": np.float32([3])})[0].tolist() == [3, -6]
    assert evaluator.run(["t"], {"x": X})[0].tolist() == [2, -4]
    with pytest.raises(EvaluationError, match='has no value "q"'):
        evaluator.run(["q"], {"x": X})


def test_later_changes_to_the_model_do_not_reach_it():
    model = model_of(SCALED)
    evaluator = ReferenceEvaluator(model)
    model.graph.node[1].op_type, model.graph.initializer[0].float_data[0] = "Abs", 9
    assert evaluator.run(None, {"x": X})[0].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, 'the input "x" is missing'),
        ({"x": floats(1, 3), "z": X}, 'no input "z": its inputs are "x"'),
        ({"x": np.zeros((1, 3))}, '"x" has the element type double, but the model declares float'),
        ({"x": floats(3)}, r'"x" has the shape \[3\], but the model declares \[n, 3\]'),
        ({"x": floats(2, 4)}, r'"x" has the shape \[2, 4\]'),
        ({"x": None}, '"x" is None, but must be an array'),
        ({"x": [[1], [1, 2]]}, '"x" has lists of different lengths'),
        ({"x": np.zeros((1, 3), "M8[s]")}, "none of ONNX's"),
    ],
)
def test_a_wrong_input_is_named(feeds, message):
    with pytest.raises(InputError, match=message):
        ReferenceEvaluator(model_of("g (float[n, 3] x) => (y) { y = Relu(x) }")).run(None, feeds)


def test_inputs_may_be_python_lists_other_byte_orders_and_numpys_strings():
    model = model_of("g (int32[2] a, float[2] b, string[1] c) => (a, b, c) {}")
    a, b, c = ReferenceEvaluator(model).run(None, {"a": [1, 2], "b": X.astype(">f4"), "c": np.array(["é"])})
    assert (a.dtype, b.dtype, c.dtype, b.tolist(), c.tolist()) == (np.int32, np.float32, object, [1, -2], ["é"])
    with pytest.raises(InputError, match='"a" has the element type double'):
        ReferenceEvaluator(model).run(["a"], {"a": [1.5, 2]})


def test_an_optional_input_may_be_left_out():
    model = model_of("g (optional(float[2]) x) => (y) { y = OptionalHasElement(x) }")
    assert [ReferenceEvaluator(model).run(None, feeds)[0] for feeds in ({}, {"x": None}, {"x": X})] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize("size", [4, 100_000])
def test_results_share_no_memory_with_inputs_weights_each_other_or_later_results(size):
    text = """g (float[n] x) => (x, same, w, folded, y, y, view, members) {
        same = Identity(x)  folded = Neg(w)  t = Relu(x)  y = Add(t, w)
        view = Flatten(y)  members = SequenceConstruct(x, y)
    }"""
    evaluator, x = ReferenceEvaluator(model_of(text, w=floats(size))), floats(size)
    arrays = [x]
    for _ in range(3):
        *tensors, members = evaluator.run(None, {"x": x})
        arrays += [*tensors, *members]
    assert all(each.flags.writeable and each.flags.c_contiguous for each in arrays)
    assert not any(np.shares_memory(a, b) for index, a in enumerate(arrays) for b in arrays[:index])
    np.testing.assert_array_equal(x, floats(size))


def test_threads_may_share_an_evaluator():
    text = "g (float[n, 200] x) => (y) { a = MatMul(x, w)  b = Relu(a)  c = Mul(b, x)  y = Softmax(c) }"
    model = model_of(text, w=floats(200, 200))
    inputs = [floats(100 + index, 200) for index in range(24)]
    expected = [ReferenceEvaluator(model, optimized=False).run(None, {"x": x})[0] for x in inputs]
    evaluator = ReferenceEvaluator(model)
    with ThreadPoolExecutor(4) as pool:
        for result, wanted in zip(pool.map(lambda x: evaluator.run(None, {"x": x})[0], inputs), expected, strict=True):
            np.testing.assert_allclose(result, wanted, rtol=1e-3, atol=1e-6)


def test_an_evaluator_can_be_pickled():
    evaluator = ReferenceEvaluator(model_of(SCALED))
    evaluator.run(None, {"x": X})
    assert pickle.loads(pickle.dumps(evaluator)).run(None, {"x": X})[0].tolist() == [2, 0]


def test_verbose_prints_nodes_and_then_values(capsys):
    outputs(model_of(SCALED), verbose=2)
    assert capsys.readouterr().out == "Mul(x, w) -> t\nRelu(t) -> y\n"
    outputs(model_of(SCALED), verbose=3)
    assert " + t: float32:(2,) in [-4.0, 2.0]\n" in capsys.readouterr().out


def test_declared_shapes_are_checked_only_on_request():
    evaluator = ReferenceEvaluator(model_of("g (float[n] x) => (float[n] y) { y = Concat<axis = 0>(x, x) }"))
    assert evaluator.run(None, {"x": X})[0].shape == (4,)
    with pytest.raises(
        ShapeAnnotationError, match='axis 0 of "y" has the size 4, but is "n", which is 2 at axis 0 of "x"'
    ):
        evaluator.run(None, {"x": X}, check_shape_annotations=True)
