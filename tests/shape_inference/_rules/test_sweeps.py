"""Seeded random attributes and sizes, against what ONNX Runtime computes."""

import random

import onnx
import pytest

from fastonnx import shape_inference
from support.oracle import ours
from support.rules import Call, name_dims, problems_at_any_knowledge

DRAWS = 60
PADDINGS = ("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def numbers(rng, count, low, high):
    return [rng.randint(low, high) for _ in range(count)]


def constant(values, elem_type="int64"):
    return f"{elem_type}[{len(values)}] = {{{', '.join(map(str, values))}}}"


def window(rng, axes, *, dilated=True):
    padding = rng.choice(PADDINGS)
    pads = f"pads = {numbers(rng, 2 * axes, 0, 2)}" if padding == "NOTSET" else f'auto_pad = "{padding}"'
    dilations = f", dilations = {numbers(rng, axes, 1, 2)}" if dilated else ""
    return f"{pads}, strides = {numbers(rng, axes, 1, 3)}{dilations}"


def conv(rng):
    axes, group = rng.randint(1, 3), rng.randint(1, 2)
    inputs = f"{[2, 2 * group, *numbers(rng, axes, 1, 11)]}; {[3 * group, 2, *numbers(rng, axes, 1, 3)]}; [{3 * group}]"
    return Call(f"Conv<group = {group}, {window(rng, axes)}>", inputs, opset=rng.choice((7, 11, 22)))


def conv_transpose(rng):
    axes, group = rng.randint(1, 2), rng.randint(1, 2)
    attributes = f"group = {group}, output_padding = {numbers(rng, axes, 0, 1)}, {window(rng, axes)}"
    inputs = f"{[2, 2 * group, *numbers(rng, axes, 1, 7)]}; {[2 * group, 3, *numbers(rng, axes, 1, 4)]}"
    return Call(f"ConvTranspose<{attributes}>", inputs, opset=rng.choice((7, 11, 22)))


def pool(rng):
    axes, operator = rng.randint(1, 2), rng.choice(("MaxPool", "AveragePool", "LpPool"))
    sliding = window(rng, axes)
    # The references disagree on dilation with SAME padding, and on ceil_mode before opset 22.
    sliding = sliding.partition(", dilations")[0] if "SAME" in sliding else sliding
    attributes = f"kernel_shape = {numbers(rng, axes, 1, 5)}, ceil_mode = {rng.randint(0, 1)}, {sliding}"
    return Call(f"{operator}<{attributes}>", str([2, 3, *numbers(rng, axes, 1, 9)]))


def old_pool(rng):
    attributes = f"kernel_shape = {numbers(rng, 2, 2, 5)}, {window(rng, 2, dilated=False)}"
    operator = rng.choice(("MaxPool", "AveragePool", "LpPool"))
    return Call(f"{operator}<{attributes}>", str([1, 2, *numbers(rng, 2, 1, 9)]), opset=rng.choice((7, 8, 10, 11, 18)))


def pad(rng):
    shape = numbers(rng, 3, 1, 5)
    axes = rng.sample(range(-3, 0), rng.randint(1, 3))
    return rng.choice(
        (
            Call(f"Pad<pads = {numbers(rng, 6, -1, 3)}>", str(shape), opset=10),
            Call("Pad", f"{shape}; {constant(numbers(rng, 6, -1, 3))}", opset=13),
            Call('Pad<mode = "edge">', f"{shape}; {constant(numbers(rng, 2 * len(axes), 0, 3))}; -; {constant(axes)}"),
        )
    )


def resize(rng):
    shape, sizes = [1, 2, *numbers(rng, 2, 1, 30)], numbers(rng, 2, 1, 30)
    scales = [1.0, 1.0, *rng.choices((0.25, 0.5, 1 / 3, 0.6, 1.0, 1.5, 2.0, 3.0), k=2)]
    policy = rng.choice(("stretch", "not_larger", "not_smaller"))
    return rng.choice(
        (
            Call(f"Upsample<scales = {scales}>", str(shape), opset=7),
            Call("Upsample", f"{shape}; {constant(scales, 'float')}", opset=9),
            Call("Resize", f"{shape}; {constant(scales, 'float')}", opset=10),
            Call("Resize", f"{shape}; float[0] = {{}}; float[0] = {{}}; {constant([1, 2, *sizes])}", opset=11),
            Call("Resize<axes = [3, 2]>", f"{shape}; -; {constant(scales[2:], 'float')}"),
            Call(f'Resize<axes = [2, 3], keep_aspect_ratio_policy = "{policy}">', f"{shape}; -; -; {constant(sizes)}"),
        )
    )


def reduction(rng):
    shape, axes, keep = numbers(rng, 3, 1, 4), numbers(rng, rng.randint(0, 3), -3, 2), rng.randint(0, 1)
    return rng.choice(
        (
            Call(f"ReduceMax<keepdims = {keep}, axes: ints = {axes}>", str(shape), opset=rng.choice((7, 11, 17))),
            Call(f"ReduceSum<keepdims = {keep}, noop_with_empty_axes = 1>", f"{shape}; {constant(axes)}", opset=13),
            Call(f"ReduceMean<keepdims = {keep}>", f"{shape}; {constant(axes)}"),
            Call(f"ArgMin<keepdims = {keep}, axis = {rng.randint(-3, 2)}>", str(shape)),
        )
    )


def matmul(rng):
    a, b = (rng.choices((1, 3, 3, 3), k=rng.randint(1, 4)) for _ in range(2))
    flags = ", ".join(f"{name} = {int(rng.random() < 0.3)}" for name in ("transA", "transB", "transBatchA"))
    return Call(rng.choice(("MatMul", f"com.microsoft.FusedMatMul<{flags}>")), f"{a}; {b}")


def einsum(rng):
    sizes = {"a": 2, "b": 3, "c": 4, "d": 5}
    terms = ["".join(rng.choices("abcd", k=rng.randint(1, 3))) for _ in range(rng.randint(1, 3))]
    used, batch = sorted(set("".join(terms))), rng.choice(("", "..."))
    output = rng.choice(("", "->" + batch + "".join(rng.sample(used, rng.randint(0, len(used))))))
    inputs = "; ".join(str([rng.choice((1, 6))] * bool(batch) + [sizes[label] for label in term]) for term in terms)
    return Call(f'Einsum<equation = "{", ".join(batch + term for term in terms)}{output}">', inputs)


def recurrent(rng):
    (operator, gates), directions = rng.choice((("RNN", 1), ("GRU", 3), ("LSTM", 4))), rng.randint(1, 2)
    steps, batch, features, hidden = numbers(rng, 4, 1, 5)
    weights = f"{[directions, gates * hidden, features]}; {[directions, gates * hidden, hidden]}"
    attributes = f'hidden_size = {hidden}, direction = "{("reverse", "bidirectional")[directions - 1]}"'
    inputs = f"{[steps, batch, features]}; {weights}; -; -; {[directions, batch, hidden]}"
    return Call(f"{operator}<{attributes}>", inputs, 2 + (gates == 4), rng.choice((7, 14, 22)))


def fourier(rng):
    samples, frame, hop, onesided = rng.randint(8, 30), rng.randint(2, 8), rng.randint(1, 5), rng.randint(0, 1)
    inverse = rng.randint(0, 1)
    inputs = f"[2, {samples}, {1 + inverse}]" + rng.choice(("", f"; int64 = {{{frame}}}"))
    return rng.choice(
        (
            Call(f"STFT<onesided = {onesided}>", f"[2, {samples}, 1]; int64 = {{{hop}}}; [{frame}]"),
            Call(f"DFT<onesided = {onesided}, inverse = {inverse}>", inputs, opset=rng.choice((17, 20))),
        )
    )


FAMILIES = (conv, conv_transpose, pool, old_pool, pad, resize, reduction, matmul, einsum, recurrent, fourier)


@pytest.mark.parametrize("draw", FAMILIES)
def test_inferred_shapes_are_the_runtimes(draw):
    rng = random.Random(draw.__name__)
    runs = [(call, call.run()) for call in [draw(rng) for _ in range(DRAWS)]]
    ran = [(call, outputs) for call, outputs in runs if outputs is not None]
    assert len(ran) > DRAWS // 4
    assert [problem for call, outputs in ran for problem in problems_at_any_knowledge(call, outputs)] == []


@pytest.mark.parametrize("draw", [conv, conv_transpose, pool, old_pool, pad, resize])
def test_named_sizes_give_formulas_that_leave_nothing_unknown(draw):
    rng = random.Random(draw.__name__)
    for call in [draw(rng) for _ in range(DRAWS)]:
        fixed, model = shape_inference.infer(ours(call.model())), call.model()
        sizes = name_dims(model)
        if not fixed.faults:
            assert shape_inference.infer(ours(model)).shape("y0", sizes) == fixed.shape("y0"), str(call)


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (Call("MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>", "[1,1,4]", opset=21), [1, 1, 3]),
        (Call("MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>", "[1,1,4]"), [1, 1, 2]),
        (Call('MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 1, auto_pad = "VALID">', "[1,1,5]"), [1, 1, 3]),
        (Call("MaxPool<kernel_shape = [3], strides = [2]>", "[1,1,2]"), [1, 1, 1]),
        (Call('MaxPool<kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER">', "[1,1,8]"), [1, 1, 8]),
        (Call('ConvTranspose<strides = [2], auto_pad = "SAME_UPPER">', "[1,1,3]; [1,1,1]"), [1, 1, 5]),
        (
            Call('ConvTranspose<strides = [2], output_padding = [1], auto_pad = "SAME_UPPER">', "[1,1,3]; [1,1,3]"),
            [1, 1, 6],
        ),
        (Call("Resize", "[10]; -; float[1] = {0.7}"), [6]),
        (
            Call(
                'Resize<coordinate_transformation_mode = "tf_crop_and_resize">',
                "[8]; float[2] = {0, 0.5}; float[1] = {2}",
            ),
            [16],
        ),
    ],
    ids=str,
)
def test_two_of_three_references_decide_where_they_disagree(call, shape):
    assert call.inferred() == f"float{shape}"


def test_a_split_input_overrides_keepdims_and_a_scalar_has_no_coordinates():
    assert Call("SplitToSequence<keepdims = 0>", "[3,4]; int64 = {1}").inferred() == "seq(float[1, 4])"
    assert Call("NonZero", "float = {2}").inferred() == "int64[0, 1]"


def test_a_deep_stack_of_unpadded_pools_keeps_its_formula():
    pools = "\n".join(f"x{i + 1} = MaxPool<kernel_shape = [3], strides = [2]>(x{i})" for i in range(6))
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 22]> g (float[1,1,n] x0) => (x6) {{{pools}}}')
    shapes = shape_inference.infer(ours(model))
    assert [shapes.shape("x6", {"n": n})[2] for n in (127, 255, 1000)] == [1, 3, 14]
