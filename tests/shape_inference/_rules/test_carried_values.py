"""The rules through which sizes travel: their shapes and contents against ONNX Runtime, and their faults."""

import numpy as np
import pytest

from fastonnx import shape_inference
from support.inference import model_of, types_of
from support.oracle import ours, run
from support.rules import Call

GRID = "int64[2,3] = {1,-2,3,4,5,-6}"
LIST = "int64[4] = {7,-3,0,2}"

FOLDED = [
    Call("Transpose", GRID),
    Call("Tile", f"{GRID}; int64[2] = {{2,2}}"),
    Call("Expand", "int64[2,1] = {1,2}; int64[3] = {2,1,3}"),
    Call("Concat<axis=1>", f"{GRID}; int64[2,1] = {{8,9}}"),
    Call("Split<axis=1, num_outputs=2>", GRID, outputs=2),
    Call("Slice", f"{GRID}; int64[2] = {{-1,-9}}; int64[2] = {{-9,-9}}; int64[2] = {{0,1}}; int64[2] = {{-1,-1}}"),
    Call("Gather<axis=1>", f"{GRID}; int64[2,2] = {{0,-1,1,1}}"),
    Call("Div", f"{GRID}; int64[3] = {{2,-4,4}}"),
    Call("Mod", f"{GRID}; int64[2,1] = {{3,-4}}"),
    Call("Mod<fmod=1>", f"{GRID}; int64[2,1] = {{3,-4}}"),
    Call("Mul", "int32[1] = {2000000000}; int32[1] = {3}"),
    Call("Pow", f"{LIST}; int64 = {{3}}"),
    Call("Pow", "float[1] = {16}; float = {0.5}"),
    Call("Div", "float[2] = {1,2}; float = {3}"),
    Call("Round", "float[4] = {0.5,1.5,-2.5,2.6}"),
    Call("Cast<to=7>", "float[2] = {-1.9,2.9}"),
    Call("Cast<to=2>", LIST),
    Call("Cast<to=9>", LIST),
    Call("BitwiseNot", LIST),
    Call("BitwiseXor", f"{LIST}; int64 = {{5}}"),
    Call('BitShift<direction="LEFT">', "uint8[2] = {3,200}; uint8 = {2}"),
    Call("Clip", f"{LIST}; int64 = {{-1}}; int64 = {{3}}"),
    Call("Where", f"bool[2,1] = {{1,0}}; {GRID}; int64 = {{0}}"),
    Call("ReduceProd", f"{GRID}; int64[1] = {{0}}"),
    Call("ReduceMin<axes=[-1], keepdims=0>", GRID, opset=13),
    Call("CumSum<exclusive=1, reverse=1>", f"{LIST}; int64 = {{0}}"),
    Call("Pad", f"{LIST}; int64[2] = {{1,2}}; int64 = {{9}}"),
    Call("ScatterND", f"{LIST}; int64[2,1] = {{-1,0}}; int64[2] = {{5,6}}"),
    Call("GatherElements", f"{LIST}; int64[2] = {{-1,0}}"),
    Call("GatherElements<axis=-1>", f"{GRID}; int64[2,2] = {{-1,0,1,1}}"),
    Call("GatherND", f"{GRID}; int64[2,1] = {{-1,0}}"),
    Call("GatherND", f"{GRID}; int64[2] = {{1,-2}}"),
    Call("ScatterND", f"{GRID}; int64[1,1] = {{1}}; int64[1,3] = {{7,8,9}}"),
    Call('ScatterElements<reduction="add">', f"{GRID}; int64[1,2] = {{1,0}}; int64[1,2] = {{7,8}}"),
    Call("OneHot<axis=1>", "int64[2,2] = {0,-1,5,1}; int64 = {3}; int64[2] = {1,9}"),
    Call("OneHot", "int64[2] = {2,-3}; int64 = {3}; int64[2] = {1,9}"),
    Call("Compress<axis=-1>", f"{GRID}; bool[2] = {{0,1}}"),
    Call("Compress", f"{GRID}; bool[5] = {{0,1,0,0,1}}"),
    Call("NonZero", "int64[2,2] = {1,0,3,4}"),
    Call("Pad", f"{GRID}; int64[4] = {{1,-1,0,2}}"),
    Call("Pad", f"{GRID}; int64[2] = {{1,0}}; int64 = {{9}}; int64[1] = {{-1}}"),
    Call("Pad<pads=[1,0], value=2.0>", "float[1] = {3}", opset=10),
    Call("MatMul", f"{GRID}; int64[3,2] = {{1,2,3,4,5,6}}"),
    Call("MatMul", f"{GRID}; int64[3] = {{1,2,3}}"),
    Call("ReduceSum", f"{GRID}; int64[2] = {{1,-1}}"),
    Call("Range", "int64 = {9}; int64 = {-2}; int64 = {-4}"),
    Call("Range", "float = {1}; float = {2.1}; float = {0.25}"),
    Call("ConstantOfShape<value=int32[1] {4}>", "int64[2] = {2,2}"),
]


@pytest.mark.parametrize("call", FOLDED, ids=str)
def test_contents_are_those_of_a_real_run(call):
    shapes = shape_inference.infer(ours(call.model()))
    for index, output in enumerate(call.run()):
        assert (shapes.shape(f"y{index}"), shapes.contents(f"y{index}")) == (output.shape, (*output.ravel().tolist(),))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("Reshape", "[2,3]; int64[2] = {4,2}"), "reshape-count"),
        (Call("Reshape", "[2,3]; int64[2] = {4,-1}"), "reshape-count"),
        (Call("Reshape", "[2,3]; int64[2] = {-1,-1}"), "reshape-target"),
        (Call("Reshape", "[6]; int64[2] = {6,0}"), "reshape-target"),
        (Call("Reshape<allowzero=1>", "[0,3]; int64[2] = {5,0}"), "float[5, 0]"),
        (Call("Reshape", "[a,6]; int64[1]"), "float[6*a]"),
        (Call("Reshape<shape=[0,2,-1]>", "[a,6]", opset=4), "float[a, 2, 3]"),
        (Call("Squeeze", "[1,n]"), "float[...]"),
        (Call("Squeeze", "[2,1]; int64[1] = {0}"), "squeeze-size"),
        (Call("Squeeze", "[2,1,3]; int64[1]"), "float[2, 3]"),
        (Call("Unsqueeze", "[2]; int64[2] = {0,-3}"), "axis-repeated"),
        (Call("Transpose<perm=[0,0]>", "[2,3]"), "transpose-perm"),
        (Call("Expand", "[3,1]; int64[2]"), "float[3, unk__0]"),
        (Call("Tile", "[2,3]; int64[1] = {2}"), "tile-repeats"),
        (Call("Concat<axis=0>", "[2,3]; [2,4]"), "concat-sizes"),
        (Call("Concat<axis=0>", "[a,b]; [2,4]"), "float[a + 2, 4]"),
        (Call("Split", "[5]; int64[2] = {8,-3}", outputs=2), "split-sizes"),
        (Call("Split", "[5]; int64[2] = {2,2}", outputs=2), "split-sizes"),
        (Call("Split", "[5]", outputs=2, opset=13), "split-sizes"),
        (Call("Slice", "[n]; int64[1] = {0}; int64[1] = {1}; -; int64[1] = {0}"), "slice-bounds"),
        (Call("Slice", "[n,m]; int64[1]; int64[1]; int64[1] = {1}"), "float[n, unk__0]"),
        (Call("Slice<starts=[-3], ends=[2147483647]>", "[n]", opset=9), "float[min(n, 3)]"),
        (Call("Gather", "[3]; int64 = {3}"), "index-range"),
        (Call("Range", "int64 = {0}; int64 = {3}; int64 = {0}"), "range-step"),
        (Call("ConstantOfShape", "int64[1] = {-2}"), "size-range"),
        (Call("ConstantOfShape", "int64[2] = {4000000000,4000000000}"), "float[4000000000, 4000000000]"),
        (Call("Add<broadcast=1, axis=0>", "[2,3]; [2]", opset=6), "float[2, 3]"),
        (Call("PRelu", "[2,3]; [2]"), "broadcast"),
        (Call("Cast<to=99>", "[2]"), "attribute-value"),
    ],
    ids=str,
)
def test_shapes_and_faults(call, expected):
    assert call.inferred() == expected


def test_a_quotient_that_was_rounded_is_not_multiplied_back():
    text = """g (float[n] x) => (low, back) <float three = {3}> {
        dims = Shape(x)  real = Cast<to = 1>(dims)  third = Div(real, three)  whole = Mul(third, three)
        a = Cast<to = 7>(third)  b = Cast<to = 7>(whole)  low = ConstantOfShape(a)  back = ConstantOfShape(b)
    }"""
    assert types_of(text, "low back") == ["float[n//3]", "float[unk__0]"]


def test_an_axis_of_a_computed_size_tells_which_way_an_index_counts():
    text = """g (float[n] x, float["2*n - 1"] table) => (y) <int64[1] one = {1}, int64[1] end = {9223372036854775807}> {
        dims = Shape(x)  start = Sub(dims, one)  y = Slice(table, start, end)
    }"""
    assert types_of(text, "y") == ["float[n]"]


@pytest.mark.parametrize(
    "steps",
    [
        "half = Div(real, two)  y = Round(half)",
        "less = Sub(two, real)  part = Div(less, four)  y = Round(part)",
        "less = Sub(two, real)  y = Mod<fmod = 1>(less, four)",
        "y = ReduceProd(real)",
        "y = ReduceSum(real)",
        "wide = Greater(real, four)  half = Div(real, two)  y = Where(wide, half, four)",
        """count = Size(x)  total = Cast<to = 1>(count)  big = Greater(total, four)
           y = If(big) <then_branch = t () => (p) { p = Div(real, two) }, else_branch = e () => (q) { q = Neg(real) }>
        """,
    ],
)
def test_floats_made_from_sizes_have_the_contents_of_a_real_run(steps):
    model = model_of(f"""g (float[n, 2] x) => (z) <float two = {{2}}, float four = {{4}}> {{
        dims = Shape(x)  real = Cast<to = 1>(dims)  {steps}  scaled = Mul(y, four)  z = Cast<to = 7>(scaled)
    }}""")
    shapes = shape_inference.infer(model)
    for n in range(1, 10):
        [real] = run(model, {"x": np.zeros((n, 2), np.float32)})
        assert shapes.contents("z", {"n": n}) == tuple(real.ravel())


@pytest.mark.parametrize("floats", ["0.1, 0.2, 0.3", "16777216, 1, 1", "16777216, 1, -16777216"])
def test_a_sum_that_depends_on_the_order_of_its_floats_is_unknown(floats):
    text = (
        f"g () => (y) <float[3] x = {{{floats}}}> {{ s = ReduceSum(x)  n = Cast<to = 7>(s)  y = ConstantOfShape(n) }}"
    )
    assert types_of(text, "y") == ["float[unk__0]"]


def test_a_minus_one_that_a_condition_picks_is_not_taken_for_a_size():
    text = """g (float[n] x) => (y) <int64[1] three = {3}, int64[1] rest = {-1}> {
        dims = Shape(x)  short = Less(dims, three)  target = Where(short, rest, dims)  y = Reshape(x, target)
    }"""
    assert types_of(text, "y") == ["float[n]"]


def test_a_bit_mask_aligns_a_size():
    text = """g (float[n] x) => (y) <int64 low = {7}, int64 high = {-8}> {
        n = Shape(x)  rest = BitwiseAnd(low, n)  whole = BitwiseAnd(n, high)
        both = Concat<axis = 0>(whole, rest)  y = ConstantOfShape(both) }"""
    assert types_of(text, "y") == ["float[8*(n//8), n%8]"]


def test_a_slice_of_one_element_broadcasts_to_a_size_that_may_be_zero():
    text = """g (float[n] x) => (y) <int64[1] zero = {0}, int64[1] one = {1}, int64[1] end = {9223372036854775807}> {
        first = Slice(x, zero, one)  rest = Slice(x, one, end)  y = Sub(rest, first) }"""
    assert types_of(text, "y") == ["float[max(n - 1, 0)]"]
