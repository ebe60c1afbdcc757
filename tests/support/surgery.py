"""Models with the structures that graph surgery gets wrong, and the check that a result computes the same."""

import random
from itertools import count

import numpy as np
import onnx

import fastonnx
from fastonnx import helper, numpy_helper, parser
from support.oracle import run, theirs

X = np.array([1.5, -2], np.float32)

# The branches capture an input, a node's output and an initializer, the last two levels down.
BRANCHING = """g (float[2] x, bool c) => (float[2] y) <float[2] k = {10, 20}> {
    [relu] r = Relu(x)
    [outer] picked = If(c) <
        then_branch = yes () => (float[2] t) {
            [inner] t = If(c) <
                then_branch = deep () => (float[2] d) { [mul] d = Mul(r, k) },
                else_branch = never () => (float[2] d) { d = Neg(r) }
            >
        },
        else_branch = no () => (float[2] e) { e = Abs(x) }
    >
    [neg] y = Neg(picked)
}"""

# The loop's own `x` hides the outer one, and it captures `r`.
SHADOWING = """g (float[2] x) => (float[2] y) <int64 n = {3}> {
    r = Relu(x)
    y = Loop(n, , x) <body = step (int64 i, bool go, float[2] x) => (bool again, float[2] next) {
        again = Identity(go)
        next = Add(x, r)
    }>
}"""


def parse(text, opset=21, ir_version=10):
    return parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}, "local": 1]> {text}')


def function(text, opset=21, overload=""):
    overload = f', overload: "{overload}"' if overload else ""
    return f' <domain: "local", opset_import: ["": {opset}, "local": 1]{overload}> {text} '


def names(messages):
    return [message.name for message in messages]


def operators(graph):
    return [node.op_type for node in graph.node]


def dims(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def outputs_of(model):
    """The outputs with every condition true, then false. Inputs are fed by position, so their names may change."""
    stored = set(names(model.graph.initializer))
    inputs = [info for info in model.graph.input if info.name not in stored]
    results = []
    for condition in (True, False):
        feeds = {
            info.name: np.array(condition) if info.type.tensor_type.elem_type == onnx.TensorProto.BOOL else X + number
            for number, info in enumerate(inputs)
        }
        results += run(model, feeds)
    return results


def assert_equivalent(changed, original):
    """`changed` is valid to onnx, and ONNX Runtime gets the original's results from it."""
    onnx.checker.check_model(theirs(changed))
    for ours, expected in zip(outputs_of(changed), outputs_of(original), strict=True):
        np.testing.assert_array_equal(ours, expected)


def add_sparse(graph, name):
    """A sparse initializer that is [0, 7]."""
    values = numpy_helper.from_array(np.array([7], np.float32), name)
    indices = numpy_helper.from_array(np.array([1], np.int64), f"{name}_indices")
    graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2]))


def annotate(graph, value, scale):
    """Give a value a quantisation scale, which no node reads."""
    graph.initializer.append(numpy_helper.from_array(np.array(0.5, np.float32), scale))
    annotation = graph.quantization_annotation.add(tensor_name=value)
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=scale)


def annotations(graph):
    return {note.tensor_name: note.quant_parameter_tensor_names[0].value for note in graph.quantization_annotation}


def with_invalid_utf8(model, name):
    """The model with the first byte of `name`, which must occur nowhere else in its bytes, made invalid."""
    encoded = name.encode()
    return fastonnx.ModelProto.FromString(model.SerializeToString().replace(encoded, b"\xff" + encoded[1:]))


def weighted(scale=1, size=4096):
    """y = x + a + b, with large tables `wa` and `wb`. The second is in a Constant node."""
    model = parse("""g (float[2] x) => (float[2] y) <int64[2] at = {1, 2}> {
        a = Gather(wa, at)  s = Add(x, a)  b = Gather(wb, at)  y = Add(s, b)
    }""")
    table = np.arange(size, dtype=np.float32) * scale
    model.graph.initializer.append(numpy_helper.from_array(table, "wa"))
    model.graph.node.insert(0, helper.make_node("Constant", [], ["wb"], value=numpy_helper.from_array(table * 10)))
    return model


def saved_externally(model, folder):
    folder.mkdir(exist_ok=True)
    fastonnx.save(model, folder / "model.onnx", save_as_external_data=True, convert_attribute=True)
    return folder / "model.onnx"


def random_model(seed):
    """A valid model of nested Ifs, Loops and calls. Siblings and functions reuse names, and some nodes are dead."""
    rng = random.Random(seed)

    def body(visible, first, depth, callees, slope):
        visible, lines, numbers = list(visible), [], count(first)
        for _ in range(rng.randint(3, 5) if depth == 0 else rng.randint(1, 3)):
            a, b, out = rng.choice(visible[-3:]), rng.choice(visible), f"v{next(numbers)}"
            kind = rng.choice(["plain", "leak", *["call"] * bool(callees), *["if", "loop"] * (depth < 3)])
            inner = first + 10
            if kind == "if":
                yes, no = (body(visible, inner, depth + 1, callees, slope) for _ in range(2))
                graphs = "then_branch = t () => (float[2] {1}) {{ {0} }}".format(*yes)
                graphs += ", else_branch = e () => (float[2] {1}) {{ {0} }}".format(*no)
                lines.append(f"{out} = If(c) <{graphs}>")
            elif kind == "loop":
                text, last = body([*visible, f"s{inner}"], inner, depth + 1, callees, slope)
                signature = f"(int64 i{inner}, bool g{inner}, float[2] s{inner}) => (bool h{inner}, float[2] {last})"
                lines.append(f"n{out} = Constant<value = int64 {{2}}>()")
                lines.append(
                    f"{out} = Loop(n{out}, , {a}) <body = l {signature} {{ h{inner} = Or(c, g{inner}) {text} }}>"
                )
            elif kind == "call":
                lines.append(f"{out} = local.{rng.choice(callees)}{rng.choice(['', f'<slope{slope}>'])}({a}, {b}, c)")
            elif kind == "leak":
                lines.append(f"[leak_{out}] {out} = LeakyRelu<alpha{slope}>({a})")
            else:
                lines.append(f"{out} = {rng.choice(['Add', 'Sub', 'Min'])}({a}, {b})")
            visible.append(out)
        return " ".join(lines), visible[-1]

    functions = ""
    for name, callees in (("F", []), ("G", ["F"])):
        text, last = body(["x", "k"], 0, 2, callees, ": float = @slope")
        functions += function(f"{name} <slope: float = {rng.choice([0.5, 2.0])}> (x, k, c) => ({last}) {{ {text} }}")
    text, last = body(["k", "x"], 0, 0, ["F", "G"], " = 0.25")
    return parse(f"g (float[2] x, bool c) => (float[2] {last}) <float[2] k = {{3, -4}}> {{ {text} }}{functions}")
