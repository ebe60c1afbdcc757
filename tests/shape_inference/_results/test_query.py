import pytest

from fastonnx import shape_inference
from fastonnx.shape_inference import UNKNOWN, Contradiction, Tensor, fix_input_sizes, rule, value_rule
from support.inference import fault_codes, model_of, shapes_of, types_of, written

MODEL = """g (float[batch, seq, 6] x, float[?, "seq + 1"] m) => (float[batch, ?] flat) <int64[1] last = {2}> {
    dims = Shape(x)
    flat = Flatten(x)
    [find] found = NonZero(x)
    twice = Concat<axis = 1>(found, found)
    [custom] odd = local.Mystery(x)
    late = Add(odd, x)
    square = Flatten(late)
    loose = Relu(m)
}"""


def test_types_contents_and_shapes_can_be_asked_for_under_given_sizes():
    shapes = shapes_of(MODEL)
    assert list(shapes)[:4] == ["last", "x", "m", "dims"]
    assert str(shapes["flat"]) == "float[batch, 6*seq]"
    assert shapes.shape("flat", {"batch": 2, "seq": 5}) == (2, 30)
    assert list(map(str, shapes.contents("dims", {"seq": 5}))) == ["batch", "5", "6"]
    assert shapes.type_proto("flat").tensor_type.shape.dim[1].dim_param == "6*seq"
    assert (shapes.shape("odd"), shapes.contents("flat"), "" in shapes, "absent" in shapes) == (
        None,
        None,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("flat", []),
        ("twice", ['axis 1 (unk__1) was lost at node "find" (NonZero): it depends on the contents of "x"']),
        ("late", ['the shape was lost at node "custom" (local.Mystery): the operator has no rule']),
        ("square", ['axis 0 (unk__2) was lost at node "custom"', 'axis 1 (unk__3) was lost at node "custom"']),
        ("loose", ['axis 0 (unk__0): the input "m" does not declare it']),
    ],
)
def test_why_goes_back_to_the_node_that_lost_the_size(name, reasons):
    losses = shapes_of(MODEL).why(name)
    assert [str(loss)[: len(reason)] for loss, reason in zip(losses, reasons, strict=True)] == reasons


def test_a_name_that_only_the_model_vouches_for_is_not_taken_for_exact():
    shapes = shapes_of("g (float[n] x) => (y) <int64[1, k] t> { t = NonZero(x)  y = Neg(t) }")
    assert [(loss.symbol, loss.node.op_type) for loss in shapes.why("y")] == [("k", "NonZero")]


def test_fixing_sizes_reaches_formulas_outputs_and_unnamed_dimensions():
    model = model_of(MODEL)
    fixed = shape_inference.infer_shapes(fix_input_sizes(model, {"batch": 2, "seq": 5, "m": [7, 6]}))
    assert [written(fixed.graph)[name] for name in ("flat", "loose")] == [[2, 30], [7, 6]]
    assert model == model_of(MODEL)
    assert shape_inference.infer(model, {"x": (1, 3, 6)}).shape("loose")[1] == 4


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"bacth": 1}, 'no input has a dimension named "bacth"; they have "batch", "seq"'),
        ({"batch": -1}, "must be a non-negative"),
        ({"y": [1]}, 'no input "y"'),
        ({"x": [1, 2]}, "has 3 dimensions, not 2"),
        ({"x": [1, 2, 3]}, "axis 2 .* is already 6"),
        ({"batch": 4, "x": [1, 2, 6]}, "axis 0 .* is already 4"),
        ({"seq": 4, "seq + 1": 9}, "the other sizes make it 5"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(sizes, message):
    with pytest.raises(ValueError, match=message):
        fix_input_sizes(model_of(MODEL), sizes)


@rule("Halve", domain="local")
def halve(x: Tensor, *, axis: int = 0) -> Tensor:
    if x.shape[axis] == 1:
        raise Contradiction("too-short", "{0} cannot be halved")
    return x.with_shape(*x.shape[:axis], x.shape[axis] // 2, *x.shape[axis + 1 :])


@value_rule("Halve", domain="local")
def first_half(x: Tensor):
    return x.value and x.value[: len(x.value) // 2]


def test_a_user_s_rules_give_shapes_contents_and_faults():
    text = """g (float[a, b, c, d] x) => (y, z) {
        y = local.Halve<axis = 1>(x)  dims = Shape(y)  front = local.Halve(dims)  z = ConstantOfShape(front)
    }"""
    assert types_of(text, "z") == ["float[a, b//2]"]
    assert fault_codes("g (float[1] x) => (y) { y = local.Halve(x) }") == ["too-short"]


def test_a_rule_s_unknown_sizes_differ_between_nodes_and_its_shared_ones_do_not():
    @rule("Filter", domain="local")
    def filtered(x: Tensor):
        kept = shape_inference.fresh()
        return x.with_shape(kept, UNKNOWN), x.with_shape(kept + 1)

    text = "g (float[n] x) => (a) { a, b = local.Filter(x)  c, d = local.Filter(x) }"
    assert types_of(text, "a b c") == ["float[unk__0, unk__1]", "float[unk__0 + 1]", "float[unk__2, unk__3]"]


def test_a_bug_in_a_user_s_rule_is_not_hidden():
    @rule("Broken", domain="local")
    def broken(x: Tensor):
        return x.shape[5]

    with pytest.raises(IndexError):
        shapes_of("g (float[n] x) => (y) { y = local.Broken(x) }")


def test_an_input_that_is_an_output_too_must_keep_its_element_type():
    text = "g (float[2] x) => (%s[2] x, float[2] y) { y = Neg(x) }"
    assert fault_codes(text % "float") == []
    assert fault_codes(text % "int64") == ["declared-type"]
