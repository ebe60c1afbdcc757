"""Models with modules and repeats."""

import numpy as np

from fastonnx import helper, numpy_helper
from support.modeling import model_of

WIDTH = 16


def stack(layers=6, *, named=True, odd=None, seed=0):
    """An embedding, residual layers that share a mask, and a head. Layer `odd` has another activation."""
    model = model_of("g (int64[batch, length] ids, float[batch, length] mask) => (float[batch, length, 40] y) {}")
    random = np.random.default_rng(seed)

    def add(module, op_type, inputs, output=None, **attributes):
        name = f"/{module}/{op_type}"
        model.graph.node.append(
            helper.make_node(op_type, inputs, [output or f"{name}_out"], name if named else "", **attributes)
        )
        return model.graph.node[-1].output[0]

    def weight(name, *shape):
        model.graph.initializer.append(numpy_helper.from_array(random.standard_normal(shape, np.float32) / 4, name))
        return name

    x = add("embed", "Gather", [weight("table", 40, WIDTH), "ids"])
    for index in range(layers):
        layer = f"layers.{index}"
        if index == 0:  # As exporters do, it is computed once, by the first layer that needs it.
            mask = add(layer, "Unsqueeze", ["mask", add(layer, "Constant", [], value_ints=[2])])
        y = add(f"{layer}/mlp/up", "MatMul", [x, weight(f"{layer}.up", WIDTH, 2 * WIDTH)])
        y = add(f"{layer}/mlp", "Tanh" if index == odd else "Relu", [y])
        y = add(f"{layer}/mlp/down", "MatMul", [y, weight(f"{layer}.down", 2 * WIDTH, WIDTH)])
        y = add(layer, "Reshape", [add(layer, "Mul", [y, mask]), add(layer, "Shape", [x])])
        x = add(layer, "Add", [x, y])
    add("head", "MatMul", [x, weight("head", WIDTH, 40)], "y")
    return model


def stack_feeds():
    return {"ids": np.arange(6).reshape(2, 3), "mask": np.ones((2, 3), np.float32)}


def tangle(nodes, seed=0, reach=8):
    """Nameless nodes that read from earlier ones at random."""
    model, random = model_of("g (float[n, 4] v0) => () {}"), np.random.default_rng(seed)
    for index in range(nodes):
        op_type = str(random.choice(["Add", "Mul", "Sub", "Max", "Relu", "Tanh", "Neg"]))
        count = 1 if op_type in ("Relu", "Tanh", "Neg") else 2
        inputs = [f"v{max(0, index - back)}" for back in random.integers(0, reach, count)]
        model.graph.node.append(helper.make_node(op_type, inputs, [f"v{index + 1}"]))
    model.graph.output.append(helper.make_tensor_value_info(f"v{nodes}", 1, ["n", 4]))
    return model


def looping():
    """A loop whose trips depend on data, with a branch inside, and a size that depends on data."""
    return model_of(
        """g (float[n] x) => (float[n] y, int64[1, ?] found) {
            yes = Constant<value = bool {1}>()
            [double] y = Loop("", yes, x) <body = b (int64 i, bool go, float[n] v) => (bool more, float[n] w) {
                [twice] d = Add(v, v)
                top = ReduceMax<keepdims = 0>(d)
                limit = Constant<value = float {100}>()
                more = Less(top, limit)
                [choose] w = If(more) <
                    then_branch = t () => (float[n] a) { a = Relu(d) },
                    else_branch = e () => (float[n] c) { c = Abs(d) }
                >
            }>
            [find] found = NonZero(y)
        }"""
    )
