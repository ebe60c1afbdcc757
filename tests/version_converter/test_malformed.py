"""A damaged node of any operator is converted, inlined and renamed, or else named in the error."""

from fastonnx import checker, compose, defs, helper, inliner
from fastonnx.version_converter import convert_version
from support.malformed import damaged_models, in_a_function

ROUNDS = 8


TOOLS = {
    "upgrade": lambda model: convert_version(model, defs.onnx_opset_version()),
    "downgrade": lambda model: convert_version(model, 1),
    "expand": lambda model: inliner.inline_selected_functions(model, [], exclude=True, inline_schema_functions=True),
    "inline": lambda model: inliner.inline_local_functions(in_a_function(model), convert_version=True),
    "prefix": lambda model: compose.add_prefix(model, "first/"),
}


def test_a_damaged_node_is_handled_or_named():
    failures, refusals = {}, 0
    for model in damaged_models(ROUNDS):
        for name, tool in TOOLS.items():
            try:
                tool(model)
            except Exception as error:
                refusals += 1
                if not (isinstance(error, RuntimeError | checker.ValidationError) and "culprit" in str(error)):
                    node = model.graph.node[-1]
                    failures[name, node.op_type, type(error)] = f"{error!r:.200} in {helper.printable_node(node):.200}"
    assert not failures, "\n".join(f"{key}: {text}" for key, text in failures.items())
    assert refusals > 1000
