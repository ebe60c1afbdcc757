import numpy as np
import onnx

from fastonnx import defs, editing
from fastonnx.inliner import inline_selected_functions
from support.oracle import node_cases, ours, run, theirs
from support.surgery import assert_equivalent, function, operators, parse


def inline_all(model):
    return inline_selected_functions(model, [], exclude=True, inline_schema_functions=True)


def test_operators_are_inlined_only_on_request_and_by_name():
    model = parse("g (float[2] x) => (float[2] y) { a = Softsign(x)  y = LeakyRelu(a) }")
    assert inline_selected_functions(model, [("", "Softsign")]) == model
    result = inline_selected_functions(model, [("ai.onnx", "Softsign")], inline_schema_functions=True)
    assert "Softsign" not in operators(result.graph)
    assert "LeakyRelu" in operators(result.graph)
    assert_equivalent(result, model)


def test_types_are_inferred_for_operators_inside_functions_and_subgraphs():
    model = parse(
        """g (float[2] x, bool c) => (float[2] y) { a = Neg(x)  y = If(c) <
            then_branch = p () => (float[2] t) { t = local.F(a) },
            else_branch = q () => (float[2] e) { e = Clip(a) }> }"""
        + function("F (v) => (w) { u = Abs(v)  k = Constant<value = float {1.75}>()  w = Clip(u, k) }")
    )
    result = inline_all(model)
    assert "Clip" not in {node.op_type for node in editing.walk_nodes(result.graph)}
    assert_equivalent(result, model)


def test_the_node_cases_of_function_operators_keep_their_results():
    compared = set()
    for case in node_cases():
        [node, *others] = case.model.graph.node
        if others or "expanded" in case.name or not defs.has(node.op_type, node.domain):
            continue
        schema = defs.get_schema(node.op_type, node.domain)
        if node.op_type in compared or not (schema.has_function or schema.has_context_dependent_function):
            continue
        result = inline_all(ours(case.model))
        if operators(result.graph) == [node.op_type] or node.op_type == "Bernoulli":
            continue
        onnx.checker.check_model(theirs(result))
        try:
            run(case.model, case.feeds)
        except Exception:  # ONNX Runtime lacks the newest opsets and some element types
            continue
        outputs = run(result, case.feeds)
        for output, expected in zip(outputs, case.outputs, strict=True):
            if not isinstance(expected, list):
                np.testing.assert_allclose(output, expected, rtol=case.rtol, atol=1e-5, err_msg=case.name)
        compared.add(node.op_type)
    assert len(compared) >= 20
