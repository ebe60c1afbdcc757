import onnx
import pytest

from fastonnx import defs
from fastonnx.defs import OpSchema


def keys(schemas):
    return sorted((schema.domain, schema.name, schema.since_version) for schema in schemas)


def public(module):
    return {name for name in dir(module) if not name.startswith("_")}


def test_every_public_name_of_onnx_exists():
    assert set(defs.__all__) == {*onnx.defs.__all__, "C", "onnx_ml_opset_version", "string_to_type", "type_to_string"}
    assert set(defs.C.__all__) == public(onnx.defs.C)


def test_the_lists_and_ranges_equal_those_of_onnx():
    assert keys(defs.get_all_schemas()) == keys(onnx.defs.get_all_schemas())
    assert keys(defs.get_function_ops()) == keys(onnx.defs.get_function_ops())
    assert defs.onnx_opset_version() == onnx.defs.onnx_opset_version()
    assert defs.onnx_ml_opset_version() == onnx.defs.onnx_ml_opset_version()
    # In onnx the range of a custom domain cannot be removed, so other tests leave some behind.
    standard = {domain for domain, _, _ in keys(onnx.defs.get_all_schemas())}
    ours, theirs = defs.C.schema_version_map(), onnx.defs.C.schema_version_map()
    assert {domain: ours[domain] for domain in standard} == {domain: theirs[domain] for domain in standard}


def test_each_opset_finds_the_same_version_as_in_onnx():
    for domain, name, _ in keys(defs.get_all_schemas()):
        for opset in range(defs.onnx_opset_version() + 2):
            assert defs.has(name, opset, domain) == onnx.defs.has(name, opset, domain)
            if defs.has(name, opset, domain):
                expected = onnx.defs.get_schema(name, opset, domain).since_version
                assert defs.get_schema(name, opset, domain).since_version == expected


def test_the_second_argument_is_a_version_or_a_domain():
    assert defs.get_schema("ZipMap", "ai.onnx.ml").name == defs.get_schema("ZipMap", domain="ai.onnx.ml").name
    assert defs.get_schema(op_type="Relu", max_inclusive_version=12, domain="").since_version == 6
    assert defs.has("ZipMap", "ai.onnx.ml")
    assert not defs.has("ZipMap")


@pytest.mark.parametrize("arguments", [("Nothing",), ("Gelu", 19), ("Relu", "other"), ("Relu", 5, "other")])
def test_a_missing_schema_raises_the_message_of_onnx(arguments):
    with pytest.raises(onnx.defs.SchemaError) as expected:
        onnx.defs.get_schema(*arguments)
    with pytest.raises(defs.SchemaError) as actual:
        defs.get_schema(*arguments)
    assert str(actual.value) == str(expected.value)


def test_changing_a_schema_that_was_looked_up_leaves_the_registry_alone():
    schema = defs.get_schema("Conv")
    schema.name = "Other"
    schema.inputs.clear()
    schema.attributes.clear()
    again = defs.get_schema("Conv")
    assert (again.name, len(again.inputs), "pads" in again.attributes) == ("Conv", 3, True)


def test_registered_versions_are_found_until_they_are_deregistered(register):
    register(OpSchema("Mine", "test.registry", 2))
    register(OpSchema("Mine", "test.registry", 5))
    assert [defs.has("Mine", opset, "test.registry") for opset in (1, 2)] == [False, True]
    assert [defs.get_schema("Mine", opset, "test.registry").since_version for opset in (4, 5, 9)] == [2, 5, 5]
    assert defs.C.schema_version_map()["test.registry"] == (2, 5)
    assert ("test.registry", "Mine", 5) in keys(defs.get_all_schemas())
    defs.deregister_schema("Mine", 5, "test.registry")
    assert defs.get_schema("Mine", "test.registry").since_version == 2
    defs.deregister_schema("Mine", 2, "test.registry")
    assert not defs.has("Mine", "test.registry")
    assert keys(defs.get_all_schemas()) == keys(onnx.defs.get_all_schemas())


def test_the_registry_keeps_a_copy(register):
    schema = OpSchema("Mine", "test.registry", 1, "first")
    register(schema)
    schema.doc = "second"
    assert defs.get_schema("Mine", "test.registry").doc == "first"


def test_a_standard_schema_can_be_replaced(register):
    defs.deregister_schema("Relu", 14, "")
    assert defs.get_schema("Relu").since_version == 13
    register(OpSchema("Relu", "", 14, "mine"))
    assert defs.get_schema("Relu").doc == "mine"


def test_registering_twice_and_deregistering_nothing_are_errors():
    with pytest.raises(defs.SchemaError, match="already registered"):
        defs.register_schema(defs.get_schema("Relu"))
    with pytest.raises(defs.SchemaError, match="unregistered schema"):
        defs.deregister_schema("Relu", 2, "")
    with pytest.raises(TypeError, match="expected an OpSchema"):
        defs.register_schema("Relu")
