import numpy as np
import onnx.inliner
import pytest

import fastonnx
from fastonnx import ModelProto, editing, helper
from fastonnx._errors import ValidationError
from fastonnx.inliner import inline_local_functions, inline_selected_functions
from support.oracle import ours, run, theirs
from support.surgery import (
    X,
    assert_equivalent,
    function,
    names,
    operators,
    parse,
    random_model,
    saved_externally,
    weighted,
    with_invalid_utf8,
)

MAIN = "g (float[2] x, bool c) => (float[2] y) "
NESTED = (
    MAIN
    + "{ [first] b = local.F(x)  y = local.F(b) }"
    + function("F (v) => (w) <float[2] t> { [neg] t = Neg(v)  w = local.G(t) }")
    + function("G (v) => (w) { [exp] u = Exp(v)  w = Abs(u) }")
    + function("Unused (v) => (w) { w = Abs(v) }")
)


def inlined_like(text, expected=None):
    """Inlining leaves no call, and gives the results of `expected`, by default the model itself."""
    model = parse(text)
    result = inline_local_functions(model)
    assert model == parse(text)
    assert not result.functions
    assert_equivalent(result, parse(expected or text))
    return result


def test_the_result_is_onnxs_down_to_the_names():
    model = parse(NESTED)
    assert inline_local_functions(model) == ours(onnx.inliner.inline_local_functions(theirs(model)))
    for name in ("F", "G", "Absent"):
        for exclude in (False, True):
            expected = onnx.inliner.inline_selected_functions(theirs(model), [("local", name)], exclude)
            result = inline_selected_functions(model, [("local", name)], exclude)
            assert operators(result.graph) == operators(expected.graph)
            assert list(map(operators, result.functions)) == list(map(operators, expected.functions))
            assert_equivalent(result, model)


def test_random_models_keep_their_results():
    for seed in range(25):
        model = random_model(seed)
        result = inline_local_functions(model)
        assert {node.domain for node in editing.walk_nodes(result.graph)} == {""}
        assert_equivalent(result, model)


def test_inlining_in_steps_keeps_the_results():
    for seed in range(10):
        for first in ("F", "G"):
            model = random_model(seed)
            assert_equivalent(inline_local_functions(inline_selected_functions(model, [("local", first)])), model)


def test_new_names_avoid_those_in_use_at_any_depth():
    inlined_like(
        MAIN
        + """{ [neg__3] t__1 = Abs(x)  a = local.F(t__1)
        y = If(c) <then_branch = p () => (float[2] t__2) { t__2 = Neg(a) }, else_branch = q () => (float[2] e) {
            e = local.F(a) }> }"""
        + function("F (v) => (w) { [neg] t = Neg(v)  w = Exp(t) }")
    )


def test_overloads_are_different_functions():
    result = inlined_like(
        MAIN
        + "{ a = local.F:one(x)  y = local.F:two(a) }"
        + function("F (v) => (w) { w = Neg(v) }", overload="one")
        + function("F (v) => (w) { w = Exp(v) }", overload="two")
    )
    assert operators(result.graph) == ["Neg", "Exp"]


def test_an_unset_attribute_falls_to_the_next_default():
    inlined_like(
        MAIN
        + "{ a = local.Outer(x)  b = local.Outer<s = 3.0>(a)  y = local.Bare(b) }"
        + function("Outer <s> (v) => (w) { w = local.Inner<slope: float = @s>(v) }")
        + function("Inner <slope: float = 0.5> (v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) }")
        + function("Bare <s> (v) => (w) { w = LeakyRelu<alpha: float = @s>(v) }"),
        MAIN + "{ a = LeakyRelu<alpha = 0.5>(x)  b = LeakyRelu<alpha = 3.0>(a)  y = LeakyRelu(b) }",
    )


def test_a_call_stays_in_a_function_where_its_default_cannot_be_expressed():
    model = parse(
        MAIN
        + "{ y = local.Outer(x) }"
        + function("Outer <s> (v) => (w) { w = local.Inner<slope: float = @s>(v) }")
        + function("Inner <slope: float = 0.5> (v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) }")
    )
    assert inline_selected_functions(model, [("local", "Inner")]) == model


def test_a_graph_passed_as_an_attribute_reads_the_callers_values():
    inlined_like(
        MAIN
        + "{ t = Exp(x)  y = local.F<branch = b () => (float[2] r) { r = local.G(t) }>(x, c) }"
        + function("""F <branch> (v, c) => (w) { t = Neg(v)
            w = If(c) <then_branch: graph = @branch, else_branch = e () => (float[2] r) { r = Abs(t) }> }""")
        + function("G (v) => (w) { w = Neg(v) }"),
        MAIN
        + """{ t = Exp(x)  y = If(c) <then_branch = b () => (float[2] r) { r = Neg(t) },
            else_branch = e () => (float[2] r) { r = Abs(x) }> }""",
    )


def test_omitted_inputs_and_outputs_stay_omitted():
    inlined_like(
        MAIN
        + "{ k = Constant<value = float {1}>()  a = local.F(x)  unused, y = local.F(a, , k) }"
        + function("F (v, low, high) => (p, q) { p = Clip(v, low, high)  q = Neg(p) }"),
        MAIN + "{ k = Constant<value = float {1}>()  a = Min(x, k)  y = Neg(a) }",
    )


def test_an_output_that_repeats_an_input_or_an_output_gets_a_copy():
    inlined_like(
        MAIN + "{ a, b, d = local.F(x)  y = Sum(a, b, d) }" + function("F (v) => (v, w, w) { w = Exp(v) }"),
        MAIN + "{ e = Exp(x)  y = Sum(x, e, e) }",
    )


def test_a_domain_that_only_the_function_imports_moves_to_the_model():
    model = parse(MAIN + "{ y = local.F(x) }" + function("F (v) => (w) { w = ai.onnx.ml.Binarizer(v) }"))
    model.functions[0].opset_import.add(domain="ai.onnx.ml", version=3)
    assert run(inline_local_functions(model), {"x": X, "c": X[:1].astype(bool).reshape(())})[0].tolist() == [1, 0]


def test_a_function_of_another_opset_is_inlined_only_if_its_operators_are_unchanged():
    same = function("F (v) => (w) { w = Neg(v) }", opset=13)
    assert operators(inlined_like(MAIN + "{ y = local.F(x) }" + same).graph) == ["Neg"]
    model = parse(MAIN + "{ y = local.F(x) }" + function("F (v) => (w) { w = Softmax(v) }", opset=11))
    assert inline_local_functions(model) == model
    with pytest.raises(RuntimeError, match='uses "Softmax" of version 11'):
        inline_selected_functions(model, [("local", "F")])


def test_a_function_of_another_opset_is_converted_on_request():
    body = "F (v) => (w) { u = Unsqueeze<axes = [0]>(v)  w = ReduceSum<axes = [0], keepdims = 0>(u) }"
    text = MAIN + "{ a = Neg(x)  b = local.F(a)  y = local.F(b) }" + function(body, opset=11)
    result = inline_local_functions(parse(text), convert_version=True)
    assert not result.functions
    assert_equivalent(result, parse(text, opset=11))


def test_names_of_invalid_utf8_stay_connected():
    text = MAIN + "{ odd = Neg(x)  y = local.F(odd) }" + function("F (v) => (w) { odd = Exp(v)  w = Abs(odd) }")
    result = inline_local_functions(with_invalid_utf8(parse(text), "odd"))
    assert result.graph.node[1].input == [b"\xffdd"]
    editing.rename_values(result.graph, {b"\xffdd": "even"})
    assert_equivalent(result, parse(text))


@pytest.mark.parametrize("passed_in", [False, True])
def test_unloaded_tensors_find_their_data_after_inlining(tmp_path, passed_in):
    model = weighted()
    constant = model.graph.node.pop(0)
    call = helper.make_node("Table", [], ["wb"], domain="local")
    if passed_in:
        call.attribute.append(constant.attribute[0])
        constant.attribute[0].CopyFrom(helper.make_attribute_ref("value", fastonnx.AttributeProto.TENSOR))
    model.graph.node.insert(0, call)
    model.functions.append(
        helper.make_function("local", "Table", [], ["wb"], [constant], model.opset_import, ["value"])
    )
    unloaded = fastonnx.load(saved_externally(model, tmp_path / "source"), load_external_data=False)
    fastonnx.save(inline_local_functions(unloaded), tmp_path / "out.onnx")
    assert_equivalent(fastonnx.load(tmp_path / "out.onnx"), weighted())


def test_too_many_arguments_name_the_node():
    model = parse(MAIN + "{ [call] y = local.F(x, x) }" + function("F (v) => (w) { w = Neg(v) }"))
    with pytest.raises(RuntimeError, match=r'node "call" \(local.F\) has 2 inputs, but function "local.F" has 1'):
        inline_local_functions(model)


def test_recursion_is_refused():
    with pytest.raises(ValidationError, match="calls itself"):
        inline_local_functions(parse(MAIN + "{ y = local.F(x) }" + function("F (v) => (w) { w = local.F(v) }")))


def test_an_exponential_expansion_is_refused_before_it_starts():
    doubling = [function(f"F{n} (v) => (w) {{ t = local.F{n + 1}(v)  w = local.F{n + 1}(t) }}") for n in range(60)]
    with pytest.raises(ValidationError, match="more than 5,000,000 nodes"):
        inline_local_functions(parse(MAIN + "{ y = local.F0(x) }" + "".join(doubling)))


def test_a_model_without_functions_is_copied():
    assert inline_local_functions(ModelProto()) == ModelProto()
    model = weighted()
    result = inline_local_functions(model)
    assert result == model
    result.graph.initializer[0].name = "changed"
    assert names(model.graph.initializer) == ["at", "wa"]


def test_a_dimension_name_in_a_function_does_not_tie_its_calls_together():
    branch = "b () => (float[rows, 2] r) { r = Neg(t) }"
    body = f"t = Abs(v)  w = If<then_branch = {branch}, else_branch = {branch}>(c)"
    model = parse(
        "g (float[rows, 2] x, bool c) => (float[?, 2] y) "
        "{ a = local.F(x, c)  b = Concat<axis = 0>(a, a)  y = local.F(b, c) }"
        + function(f"F (v, c) => (w) <float[rows, 2] t> {{ {body} }}")
    )
    inlined = inline_local_functions(model)
    assert len(inlined.graph.value_info) == 2
    assert inlined.SerializeToString().count(b"rows") == 1  # The model's own input.


def test_a_function_with_an_operators_name_is_inlined_only_if_it_is_asked_for():
    model = fastonnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[2] x) => (float[2] y) { y = Relu(x) }
        <domain: "", opset_import: ["": 21]> Relu (a) => (b) { b = Neg(a) }""")
    feeds = {"x": np.array([-1, 2], np.float32)}
    assert list(run(model, feeds)[0]) == [0, 2]
    for kept in (inline_local_functions(model), inline_selected_functions(model, [], exclude=True)):
        assert operators(kept.graph) == ["Relu"]
    assert operators(fastonnx.compose.add_prefix(model, "first/").graph) == ["Relu"]
    assert operators(inline_selected_functions(model, [("", "Relu")]).graph) == ["Neg"]
