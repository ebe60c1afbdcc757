"""Seeded damage to the one node of a model."""

from fastonnx import AttributeProto, helper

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
