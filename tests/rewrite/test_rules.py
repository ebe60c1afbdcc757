import math
from collections import Counter

import numpy as np
import pytest

from fastonnx import checker, rewrite
from fastonnx.graph import Model
from fastonnx.rewrite import ANY, RewriteError, Rule
from support.graphs import op_types, parse, run

X = np.float32([[-1, 0.5, 2], [3, -0.25, 0]])


def erf_gelu(op, x):
    return x * (op.Erf(x / math.sqrt(2)) + 1) * 0.5


GELU = Rule(erf_gelu, lambda op, x: op.Gelu(x))
DOUBLE_NEGATION = Rule(lambda op, x: op.Neg(op.Neg(x)), lambda op, x: x)
GELU_NODES = "d = Div(x, root) e = Erf(d) s = Add(one, e) p = Mul(s, x) [last] y = Mul(half, p)"


def unary(nodes, outputs="float[2,3] y", **options):
    constants = {"root": np.float32(2**0.5), "one": np.float32(1), "half": np.float32(0.5)} if "root" in nodes else {}
    return parse(f"g (float[2,3] x) => ({outputs}) {{ {nodes} }}", **constants | options)


def rewritten(model, *rules, count=1, **inputs):
    """The model after the rules, which is valid and computes the same."""
    inputs = {"x": X, **inputs}
    expected = run(model, **inputs)
    assert rewrite.apply(model, rules) == count
    checker.check_model(model, full_check=True)
    for actual, wanted in zip(run(model, **inputs), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-6, strict=True)
    return model


class TestMatching:
    def test_operands_match_either_way_round_and_the_result_keeps_its_names(self):
        [node] = (model := rewritten(unary(GELU_NODES), GELU)).graph.node
        assert (node.op_type, node.name, node.input, node.output) == ("Gelu", "last", ["x"], ["y"])
        assert not model.graph.initializer

    def test_an_operator_that_does_not_commute_is_not_turned(self):
        rewritten(unary(GELU_NODES.replace("x, root", "root, x"), one=np.float32(1)), GELU, count=0, x=X + 5)

    @pytest.mark.parametrize(
        ("root", "count"),
        [
            (np.float32(1.4142137), 1),
            (np.float32(1.4142), 0),
            (np.float32([[2**0.5]]), 1),
            (np.float32([2**0.5] * 3), 0),
        ],
    )
    def test_a_number_matches_within_rounding(self, root, count):
        rewritten(unary(GELU_NODES, root=root), GELU, count=count)

    def test_rounding_is_that_of_the_element_type(self):
        constants = {"root": np.float16(2**0.5), "one": np.float16(1), "half": np.float16(0.5)}
        text = f"g (float16[2] x) => (float16[2] y) {{ {GELU_NODES} }}"
        assert rewrite.apply(parse(text, **constants), [GELU]) == 1
        assert rewrite.apply(parse(text, **constants | {"one": np.float16(1.001)}), [GELU]) == 0

    def test_a_constant_that_adds_an_axis_is_no_number(self):
        model = unary("y = Mul(x, k)", "float[1,2,3] y", k=np.float32([[[1]]]))
        rewritten(model, Rule(lambda op, x: x * 1, lambda op, x: x), count=0)

    def test_a_tiny_number_is_not_zero_and_a_default_is_no_constant(self):
        rule = Rule(lambda op, x: x + 0, lambda op, x: x)
        assert rewrite.apply(unary("y = Add(x, k)", k=np.float32(1e-30)), [rule]) == 0
        overridable = parse("g (float[2] x, float k) => (float[2] y) { y = Add(x, k) }", k=np.float32(0))
        assert rewrite.apply(overridable, [rule]) == 0

    def test_a_variable_is_one_value(self):
        rewritten(unary("r = Relu(x) " + GELU_NODES.replace("Mul(s, x)", "Mul(s, r)")), GELU, count=0)

    def test_an_attribute_that_is_not_mentioned_must_have_its_default(self):
        rule = Rule(lambda op, x: op.Log(op.Softmax(x)), lambda op, x: op.LogSoftmax(x))
        rewritten(unary("s = Softmax<axis = -1>(x) y = Log(s)"), rule)
        rewritten(unary("s = Softmax<axis = 0>(x) y = Log(s)"), rule, count=0)

    def test_attributes_are_bound_one_by_one_or_all_together(self):
        text = "s = Softmax<axis = 0>(x) y = Log(s)"
        one = Rule(lambda op, x, a: op.Log(op.Softmax(x, axis=a)), lambda op, x, a: op.LogSoftmax(x, axis=a))
        rest = Rule(lambda op, x, r: op.Log(op.Softmax(x, attributes=r)), lambda op, x, r: op.LogSoftmax(x, **r))
        assert rewritten(unary(text), one) == rewritten(unary(text), rest)

    @pytest.mark.parametrize(("opset", "node"), [(13, "ReduceMax<axes = [1]>(n)"), (18, "ReduceMax(n, axes)")])
    def test_a_keyword_is_an_attribute_or_a_constant_input(self, opset, node):
        rule = Rule(lambda op, x, axes: -op.ReduceMax(-x, axes=axes), lambda op, x, axes: op.ReduceMin(x, axes=axes))
        model = unary(f"n = Neg(x) m = {node} y = Neg(m)", "float[2,1] y", opset=opset, axes=[1])
        assert op_types(rewritten(model, rule).graph) == ["ReduceMin"]

    def test_an_optional_input_may_be_absent_and_any_may_be_anything(self):
        def clipped(op, x, low=None):
            return op.Clip(op.Identity(x), low, ANY)

        seen = []
        rule = Rule(clipped, lambda op, low: seen.append(low and low.name))
        rewrite.apply(
            unary("i = Identity(x) a = Clip(i) y = Clip(i, k, k)", "float[2,3] a, float[2,3] y", k=X[0, 0]), rule
        )
        assert seen == [None, "k"]

    def test_a_false_condition_lets_the_other_order_be_tried(self):
        rule = Rule(lambda op, a, b: a + b, lambda op, a, b: op.Sum(a, b), lambda b: b.constant is not None)
        assert rewritten(unary("y = Add(k, x)", k=X), rule).graph.node[0].input == ["x", "k"]

    def test_several_outputs_of_one_node_are_replaced(self):
        rule = Rule(
            lambda op, x: op.Split(x, outputs=2, num_outputs=2),
            lambda op, x: (op.Slice(x, [0], [1]), op.Slice(x, [1], [2])),
        )
        rewritten(unary("y, z = Split<num_outputs = 2>(x)", "float[1,3] y, float[1,3] z"), rule)

    def test_a_function_with_the_name_of_an_operator_is_not_that_operator(self):
        text = """g (float[2] x) => (float[2] y) { a = local.Neg(x) y = local.Neg(a) }
            <domain: "local", opset_import: ["": 21]> Neg (v) => (w) { w = Abs(v) }"""
        assert rewrite.apply(parse(text), [DOUBLE_NEGATION]) == 0


class TestReplacing:
    def test_an_inner_value_that_something_else_reads_stays(self):
        model = rewritten(unary(GELU_NODES, "float[2,3] y, float[2,3] e"), GELU)
        assert op_types(model.graph) == ["Div", "Erf", "Gelu"]

    def test_a_rule_can_ask_to_have_its_nodes_to_itself(self):
        rule = Rule(erf_gelu, lambda op, x: op.Gelu(x), lambda match: match.is_exclusive)
        rewritten(unary(GELU_NODES, "float[2,3] y, float[2,3] e"), rule, count=0)
        rewritten(unary(GELU_NODES), rule)

    def test_it_works_in_subgraphs_and_functions(self):
        model = parse("""g (float[2,3] x, bool c) => (float[2,3] y) {
            y = If(c) <then_branch = t () => (float[2,3] a) { n = Neg(x) a = Neg(n) },
                       else_branch = e () => (float[2,3] b) { b = local.F(x) }>
        }
        <domain: "local", opset_import: ["": 21]> F (v) => (w) { p = Neg(v) q = Neg(p) w = Abs(q) }""")
        rewritten(model, DOUBLE_NEGATION, count=2, c=True)
        assert (op_types(model.graph.node[0].attribute[0].g), op_types(model.functions[0])) == (["Identity"], ["Abs"])

    def test_a_result_is_matched_again(self):
        twice = Rule(lambda op, x: op.Relu(op.Relu(x)), lambda op, x: op.Relu(x))
        chain = "v0 = Relu(x) " + " ".join(f"v{i + 1} = Relu(v{i})" for i in range(3000))
        model = unary(chain, "float[2,3] v3000")
        assert (rewrite.apply(model, [twice]), op_types(model.graph)) == (3000, ["Relu"])

    def test_an_identity_that_an_output_needs_is_no_cycle(self):
        model = unary("a = Identity(x) y = Identity(a)")
        assert op_types(rewritten(model, Rule(lambda op, x: op.Identity(x), lambda op, x: x)).graph) == ["Identity"]

    def test_a_replacement_that_declines_leaves_no_trace(self):
        def hesitant(op, x):
            op.Mul(op.Abs(x), 3.0)

        model = Model(unary(GELU_NODES))
        assert rewrite.apply(model, [Rule(erf_gelu, hesitant)]) == 0
        assert model.to_proto().SerializeToString() == unary(GELU_NODES).SerializeToString()

    def test_a_node_rule_may_edit_by_itself(self):
        @rewrite.node_rule("Sum")
        def two_operands(op, node):
            if len(node.inputs) == 2:
                node.set_operator("Add")
                return True

        counts = Counter()
        assert rewrite.apply(model := unary("s = Sum(x, x) y = Sum(s, s, s)"), [two_operands], counts=counts) == 1
        assert (op_types(model.graph), counts) == (["Add", "Sum"], {"two_operands": 1})

    def test_the_condition_sees_the_types_of_new_values(self):
        widen = Rule(lambda op, x: op.Abs(x), lambda op, x: op.Squeeze(op.Sqrt(op.Unsqueeze(x * x, [0])), [0]))
        deep = Rule(lambda op, x: op.Sqrt(x), lambda op, x: x**0.5, lambda x: x.rank == 3)
        assert "Pow" in op_types(rewritten(unary("y = Abs(x)"), widen, deep, count=2).graph)


class TestErrors:
    def test_a_cycle_is_named_and_changes_nothing(self):
        there = Rule(lambda op, x: op.Relu(x), lambda op, x: op.Max(x, 0), name="there")
        back = Rule(lambda op, x: op.Max(x, 0), lambda op, x: op.Relu(x), name="back")
        model = unary("n = Neg(x) m = Neg(n) y = Relu(m)")
        with pytest.raises(RewriteError, match='the rules "back", "there" rewrite each other'):
            rewrite.apply(model, [DOUBLE_NEGATION, there, back])
        assert len(model.graph.node) == 3

    @pytest.mark.parametrize("replacement", [lambda op, x: op.Relu(op.Relu(x)), lambda op, x: op.Relu(op.Abs(x))])
    def test_growth_without_end_is_named(self, replacement):
        with pytest.raises(RewriteError, match='the rule "grow" rewrites its own result'):
            rewrite.apply(unary("y = Relu(x)"), [Rule(lambda op, x: op.Relu(x), replacement, name="grow")])

    def test_a_node_rule_that_never_settles_is_named(self):
        with pytest.raises(RewriteError, match="restless"):
            rewrite.apply(unary("y = Relu(x)"), [rewrite.NodeRule("Relu", lambda op, node: True, name="restless")])

    def test_a_replacement_that_needs_a_later_opset_says_so(self):
        with pytest.raises(RewriteError, match=r'"erf_gelu" cannot replace node "last".*Gelu exists from opset 20'):
            rewrite.apply(unary(GELU_NODES, opset=17), [GELU])
        later = Rule(erf_gelu, lambda op, x: op.Gelu(x), opsets=range(20, 100))
        assert rewrite.apply(unary(GELU_NODES, opset=17), [later]) == 0

    @pytest.mark.parametrize(
        ("pattern", "replacement", "message"),
        [
            (lambda op, x: x, lambda op, x: x, "must return outputs of one operator"),
            (lambda op, x, y: -x, lambda op, x: x, "does not use y"),
            (lambda op, x: -x, lambda op, a, b: a, "takes a, b, but the pattern binds x"),
            (lambda op, x: -x if x > 0 else x, lambda op, x: x, "cannot branch"),
        ],
    )
    def test_functions_that_do_not_fit_are_refused_at_once(self, pattern, replacement, message):
        with pytest.raises(TypeError, match=message):
            Rule(pattern, replacement)

    @pytest.mark.parametrize(
        ("model", "node", "reason"),
        [
            (unary(GELU_NODES), "last", 'the rule "erf_gelu" matches at node "last" (Mul)'),
            (unary(GELU_NODES), "e", "it replaces Mul, not Erf"),
            (unary(GELU_NODES, root=np.float32(1.5)), "y", 'reads "root", which is 1.5, where 1.414'),
            (unary(GELU_NODES.replace("Erf", "Tanh")), "y", "(Tanh) makes, where Erf is wanted"),
            (unary(GELU_NODES, opset=17), "y", "Gelu exists from opset 20"),
        ],
    )
    def test_it_says_why_a_rule_does_not_match(self, model, node, reason):
        assert reason in rewrite.explain(model, GELU, node)
