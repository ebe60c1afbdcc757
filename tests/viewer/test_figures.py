"""What the page says of costs and sizes."""

import numpy as np
import pytest

from fastonnx import analysis, viewer
from support.modeling import floats, model_of
from support.structures import looping

IMPOSSIBLE = "#impossible:not([hidden])"


def network():
    return model_of(
        """g (float[b, 3, h, h] x) => (float[?, ?, ?, ?] y) {
            ["/stem/Conv"] a = Conv<strides = [2, 2]>(x, first)
            ["/head/Conv"] y = Conv(a, second)
        }""",
        first=floats(64, 3, 5, 5),
        second=floats(64, 64, 1, 1),
    )


def with_positions(count):
    return model_of(
        """g (float[n, 4] x) => (float[n, 4] y) {
            length = Shape<end = 1>(x)
            rows = Slice(table, zero, length)
            [place] y = Add(x, rows)
        }""",
        table=floats(count, 4),
        zero=np.int64([0]),
    )


def test_the_analysis_package_gives_the_same_report():
    assert analysis.html_report is viewer.html_report


def test_the_figures_follow_the_dimensions_and_stay_exact_past_2_to_the_53(show):
    page = show(network(), {"b": 2, "h": 31})
    for height in (31, 1_000_000_007):
        page.type("#dims input", f"{height:,}", index=1)
        costs = analysis.profile(network(), {"b": 2, "h": height})
        traffic = costs.bytes_read + costs.bytes_written
        expected = (costs.parameters, costs.macs, costs.flops, traffic, costs.peak_activation_bytes)
        assert page.texts(".card .exact") == [f"{figure:,}" for figure in expected]
        assert page.texts("#nodes td:nth-child(3)")[0] == str(costs.nodes[0].outputs[0])
    assert costs.macs > 2**64


def test_what_is_no_whole_number_gets_a_message_and_no_figures(show):
    page = show(network())
    for text in ("8k", "1e3", "1.5", "-2", "1,5"):
        page.type("#dims input", text[0])
        page.send("Input.insertText", text=text[1:])
        assert f"“{text}” is not a size for b" in page.texts("#mistyped:not([hidden])")[0]
        assert page.texts(".card strong")[1:] == ["?"] * 4
    page.type("#dims input", "8")
    assert page.texts("#mistyped:not([hidden])") == []


@pytest.mark.parametrize(
    ("model", "fits", "fails", "node"),
    [
        (with_positions(512), "512", "1000", '"place" (Add)'),
        (model_of("g (float[n] x) => () { [r] y = Reshape(x, s) }", s=np.int64([-1, 8])), "16", "17", '"r" (Reshape)'),
        (model_of("g (float[n, n] x) => () { [p] y = MatMul(x, w) }", w=floats(5, 2)), "5", "6", '"p" (MatMul)'),
        (model_of("g (float[1, 1, n] x) => () { [c] y = Conv(x, w) }", w=floats(1, 1, 9)), "9", "2", '"c" (Conv)'),
    ],
)
def test_the_node_that_fails_at_a_size_is_named(show, model, fits, fails, node):
    page = show(model)
    page.type("#dims input", fits)
    assert page.texts(IMPOSSIBLE) == []
    page.type("#dims input", fails)
    assert node in page.texts(IMPOSSIBLE)[0]
    assert page.texts("#flops .doubt") == ["of no real run"]
    assert "valid" not in page.texts("#verdict")[0]


def test_example_sizes_fit_the_model(show):
    model = with_positions(20)
    model.graph.input[0].type.tensor_type.shape.dim.insert(0, model.graph.input[0].type.tensor_type.shape.dim[1])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    model.graph.node[0].attribute[0].i = 2
    model.graph.node[0].attribute.add(name="start", i=1, type=2)
    del model.graph.output[:]
    page = show(model)
    assert (page.evaluate("document.querySelector('#dims input').value"), page.texts(IMPOSSIBLE)) == ("16", [])


def test_a_size_that_is_tied_to_others_follows_them(show):
    text = "g (float[1, new] x, float[1, past] p, float[1, all] m) => () { a = Concat<axis = 1>(p, x) y = Add(a, m) }"
    page = show(model_of(text))
    page.type("#dims input", "5")
    assert page.evaluate("[...document.querySelectorAll('#dims input')].map((e) => e.value)") == ["5", "128", "133"]


def test_a_figure_that_rests_on_a_guess_is_marked_until_the_size_is_given(show):
    page = show(looping())
    assert "the trips of node" in page.texts("#computed:not([hidden]) .guess .origin")[1]
    assert (page.texts("#flops .doubt"), page.texts("#parameters .doubt")) == (["rests on a guess"], [""])
    assert any(text.startswith("~") for text in page.texts("#operators td"))
    for index in range(2):
        page.type("#computed input", "3", index=index)
    assert (page.texts("#flops .doubt"), page.texts("#flops .qualifier")) == ([""], ["at most"])


def test_a_measured_size_is_a_guess_again_for_other_inputs(show):
    page = show(looping(), dict.fromkeys(analysis.profile(looping()).dimensions, 4))
    assert page.texts(".guess") == []
    page.type("#dims input", "9")
    assert len(page.texts(".guess")) == 2


def test_what_is_unknown_is_never_zero_and_only_what_lacks_something_is_a_lower_bound(show):
    page = show(model_of("g (string[?] x) => (string[?] y) { y = Identity(x) }"))
    assert page.texts(".card strong") == ["0", "0", "0", "?", "?"]
    assert page.texts("#nodes td")[-2:] == ["?", "?"]
    page = show(model_of("g (string[?] x) => () { y = Cast<to = 1>(x) z = Relu(y) }"))
    assert page.texts(".card .qualifier") == ["", "", "", "at least", "at least"]
    assert page.texts("#flops strong") == ["1"]


def test_a_peak_formula_that_is_only_a_ceiling_says_so(show, monkeypatch):
    assert not show(network()).texts("#peak summary")[0].startswith("at most")
    monkeypatch.setattr("fastonnx.analysis._memory.MAX_PEAK_FORMULAS", 0)
    assert show(network()).texts("#peak summary")[0].startswith("at most")


def test_a_branch_that_these_sizes_avoid_is_not_said_to_fail(show):
    text = """g (float[1, 1, n] x) => () {
        n = Size(x)
        long = Greater(n, nine)
        y = If(long) <then_branch = t () => (float[1, 1, ?] a) { a = Conv(x, w) },
                      else_branch = e () => (float[1, 1, ?] b) { b = Relu(x) }>
    }"""
    page = show(model_of(text, w=floats(1, 1, 9), nine=np.int64(9)))
    page.type("#dims input", "2")
    assert page.texts(IMPOSSIBLE) == []
