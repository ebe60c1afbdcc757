"""A damaged node of any operator is converted, inlined and renamed, or else named in the error."""

from copy import copy
from random import Random

import onnx

from fastonnx import checker, compose, defs, helper, inliner
from fastonnx.defs._registry import find_schema, operator_versions
from fastonnx.version_converter import ConvertError, convert_version
from support.malformed import damage
from support.oracle import node_cases, ours

ROUNDS = 8


def one_node_models():
    """Up to three for each operator. In every other one, the inputs after the first are constants."""
    by_operator = {}
    for case in node_cases():
        if len(case.model.graph.node) == 1 and not case.model.graph.node[0].domain:
            by_operator.setdefault(case.model.graph.node[0].op_type, []).append(case)
    for cases in by_operator.values():
        for number, case in enumerate(cases[:: -(-len(cases) // 3)]):
            model = ours(case.model)
            for info in list(model.graph.input)[1:] if number % 2 == 0 else ():
                if info.type.HasField("tensor_type"):
                    model.graph.initializer.append(ours(onnx.numpy_helper.from_array(case.feeds[info.name], info.name)))
                    model.graph.input.remove(info)
            model.graph.node[0].name = "culprit"
            yield model


def damaged_models():
    random = Random(0)
    for intact in one_node_models():
        op_type = intact.graph.node[0].op_type
        for _ in range(ROUNDS):
            model, opset = copy(intact), random.choice(operator_versions(op_type))
            if random.random() < 0.5:
                try:
                    model = convert_version(intact, opset)
                    model.graph.node.sort(key=lambda node: node.name != "culprit")
                except ConvertError:
                    pass
            model.opset_import[0].version = opset
            for _ in range(random.randint(1, 2)):
                damage(model.graph, find_schema(model.graph.node[0].op_type, opset), random)
            model.graph.node.sort(key=lambda node: node.name == "culprit")
            yield model


def in_a_function(model):
    model, graph = copy(model), model.graph
    inputs = [value.name for value in (*graph.input, *graph.initializer)]
    outputs = [value.name for value in graph.output]
    model.functions.append(helper.make_function("local", "F", inputs, outputs, graph.node, model.opset_import))
    model.opset_import[0].version = 21
    model.opset_import.add(domain="local", version=1)
    del model.graph.node[:]
    model.graph.node.add(op_type="F", domain="local", input=inputs, output=outputs)
    return model


TOOLS = {
    "upgrade": lambda model: convert_version(model, defs.onnx_opset_version()),
    "downgrade": lambda model: convert_version(model, 1),
    "expand": lambda model: inliner.inline_selected_functions(model, [], exclude=True, inline_schema_functions=True),
    "inline": lambda model: inliner.inline_local_functions(in_a_function(model), convert_version=True),
    "prefix": lambda model: compose.add_prefix(model, "first/"),
}


def test_a_damaged_node_is_handled_or_named():
    failures, refusals = {}, 0
    for model in damaged_models():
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
