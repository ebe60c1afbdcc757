import pytest

from fastonnx import AttributeProto, TensorProto, checker, helper
from fastonnx.shape_inference import InferenceError
from support.checking import NESTED, errors_of, model_from


def test_every_problem_is_listed_with_its_place():
    text = NESTED.replace("Add(scaled, bias)", "Add(scaled, bais)").replace("Min(", "Minimum(").replace("axis", "axes")
    assert [(error.code, error.path, error.field) for error in errors_of(model_from(text))] == [
        (
            "input-not-defined",
            ('node "choose" (If)', 'attribute "else_branch"', 'node "shift" (Add)'),
            "graph.node[1].attribute[1].g.node[0]",
        ),
        ("node-schema-mismatch", ('node "last" (Softmax)',), "graph.node[2]"),
        ("operator-not-registered", ('function "local.Bend"', 'node "cap" (Minimum)'), "functions[0].node[2]"),
    ]


def test_a_subgraph_is_checked_in_its_own_scope_though_its_node_is_like_an_earlier_one():
    branches = "<then_branch = yes () => (t) { t = Neg(x) }, else_branch = no () => (e) { e = Abs(x) }>"
    nodes = f"a = If(c) {branches}  b = If(c) {branches}  e = Neg(a)  y = If(c) {branches}"
    model = model_from(f"g (bool c, float[2] x) => (float[2] y) {{ {nodes} }}")
    for source in (model, model.SerializeToString()):
        found = [(error.code, error.field) for error in errors_of(source)]
        assert found == [("not-ssa", "graph.node[3].attribute[1].g.node[0]")]


def test_errors_come_before_warnings():
    model = model_from(NESTED.replace("[last]", "[scale]").replace("Min(", "Least("))
    assert [problem.severity for problem in checker.diagnose(model)] == ["error", "warning"]


@pytest.mark.parametrize(
    ("nodes", "fix"),
    [
        ("y = relu(pixels)", 'Did you mean "Relu"?'),
        ("y = Rleu(pixels)", 'Did you mean "Relu"?'),
        ("y = Zoftmax(pixels)", 'Did you mean "Softmax"?'),
        ("y = BatchNorm(pixels)", 'Did you mean "BatchNormalization"?'),
        ("y = Qwerty(pixels)", None),
        ("y = Swish(pixels)", "It exists from opset 24"),
        ("y = Binarizer(pixels)", 'It is in the domain "ai.onnx.ml"'),
        ("y = Upsample(pixels, pixels)", "Use Resize"),
        ("y = locla.Thing(pixels)", 'Did you mean "local"?'),
        ("y = Conv<stride = [1]>(pixels, pixels)", 'Did you mean "strides"?'),
        ("y = Elu<slope = 1.0>(pixels)", 'It has "alpha"'),
        ("y = Squeeze<axes = [0]>(pixels)", "It exists in opsets 1 to 12; here it is an input"),
        ('y = Cast<to = 1, round_mode = "up">(pixels)', "It exists from opset 24"),
        ('y = Cast<to = "FLOAT">(pixels)', "It has that type in opsets 1 to 5"),
        ("y = Unsqueeze(pixels)", "That number is allowed in opsets 1 to 12"),
        ("y = Relu(pixles)", 'Did you mean "pixels"?'),
        ("y = Relu(Pixels)", 'Did you mean "pixels"?'),
        ("y = Relu(mask)", None),
        ("y = Relu(y)", None),
        ("y = Relu(h) h = Relu(pixels)", "Put the nodes in order, as fastonnx.editing.sort_topologically does"),
    ],
)
def test_a_problem_says_how_to_fix_it(nodes, fix):
    [error] = errors_of(model_from(f"g (float[2] pixels) => (float[2] y) {{ {nodes} }}"))
    assert error.fix == fix


def test_a_broken_link_does_not_make_all_before_it_dead():
    model = model_from(NESTED.replace("(chosen)", "(chose)"))
    assert [problem.code for problem in checker.diagnose(model)] == ["input-not-defined"]


def test_each_of_many_misspelt_inputs_gets_its_own_suggestion():
    model, count = model_from("g (float[2] x) => () {}"), 20_000
    names = [f"/layer.{number}/output" for number in range(count)]
    model.graph.node.extend(helper.make_node("Relu", ["x"], [name]) for name in names)
    model.graph.node.append(helper.make_node("Sum", [name.replace("put", "pt") for name in names], ["y"]))
    assert [error.fix for error in errors_of(model)] == [f'Did you mean "{name}"?' for name in names]


def test_the_full_check_lists_contradictions_through_subgraphs_and_calls():
    model = model_from(NESTED.replace("Min(", "Concat<axis = 5>(").replace("Softmax<axis = 0>(chosen)", "Not(x)"))
    assert errors_of(model) == []
    first, second, *_ = errors_of(model, full_check=True)
    assert (first.code, first.field) == ("axis-range", "functions[0].node[2]")
    assert first.path == (
        'node "choose" (If)',
        'attribute "then_branch"',
        'node "call" (local.Bend)',
        'function "local.Bend"',
        'node "cap" (Concat)',
    )
    assert (second.code, second.field) == ("type-constraint", "graph.node[2]")
    with pytest.raises(InferenceError) as caught:
        checker.check_model(model, full_check=True)
    assert (caught.value.code, str(caught.value)) == (first.code, str(first))


def test_names_that_are_not_text_or_not_printable_are_escaped():
    model = model_from(NESTED.replace("Mul(x, weight)", "Mul<AAAA = 1>(x, BBBB)"))
    data = model.SerializeToString().replace(b"AAAA", b"\xffAAA").replace(b"BBBB", b"\x1b[2J")
    *_, undefined, unknown = errors_of(data)
    assert '"\\x1b[2J"' in undefined.message
    assert '"\\xffAAA"' in unknown.message


def nested_branches(depth):
    model = model_from("g (bool flag) => () {}")
    graph = model.graph
    for _ in range(depth):
        node = graph.node.add(op_type="Nest", domain="local", input=["flag"])
        graph = node.attribute.add(name="body", type=AttributeProto.GRAPH).g
        graph.name = "inner"
    return model


def test_subgraphs_may_nest_as_deep_as_a_file_can():
    checker.check_model(nested_branches(33).SerializeToString(), full_check=True)
    for depth in (34, 200, 3000):
        assert {error.code for error in errors_of(nested_branches(depth), full_check=True)} == {"nesting-too-deep"}


def test_a_type_nested_without_end_is_an_error_and_no_crash():
    model = model_from()
    declared = model.graph.value_info.add(name="scaled").type
    for _ in range(3000):
        declared = declared.sequence_type.elem_type
    declared.tensor_type.elem_type = TensorProto.FLOAT
    assert [error.code for error in errors_of(model)] == ["nesting-too-deep"]


def test_a_chain_of_calls_past_the_limit_is_an_error():
    model = model_from()
    for number in range(150):
        call = helper.make_node(f"Step{number + 1}", ["a"], ["b"], domain="local")
        model.functions.append(helper.make_function("local", f"Step{number}", "a", "b", [call], model.opset_import))
    assert [error.code for error in errors_of(model)] == ["nesting-too-deep"]
