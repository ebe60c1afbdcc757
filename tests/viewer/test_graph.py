"""The graph, the panel and the search, in headless Chromium."""

import time
from xml.etree import ElementTree

import pytest

from fastonnx import analysis, helper
from support.modeling import floats, model_of
from support.structures import looping, stack, tangle

TITLES = ".box:not(.end) .title"
HOSTILE = '</script><img src=x onerror="window.run=1"><!--{{ 7*7 }}${window.run=1}'

# Pairs of boxes that overlap, and boxes that a line passes through.
COLLISIONS = """(() => {
    const boxes = [...document.querySelectorAll(".box:not(.open)")].map((each) => each.box);
    const holds = (b, x, y) => x > b.x + 1 && x < b.x + b.width - 1 && y > b.y + 1 && y < b.y + b.height - 1;
    const after = (a, b) => a.x >= b.x + b.width || a.y >= b.y + b.height;
    const apart = (a, b) => after(a, b) || after(b, a);
    const found = boxes.flatMap((a, at) => boxes.slice(0, at).filter((b) => !apart(a, b)).map((b) => a.key + b.key));
    for (const line of document.querySelectorAll(".net .line")) {
        for (let along = 0, length = line.getTotalLength(); along < length; along += 9) {
            const { x, y } = line.getPointAtLength(along);
            found.push(...boxes.filter((box) => holds(box, x, y)).map((box) => box.key));
        }
    }
    return found;
})()"""
LINES = """[...document.querySelectorAll(".net")].flatMap(
    ({ net }) => net.targets.map((target) => `${net.source.title} > ${target.title}`)).sort()"""


def test_it_opens_on_the_top_modules_with_the_layers_drawn_once(show):
    page = show(stack(30))
    assert page.texts(TITLES) == ["embed", "layers.0\N{EN DASH}29", "head"]
    assert page.texts(".times") == ["\N{MULTIPLICATION SIGN} 30"]
    assert "batch \N{MULTIPLICATION SIGN} length \N{MULTIPLICATION SIGN} 16" in page.texts(".net .label")


def test_a_layer_opens_in_place_for_all_with_its_residual_and_without_its_constants(show):
    page = show(stack(5))
    page.click(".box.stack")
    assert page.evaluate(LINES) == [
        *("Add > head", "Mul > Reshape", "Reshape > Add", "Unsqueeze > Mul", "embed > Add", "embed > mlp"),
        *("head > y", "ids > embed", "mask > Unsqueeze", "mlp > Mul"),
    ]
    page.click("#all")
    assert {"Constant", "Shape"} < set(page.texts(TITLES))
    page.click(".box.open")
    assert len(page.texts(".box.stack")) == 1


def test_a_module_opens_as_its_own_view_with_where_its_values_come_from(show):
    page = show(stack(5))
    page.click(".box.stack")
    page.click(".box.block", "mlp")
    page.click("#panel .action", "Open as its own view")
    assert page.evaluate(LINES) == ["Relu > down", "down > to Mul", "from embed > up", "up > Relu"]
    page.click("#crumbs .link", "model")
    assert page.texts(TITLES)[0] == "embed"


def modules_that_feed_each_other():
    return model_of(
        """g (float[2] x) => (float[2] y) {
            ["/a/1"] p = Relu(x) ["/a/2"] q = Neg(p) ["/b/1"] r = Tanh(q) ["/b/2"] s = Abs(r)
            ["/a/3"] t = Add(s, q) ["/c/1"] u = Exp(t) ["/c/2"] y = Add(u, p)
        }"""
    )


@pytest.mark.parametrize("model", [tangle(40, 1), tangle(300, 2, reach=20), looping(), modules_that_feed_each_other()])
def test_no_boxes_overlap_and_no_line_passes_through_one(show, model):
    page = show(model)
    for _ in range(3):
        assert page.texts(".net")
        assert page.evaluate(COLLISIONS) == []
        if not page.texts(".box.block"):
            break
        page.click(".box.block")


def test_a_loop_is_joined_to_what_it_is_given_and_what_its_branches_read(show):
    page = show(looping())
    page.type("#search", "Abs")
    page.press("Enter")
    assert {"x > Add", "Add > Abs", "Abs > If", "If > Loop", "Loop > NonZero"} <= set(page.evaluate(LINES))


def test_no_view_has_more_than_a_few_hundred_boxes(show):
    everything = ".".join(map(str, range(400)))
    page = show(tangle(3000), fragment=f"#open={everything}&all=1")
    assert 3 < len(page.texts(".box")) < 350
    page.type("#search", "v2999")
    page.press("Enter")
    assert len(page.texts(".box")) < 350
    assert len(page.texts(".box.node[aria-current]")) == 1


def test_search_reveals_a_weight_at_its_node_in_a_later_layer(show):
    model = stack(6)
    page = show(model, weights=analysis.weight_stats(model))
    page.type("#search", "LAYERS.3.down")
    page.press("Enter")
    assert page.texts(".box[aria-current] .title") == ["down"]
    assert page.texts(".box.open .detail")[0] == "4 of 6"
    assert page.texts("#panel h2") == ["Weight"]
    assert "mean" in page.texts("#panel")[0]
    page.click("#panel .link", "/layers.3/mlp/down/MatMul")
    assert "float[batch, length, 32]float[1, 128, 32]" in page.texts("#panel")[0]
    page.click("#panel .chip", "Relu")
    assert page.texts("#panel h2 + p") == ["/layers.3/mlp/Relu"]


def test_the_panel_has_attributes_and_the_checkers_problems_colour_the_graph(show):
    page = show(model_of("g (float[2] x) => (float[2] y) { a = Elu<alpha = 0.5>(x) [bad] y = Add(a, missing) }"))
    page.click(".box", "Elu")
    assert page.texts("#panel dd")[0] == "0.5"
    page = show(model_of("g (float[2] x) => () { a = Elu(x) y = Add(a, missing) }"), fragment="#colour=problems")
    assert page.texts(".box.error .title") == ["Add"]
    page.click(".box.error")
    assert "missing" in page.texts("#panel .notice.error")[0]


def test_colour_follows_compute(show):
    page = show(stack(6), fragment="#colour=compute")
    heats = page.evaluate("[...document.querySelectorAll('.box.heat')].map((e) => +e.style.getPropertyValue('--heat'))")
    assert heats == [0, 1, pytest.approx((640 / (6 * 1024)) ** 0.5, abs=0.01)]


def test_the_graph_is_used_by_keyboard_alone(show):
    page = show(stack(4))
    page.evaluate("document.querySelector('#save').focus()")
    page.press("Tab", "ArrowDown", "ArrowDown")
    assert page.focused().startswith("layers.0")
    page.press("Enter", "ArrowRight", "ArrowRight")
    inside = page.focused()
    assert inside.startswith(("mlp", "Unsqueeze"))
    page.press("Backspace")
    assert page.focused().startswith("layers.0\N{EN DASH}3")
    page.press("Shift+Enter")
    assert page.texts("#crumbs .here") == ["layers.0"]
    assert page.evaluate("document.activeElement.matches('.box')")


def test_it_zooms_and_pans(show):
    page = show(tangle(40))
    width = "document.querySelector('.drawing').getBoundingClientRect().width"
    before = page.evaluate(width)
    page.click("#zoom-in")
    assert page.evaluate(width) == pytest.approx(1.25 * before, rel=0.01)
    top = page.evaluate("stage.scrollTop")
    for kind, y in (("mousePressed", 600), ("mouseMoved", 560), ("mouseMoved", 500), ("mouseReleased", 500)):
        page.send("Input.dispatchMouseEvent", type=kind, x=480, y=y, button="left", buttons=1, clickCount=1)
    assert page.evaluate("stage.scrollTop") == pytest.approx(top + 100, abs=1)
    assert page.texts(".box[aria-current]") == []
    page.click("#fit")
    assert page.evaluate("stage.scrollHeight - stage.clientHeight") == 0


def test_names_from_the_model_stay_text_in_the_page_and_in_the_saved_drawing(show, tmp_path):
    model = model_of("g (float[n, 4] x) => () { y = MatMul(x, w) z = Relu(y) }", w=floats(4, 4))
    product, other = model.graph.node
    model.graph.name = model.producer_name = other.name = other.op_type = other.domain = HOSTILE
    other.attribute.append(helper.make_attribute(HOSTILE, HOSTILE))
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = HOSTILE
    model.graph.input[0].name = product.input[0] = "<script>run=1</script>&\ufffe"
    product.name = "__proto__/constructor/\u202e\x1b/MatMul"
    model.graph.initializer[0].name = product.input[1] = "bad bytes"
    model.ParseFromString(model.SerializeToString().replace(b"bad bytes", b"bad \xff\xfe\xfd\xfc\xfb"))
    page = show(model, weights=analysis.weight_stats(model))
    assert page.texts("h1") == page.texts("#dims .name") == [HOSTILE]
    assert page.texts("#nodes td:first-child") == ["__proto__/constructor/\\u202e\\x1b/MatMul", HOSTILE]
    page.type("#dims input", "3")
    assert page.texts("#macs strong") == ["48"]
    page.type("#search", "onerror")
    page.press("ArrowDown", "Enter")
    assert HOSTILE in page.texts("#panel")[0]
    assert page.evaluate("[document.images.length, document.scripts.length, 'run' in window]") == [0, 2, False]

    page.send("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    page.click("#save")
    deadline = time.monotonic() + 60
    while not list(tmp_path.glob("*.svg")) and time.monotonic() < deadline:
        page.settle()
    (saved,) = tmp_path.glob("*.svg")
    elements = list(ElementTree.parse(saved).iter())
    assert {each.tag.partition("}")[2] for each in elements} == {"svg", "g", "rect", "path", "text"}
    assert "<script>run=1</script>&\\ufffe" in [each.text for each in elements]
    assert all(each.get("fill", "").startswith("rgb(") for each in elements if each.tag.endswith("text"))


@pytest.mark.parametrize(
    "fragment", ["#at=9e9&open=x.99&chosen=n-1&map=__proto__&filter=block.length", "#chosen=length"]
)
def test_an_address_that_is_of_no_view_gives_the_first(show, fragment):
    assert show(stack(2), fragment=fragment).texts(TITLES)[0] == "embed"


def test_a_problem_in_a_subgraph_or_a_function_is_at_its_own_node(show):
    model = model_of(
        """g (bool c, float[2] x) => () {
            y = If(c) <then_branch = t () => (float[2] a) { a = Relu(x) },
                       else_branch = e () => (float[2] b) { n = Neg(x) b = Abs<odd = 1>(n) }>
            z = local.F(y)
        }
        <domain: "local", opset_import: ["" : 21]> F (p) => (r) { q = Exp(p) r = Tanh<odd = 1>(q) }"""
    )
    page = show(model, fragment="#colour=problems&open=1.2.3.4")
    assert sorted(page.texts(".box.error .title")) == ["Abs", "Tanh"]


def test_the_main_path_is_straight_and_the_residual_goes_round_it(show):
    page = show(stack(5))
    page.click(".box.stack")
    middles = "[...document.querySelectorAll('.box')].map(({ box }) => [box.title, Math.round(box.x + box.width / 2)])"
    places = dict(page.evaluate(middles))
    assert len({places[title] for title in ("ids", "embed", "mlp", "Mul", "Reshape", "Add", "head", "y")}) == 1


def test_an_open_repeat_keeps_the_line_from_a_move_that_only_its_last_member_has(show):
    model = stack(4)
    head = model.graph.node[-1]
    move = helper.make_node("Transpose", head.input[:1], ["moved"], "/layers.3/Transpose", perm=[0, 1, 2])
    head.input[0] = "moved"
    model.graph.node.insert(len(model.graph.node) - 1, move)
    page = show(model)
    page.click(".box.stack")
    assert page.texts(".box.open .times") == ["\N{MULTIPLICATION SIGN} 4"]
    assert "Add > head" in page.evaluate(LINES)
