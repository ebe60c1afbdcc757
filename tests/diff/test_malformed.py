"""A damaged node of any operator is compared like any other, or its tensor or cycle is named."""

from itertools import pairwise

from fastonnx.diff import diff
from support.malformed import damaged_models, in_a_function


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
