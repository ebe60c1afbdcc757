"""A model with a damaged node of any operator still gets every figure that can be counted."""

import pytest

from fastonnx import AttributeProto, analysis, helper
from fastonnx.analysis._costs import _SPECIAL_RULES
from fastonnx.analysis._products import PRODUCT_RULES
from fastonnx.graph import Model
from support.malformed import damaged_models, in_a_function


def analyse(message):
    model = Model(message)
    costs = analysis.profile(model)
    analysis.regions_of(costs.trace.executions)
    analysis.summarize(model)
    assert sorted(analysis.outline(costs).rows()) == list(range(len(costs.nodes)))
    return costs


def test_a_damaged_node_is_costed_or_listed():
    listed = 0
    for number, model in enumerate(damaged_models(rounds=1)):
        costs = analyse(in_a_function(model) if number % 4 == 0 else model)
        for node in costs.nodes:
            assert (node in costs.uncosted) or None not in (node.macs, node.flops, node.bytes_read, node.bytes_written)
        listed += bool(costs.uncosted)
    assert listed > 100


_READ_BY_RULES = (
    *("K", "N", "activation", "axis", "bits", "coefficients", "equation", "gather_axis", "intercepts", "k"),
    *("kernel_shape", "mode", "num_heads", "q_num_heads", "qkv_hidden_sizes", "reduction", "size", "transB"),
)
_DOMAINS = {"": 23, "com.microsoft": 1, "ai.onnx.ml": 3}


@pytest.mark.parametrize(
    "odd",
    [0, -3, 2**62, 0.5, "odd", [0.5], [-1], ["odd"], helper.make_tensor("t", 1, [], [1]), AttributeProto()],
)
def test_no_counting_rule_trusts_an_attribute_or_a_rank(odd):
    attributes = [
        AttributeProto(name=name) if isinstance(odd, AttributeProto) else helper.make_attribute(name, odd)
        for name in _READ_BY_RULES
    ]
    values = [helper.make_tensor_value_info(f"rank{rank}", 1, [2, "n", 3, 4][:rank]) for rank in (0, 3)]
    nodes, results = [], []
    for name in (*PRODUCT_RULES, *_SPECIAL_RULES, "MaxPool", "GatherBlockQuantized", "DequantizePacked"):
        for value in values:
            for count in (0, 9):
                results.append(helper.make_value_info(f"y{len(nodes)}", value.type))
                domain, _, op_type = name.rpartition(".")
                nodes.append(helper.make_node(op_type, [value.name] * count, [results[-1].name], domain=domain))
                nodes[-1].attribute.extend(attributes)
    graph = helper.make_graph(nodes, "g", values, results)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(*each) for each in _DOMAINS.items()])
    assert len(analyse(model).nodes) == len(nodes)
