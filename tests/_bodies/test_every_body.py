import graphlib
import math

import onnx
import pytest
from onnx import helper, parser

from fastonnx import checker, defs, inliner
from support.bodies import (
    assert_close,
    body_opsets,
    by_reference,
    by_runtime,
    expanded,
)
from support.oracle import node_cases, ours

WITH_BODIES = [schema for schema in defs.get_all_schemas_with_history() if schema.all_function_opset_versions]


def cases_with_bodies():
    for case in node_cases():
        if "_expanded" not in case.name and len(case.model.graph.node) == 1:
            [node] = case.model.graph.node
            [opset] = [entry.version for entry in case.model.opset_import if entry.domain == node.domain]
            schema = defs.get_schema(node.op_type, opset, node.domain)
            if schema.all_function_opset_versions:
                yield case, schema, max(opset, schema.all_function_opset_versions[0])


@pytest.mark.parametrize("shapes", [True, False], ids=["with shapes", "with element types alone"])
def test_bodies_give_the_expected_outputs_of_the_node_cases(shapes):
    covered, by_both = set(), 0
    for case, schema, opset in cases_with_bodies():
        model = expanded(case.model, schema, opset, shapes=shapes)
        covered.add(schema.name)
        if schema.name != "Bernoulli":
            assert_close(by_reference(model, case.feeds), case.outputs, case.name, case.rtol, case.atol)
            if (actual := by_runtime(model, case.feeds)) is not None:
                assert_close(actual, case.outputs, case.name, case.rtol, case.atol)
                by_both += 1
    assert covered == {schema.name for schema in WITH_BODIES}
    assert by_both > 350


def test_there_is_a_definition_for_each_function_operator_and_no_other():
    from fastonnx._bodies.definitions import DEFINITIONS

    assert set(DEFINITIONS) == {schema.name for schema in WITH_BODIES}


def test_a_fixed_body_exists_at_the_same_opsets_as_in_onnx_and_is_valid_in_each():
    for schema in WITH_BODIES:
        oracle = onnx.defs.get_schema(schema.name, schema.since_version, schema.domain)
        opsets = dict.fromkeys(
            opset for found, opset in body_opsets(schema.name) if found.since_version == schema.since_version
        )
        for opset in range(max(opsets) + 1):
            encoded = schema.get_function_with_opset_version(opset)
            assert bool(encoded) == bool(oracle.get_function_with_opset_version(opset)), (schema.name, opset)
            if encoded:
                body = onnx.FunctionProto.FromString(encoded)
                assert [(entry.domain, entry.version) for entry in body.opset_import] == [("", opset)]
                context = onnx.checker.C.CheckerContext()
                context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opset}
                onnx.checker.check_function(body, context)


def test_a_fixed_body_has_the_signature_of_its_schema():
    for schema in WITH_BODIES:
        if schema.has_function:
            body = schema.function_body
            assert (body.name, body.domain) == (schema.name, schema.domain)
            assert list(body.input) == [parameter.name for parameter in schema.inputs]
            assert list(body.output) == [parameter.name for parameter in schema.outputs]
            assert list(body.attribute) == list(schema.attributes)
            assert body.opset_import[0].version == schema.function_opset_versions[-1]


def test_no_body_leads_back_to_its_own_operator():
    uses = {schema.name: set() for schema in WITH_BODIES}
    for case, schema, opset in cases_with_bodies():
        uses[schema.name] |= {node.op_type for node in expanded(case.model, schema, opset).graph.node}
    assert set(graphlib.TopologicalSorter(uses).static_order()) >= set(uses)


def test_each_body_is_a_new_message():
    schema = defs.get_schema("Relu")
    del schema.function_body.node[:]
    assert schema.function_body.node


def test_an_opset_past_the_newest_gets_the_newest_body():
    schema = defs.get_schema("Softplus")
    assert schema.get_function_with_opset_version(1000) == schema.get_function_with_opset_version(-1) != b""


def test_a_renamed_copy_keeps_its_body():
    schema = defs.get_schema("Relu")
    schema.name, schema.domain = "Rectify", "mine"
    assert schema.function_body.node == defs.get_schema("Relu").function_body.node
    assert (schema.function_body.name, schema.function_body.domain) == ("Rectify", "mine")


def test_an_operator_without_a_body_gives_empty_answers():
    schema = defs.get_schema("Add")
    assert schema.function_body.ByteSize() == 0
    assert schema.get_function_with_opset_version(20) == schema.get_context_dependent_function(b"", []) == b""


def written(text, *types):
    node = parser.parse_node(text)
    encoded = [defs.string_to_type(spelled).SerializeToString() if spelled else b"" for spelled in types]
    return defs.get_schema(node.op_type).get_context_dependent_function(node.SerializeToString(), encoded)


@pytest.mark.parametrize(
    "text",
    [
        "y = Softmax (x)",
        "y = LogSoftmax <axis = 0> (x)",
        'y = Gelu <approximate = "tanh"> (x)',
        "y = Clip (x, , high)",
        "y = SoftmaxCrossEntropyLoss <ignore_index = 0> (x, labels)",
        "y = LayerNormalization <axis = 1> (x, scale)",
        "y = Attention <is_causal = 1> (q, k, v)",
        "y = Pack <bits = 3> (x)",
    ],
)
def test_a_body_that_needs_no_types_is_written_without_them(text):
    assert written(text)


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("y = CastLike (x, model)", ["tensor(float)"]),
        ("y = CastLike (x, model)", ["tensor(float)", ""]),
        ("y = Attention (q, k, v, mask)", ["tensor(float)"] * 3),
        ("y = Attention (q, k, v, , past_key)", []),
        ("y = Softmax ()", []),
        ("y = Softmax (x, x)", []),
        ("y, z = Softmax (x)", []),
        ("y = Softmax (x)", ["tensor(string)"]),
        ("y = Softmax <axis = 1.5> (x)", []),
        ("y = Softmax <axis: int = @outer> (x)", []),
        ("y = Gemm (a, , c)", ["tensor(float)"]),
        ('y = Gelu <approximate = "sigmoid"> (x)', []),
        ("y = DepthToSpace (x)", []),
        ("y = DepthToSpace <blocksize = 0> (x)", []),
        ("y = LayerNormalization <stash_type = 8> (x, scale)", []),
        ("y = Pack <bits = 3, radix = 3, group_size = 5> (x)", []),
        ("y = Pack <radix = 256, group_size = 9223372036854775807> (x)", []),
        ("y, state = LinearAttention <q_num_heads = 1, kv_num_heads = 1> (q, k, v)", []),
    ],
)
def test_an_invalid_or_vague_node_gets_no_body(text, types):
    assert written(text, *types) == b""


def test_extreme_attributes_give_a_body_or_none_but_no_error():
    extremes = {
        "INT": [-(2**63), -1, 0, 2**63 - 1],
        "FLOAT": [math.nan, -math.inf, 1e38],
        "STRING": [b"\xff"],
        "INTS": [[]],
    }
    samples = {
        (schema.name, case.model.graph.input[0].type.tensor_type.elem_type): (case, schema)
        for case, schema, _ in cases_with_bodies()
    }
    outcomes = set()
    for case, schema in samples.values():
        types = [info.type.SerializeToString() for info in case.model.graph.input]
        for name, attribute in schema.attributes.items():
            for value in extremes.get(attribute.type.name, []):
                node = onnx.NodeProto()
                node.CopyFrom(case.model.graph.node[0])
                node.attribute.append(helper.make_attribute(name, value, attr_type=attribute.type.value))
                outcomes.add(bool(schema.get_context_dependent_function(node.SerializeToString(), types)))
    assert outcomes == {True, False}


def test_bytes_that_are_no_node_are_refused():
    with pytest.raises(ValueError, match="cannot read the Softmax node"):
        defs.get_schema("Softmax").get_context_dependent_function(b"\xff", [])


def test_inlined_bodies_pass_our_own_full_check():
    inlined = set()
    for case, schema, opset in cases_with_bodies():
        if schema.name not in inlined:
            inlined.add(schema.name)
            model = ours(case.model)
            next(entry for entry in model.opset_import if entry.domain == schema.domain).version = opset
            model = inliner.inline_selected_functions(model, [], exclude=True, inline_schema_functions=True)
            assert schema.name not in {node.op_type for node in model.graph.node}
            checker.check_model(model, full_check=True)
