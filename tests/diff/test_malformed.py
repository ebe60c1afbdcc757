"""A damaged node of any operator is compared like any other, or its tensor or cycle is named."""

from itertools import pairwise

import pytest

from fastonnx.diff import diff
from support.malformed import damaged_models, in_a_function
from support.modeling import model_of


def test_damaged_nodes_equal_themselves_and_are_listed_against_others():
    differing, refusals = 0, []
    for number, (a, b) in enumerate(pairwise(damaged_models(rounds=1))):
        if number % 4 == 0:
            a, b = in_a_function(a), in_a_function(b)
        try:
            assert diff(a, a).equal
            differing += not diff(a, b).equal
        except ValueError as error:
            refusals.append(str(error))
    assert differing > 400
    assert all("cannot be read" in text or "cycle through node" in text for text in refusals)


def test_an_unreadable_tensor_in_an_attribute_is_blamed_on_its_node():
    model = model_of("g (int64[1] x) => (y) { [fill] y = ConstantOfShape <value = float[1] {1}> (x) }")
    model.graph.node[0].attribute[0].t.dims[0] = 7
    with pytest.raises(ValueError, match=r'model a: node "fill" \(ConstantOfShape\): "value" cannot be read'):
        diff(model, model)
