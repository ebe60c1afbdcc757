import numpy as np

from fastonnx import shape_inference
from support.inference import fault_codes, model_of, shapes_of, types_of, written
from support.oracle import run

SQUEEZE_IF_ONE = """g (float[n, %s] x) => (y) <int64[1] one = {1}> {
    width = Shape<start = 1>(x)
    narrow = Equal(width, one)
    y = If(narrow) <
        then_branch = a () => (s) { s = Squeeze(x, one) },
        else_branch = b () => (k) { k = Identity(x) }
    >
}"""
GROWING = """g (float[n, 4] x, float[m] steps, bool go) => (grown, rows) {
    trips = Size(steps)
    grown, rows = Loop(trips, "", x) <body = b (int64 i, bool c, float[1, 4] s) => (bool d, more, row) {
        d = %s
        more = Concat<axis = 0>(s, x)
        row = ReduceSum<keepdims = 0>(more)
    }>
}"""


def test_only_the_branch_that_is_taken_counts():
    assert types_of(SQUEEZE_IF_ONE % 1, "y") == ["float[n]"]
    shapes = shapes_of(SQUEEZE_IF_ONE % 3)
    assert str(shapes["y"]) == "float[n, 3]"
    assert {name: inner.reachable for name, inner in shapes.inner(2).items()} == {
        "then_branch": False,
        "else_branch": True,
    }


def test_branches_of_different_rank_leave_the_rank_unknown():
    shapes = shapes_of(SQUEEZE_IF_ONE % "w")
    assert shapes.shape("y") is None
    assert [loss.cause for loss in shapes.why("y")] == ["the branches differ in it"]


def test_a_condition_on_sizes_gives_a_formula():
    text = """g (float[a] x, float[b] z) => (y) {
        m = Size(x)  n = Size(z)  shorter = Less(m, n)
        y = If(shorter) <then_branch = t () => (p) { p = Neg(x) }, else_branch = e () => (q) { q = Neg(z) }>
    }"""
    assert types_of(text, "y") == ["float[min(a, b)]"]


def test_branches_must_agree_in_type_and_count_even_if_one_is_never_taken():
    text = """g (float[2] x) => (y) <bool c = {1}> {
        y = If(c) <then_branch = t () => (p) { p = Neg(x) }, else_branch = e () => (%s) { q = Cast<to = 7>(x) }>
    }"""
    assert fault_codes(text % "q") == ["type-mismatch"]
    assert fault_codes(text % "q, q") == ["subgraph-outputs"]


def test_a_carried_value_that_grows_evenly_has_a_formula_despite_its_declared_shape():
    shapes = shapes_of(GROWING % "Identity(c)")
    assert [str(shapes[name]) for name in ("grown", "rows")] == ["float[m*n + n, 4]", "float[m]"]
    assert str(shapes.inner(1)["body"].trips) == "m"


def test_a_loop_that_may_stop_early_has_sizes_of_its_own():
    shapes = shapes_of(GROWING % "And(c, go)")
    assert [loss.node.op_type for name in ("grown", "rows") for loss in shapes.why(name)] == ["Loop", "Loop"]
    assert shapes.shape("grown")[1] == 4


def test_an_annotated_loop_still_runs():
    model = shape_inference.infer_shapes(model_of(GROWING % "Identity(c)"), data_prop=True)
    feeds = {"x": np.ones((2, 4), np.float32), "steps": np.ones(3, np.float32), "go": np.array(True)}
    assert [output.shape for output in run(model, feeds)] == [(8, 4), (3,)]


def test_a_size_found_inside_a_loop_does_not_stand_for_every_trip():
    text = """g (float[n] x, int64 trips, int64[1, 0] start) => (last) {
        last = Loop(trips, "", start) <body = b (int64 i, bool c, s) => (bool c, t) { t = NonZero(x) }>
    }"""
    shapes = shapes_of(text)
    assert shapes.shape("last")[1] is not shapes.inner(0)["body"].shape("t")[1]


def test_a_sequence_filled_by_a_loop_has_a_length():
    text = """g (float[n, 4] x) => (y) <int64 first = {0}> {
        dims = Shape(x)  trips = Gather(dims, first)  empty = SequenceEmpty()
        all = Loop(trips, "", empty) <body = b (int64 i, bool c, s) => (bool c, t) {
            row = Gather(x, i)  t = SequenceInsert(s, row)
        }>
        y = ConcatFromSequence<axis = 1, new_axis = 1>(all)
    }"""
    assert types_of(text, "y") == ["float[4, n]"]


def test_deeply_nested_growing_loops_are_each_visited_a_bounded_number_of_times():
    visits = []

    @shape_inference.rule("Innermost", domain="local")
    def innermost(x: shape_inference.Tensor):
        visits.append(x)
        return x

    depth = 25
    body = f"u = local.Innermost(s{depth})  r{depth} = Concat<axis = 0>(u, u)"
    for level in reversed(range(depth)):
        inner = f"b (int64 i{level}, bool c{level}, s{level + 1}) => (bool c{level}, r{level + 1}) {{ {body} }}"
        body = f'r{level} = Loop(trips, "", s{level}) <body = {inner}>'
    assert shapes_of(f"g (float[1] s0, int64 trips) => (r0) {{ {body} }}")["r0"].elem_type == 1
    assert 0 < len(visits) <= 125


def test_scan_checks_that_its_inputs_have_one_length():
    text = """g (float[5, 2] x, float[2, %d] z) => (y) {
        y = Scan(x, z) <num_scan_inputs = 2, scan_input_axes = [0, -1], body = b (p, q) => (r) { r = Add(p, q) }>
    }"""
    assert types_of(text % 5, "y") == ["float[5, 2]"]
    assert fault_codes(text % 6) == ["scan-length"]


def test_sequence_map_sees_members_and_captured_values():
    text = """g (seq(float[?, 3]) s, float[3, k] w) => (y) {
        y = SequenceMap(s) <body = b (m) => (r) { r = MatMul(m, w) }>
    }"""
    assert types_of(text, "y") == ["seq(float[?, k])"]


def test_equal_nodes_each_get_the_shapes_of_their_own_subgraphs():
    branch = "<then_branch = t () => (p) { u = Neg(x)  p = Neg(u) }, else_branch = e () => (q) { q = Neg(x) }>"
    model = model_of(f"g (float[n] x, bool c) => (y, z) {{ y = If(c) {branch}  z = If(c) {branch} }}")
    for node in shape_inference.infer_shapes(model).graph.node:
        assert written(node.attribute[0].g) == {"u": ["n"], "p": ["n"]}
    assert written(model.graph.node[0].attribute[0].g) == {}


def test_a_body_must_declare_a_scalar_condition_as_a_scalar():
    text = """g (int64 n, bool go, float[2] x) => (y) {
        y = Loop(n, go, x) <body = b (int64 i, bool%s c, float[2] v) => (d, w) { d = Identity(c)  w = Neg(v) }>
    }"""
    assert fault_codes(text % "") == []
    assert fault_codes(text % "[1]") == ["declared-shape"]
