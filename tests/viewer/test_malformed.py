from itertools import islice

from fastonnx import analysis, viewer
from support.malformed import damaged_models, in_a_function


def test_a_model_with_a_damaged_node_has_a_page_and_can_be_cut():
    for number, model in enumerate(islice(damaged_models(rounds=1), 0, None, 40)):
        model = in_a_function(model) if number % 3 == 0 else model
        assert "</html>" in viewer.html_report(model)
        assert all(cut.values for cut in analysis.cuts(model))
