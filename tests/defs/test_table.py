import runpy
import subprocess
import sys
from importlib import resources
from pathlib import Path

import onnx

from fastonnx import defs

SCHEMA_FIELDS = (
    "name", "domain", "since_version", "deprecated", "min_input", "max_input", "min_output", "max_output",
    "has_function", "has_context_dependent_function", "function_opset_versions", "all_function_opset_versions",
    "context_dependent_function_opset_versions", "has_type_and_shape_inference_function",
    "has_data_propagation_function", "non_deterministic",
)  # fmt: skip


def member(value):
    return value.name, value.value, str(value)


def parameter_fields(parameter):
    enums = member(parameter.option), member(parameter.differentiation_category)
    return parameter.name, parameter.type_str, parameter.types, parameter.is_homogeneous, parameter.min_arity, enums


def fields(schema):
    return {
        **{field: getattr(schema, field) for field in SCHEMA_FIELDS},
        "enums": (member(schema.support_level), member(schema.node_determinism)),
        "inputs": list(map(parameter_fields, schema.inputs)),
        "outputs": list(map(parameter_fields, schema.outputs)),
        "constraints": [(each.type_param_str, each.allowed_type_strs) for each in schema.type_constraints],
        "attributes": {
            key: (each.name, member(each.type), each.required, each.default_value.SerializeToString())
            for key, each in schema.attributes.items()
        },
    }


def key(schema):
    return schema.domain, schema.name, schema.since_version


def test_every_schema_equals_that_of_onnx_field_by_field():
    expected = sorted(onnx.defs.get_all_schemas_with_history(), key=key)
    for schema, oracle in zip(defs.get_all_schemas_with_history(), expected, strict=True):
        assert fields(schema) == fields(oracle)


def test_the_doc_links_to_the_spec():
    assert defs.get_schema("Conv").doc == "https://onnx.ai/onnx/operators/onnx__Conv.html"
    assert defs.get_schema("ZipMap", "ai.onnx.ml").doc.endswith("/onnx_aionnxml_ZipMap.html")


def test_the_table_is_what_the_installed_onnx_generates():
    render = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "generate_schemas.py"))["render"]
    assert (resources.files(defs) / "schemas.txt").read_text() == render(), "run tools/follow_onnx.py"


def test_a_look_up_loads_neither_numpy_nor_the_bodies():
    code = "import sys; from fastonnx import defs; repr(defs.get_schema('Elu')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "fastonnx.defs" in loaded
    assert not {"numpy", "ml_dtypes", "fastonnx._bodies"} & set(loaded)
