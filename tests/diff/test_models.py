"""Interfaces, opsets, attributes and functions, and the result that describes them."""

import pickle
import random

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import helper, numpy_helper
from fastonnx.diff import Change, diff
from support.modeling import floats, model_of
from support.mutations import disguised


def lines(a, b):
    return [str(change) for change in diff(a, b)]


def interface(inputs="float[n] a, float[n] b", outputs="float[n] y, float[n] z", nodes="y = Neg(a) z = Abs(b)"):
    return model_of(f"g ({inputs}) => ({outputs}) {{ {nodes} }}")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (("float[m,2] a, float[n] b",), '~ input "a": float[n] a -> float[m,2] a'),
        (("float[n] b, float[n] a",), '~ order of the inputs: "a", "b" -> "b", "a"'),
        (("float[n] c, float[n] a, float[n] b",), '+ input "c": float[n] c'),
        (("float[n] a, float[n] b", "float[n] z"), '- output "y": float[n] y'),
        (("float[n] a, float[n] b", "float[n] z, float[n] y"), '~ order of the outputs: "y", "z" -> "z", "y"'),
        (
            ("float[n] c, float[n] b", "float[n] y, float[n] z", "y = Neg(c) z = Abs(b)"),
            '~ input "a": float[n] a -> float[n] c',
        ),
        (
            ("float[n] a, float[n] b", "float[n] y, float[n] r", "y = Neg(a) r = Abs(b)"),
            '~ output "z": float[n] z -> float[n] r',
        ),
    ],
)
def test_one_change_to_the_interface(other, expected):
    assert lines(interface(), interface(*other)) == [expected]


def test_an_initializer_is_part_of_the_interface_only_if_it_can_be_fed():
    a, b = (model_of(f"g (float x{more}) => (float y) {{ y = Add(x, w) }}", w=1.0) for more in (", double w", ""))
    assert lines(a, b) == ['- input "w": double w']
    a.ir_version = b.ir_version = 3
    assert diff(a, b).equal


def test_versions_are_changes_and_metadata_is_a_note():
    a, b = interface(), interface()
    b.producer_name, b.doc_string, b.graph.name, b.graph.node[0].doc_string = "tool", "words", "other", "words"
    helper.set_model_props(b, {"labels": "cat"})
    b.graph.value_info.add(name="y")
    b.opset_import[0].domain = "ai.onnx"
    result = diff(a, b)
    assert (result.equal, bool(result)) == (True, False)
    assert [str(note) for note in result.notes] == ['+ producer_name: "tool"', '+ metadata "labels": "cat"']
    assert (result.summary, result.aspects) == ("Only the metadata differs.", ("metadata",))
    b.ir_version, b.opset_import[0].version = 11, 22
    del b.opset_import[1]
    assert lines(a, b) == ["~ IR version: 10 -> 11", '~ opset "ai.onnx": 21 -> 22', '- opset "com.microsoft": 1']


def with_attributes(operator="Custom", opset=21, **attributes):
    model = model_of("g (float x) => (float y) { }", opset)
    model.graph.node.append(helper.make_node(operator, ["x"], ["y"], name="n", **attributes))
    return model


def test_a_default_is_the_same_written_or_not():
    assert diff(with_attributes("Softmax"), with_attributes("Softmax", axis=-1)).equal
    assert lines(with_attributes("Softmax"), with_attributes("Softmax", axis=0)) == [
        '~ attribute "axis" of node "n" (Softmax): -1 (default) -> 0'
    ]
    assert diff(with_attributes("Softmax", 11, axis=1), with_attributes("Softmax", 13)).counts["attribute"] == 1


def test_attributes_of_every_kind_are_compared_by_value():
    def tensor(last):
        return numpy_helper.from_array(np.array([0] * 1000 + [last] + [0] * 3000))

    def type_of(size):
        return helper.make_tensor_type_proto(1, [size])

    pairs = [(1, 2), (1, 1.0), (0.0, -0.0), (np.nan, 1.0), ("a", "b"), ("a" * 5000, "a" * 5001), (["a"], ["a", ""])]
    pairs += [([1, 2], [2, 1]), ([np.nan], [0.5]), (tensor(1), tensor(2)), ([tensor(1)], [tensor(1), tensor(1)])]
    for old, new in [*pairs, (type_of(1), type_of(2)), ([type_of(1)], [type_of(2)])]:
        assert diff(with_attributes(k=old), with_attributes(k=old)).equal
        assert diff(with_attributes(k=old), with_attributes(k=new)).counts == {"attribute": 1}
    assert [change.action for change in diff(with_attributes(k=1), with_attributes(j=1))] == ["removed", "added"]


def test_a_long_list_says_where_it_changed():
    [change] = diff(with_attributes(k=[1.0] * 5000), with_attributes(k=[1.0] * 4999 + [1.5]))
    assert (change.values.largest, change.values.largest_at) == (0.5, (4999,))
    assert len(str(change)) < 300


def calling(body="r = Elu <alpha: float = @k> (p)", signature="<k: float = 1.0> (p, q) => (r)", opset=21):
    function = f'<domain: "local", opset_import: ["": {opset}]> F {signature} {{ {body} }}'
    return model_of("g (float x) => (float y) { y = local.F(x, x) }" + function)


def test_functions():
    assert diff(calling(), disguised(calling(), random.Random(0))).equal
    for other, counts in [
        (calling("r = Elu <alpha: float = @k> (q)"), {"wiring": 1}),
        (calling("r = Elu (p)"), {"attribute": 1}),
        (calling("n = Neg(p) r = Elu <alpha: float = @k> (n)"), {"node": 1}),
        (calling(signature="<k: float = 2.0> (p, q) => (r)"), {"attribute": 1}),
        (calling(signature="<k: float = 1.0> (q, p) => (r)"), {"wiring": 1}),
        (calling(opset=22), {"opset": 1}),
    ]:
        result = diff(calling(), other)
        assert (result.counts, result.changes[0].scope) == (counts, ('function "local.F"',))
    without = calling()
    del without.functions[:]
    assert lines(calling(), without) == ['- function "local.F": (p, q) => (r)']


def test_training_graphs_are_compared():
    a, b = interface(), interface()
    a.training_info.add(algorithm=interface().graph)
    assert diff(a, b).counts == {"model": 1}
    b.training_info.add(algorithm=interface(nodes="y = Exp(a) z = Abs(b)").graph).update_binding.add(key="a", value="y")
    assert diff(a, b).counts == {"model": 1, "node": 1}


def test_the_result_is_plain_data():
    result = fastonnx.diff(with_attributes(k=1), with_attributes(k=2))
    assert list(result) == [Change("attribute", "changed", 'attribute "k" of node "n" (Custom)', "1", "2", "n", "n")]
    assert pickle.loads(pickle.dumps(result)) == result
    assert repr(result) == "<Diff: 1 change: 1 attribute>"
    assert str(result) == f"{result.changes[0]}\n1 change: 1 attribute"


def test_a_cycle_and_a_wrong_argument_are_refused():
    with pytest.raises(ValueError, match="model a: the graph has a cycle"):
        diff(interface(nodes="y = Neg(z) z = Abs(y)"), interface())
    with pytest.raises(TypeError, match="from_onnx"):
        diff(interface(), onnx.ModelProto())


def test_strides_pads_and_dilations_have_defaults_too():
    def conv(attributes):
        return model_of(f"g (float[1, 1, 8, 8] x) => (y) {{ y = Conv{attributes}(x, w) }}", w=floats(1, 1, 3, 3))

    assert diff(conv(""), conv("<strides = [1, 1], pads = [0, 0, 0, 0], dilations = [1, 1]>")).equal
    [change] = diff(conv(""), conv("<strides = [1, 2]>"))
    assert (change.before, change.after) == ("[1, 1] (default)", "[1, 2]")
    assert not diff(conv("<strides = [1]>"), conv("<strides = [1, 1]>")).equal
