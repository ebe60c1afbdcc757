import gc
import weakref

import ml_dtypes
import numpy as np
import pytest

from fastonnx import TensorProto, helper, numpy_helper
from fastonnx.builder import GraphBuilder
from fastonnx.checker import ValidationError
from fastonnx.shape_inference import InferenceError
from support.converting import assert_same_outputs, assert_valid
from support.modeling import floats
from support.oracle import run, theirs
from support.surgery import dims, names, operators

X = floats(2, 4)


def started(opset=21, dtype=np.float32):
    g = GraphBuilder(opset)
    return g, g.input("x", dtype, ["batch", 4])


def results(g, *outputs, **feeds):
    for value in outputs:
        g.output(value)
    model = g.model()
    assert_valid(model)
    return run(model, {"x": X} | feeds)


def stored(g, value):
    g.output(value)
    return [numpy_helper.to_array(tensor) for tensor in g.model().graph.initializer]


def test_a_layer_is_one_line_and_its_shape_is_known_at_once():
    g, x = started()
    weights = floats(4, 3)
    y = g.Relu(g.MatMul(x, weights))
    assert (y.shape, y.dtype, y.elem_type) == ((x.shape[0], 3), np.float32, TensorProto.FLOAT)
    assert repr(g.Concat(y, y, axis=0)) == '<Value "Concat": float[2*batch, 3]>'
    assert_same_outputs(results(g, y), [np.maximum(X @ weights, 0)])


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.uint8, ml_dtypes.bfloat16])
def test_a_number_takes_the_element_type_of_the_operand_that_it_is_tied_to(dtype):
    g, x = started(dtype=dtype)
    assert [each.dtype for each in stored(g, g.Mul(2, g.Add(x, [1, 2, 3, 4])))] == [dtype, dtype]


def test_a_number_that_is_tied_to_nothing_gets_a_type_that_the_operator_allows():
    g, x = started()
    assert g.Range(0, 1, 0.25).dtype == np.float32
    assert g.Range(0, 4, 1).dtype == np.int64
    assert g.Where([True, False], "a", "b").elem_type == TensorProto.STRING
    assert g.QuantizeLinear(x, 0.5, 0).dtype == np.uint8
    y = g.Reshape(g.Resize(x, scales=[1, 2]), [-1, 2])
    assert_same_outputs(results(g, y), [X.repeat(2, axis=1).reshape(-1, 2)])


@pytest.mark.parametrize(("dtype", "number"), [(np.int64, 0.5), (np.uint8, -1), (np.float16, 1e9), (np.float32, "1")])
def test_a_number_is_never_changed_to_fit(dtype, number):
    g, x = started(dtype=dtype)
    with pytest.raises(ValueError, match=r'Add, input "B": .* cannot be held by the element type'):
        g.Add(x, number)


def test_equal_arrays_are_stored_once_and_a_changed_one_again():
    g, x = started()
    bias = np.ones(4, np.float32)
    y = g.Add(g.Add(x, bias), bias.copy())
    bias[:] = 5
    assert [each[0] for each in stored(g, g.Add(y, bias))] == [1, 5]


def test_constants_can_be_named_typed_or_taken_from_a_model():
    g, x = started()
    g.constant(1, "unused")
    scale = g.constant([1, 2, 3, 4], "scale", np.float32)
    y = g.Add(g.Mul(x, scale), numpy_helper.from_array(np.float32(1), "shift"))
    assert_same_outputs(results(g, y), [X * np.float32([1, 2, 3, 4]) + 1])
    assert names(g.model().graph.initializer) == ["scale", "shift"]


@pytest.mark.parametrize("opset", [7, 11, 13, 18, 24])
def test_a_keyword_is_an_attribute_or_an_input_as_the_opset_has_it(opset):
    g, x = started(opset)
    y = g.Unsqueeze(g.ReduceMax(g.Clip(x, max=1), axes=[1], keepdims=False), axes=[0])
    assert_same_outputs(results(g, y), [np.minimum(X, 1).max(1)[None]])


def test_attributes_are_converted_to_what_the_schema_declares():
    g, x = started()
    y = g.Cast(g.Transpose(g.LeakyRelu(x, alpha=2), perm=np.array([1, 0])), to=np.float16)
    filled = g.ConstantOfShape(g.Shape(x), value=[7])
    assert_same_outputs(results(g, y, filled), [np.where(X > 0, X, 2 * X).T.astype(np.float16), np.full((2, 4), 7)])


def test_several_and_optional_outputs():
    g, x = started()
    values, indices = g.TopK(x, [2])
    assert (values.shape[1], indices.dtype) == (2, np.int64)
    assert [part.shape[1] for part in g.Split(x, [1, 3], axis=1)] == [1, 3]
    assert len(g.Split(x, num_outputs=4, axis=1)) == len(g.Split(x, outputs=4, axis=1)) == 4
    assert g.LayerNormalization(x, [1, 1, 1, 1]).shape == x.shape
    _, mean = g.LayerNormalization(x, [1, 1, 1, 1], outputs=["normal", "mean"])
    assert len(g.LSTM(g.Unsqueeze(x, [0]), floats(1, 8, 4), floats(1, 8, 2), hidden_size=2)) == 3
    assert_same_outputs(results(g, mean), [X.mean(1, keepdims=True)])


def test_sizes_that_depend_on_data_are_not_taken_for_equal():
    g, x = started()
    assert g.NonZero(x).shape[1] != g.NonZero(g.Abs(x)).shape[1]


def test_an_output_is_renamed_and_other_values_go_through_identity():
    g, x = started()
    y = g.Relu(x, name="activation")
    assert g.output(y, "y").name == y.name == "y"
    for value, name in [(g.Neg(y), None), (y, "again"), (x, "copy"), (1.5, "number")]:
        g.output(value, name)
    assert len(results(g)) == 5
    graph = g.model().graph
    assert names(graph.output) == ["y", "Neg", "again", "copy", "number"]
    assert operators(graph) == ["Relu", "Neg", "Identity", "Identity", "Identity"]
    assert (graph.node[0].name, dims(graph.output[0])) == ("activation", ["batch", 4])


def test_branches_capture_values_from_any_graph_around_them():
    g, x = started()
    condition, positive = g.input("c", bool, []), g.Relu(x)
    yes, no = g.subgraph(), g.subgraph()
    deep = yes.subgraph()
    deep.output(deep.Mul(positive, 10))
    yes.output(*yes.If(condition, then_branch=deep, else_branch=deep))
    no.output(x)
    (y,) = g.If(condition, then_branch=yes, else_branch=no)
    assert y.shape == x.shape
    g.output(positive, "renamed")
    assert_same_outputs(results(g, y, c=np.array(True))[1:], [np.maximum(X, 0) * 10])
    assert_same_outputs(results(g, c=np.array(False))[1:], [X])


def test_a_loop_carries_and_collects_values():
    g, x = started()
    body = g.subgraph()
    _, going, total = body.input("i", np.int64, []), body.input("go", bool, []), body.input("x", x.dtype, x.shape)
    body.output(going)
    body.output(body.Add(total, x), "x")
    body.output(body.ReduceSum(total, keepdims=0))
    last, sums = g.Loop(3, None, x, body=body)
    assert sums.shape == (3,)
    assert_same_outputs(results(g, last, sums), [4 * X, X.sum() * np.float32([1, 2, 3])])


def test_sequences_are_declared_with_a_type_proto():
    g, x = started()
    many = g.input("many", helper.make_sequence_type_proto(helper.make_tensor_type_proto(1, ["batch", 4])))
    assert (many.shape, many.elem_type) == (None, 0)
    with pytest.raises(ValueError, match="no known element type"):
        _ = many.dtype
    assert_same_outputs(results(g, g.Add(x, g.SequenceAt(many, 0)), many=[X]), [2 * X])


def test_other_domains_are_imported_on_first_use():
    g, x = started()
    y = g.domain("ai.onnx.ml", 3).Scaler(x, offset=[1], scale=[2])
    y = g.domain("com.microsoft").FusedMatMul(y, np.eye(4, dtype=np.float32), alpha=0.5)
    assert y.shape == x.shape
    assert_same_outputs(results(g, y), [X - 1])
    with pytest.raises(ValueError, match="already imported at version 3"):
        g.domain("ai.onnx.ml", 2)


def test_the_output_of_an_unknown_operator_can_be_declared():
    g, x = started()
    y = g.domain("mine").Mystery(x, table=np.arange(2))
    with pytest.raises(ValueError, match="declare"):
        g.output(y)
    g.output(g.Add(g.declare(y, np.float16, [x.shape[0] * 2]), 1))
    assert_valid(g.model())
    assert dims(g.model().graph.output[0]) == ["2*batch"]
    with pytest.raises(InferenceError, match="cannot be declared as float"):
        g.declare(y, np.float32)


@pytest.mark.parametrize(
    ("opset", "with_weights", "ir_version"), [(7, False, 3), (7, True, 4), (13, True, 7), (21, True, 10)]
)
def test_the_ir_version_is_the_lowest_that_fits(opset, with_weights, ir_version):
    g, x = started(opset)
    results(g, g.Add(x, 1 if with_weights else x))
    assert g.model().ir_version == ir_version


def _subgraph_value(g, x):
    return g.subgraph().Abs(x)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda g, x: g.MatMul(x, floats(5, 3)), InferenceError, r"MatMul.*4.*5"),
        (lambda g, x: g.Add(x, np.ones(4)), InferenceError, "tensor.double., but they must be the same"),
        (lambda g, x: g.Softmax(x, axis=2, outputs="y"), InferenceError, "axis 2 is out of range"),
        (lambda g, x: g.Softmax(x, axsi=1), ValidationError, 'no attribute "axsi".*Did you mean "axis"'),
        (lambda g, x: g.Softmax(x, axis=1.0), ValidationError, '"axis" must be INT, not FLOAT'),
        (lambda g, x: g.Softmax(x, axis=x), ValueError, '"axis" is an attribute here, and cannot be a computed'),
        (lambda g, x: g.Concat(x, x), ValidationError, '"axis" is missing'),
        (lambda g, x: g.Add(x), ValidationError, "it has 1 input, but Add has 2"),
        (lambda g, x: g.Add(None, x), ValidationError, "is required"),
        (lambda g, x: g.Relu(x, outputs=2), ValidationError, "it has 2 outputs"),
        (lambda g, x: g.Add(x, 1, B=2), TypeError, "given twice"),
        (lambda g, x: g.Add(x, {}), TypeError, 'Add, input "B": it must be .* not dict'),
        (lambda g, x: g.Reshape(x, [10**30]), ValueError, "cannot be held by the element type int64"),
        (lambda g, x: g.Concat([x, x], axis=0), TypeError, "pass values one by one"),
        (lambda g, x: g.Reshape(x, [[1], [1, 2]]), ValueError, "different lengths"),
        (lambda g, x: g.Split(x), TypeError, "outputs=N"),
        (lambda g, x: g.Reul(x), AttributeError, 'Did you mean "Relu"'),
        (lambda g, x: g.Swish(x), AttributeError, "It exists from opset 24"),
        (lambda g, x: g.Relu(x, outputs="x"), ValueError, 'the name "x" is taken'),
        (lambda g, x: g.Relu(started()[1]), ValueError, "belongs to another graph"),
        (lambda g, x: g.Relu(started()[0].constant(1.0)), ValueError, "belongs to another graph"),
        (lambda g, x: g.output(_subgraph_value(g, x)), ValueError, "belongs to another graph"),
        (lambda g, x: g.If(True, then_branch=g, else_branch=g), ValueError, "must come from subgraph"),
        (lambda g, x: g.If(True, then_branch=g.subgraph()), ValueError, "has no outputs"),
        (lambda g, x: g.If(True), ValidationError, "is missing"),
        (lambda g, x: g.input("y", np.float32), ValueError, "needs a shape"),
        (lambda g, x: g.input("y", np.float32, [-1]), ValueError, "negative size"),
        (lambda g, x: g.input("y", "float", []), ValueError, "ambiguous"),
        (lambda g, x: g.model(), ValueError, "no outputs"),
        (lambda g, x: GraphBuilder(99), ValueError, "no opset 99"),
    ],
)
def test_a_mistake_fails_at_its_line_and_leaves_the_builder_usable(mistake, error, message):
    g, x = started()
    with pytest.raises(error, match=message):
        mistake(g, x)
    assert_same_outputs(results(g, g.Neg(x, outputs="y")), [-X])
    graph = g.model().graph
    assert (operators(graph), names(graph.input), names(graph.initializer)) == (["Neg"], ["x"], [])


def test_two_nodes_cannot_share_a_name():
    g, x = started()
    g.Relu(x, name="n")
    with pytest.raises(ValueError, match='already a node named "n"'):
        g.Abs(x, name="n")


def test_a_model_is_a_snapshot_and_a_builder_is_freed_without_the_collector():
    g, x = started()
    g.output(g.Relu(x))
    first = g.model()
    first.graph.node[0].op_type = "Abs"
    g.output(g.Neg(x))
    assert (operators(first.graph), operators(g.model().graph)) == (["Abs"], ["Relu", "Neg"])
    gc.disable()
    try:
        reference = weakref.ref(g)
        del g
        assert reference() is None
    finally:
        gc.enable()


def test_a_graph_of_repeated_nodes_lasts_as_long_as_its_builder_or_any_value_does():
    g, x = started()
    for _ in range(5):
        x = g.Add(g.Relu(x), g.Constant(value_float=1.0))
    model = weakref.ref(x.graph.model)
    g.itself = g
    del g
    gc.collect()
    assert x.producer.inputs[0].producer.op == "Relu"
    del x
    gc.collect()
    assert model() is None


@pytest.mark.parametrize("opset", [11, 21])
def test_one_axis_needs_no_list(opset):
    g, x = started(opset)
    assert_same_outputs(results(g, g.ReduceSum(x, axes=1)), [X.sum(1, keepdims=True)])


def test_a_plain_base_takes_the_type_of_a_float_exponent():
    g, x = started()
    assert_same_outputs(results(g, g.Pow(2, x), g.Pow(2, np.int64(3))), [2**X, np.array(8)])


@pytest.mark.parametrize(
    ("opset", "call", "right", "wrong"),
    [
        (21, lambda g, x, word: g.Gelu(x, approximate=word), "tanh", "fast"),
        (21, lambda g, x, word: g.Resize(x, None, [1, 2], mode=word), "linear", "bilinear"),
        (10, lambda g, x, word: g.Resize(x, [1, 2], mode=word), "linear", "cubic"),
        (17, lambda g, x, word: g.ScatterElements(x, [[0]], [[1]], reduction=word), "add", "max"),
    ],
)
def test_a_word_that_the_opset_does_not_know_fails_at_its_line(opset, call, right, wrong):
    g, x = started(opset)
    with pytest.raises(ValidationError, match=f'is "{wrong}", but in opset {opset} it must be one of .*"{right}"'):
        call(g, x, wrong)
    assert len(results(g, call(g, x, right))) == 1


def test_a_message_of_onnx_is_refused_with_the_remedy():
    g, x = started()
    tensor, kind = theirs(numpy_helper.from_array(X)), theirs(helper.make_tensor_type_proto(TensorProto.FLOAT, [1]))
    for call in (lambda: g.Add(x, tensor), lambda: g.Constant(value=tensor), lambda: g.input("z", kind)):
        with pytest.raises(TypeError, match="from_onnx"):
            call()


def classifier():
    g, x = started(13)
    hidden = g.Relu(g.MatMul(x, np.eye(4, dtype=np.float32)), outputs="hidden")
    g.output(g.Softmax(g.Mul(hidden, [1, 2, 3, 4])), "scores")
    model = g.model()
    model.producer_name = "exporter"
    return model


def test_a_model_goes_on_before_its_input():
    original = classifier()
    g = GraphBuilder.from_model(original)
    pixels = g.input("pixels", np.uint8, ["batch", 4])
    g.feed("x", g.Div(g.Sub(g.Cast(pixels, to=np.float32), 128), 64))
    model, given = g.model(), np.uint8([[0, 100, 200, 255]])
    assert_valid(model)
    assert (names(model.graph.input), model.producer_name, original) == (["pixels"], "exporter", classifier())
    assert_same_outputs(run(model, {"pixels": given}), run(original, {"x": (np.float32(given) - 128) / 64}))


def test_an_input_that_its_own_preparation_reads_stays():
    g = GraphBuilder.from_model(classifier())
    (x,) = g.inputs
    g.feed(x, g.Mul(g.Sub(x, 1), x))
    assert_same_outputs(results(g), run(classifier(), {"x": (X - 1) * X}))


def test_a_model_goes_on_after_any_value_and_drops_what_no_output_needs():
    g = GraphBuilder.from_model(classifier())
    g.remove_output("scores")
    assert_same_outputs(results(g, g.ReduceMean(g.value("hidden"), axes=0)), [np.maximum(X, 0).mean(0, keepdims=True)])
    assert (operators(g.model().graph), len(g.model().graph.initializer)) == (["MatMul", "Relu", "ReduceMean"], 1)


def test_what_feeds_an_input_must_fit_it():
    g = GraphBuilder.from_model(classifier())
    with pytest.raises(
        InferenceError, match=r'"wide" is float\[2, 5\], and cannot feed "x", which is float\[batch, 4\]'
    ):
        g.feed("x", g.input("wide", np.float32, [2, 5]))
    with pytest.raises(ValueError, match='no input "y"; it has "x", "wide"'):
        g.feed("y", 1)


def test_declared_sizes_follow_a_new_input():
    g = GraphBuilder.from_model(classifier())
    g.feed("x", g.Flatten(g.input("image", np.float32, ["images", 2, 2])))
    assert dims(g.model().graph.output[0]) == ["images", 4]


def test_a_repeated_call_is_still_checked_and_follows_a_changed_array():
    g, other = GraphBuilder(), GraphBuilder()
    x, weight = g.input("x", np.float32, ["n", 2]), np.ones((2, 2), np.float32)
    y = g.MatMul(g.MatMul(g.MatMul(x, weight), weight), weight)
    weight *= 2
    doubled = g.MatMul(y, weight)
    assert doubled.shape == x.shape
    assert doubled.producer.inputs[1].constant.tolist() == [[2, 2], [2, 2]]
    assert [g.Softmax(y, axis=axis).producer.attributes["axis"] for axis in (0, 1, 0, 1)] == [0, 1, 0, 1]
    with pytest.raises(InferenceError):
        g.MatMul(g.input("wide", np.float32, ["n", 3]), weight)
    with pytest.raises(ValueError, match="another graph"):
        g.MatMul(other.input("x", np.float32, ["n", 2]), weight)
    with pytest.raises(ValueError, match="is taken"):
        g.input(g.MatMul(y, weight).name, np.float32, [])
    assert len({str(g.NonZero(x).shape) for _ in range(3)}) == 3
