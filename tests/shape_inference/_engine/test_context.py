"""Inference functions on schemas, written as they are for onnx."""

import contextlib

import onnx
import pytest

import fastonnx
from fastonnx import shape_inference

MODEL = """<ir_version: 10, opset_import: ["": 21, "context.test": 1, "other": 1]>
g (float[N,3] x) => (y) <int64[2] k = {1,2}, float[20] table = {0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9}> {
    s = Shape(x)
    u = other.Unknown(x)
    [mine] y, "", z = context.test.Op<a = 3, g = b (i) => (o) { o = Add(i, x) }>(x, k, "", s, u, table)
}"""


@contextlib.contextmanager
def registered(library, function):
    schema_class = library.defs.OpSchema
    many = {"param_option": schema_class.FormalParameterOption.Variadic, "is_homogeneous": False}
    schema = schema_class(
        "Op",
        "context.test",
        1,
        inputs=[schema_class.FormalParameter("x", "T", **many)],
        outputs=[schema_class.FormalParameter("y", "T", **many)],
        type_constraints=[("T", ["tensor(float)", "tensor(int64)"], "")],
    )
    schema.set_type_and_shape_inference_function(function)
    library.defs.register_schema(schema)
    try:
        yield
    finally:
        library.defs.deregister_schema("Op", 1, "context.test")


def inferred(function, text=MODEL):
    with registered(fastonnx, function):
        return shape_inference.infer(fastonnx.parser.parse_model(text))


def answers(library):
    """What the context says to each question, with messages as bytes and errors as their class."""
    seen = []

    def ask(question, *arguments):
        try:
            answer = question(*arguments)
        except Exception as error:
            answer = type(error).__name__ if isinstance(error, RuntimeError) else "InferenceError"
        for part in answer if isinstance(answer, list) else [answer]:
            seen.append((arguments and str(arguments[0]), getattr(part, "SerializeToString", lambda p=part: p)()))

    def function(context):
        x = context.get_input_type(0)
        for question in (context.get_num_inputs, context.get_num_outputs, context.get_display_name):
            ask(question)
        for index in (0, 1, 2, 4, 5, 9):
            for question in ("has_input", "get_input_type", "get_input_data", "get_input_sparse_data", "has_output"):
                ask(getattr(context, question), index)
        ask(context.get_symbolic_input, 3)
        ask(context.get_symbolic_input, 0)
        ask(context.get_attribute, "a")
        ask(context.get_attribute, "absent")
        ask(context.get_graph_attribute_inferencer, "absent")
        ask(lambda: context.get_graph_attribute_inferencer("g").do_inferencing([x], [None]))
        ask(lambda: context.get_graph_attribute_inferencer("g").do_inferencing([], []))
        for index in (0, 9):
            ask(context.get_output_type, index)
            ask(context.set_output_type, index, x)
            ask(context.get_output_type, index)

    with registered(library, function):
        model = library.shape_inference.infer_shapes(library.parser.parse_model(MODEL), data_prop=True)
    return [*seen, model.graph.output[0].SerializeToString()]


def test_the_context_answers_as_onnxs_does():
    assert answers(fastonnx) == answers(onnx)


def test_a_function_may_write_a_formula_over_a_name_that_is_no_identifier():
    def function(context):
        context.set_output_type(0, context.get_input_type(0))

    shapes = inferred(
        function,
        """<ir_version: 10, opset_import: ["": 21, "context.test": 1]>
        g (float["my size"] x) => (y) { twice = Concat<axis = 0>(x, x)  y = context.test.Op(twice) }""",
    )
    assert shapes["y"] is shapes["twice"]


def test_an_inference_error_is_reported_at_the_node():
    def function(context):
        raise shape_inference.InferenceError("three columns are too few")

    [fault] = inferred(function).faults
    assert "mine" in fault.where
    assert fault.cause == "three columns are too few"


def test_any_other_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        inferred(lambda context: 1 // 0)


def test_a_standard_operators_function_can_be_borrowed():
    shapes = inferred(
        fastonnx.defs.get_schema("MatMul").get_type_and_shape_inference_function(),
        """<ir_version: 10, opset_import: ["context.test": 1]>
        g (float[n,3] a, float[3,5] b) => (y) { y = context.test.Op(a, b) }""",
    )
    assert str(shapes["y"]) == "float[n, 5]"
