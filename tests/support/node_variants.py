"""onnx's node test cases, changed so that they ask more."""

import numpy as np
import onnx

from support.oracle import node_cases
from support.rules import declared_shapes


def single_node_cases():
    return [case for case in node_cases() if len(case.model.graph.node) == 1]


def erased(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    return model


def with_constant_inputs(case):
    model = erased(case)
    for info, value in zip(list(model.graph.input), case.inputs, strict=True):
        if info.type.HasField("tensor_type") and value.size <= 1024:
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, info.name))
            model.graph.input.remove(info)
    return model


def damage(model, rng):
    """Changes one size, rank, constant or attribute."""
    numbers = (-(2**62), -7, -2, -1, 0, 1, 2, 3, 5, 2**62)
    lists = [attribute.ints for attribute in model.graph.node[0].attribute if attribute.ints]
    choices = [*declared_shapes(model), *model.graph.initializer, *model.graph.node[0].attribute]
    part = rng.choice(choices) if choices else None
    if isinstance(part, onnx.TensorShapeProto):
        sizes = [dim.dim_value for dim in part.dim][: rng.randrange(6)] + [rng.randrange(4)] * rng.randrange(2)
        part.CopyFrom(onnx.helper.make_tensor_type_proto(1, sizes).tensor_type.shape)
    elif isinstance(part, onnx.TensorProto):
        values = np.array(rng.choices(numbers, k=rng.randrange(5)))
        part.CopyFrom(onnx.numpy_helper.from_array(values[0] if len(values) == 1 else values, part.name))
    elif lists and rng.random() < 0.5:
        rng.choice(lists)[:] = rng.choices(numbers, k=rng.randrange(5))
    elif part is not None:
        part.i, part.s = rng.choice(numbers), rng.choice([b"", b"\xff", b"a->b,"])
