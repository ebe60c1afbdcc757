"""Seeded damage to the one node of a model."""

from copy import copy
from random import Random

import onnx

from fastonnx import AttributeProto, helper
from fastonnx.defs._registry import find_schema, operator_versions
from fastonnx.version_converter import ConvertError, convert_version
from support.oracle import node_cases, ours

_ODD_VALUES = (0, -1, 7, -9, 2**62, 0.5, float("nan"), "", "odd", [0], [-5, 9], [1] * 9, [0.5], ["odd"])


def _change_names(field, random):
    position = random.randrange(len(field) + 1)
    change = random.choice(([], [""], ["undefined"], [*field[:1], *field[:1]]))
    field[position : random.choice((position + 1, len(field)))] = change


def _change_attribute(node, schema, random):
    name = random.choice([*sorted(schema.attributes), "unknown"] if schema else ["unknown"])
    kept = [attribute for attribute in node.attribute if attribute.name != name]
    declared = schema.attributes[name].type if schema and name in schema.attributes else AttributeProto.INT
    odd = [helper.make_attribute(name, value) for value in _ODD_VALUES]
    empty = AttributeProto(name=name, type=int(declared))
    fitting = [attribute for attribute in odd if attribute.type == declared] or [empty]
    choices = ([], [empty], [random.choice(odd)], [random.choice(fitting)], [random.choice(fitting)])
    del node.attribute[:]
    node.attribute.extend([*kept, *random.choice(choices)])


def _change_declaration(graph, random):
    tensor = random.choice(graph.input).type.tensor_type
    if random.random() < 0.3:
        tensor.elem_type = random.choice((0, 1, 7, 8, 9, 16, 99))
    elif random.random() < 0.3:
        tensor.ClearField("shape")
    else:
        del tensor.shape.dim[random.randrange(3) :]


def damage(graph, schema, random):
    """Changes the first node's inputs, outputs or attributes, or what one of its inputs is."""
    node, kind = graph.node[0], random.randrange(7)
    if kind < 2:
        _change_names(node.output if kind else node.input, random)
    elif kind == 2 and graph.input:
        _change_declaration(graph, random)
    elif kind == 3 and graph.initializer:
        tensor = random.choice(graph.initializer)
        values = random.choice(([], [-7], [0, 99], [2**63 - 1] * 3))
        tensor.CopyFrom(helper.make_tensor(tensor.name, random.choice((1, 7)), [len(values)], values))
    else:
        _change_attribute(node, schema, random)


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


def damaged_models(rounds):
    random = Random(0)
    for intact in one_node_models():
        op_type = intact.graph.node[0].op_type
        for _ in range(rounds):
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
