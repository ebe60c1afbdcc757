"""Seeded edits of a model: ones that leave it equal, and ones that are exactly one change."""

import itertools

import numpy as np

from fastonnx import AttributeProto, GraphProto, TensorProto, helper, numpy_helper
from fastonnx._graph import copy_of, model_bodies


def disguised(model, random, *, rename=True, shuffle=True):
    """A copy with new names for all but the interface, and with nodes, initializers and attributes in a new order."""
    model = copy_of(model)
    kept = {"", *(info.name for info in (*model.graph.input, *model.graph.output))}
    salt, names, counter = random.randrange(1000), {}, itertools.count()

    def new(name):
        return name if name in kept or not rename else names.setdefault(name, f"v{salt}.{len(names)}")

    for body in list(model_bodies(model)):
        for field in ("node", "initializer") if shuffle else ():
            if hasattr(body, field):
                getattr(body, field).sort(key=lambda _: random.random())
        for node in body.node:
            node.input[:], node.output[:] = list(map(new, node.input)), list(map(new, node.output))
            if rename:
                node.name = f"n{salt}.{next(counter)}"
            if shuffle and len(node.attribute) > 1:
                node.attribute.sort(key=lambda _: random.random())
        if isinstance(body, GraphProto):
            sparse = [tensor.values for tensor in body.sparse_initializer]
            for named in (*body.input, *body.output, *body.initializer, *body.value_info, *sparse):
                named.name = new(named.name)
        else:
            body.input[:], body.output[:] = list(map(new, body.input)), list(map(new, body.output))
    return model


def _pick(model, random, wanted):
    places = [(body, node) for body in model_bodies(model) for node in body.node]
    random.shuffle(places)
    return next(((body, node) for body, node in places if wanted(node)), (None, None))


def _is_computed(node):
    return node.op_type != "Constant" and any(node.output)


def insert_node(model, random):
    """Half of the time, it is one more of an operator that the model is full of."""
    body, node = _pick(model, random, lambda node: _is_computed(node) and node.output[0])
    if node is None:
        return False
    _, twin = _pick(model, random, lambda node: len(node.input) == len(node.output) == 1 and node.op_type != "If")
    inner = f"inserted{random.random()}"
    added = helper.make_node("Softsign", [inner], [node.output[0]])
    if twin is not None and random.random() < 0.5:
        added.op_type, added.domain = twin.op_type, twin.domain
        added.attribute.extend(attribute for attribute in twin.attribute if not attribute.HasField("g"))
    node.output[0] = inner
    body.node.append(added)
    return True


def replace_operator(model, random):
    _, node = _pick(model, random, _is_computed)
    if node is not None:
        node.op_type += "Other"
    return node is not None


def change_attribute(model, random):
    def numbers(node):
        return [
            a for a in node.attribute if a.type in (AttributeProto.INT, AttributeProto.FLOAT) and not a.ref_attr_name
        ]

    _, node = _pick(model, random, lambda node: _is_computed(node) and numbers(node))
    if node is None:
        return False
    attribute = random.choice(numbers(node))
    if attribute.type == AttributeProto.INT:
        attribute.i += 1
    else:
        attribute.f = 0.5 if attribute.f == 0.25 else 0.25
    return True


def swap_operands(model, random):
    constants = {node.output[0] for body in model_bodies(model) for node in body.node if node.op_type == "Constant"}
    constants |= {tensor.name for body in model_bodies(model) for tensor in getattr(body, "initializer", ())}
    _, node = _pick(model, random, lambda node: len({*node.input[:2]} - {""}) == 2 and node.input[0] not in constants)
    if node is not None:
        node.input[:2] = node.input[1::-1]
    return node is not None


def change_weight(model, random):
    bodies = list(model_bodies(model))
    tensors = [tensor for body in bodies for tensor in getattr(body, "initializer", ())]
    tensors += [node.attribute[0].t for body in bodies for node in body.node if node.op_type == "Constant"]
    tensors = [t for t in tensors if t.data_type in (TensorProto.FLOAT, TensorProto.INT64) and 0 not in t.dims]
    if tensors:
        tensor = random.choice(tensors)
        values = numpy_helper.to_array(tensor).copy()
        values.reshape(-1).view(np.uint8)[random.randrange(values.nbytes)] ^= 1
        if np.isnan(values).any():
            return False
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return bool(tensors)


MUTATIONS = (insert_node, replace_operator, change_attribute, swap_operands, change_weight)


def layers(count, *, distinct=False):
    """Residual blocks with twin branches, all alike, in their weights too unless `distinct`."""
    nodes, weights, x = [], [], "x"

    def add(op_type, *inputs, **attributes):
        nodes.append(helper.make_node(op_type, inputs, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    for layer in range(count):
        weights.append(numpy_helper.from_array(np.full((4, 4), layer * distinct, np.float32), f"w{layer}"))
        y = add("LeakyRelu", add("MatMul", x, f"w{layer}"), alpha=0.5)
        y = add("Sub", add("Tanh", y), add("Tanh", y))
        x = add("Add", x, add("Relu", add("Softmax", add("Relu", y), axis=0)))
    nodes[-1].output[0] = "y"
    inputs, outputs = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [4, 4])] for name in "xy")
    return helper.make_model(helper.make_graph(nodes, "layers", inputs, outputs, weights))
