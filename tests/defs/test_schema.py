import copy

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import TensorProto, defs, helper, inliner, parser
from fastonnx.defs import OpSchema
from support.oracle import run, theirs

ENUMS = ["AttrType", "DifferentiationCategory", "FormalParameterOption", "NodeDeterminism", "SupportType"]
Option = OpSchema.FormalParameterOption


def names(instance):
    return {name for name in dir(instance) if not name.startswith("__")}


def example(library, **changes):
    schema = library.defs.OpSchema
    options = schema.FormalParameterOption
    arguments = {
        "inputs": [
            schema.FormalParameter("x", "T", "the data"),
            schema.FormalParameter("count", "tensor(int64)", param_option=options.Optional),
        ],
        "outputs": [schema.FormalParameter("y", "T", param_option=options.Variadic, min_arity=2, is_homogeneous=False)],
        "type_constraints": [("T", ["tensor(float)", "seq(tensor(double))"], "numbers")],
        "attributes": [schema.Attribute("axis", schema.AttrType.INT, "where", required=False)],
    }
    return schema("Example", "test.schema", 3, "What it does.", **arguments | changes)


def test_a_schema_and_its_parts_have_every_attribute_of_those_of_onnx():
    schema, oracle = defs.get_schema("Conv"), onnx.defs.get_schema("Conv")
    assert names(oracle) <= names(schema)
    assert names(oracle.inputs[0]) <= names(schema.inputs[0])
    assert names(oracle.attributes["group"]) <= names(schema.attributes["group"])
    assert names(oracle.type_constraints[0]) <= names(schema.type_constraints[0])


@pytest.mark.parametrize("name", ENUMS)
def test_enums_equal_those_of_onnx(name):
    def described(enum):
        return {key: (each.value, str(each), each == each.value) for key, each in enum.__members__.items()}

    assert described(getattr(OpSchema, name)) == described(getattr(onnx.defs.OpSchema, name))


def test_attribute_types_compare_and_hash_as_those_of_attribute_proto():
    kind = defs.get_schema("Conv").attributes["pads"].type
    assert {fastonnx.AttributeProto.INTS: "found"}[kind] == {OpSchema.AttrType.INTS: "found"}[kind]
    assert helper.make_attribute("pads", [], attr_type=kind).type == int(kind) == fastonnx.AttributeProto.INTS


def test_a_schema_built_by_a_user_reads_back_as_in_onnx():
    schema, oracle = example(fastonnx), example(onnx)
    assert repr(schema) == repr(oracle)
    for field in ("min_input", "max_input", "min_output", "max_output", "has_function", "non_deterministic"):
        assert getattr(schema, field) == getattr(oracle, field)
    assert [each.types for each in schema.inputs] == [each.types for each in oracle.inputs]
    assert OpSchema.is_infinite(schema.max_output)
    assert not OpSchema.is_infinite(schema.max_input)


def test_schemas_can_be_copied_and_used_as_keys():
    schema = defs.get_schema("Elu")
    assert repr(copy.deepcopy(schema)) == repr(copy.copy(schema)) == repr(schema)
    assert {schema: 1}[schema] == 1


def test_the_parts_of_a_schema_are_read_only():
    with pytest.raises(AttributeError, match="read-only"):
        defs.get_schema("Conv").inputs[0].name = "other"


def default_values():
    tensor = helper.make_tensor("t", TensorProto.FLOAT, [1], [2.5])
    sparse = helper.make_sparse_tensor(tensor, helper.make_tensor("i", TensorProto.INT64, [1], [3]), [5])
    graph = parser.parse_graph("g (float x) => (float y) { y = Neg (x) }")
    singles = [0, 0.0, b"", -7, 0.1, b"\xff\x00", tensor, sparse, graph, defs.string_to_type("seq(tensor(float))")]
    empty = helper.make_attribute("a", [], attr_type=fastonnx.AttributeProto.INTS)
    return [empty, *(helper.make_attribute("a", value) for single in singles for value in (single, [single, single]))]


def test_defaults_of_every_kind_survive_registration(register):
    defaults = default_values()
    assert {default.type for default in defaults} == set(OpSchema.AttrType)
    for version, default in enumerate(defaults, 1):
        register(OpSchema("Mine", "test.schema", version, attributes=[OpSchema.Attribute("a", default, "why")]))
        attribute = defs.get_schema("Mine", version, "test.schema").attributes["a"]
        assert (attribute.type, attribute.required, attribute.description) == (default.type, False, "why")
        assert attribute.default_value == default
        assert attribute.default_value is not attribute.default_value


def test_a_default_may_be_given_by_keyword_or_as_a_message_of_onnx():
    default = helper.make_attribute("a", [1.5])
    assert OpSchema.Attribute("a", default_value=default).default_value == default
    assert OpSchema.Attribute("a", theirs(default)).default_value == default


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"inputs": [OpSchema.FormalParameter("x", "U")]}, ValueError, "'U'"),
        ({"inputs": [OpSchema.FormalParameter("", "T")]}, RuntimeError, "needs a name"),
        ({"inputs": [OpSchema.FormalParameter("x", "T", param_option=Option.Variadic)] * 2}, RuntimeError, "come last"),
        ({"type_constraints": [("T", ["tensor(float)"], "")] * 2}, defs.SchemaError, "Duplicate"),
        ({"type_constraints": [("T", ["tensor(real)"], "")]}, ValueError, "'real' is not an element type"),
        ({"type_constraints": [("T", "tensor(float)", "")]}, TypeError, "a list of strings"),
    ],
)
def test_a_malformed_schema_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        example(fastonnx, **changes)


@pytest.mark.parametrize("arguments", [("a",), ("a", 1.5), ("a", "INT")])
def test_an_attribute_needs_a_type_or_a_default(arguments):
    with pytest.raises(TypeError, match="'a'"):
        OpSchema.Attribute(*arguments)


def scale_schema():
    return OpSchema(
        "Scale",
        "test.schema",
        1,
        inputs=[OpSchema.FormalParameter("x", "tensor(float)")],
        outputs=[OpSchema.FormalParameter("y", "tensor(float)")],
        attributes=[OpSchema.Attribute("factor", helper.make_attribute("factor", 3.0))],
    )


def function(nodes):
    return parser.parse_function(f'<domain: "any", opset_import: ["" : 21]> Any <factor> (x) => (y) {{ {nodes} }}')


def scale_model():
    return parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21, "test.schema" : 1]>
        g (float[2] x) => (float[2] z) { y = test.schema.Scale (x)  z = test.schema.Scale <factor = 2.0> (y) }""")


def inlined_result():
    inlined = inliner.inline_selected_functions(scale_model(), [("test.schema", "Scale")], inline_schema_functions=True)
    return run(inlined, {"x": np.float32([1, 2])})[0].tolist()


def test_a_users_fixed_body_is_inlined_with_the_defaults_of_the_schema(register):
    register(
        scale_schema().set_function_body(function("f = Constant <value_float: float = @factor> () y = Mul (x, f)"))
    )
    schema = defs.get_schema("Scale", "test.schema")
    assert (schema.has_function, schema.has_context_dependent_function) == (True, False)
    assert (schema.function_body.name, schema.function_body.domain) == ("Scale", "test.schema")
    assert "Scale" in {found.name for found in defs.get_function_ops()}
    assert inlined_result() == [6, 12]


def test_each_opset_gets_the_newest_body_that_is_not_newer():
    schema = scale_schema().set_function_body(function("y = Neg (x)"), 2).set_function_body(function("y = Abs (x)"), 4)
    bodies = [fastonnx.FunctionProto.FromString(schema.get_function_with_opset_version(opset)) for opset in range(1, 6)]
    assert [[node.op_type for node in body.node] for body in bodies] == [[], ["Neg"], ["Neg"], ["Abs"], ["Abs"]]
    assert schema.function_opset_versions == schema.all_function_opset_versions == [2, 4]
    assert schema.function_body == bodies[-1]


def test_a_users_builder_gets_the_node_and_its_input_types(register):
    def build(node, types):
        if not types or defs.type_to_string(types[0]) != "tensor(float)":
            return None
        return function("y = Add (x, x)" if node.attribute else "y = Neg (x)")

    register(scale_schema().set_context_dependent_function(build))
    schema, node = defs.get_schema("Scale", "test.schema"), scale_model().graph.node[0].SerializeToString()
    assert (schema.has_function, schema.context_dependent_function_opset_versions) == (False, [1])
    assert schema.get_context_dependent_function(node, []) == b""
    encoded = schema.get_context_dependent_function(node, [defs.string_to_type("tensor(float)").SerializeToString()])
    assert fastonnx.FunctionProto.FromString(encoded).node[0].op_type == "Neg"
    assert inlined_result() == [-2, -4]


def test_a_users_inference_function_is_kept_and_called():
    def infer(context):
        context.set_output_type(0, context.get_input_type(0))

    schema, given = scale_schema(), helper.make_tensor_type_proto(TensorProto.FLOAT, [7]).SerializeToString()
    assert not schema.has_type_and_shape_inference_function
    assert schema.set_type_and_shape_inference_function(infer).has_type_and_shape_inference_function
    assert schema.get_type_and_shape_inference_function() is infer
    assert schema._infer_node_outputs(scale_model().graph.node[0].SerializeToString(), {"x": given}) == {"y": given}


def test_the_inference_of_a_standard_operator_can_be_borrowed():
    schema = scale_schema()
    schema.set_type_and_shape_inference_function(defs.get_schema("Relu").get_type_and_shape_inference_function())
    given = helper.make_tensor_type_proto(TensorProto.FLOAT, ["N", 7]).SerializeToString()
    assert schema._infer_node_outputs(scale_model().graph.node[0].SerializeToString(), {"x": given}) == {"y": given}


def test_inference_on_encoded_messages_agrees_with_onnx():
    shape = helper.make_tensor("shape", TensorProto.INT64, [2], [3, -1])
    types = {"x": (TensorProto.FLOAT, [2, 6]), "shape": (TensorProto.INT64, [2])}
    arguments = (
        parser.parse_node("y = Reshape (x, shape)").SerializeToString(),
        {name: helper.make_tensor_type_proto(*described).SerializeToString() for name, described in types.items()},
        {"shape": shape.SerializeToString()},
    )
    expected = onnx.defs.get_schema("Reshape")._infer_node_outputs(*arguments)
    assert defs.get_schema("Reshape")._infer_node_outputs(*arguments) == expected
