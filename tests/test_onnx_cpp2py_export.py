import onnx
import pytest

import fastonnx
from fastonnx import onnx_cpp2py_export as extension

FUNCTION = '<domain: "local", opset_import: ["" : 21]> Twice (a) => (b) { b = Add (a, a) }'
GRAPH = "g (float[2] x) => (float[2] y) { t = local.Twice (x)  y = Softsign (t) }"
MODEL = f'<ir_version: 10, opset_import: ["" : 21, "local" : 1]> {GRAPH} {FUNCTION}'
ENCODED = fastonnx.parser.parse_model(MODEL).SerializeToString()


def operators(encoded):
    return [node.op_type for node in fastonnx.load_from_string(encoded).graph.node]


@pytest.mark.parametrize(
    ("kind", "text"), [("model", MODEL), ("graph", GRAPH), ("function", FUNCTION), ("node", "y = Relu (x)")]
)
def test_parsing_and_printing_go_through_bytes(kind, text):
    parse = getattr(extension.parser, f"parse_{kind}")
    parsed = parse(text)
    assert parsed == getattr(onnx.onnx_cpp2py_export.parser, f"parse_{kind}")(text)
    assert parse(getattr(extension.printer, f"{kind}_to_text")(parsed[2])) == parsed
    succeeded, message, _ = parse("(")
    assert not succeeded
    assert b"line 1" in message


def test_inlining_goes_through_bytes():
    assert operators(extension.inliner.inline_local_functions(ENCODED, False)) == ["Add", "Softsign"]
    assert operators(extension.inliner.inline_selected_functions(ENCODED, [], False)) == ["Twice", "Softsign"]
    assert "Softsign" not in operators(extension.inliner.inline_selected_functions2(ENCODED, [], True))


def test_inference_goes_through_bytes():
    model = fastonnx.load_from_string(extension.shape_inference.infer_shapes(ENCODED))
    [inferred] = model.graph.value_info
    assert inferred.type == model.graph.input[0].type
    function, given = model.functions[0].SerializeToString(), inferred.type.SerializeToString()
    assert extension.shape_inference.infer_function_output_types(function, [given], []) == [given]


def test_the_exceptions_are_those_of_the_public_modules():
    assert extension.checker.ValidationError is fastonnx.checker.ValidationError
    assert extension.defs.SchemaError is fastonnx.defs.SchemaError
    assert extension.version_converter.ConvertError is fastonnx.version_converter.ConvertError
