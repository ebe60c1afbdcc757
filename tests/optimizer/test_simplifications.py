import numpy as np
import pytest

from support.optimizing import left, noise, optimized

f32 = np.float32
END = 2**63 - 1
NUMBERS = {"zero": [0], "one": [1], "two": [2], "end": [END], "rest": [-1], "first": np.int64(0), "second": np.int64(1)}


def on_x(nodes, output="float[?,?,?]", **arguments):
    return left(f"g (float[N,L,4] x) => ({output} y) {{ {nodes} }}", **NUMBERS | arguments)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("a = Cast<to = 11>(x) b = Cast<to = 1>(a) y = Abs(b)", "Abs"),
        ("a = Cast<to = 6>(x) y = Cast<to = 1>(a)", "Cast Cast"),
        ("a = Neg(x) b = Neg(a) c = Relu(b) y = Relu(c)", "Relu"),
        ("a = Abs(x) n = Neg(a) y = Add(n, x)", "Abs Sub"),
        ("a = Unsqueeze(x, zero) b = Unsqueeze(a, rest) c = Squeeze(b, zero) d = Squeeze(c, rest) y = Abs(d)", "Abs"),
        ("a = Slice(x, one, end, two) b = Slice(a, zero, two, two) y = Slice(b, zero, one, zero)", "Slice"),
        ("a = Slice(x, zero, one, two) b = Slice(x, one, end, two) y = Concat<axis = 2>(b, a)", "Split Concat"),
        ("a = Slice(x, zero, one, two) b = Slice(x, one, end, two) c = Concat<axis = -1>(a, b) y = Abs(c)", "Abs"),
        ("a = Concat<axis = 1>(x, x) y = Concat<axis = -2>(a, x)", "Concat"),
        ("a = Abs(x) q = SequenceConstruct(x, a) b = SequenceAt(q, second) y = Neg(b)", "Abs Neg"),
        ("a = Softmax(x) b = Softmax<axis = -1>(x) p = Mul(a, x) q = Mul(x, b) y = Sub(p, q)", "Softmax Mul Sub"),
        ("s = Shape(x) z = ConstantOfShape<value = float[1] {3}>(s) y = Div(x, z)", "Div"),
    ],
)
def test_what_is_left(nodes, expected):
    assert on_x(nodes) == expected


def test_adding_zero_stays_where_its_sign_shows():
    feeds = [{"x": f32([[[-0.0, 0.0, 1, -1]]])}]
    assert on_x("a = Add(x, z) y = Tanh(a)", z=f32(0)) == "Tanh"
    assert on_x("a = Add(x, z) t = Tanh(a) y = Reciprocal(t)", z=f32(0), feeds=feeds) == "Add Tanh Reciprocal"


class TestSizes:
    def test_a_size_is_read_once_however_it_was_reached(self):
        nodes = """a = Abs(x) s = Shape(a) n = Gather(s, second) u = Unsqueeze(n, zero)
            t = Shape(x) v = Slice(t, one, two) target = Concat<axis = 0>(u, v) y = ConstantOfShape(target)"""
        assert on_x(nodes, "float[?,?]") == "Shape Concat ConstantOfShape"

    def test_an_open_size_does_not_stand_beside_one_that_may_be_empty(self):
        nodes = """n = Shape<end = 1>(x) l = Shape<start = 1, end = 2>(x) w = Mul(l, four)
            t = Concat<axis = 0>(n, w) y = Reshape(x, t)"""
        assert "Shape" in on_x(nodes, "float[?,?]", four=[4], feeds=[{"x": noise(0, 3, 4)}, {}])
        text = f"g (float[2,L,4] x) => (float[2,?] y) {{ {nodes} }}"
        assert left(text, four=[4], feeds=[{}]) == "Reshape"

    def test_a_broadcast_of_an_empty_axis_is_not_taken_for_the_larger_size(self):
        text = """g (float[N] a, float[M] b) => (int64[1] y, int64[1] z) {
            both = Add(a, b) y = Shape(both) n = Shape(a) m = Shape(b) z = Max(n, m) }"""
        optimized(text, feeds=[{"a": noise(0), "b": noise(1)}])

    def test_a_formula_in_an_inputs_name_is_not_believed(self):
        text = """g (float[past] a, float["past + 1"] b) => (int64[1] y) { n = Shape(a) m = Shape(b) y = Sub(m, n) }"""
        optimized(text, feeds=[{"a": noise(2), "b": noise(7)}])

    def test_fixed_sizes_leave_no_arithmetic(self):
        text = "g (float[N,4] x) => (float[N,4] y) { n = Size(x) c = Cast<to = 1>(n) y = Div(x, c) }"
        assert left(text, options={"dims": {"N": 2}}, feeds=[{"x": noise(2, 4)}]) == "Div"


class TestTransposes:
    IMAGE = """g (float[N,5,6,4] x) => (float[?,?,?,?] y) {{
        t = Transpose<perm = [0, 3, 1, 2]>(x) {} y = Transpose<perm = [0, 2, 3, 1]>(z) }}"""

    @pytest.mark.parametrize(
        ("nodes", "expected"),
        [
            ("a = Relu(t) b = Mul(a, c) z = Add(b, t)", "Relu Mul Add"),
            ("a = Pad(t, pads) b = Slice(a, one, end, two) z = Concat<axis = 1>(b, b)", "Pad Slice Concat"),
            ("m = ReduceMean(t, one) z = Sub(t, m)", "ReduceMean Sub"),
            ("z = Softmax<axis = 1>(t)", "Softmax"),
            ("z = Softmax<axis = 3>(t)", "Transpose Softmax Transpose"),
        ],
    )
    def test_they_cancel_around_nodes_that_take_any_layout(self, nodes, expected):
        assert left(self.IMAGE.format(nodes), c=noise(4, 1, 1), pads=[0, 0, 1, 2, 0, 0, 0, 1], **NUMBERS) == expected

    def test_they_stay_if_moving_would_need_more(self):
        text = """g (float[4,4] x, float[4,4] a, float[4,4] b) => (float[4,4] y) {
            t = Transpose(x) s = Add(t, a) y = Mul(s, b) }"""
        assert left(text) == "Transpose Add Mul"


class TestSubgraphsAndFunctions:
    def test_what_a_loop_carries_for_nobody_goes(self):
        text = """g (float[2] x, int64 n) => (float[2] y) { y, unused, all = Loop(n, , x, x) <
            body = b (int64 i, bool c, float[2] p, float[2] q) => (bool d, float[2] r, float[2] s, float[2] t) {
                d = Identity(c) r = Tanh(p) s = Add(q, p) t = Exp(q) }> }"""
        assert left(text, feeds=[{"n": np.int64(2)}]) == "Loop Identity Tanh"

    def test_an_output_of_a_function_that_no_call_reads_goes_and_one_call_is_inlined(self):
        function = '<domain: "local", opset_import: ["": 21]> F (v) => (a, b) { a = Exp(v) b = Tanh(v) }'
        twice = "g (float[2] x) => (float[2] y) { p, q = local.F(x) r, y = local.F(q) }"
        assert left(twice + function) == "F F Tanh"
        assert left("g (float[2] x) => (float[2] y) { p, y = local.F(x) }" + function) == "Tanh"

    def test_a_spliced_branch_keeps_node_names_distinct(self):
        text = """g (float[2] x) => (float[2] y) <bool yes = {1}> { [n] h = Exp(x)
            y = If(yes) <then_branch = t () => (float[2] a) { [n] a = Mul(h, w) },
                         else_branch = e () => (float[2] b) { b = Neg(h) }> }"""
        assert [node.name for node in optimized(text, w=f32([2, 3])).graph.node] == ["n", "n_1"]


class TestWeights:
    def test_equal_weights_are_stored_once_and_nearly_equal_ones_are_not(self):
        other = noise(40, 40)
        other[-1, -1] += 1
        text = "g (float[N,40] x) => (float[N,40] y) { p = MatMul(x, a) q = MatMul(p, b) y = MatMul(q, c) }"
        result = optimized(text, a=noise(40, 40) / 8, b=noise(40, 40) / 8, c=other / 8)
        assert [tensor.name for tensor in result.graph.initializer] == ["a", "c"]

    @pytest.mark.parametrize(("spoilt", "stored"), [(False, ["table"]), (True, ["head", "table"])])
    def test_a_table_that_was_exported_transposed_too_is_stored_once(self, spoilt, stored):
        head = noise(300, 8).T.copy()
        head[3, 100] += spoilt
        text = """g (int64[2] i) => (float[2,300] y) {
            h = Gather(table, i) r = Unsqueeze(h, zero) p = MatMul(r, head) y = Squeeze(p, zero) }"""
        result = optimized(text, head=head, table=noise(300, 8), zero=[0], feeds=[{"i": np.int64([5, 299])}])
        assert [tensor.name for tensor in result.graph.initializer if len(tensor.dims) == 2] == stored

    def test_a_float16_weight_behind_a_cast_stays_small(self):
        text = "g (float[N,64] x) => (float[N,64] y) { wide = Cast<to = 1>(w) y = MatMul(x, wide) }"
        assert left(text, w=noise(64, 64).astype(np.float16)) == "Cast MatMul"

    def test_a_large_fill_is_computed_on_the_way_to_a_small_constant(self):
        text = """g (float[2] x) => (float[2] y) {
            f = ConstantOfShape<value = float[1] {2}>(s) t = ReduceSum<keepdims = 0>(f) y = Add(x, t) }"""
        assert left(text, s=[100, 100]) == "Add"

    def test_an_output_that_is_constant_keeps_its_name(self):
        result = optimized("g (float[2] x) => (float[2] y) { y = Add(a, a) }", a=f32([1, 2]))
        assert [(node.op_type, *node.output) for node in result.graph.node] == [("Constant", "y")]
