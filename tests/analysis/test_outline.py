import pytest

from fastonnx import analysis, helper
from fastonnx._limits import MAX_BLOCK_PARTS
from support.modeling import floats, model_of
from support.structures import looping, stack, tangle


def outlined(model):
    costs = analysis.profile(model)
    root = analysis.outline(costs)
    assert sorted(root.rows()) == list(range(len(costs.nodes)))
    return root


def walk(block):
    yield block
    for inner in block.blocks:
        yield from walk(inner)


def repeats(model):
    return [len(block.parts) for block in walk(outlined(model)) if block.kind == "repeat"]


def chain(*nodes):
    model = model_of("g (float[4, 4] v0) => () {}", w=floats(4, 4))
    for index, (name, op_type) in enumerate(nodes):
        inputs = [f"v{index}", *(["w"] if op_type == "MatMul" else [])]
        model.graph.node.append(helper.make_node(op_type, inputs, [f"v{index + 1}"], name))
    return model


def test_layers_are_one_repeat_although_the_first_computes_what_all_share():
    root = outlined(stack(6))
    assert [block.name for block in root.blocks] == ["embed", "layers.0-5", "head"]
    assert [block.name for block in root.blocks[1].parts] == [f"layers.{index}" for index in range(6)]


def test_repeats_are_found_without_names_and_end_where_the_graph_is_narrow():
    model = stack(6, named=False)
    (repeat,) = outlined(model).blocks
    names = [node.name for node in analysis.profile(model).nodes]
    assert [{names[row].split("/")[1] for row in each.rows()} for each in repeat.parts] == [
        {f"layers.{index}"} for index in range(6)
    ]


@pytest.mark.parametrize("named", [True, False])
def test_a_layer_with_another_operator_is_not_folded_in(named):
    assert repeats(stack(8, named=named, odd=3)) == [3, 4]


def test_layers_of_the_same_operators_that_are_wired_otherwise_are_not_folded_in():
    model = stack(7)
    mask = next(node for node in model.graph.node if node.name == "/layers.3/Mul")
    mask.input[1] = mask.input[0]
    mask.input[0] = "/layers.3/mlp/Relu_out"
    assert repeats(model) == [3, 3]


def test_a_graph_without_names_or_repeats_is_divided_into_groups():
    blocks = list(walk(outlined(tangle(3000))))
    assert max(len(block.parts) for block in blocks) <= MAX_BLOCK_PARTS
    assert len(blocks) > 3000 / MAX_BLOCK_PARTS


def test_a_loop_and_the_branches_of_an_if_are_blocks():
    assert [block.name for block in walk(outlined(looping()))] == ["", "Loop", "If", "then_branch", "else_branch"]


def test_calls_of_a_function_are_modules_and_fold():
    model = model_of(
        """g (float[4] x) => (float[4] y) { [f0] a = local.F(x) [f1] b = local.F(a) [f2] y = local.F(b) }
        <domain: "local", opset_import: ["" : 21]> F (p) => (r) { q = Tanh(p) r = Add(p, q) }"""
    )
    assert [(block.name, len(block.parts)) for block in outlined(model).blocks] == [("f0-2", 3)]


def test_later_calls_of_a_shared_module_get_back_their_inner_modules():
    names = [(f"/cell/gate{call}/MatMul", "MatMul", f"/cell{call}/Relu", "Relu") for call in ("", "_1", "_2")]
    (repeat,) = outlined(chain(*[pair for each in names for pair in (each[:2], each[2:])])).blocks
    assert [[inner.name for inner in member.blocks] for member in repeat.parts] == [["gate"]] * 3


def test_modules_with_one_child_are_one_block():
    root = outlined(chain(("/a/b/c/Relu", "Relu"), ("/d/Tanh", "Tanh")))
    assert [block.name for block in root.blocks] == ["a/b/c", "d"]


def test_nameless_nodes_inside_a_module_join_it_and_those_between_modules_do_not():
    names = ["/a/b/first", "", "", "/a/c/second", "", "/d/third"]
    root = outlined(chain(*zip(names, ["Relu", "Neg", "Abs", "Tanh", "Exp", "Sin"], strict=True)))
    assert [(block.name, sorted(block.rows())) for block in root.blocks] == [("a", [0, 1, 2, 3]), ("d", [5])]
