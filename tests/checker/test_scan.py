from random import Random

import pytest

from fastonnx import ModelProto, checker, helper
from fastonnx.checker import ValidationError
from support.checking import errors_of, model_from, mutate

LAYER = """
    kN = Constant<value = float[2] {1, 2}>()
    yN = If(flag) <
        then_branch = yes () => (float[2] aN) <float[2] bN> { bN = LeakyRelu<alpha = 0.5>(x)  aN = Add(bN, kN) },
        else_branch = no () => (float[2] cN) <int64[1] axesN = {0}> {
            cN = If(flag) <
                then_branch = deep () => (float[2] dN) { dN = ReduceSum(x, axesN) },
                else_branch = deep () => (float[2] eN) { eN, "" = Dropout(x, "") }
            >
        }
    >
"""


def layers(*numbers):
    nodes = "".join(LAYER.replace("N", str(number)) for number in numbers)
    return model_from(f"g (bool flag, float[2] x) => (bool flag) {{ {nodes} }}")


def first_code(model):
    try:
        checker.check_model(model)
    except ValidationError as error:
        return error.code
    return None


def test_sound_twins_that_come_first_hide_no_fault():
    random, codes = Random(0), set()
    for _ in range(600):
        alone = layers(9)
        change = mutate(alone.graph.node[random.randrange(2)], random)
        behind = layers(1, 2)
        behind.graph.node.extend(alone.graph.node)
        expected = first_code(alone)
        codes.add(expected)
        assert first_code(behind) == expected, change
        assert first_code(ModelProto.FromString(behind.SerializeToString())) == expected, change
    assert len(codes) > 8


@pytest.mark.parametrize("name", ["x", "k9", "b9"])
def test_a_familiar_subgraph_may_not_write_a_value_twice(name):
    model = layers(1, 2, 9)
    branch = model.graph.node[-1].attribute[0].g
    branch.node[1].output[0] = branch.output[0].name = name
    assert first_code(model) == "not-ssa"


def test_the_values_of_a_familiar_subgraph_do_not_outlive_it():
    model = layers(1, 2, 9)
    model.graph.node.append(helper.make_node("Relu", ["b9"], ["leaked"]))
    assert first_code(model) == "input-not-defined"


def test_a_familiar_subgraph_may_not_pass_on_an_outer_value():
    model = layers(1, 2, 9)
    model.graph.node[-1].attribute[0].g.output[0].name = "x"
    assert first_code(model) == "graph-output-not-produced"


def test_nodes_too_long_for_a_form_are_each_checked():
    model = layers()
    wide = [helper.make_node("Concat", ["x"] * 5000, [name], axis=0) for name in "ab"]
    wide[1].attribute[0].name = "axes"
    model.graph.node.extend(wide)
    assert {problem.field for problem in errors_of(model)} == {"graph.node[1]"}


@pytest.mark.parametrize("text", [b"k9", b"b9", b"slope", b"third"])
def test_text_that_is_not_utf8_is_found_in_a_familiar_node(text):
    model = layers(1, 2, 9)
    model.graph.node[-2].name = "third"
    model.graph.node[-1].attribute[0].g.node[0].attribute[0].doc_string = "slope"
    broken = ModelProto.FromString(model.SerializeToString().replace(text, b"\xff" + text[1:]))
    assert first_code(broken) == "string-invalid-utf8"
    assert len(errors_of(broken)) == model.SerializeToString().count(text)
