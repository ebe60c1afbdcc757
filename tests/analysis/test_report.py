"""The report, in headless Chromium."""

import numpy as np
import pytest

from fastonnx import analysis, helper
from support.browser import CHROMIUM, Browser
from support.modeling import floats, model_of

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")

NAMES = "#nodes .rows .tail"
HOSTILE = '</script><img src=x onerror="window.run=1"><!--{{ 7*7 }}${window.run=1}'


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's report. Afterwards, the page must have logged nothing and fetched nothing."""
    path = tmp_path / "report.html"

    def show(model, dims=None, *, scheme="light", **options):
        path.write_text(analysis.html_report(model, dims, **options), encoding="utf-8")
        browser.open(path, scheme=scheme)
        return browser

    yield show
    browser.settle()
    assert browser.heard("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")} <= {
        path.as_uri(),
        "data:,",
    }


def network():
    return model_of(
        """g (float[b, 3, h, h] x) => (float[?, ?, ?, ?] y) {
            ["/stem/conv/Conv"] a = Conv<strides = [2, 2]>(x, first)
            ["/stem/Relu"] c = Relu(a)
            ["/head/wide/Conv"] d = Conv(c, second)
            ["/head/narrow/Conv"] y = Conv(d, third)
        }""",
        first=floats(8, 3, 5, 5),
        second=floats(64, 8, 1, 1),
        third=floats(4, 64, 1, 1),
    )


def test_the_figures_follow_the_dimensions_and_stay_exact_past_2_to_the_53(show):
    page = show(network(), {"b": 2, "h": 31})
    for height in (31, 1_000_000_007):
        if height != 31:
            page.type("#dims input", f"{height:,}", index=1)
        costs = analysis.profile(network(), {"b": 2, "h": height})
        traffic = costs.bytes_read + costs.bytes_written
        expected = (costs.parameters, costs.macs, costs.flops, traffic, costs.peak_activation_bytes)
        assert page.texts(".card strong + .exact") == [f"{figure:,}" for figure in expected]
        assert page.texts("#nodes .rows .name:not(.tail)")[0] == str(costs.nodes[0].outputs[0])
    assert costs.macs > 2**64


def test_sizes_that_are_no_numbers_or_cannot_run_are_pointed_out(show):
    page = show(network())
    before = page.texts("#macs")
    page.type("#dims input", "1e3")
    assert (page.texts("#macs"), len(page.texts("[aria-invalid=true]"))) == (before, 1)
    assert page.texts("#impossible:not([hidden])") == []
    page.type("#dims input", "1", index=1)
    assert "cannot run" in page.texts("#impossible:not([hidden])")[0]


def test_the_treemaps_tiles_are_in_proportion_and_lead_to_their_nodes(show):
    page = show(network())
    page.click("#weight-map .tile", "head")
    tiles = "[...document.querySelectorAll('#weight-map .tile')]"
    wide, narrow = page.evaluate(f"{tiles}.map((tile) => tile.offsetWidth * tile.offsetHeight)")
    assert wide / narrow == pytest.approx(512 / 256, rel=0.02)
    page.click("#weight-map .tile", "narrow")
    page.click("#weight-map .tile")
    assert page.texts(NAMES) == ["/head/narrow/Conv"]
    page.click("#selection")
    assert len(page.texts(NAMES)) == 4


def test_regions_the_plan_and_the_peak_name_their_nodes(show):
    page = show(network())
    page.click("#fusion .link", "Conv → Relu")
    assert page.texts(NAMES) == ["/stem/conv/Conv", "/stem/Relu"]
    page.click("#plan .link", "it has no weights")
    assert page.texts(NAMES) == ["/stem/Relu"]
    assert "/head/wide/Conv" in page.texts("#memory-detail")[0]


def test_ten_thousand_nodes_can_be_scrolled_searched_and_sorted_with_few_elements(show):
    model = model_of("g (float[n, 4] v0) => () {}", w=floats(4, 4))
    for index in range(10_000):
        operator, more = ("MatMul", ["w"]) if index == 7777 else ("Relu", [])
        name = f"/layer.{index // 2}/node{index}"
        model.graph.node.append(helper.make_node(operator, [f"v{index}", *more], [f"v{index + 1}"], name))
    page = show(model)
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    page.evaluate("document.querySelector('#nodes .grid').scrollTop = 1e9")
    page.settle()
    assert page.texts(NAMES)[-1] == "/layer.4999/node9999"
    page.click("#nodes .head button", "MACs")
    assert page.texts(NAMES)[0] == "/layer.3888/node7777"
    page.type("#nodes input", "RELU node777")
    assert page.texts("#nodes output") == ["10 of 10,000 nodes"]


def test_findings_uncosted_nodes_and_odd_weights_are_shown(show):
    model = model_of("g (float[2] x) => () { a = Relu(missing) [odd] b = local.Op(x) }", w=np.float32([np.nan, 1]))
    page = show(model, weights=analysis.weight_stats(model))
    assert "missing" in page.texts("#findings .error")[0]
    assert page.texts("#weights .rows .warning") == ["1 NaN"]
    page.click("#uncosted")
    assert "no counting rule" in page.texts("#nodes .rows")[0]


def test_names_from_the_model_stay_text(show):
    model = model_of("g (float[n, 4] x) => () { y = MatMul(x, w) z = Relu(y) }", w=floats(4, 4))
    product, other = model.graph.node
    model.graph.name = model.producer_name = other.name = other.op_type = other.domain = HOSTILE
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = HOSTILE
    model.graph.input[0].name = product.input[0] = HOSTILE
    product.name = "__proto__/constructor/\u202e\x1b"
    model.graph.initializer[0].name = product.input[1] = "bad bytes"
    model.ParseFromString(model.SerializeToString().replace(b"bad bytes", b"bad \xff\xfe\xfd\xfc\xfb"))
    page = show(model, weights=analysis.weight_stats(model))
    assert page.texts("h1") == page.texts("#dims .name") == [HOSTILE]
    assert page.texts(NAMES) == ["__proto__/constructor/\\u202e\\x1b", HOSTILE]
    page.type("#dims input", "3")
    assert page.texts("#macs .exact") == ["48"]
    assert page.evaluate("[document.images.length, document.scripts.length, 'run' in window]") == [0, 2, False]


def test_the_page_follows_the_systems_theme_until_it_is_switched(show):
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    page = show(helper.make_model(helper.make_graph([], "empty", [], [])), scheme="dark")
    assert page.evaluate(brightness) < 50
    page.click("#theme")
    assert page.evaluate(brightness) > 200
