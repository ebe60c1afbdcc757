"""The sections of the page, the address, the keyboard and narrow windows."""

import numpy as np
import pytest

from fastonnx import analysis, helper
from support.modeling import floats, model_of
from support.structures import stack

NAMES = "#nodes td:first-child"

# The lowest contrast between a text and the colour behind it, by the formula of WCAG 2.
CONTRAST = """((selector, backOf) => {
    const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
    const luminance = (colour) => {
        pixel.fillStyle = colour;
        pixel.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255).map(
            (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const ratios = [...document.querySelectorAll(selector)].map((text) => {
        const ink = getComputedStyle(text)[text instanceof SVGElement ? "fill" : "color"];
        return luminance(ink) / luminance(backOf(text));
    });
    return ratios.length && Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
})"""


def network():
    return model_of(
        """g (float[b, 3, h, h] x) => (float[?, ?, ?, ?] y) {
            ["/stem/conv/Conv"] a = Conv<strides = [2, 2]>(x, first)
            ["/stem/Relu"] c = Relu(a)
            ["/head/only/child/wide/Conv"] d = Conv(c, second)
            ["/head/only/child/narrow/Conv"] e = Conv(d, third)
            ["/head/Relu"] y = Relu(e)
        }""",
        first=floats(8, 3, 5, 5),
        second=floats(64, 8, 1, 1),
        third=floats(4, 64, 1, 1),
    )


def test_one_click_passes_modules_with_one_child_and_tiles_are_in_proportion_and_lead_to_the_panel(show):
    page = show(network())
    page.click("#weight-map .tile", "head")
    tiles = "[...document.querySelectorAll('#weight-map .tile')]"
    wide, narrow = page.evaluate(f"{tiles}.map((tile) => tile.offsetWidth * tile.offsetHeight)")
    assert wide / narrow == pytest.approx(512 / 256, rel=0.02)
    page.click("#weight-map .tile", "narrow")
    assert page.texts("#panel h2 + p") == ["/head/only/child/narrow/Conv"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("colour", ["work", "compute"])
def test_labels_have_a_contrast_of_four_and_a_half(show, scheme, colour):
    page = show(stack(3), scheme=scheme, fragment=f"#colour={colour}")
    for selector, back in [
        (".tile span", "getComputedStyle(text.parentElement).backgroundColor"),
        (".box text:not(.times)", "getComputedStyle(text.parentElement.querySelector('.face')).fill"),
        (".box .times", "getComputedStyle(text.previousSibling).fill"),
    ]:
        assert page.evaluate(f"{CONTRAST}('{selector}', (text) => {back})") >= 4.5, selector


def test_regions_the_plan_and_the_peak_name_their_nodes(show):
    page = show(network())
    page.click("#fusion .link", "Conv → Relu")
    assert page.texts(NAMES)[:2] == ["/stem/conv/Conv", "/stem/Relu"]
    page.click("#plan .link", "it has no weights")
    assert page.texts(NAMES) == ["/stem/Relu", "/head/Relu"]
    assert "/wide/Conv" in page.texts("#memory-detail")[0]


def test_a_filter_that_hides_matches_is_named_and_can_be_cleared(show):
    page = show(network())
    page.click("#operators .link", "Relu")
    page.type("#nodes input", "conv")
    assert page.texts("#hidden-matches")[0].startswith("The filter “Relu” hides 3 matching nodes.")
    page.click("#hidden-matches .link")
    assert (len(page.texts(NAMES)), page.texts("#hidden-matches:not([hidden])")) == (3, [])


def test_ten_thousand_nodes_can_be_paged_searched_and_sorted_with_few_elements(show):
    model = model_of("g (float[n, 4] v0) => () {}", w=floats(4, 4))
    for index in range(10_000):
        operator, more = ("MatMul", ["w"]) if index == 7777 else ("Relu", [])
        name = f"/layer.{index // 2}/node{index}"
        model.graph.node.append(helper.make_node(operator, [f"v{index}", *more], [f"v{index + 1}"], name))
    page = show(model)
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    page.click("#nodes .pager .action", "Next")
    assert page.texts(NAMES)[0] == "/layer.12/node25"
    page.click("#nodes th button", "MACs")
    assert page.texts(NAMES)[0] == "/layer.3888/node7777"
    page.type("#nodes input", "RELU node777")
    assert page.texts("#nodes .toolbar output") == ["10 of 10,000 nodes"]


def test_findings_uncosted_nodes_and_odd_weights_are_shown(show):
    model = model_of("g (float[2] x) => () { a = Relu(missing) [odd] b = local.Op(x) }", w=np.float32([np.nan, 1]))
    page = show(model, weights=analysis.weight_stats(model))
    assert "missing" in page.texts("#findings .error")[0]
    assert page.texts("#weights td .warning") == ["1 NaN"]
    page.click("#uncosted")
    assert "no counting rule" in page.texts("#nodes tbody")[0]


def test_back_undoes_a_step_and_keeps_the_settings_and_reloading_keeps_everything(show):
    page = show(stack(4), scheme="dark")
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    everything = "#crumbs, .box, #macs strong, #panel h2 + p, #modules h2"
    assert page.evaluate(brightness) < 50
    page.click("#weight-map .tile", "layers")
    page.click(".box.stack")
    page.type("#dims input", "7")
    page.click("#theme")
    seen = page.texts(everything)
    page.reload()
    assert (page.texts(everything), page.evaluate(brightness) > 200) == (seen, True)
    page.back()
    assert (page.texts(".box.open"), page.evaluate("document.querySelector('#dims input').value")) == ([], "7")
    page.back()
    assert (page.texts("#modules h2 .link"), page.evaluate(brightness) > 200) == ([], True)


def test_tiles_and_the_chart_take_focus_and_focus_follows_each_jump(show):
    page = show(network(), width=390)
    page.click("nav a", "Modules")
    page.press("Tab")
    assert page.evaluate("document.activeElement.matches('.tile')")
    page.click("nav a", "Memory")
    page.press("Tab", "Home", "ArrowRight", "Enter")
    assert (page.focused(), page.texts("#panel h2 + p")) == ("Details", ["/stem/Relu"])
    page.press("Escape")
    assert page.evaluate("document.activeElement.id") == "memory-chart"
    page.click("nav a", "Nodes")
    for _ in range(12):
        page.press("Shift+Tab")
        hidden = "document.querySelector('.bar').getBoundingClientRect().bottom"
        assert page.evaluate(f"document.activeElement.getBoundingClientRect().top >= {hidden}"), page.focused()


@pytest.mark.parametrize("width", [390, 800, 1100])
def test_no_name_or_shape_is_clipped_in_a_narrow_window(show, width):
    model = stack(2)
    model.graph.node[0].name = "/a_module_with_a_very_long_name" * 3 + "/" + "x" * 90
    page = show(model, weights=analysis.weight_stats(model), width=width, fragment="#chosen=n0")
    clipped = """[...document.querySelectorAll("td, th, .name, nav a, #panel")].filter((each) =>
        each.getBoundingClientRect().right > innerWidth || each.scrollWidth > each.clientWidth + 1
    ).map((each) => each.textContent)"""
    assert page.evaluate(clipped) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_an_empty_model_has_a_page(show):
    assert show(helper.make_model(helper.make_graph([], "empty", [], []))).texts(".card strong")[0] == "0"
