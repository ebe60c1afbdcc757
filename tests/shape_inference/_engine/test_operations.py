"""A usual Constant is read without its rule. Checking types makes every Constant go through it."""

import numpy as np
import pytest

import fastonnx as onnx
from fastonnx import AttributeProto, TensorProto, helper, numpy_helper, shape_inference
from fastonnx.shape_inference import Tensor, rule
from fastonnx.shape_inference._engine import definitions
from fastonnx.shape_inference._rules import _registry

PAIR = numpy_helper.from_array(np.array([3, -1]))
VALUE = helper.make_attribute("value", PAIR)


def constant_model(*attributes, opsets=(("", 21),), outputs=("c",)):
    node = onnx.NodeProto(op_type="Constant", output=outputs, attribute=attributes)
    graph = helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name="c")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(*opset) for opset in opsets])


@pytest.mark.parametrize(
    ("tensor", "expected", "contents"),
    [
        (PAIR, "int64[2]", (3, -1)),
        (helper.make_tensor("named", TensorProto.INT32, [1, 2], [4, 5]), "int32[1, 2]", (4, 5)),
        (helper.make_tensor("", TensorProto.FLOAT16, [], [1.5]), "float16[]", (1.5,)),
        (numpy_helper.from_array(np.array([True, False])), "bool[2]", (1, 0)),
        (helper.make_tensor("", TensorProto.STRING, [1], [b"a"]), "string[1]", None),
        (numpy_helper.from_array(np.zeros((0, 3), np.float32)), "float[0, 3]", ()),
        (numpy_helper.from_array(np.arange(600)), "int64[600]", tuple(range(600))),
        (TensorProto(data_type=TensorProto.INT64, dims=[2], raw_data=b"short"), "int64[2]", None),
        (TensorProto(data_type=TensorProto.INT64, dims=[-1]), "int64[unk__0]", None),
    ],
)
@pytest.mark.parametrize("check_type", [False, True])
def test_a_constant_has_the_type_and_contents_of_its_tensor(tensor, expected, contents, check_type):
    shapes = shape_inference.infer(constant_model(helper.make_attribute("value", tensor)), check_type=check_type)
    assert (str(shapes["c"]), shapes.contents("c"), shapes.faults) == (expected, contents, [])


@pytest.mark.parametrize(
    ("model", "codes"),
    [
        (constant_model(), ["attribute-value"]),
        (constant_model(VALUE, helper.make_attribute("value_int", 1)), ["attribute-value"]),
        (constant_model(helper.make_attribute("other", PAIR)), ["attribute-value"]),
        (constant_model(AttributeProto(name="value", t=PAIR, type=AttributeProto.INT)), ["attribute-type"]),
        (constant_model(VALUE, opsets=[("local", 1)]), ["opset-import"]),
        (constant_model(AttributeProto(name="value", t=PAIR)), []),
        (constant_model(helper.make_attribute("value", PAIR, doc_string="a pair")), []),
        (constant_model(VALUE, outputs=["c", ""]), []),
    ],
)
def test_an_unusual_constant_is_judged_by_the_rule(model, codes):
    shapes = shape_inference.infer(model)
    assert [fault.code for fault in shapes.faults] == codes
    assert shapes.contents("c") == (None if codes else (3, -1))


def test_a_constant_s_external_data_is_found_beside_the_model(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(constant_model(VALUE), path, save_as_external_data=True, size_threshold=0, convert_attribute=True)
    model = onnx.load(path, load_external_data=False)
    assert shape_inference.infer(model).contents("c") == (3, -1)
    assert shape_inference.infer(model, read_external_data=False).contents("c") is None


def test_a_user_s_rule_for_constant_is_called(monkeypatch, request):
    request.addfinalizer(definitions.registered.cache_clear)
    shape_inference.infer(constant_model(VALUE))
    entries = _registry._rules._entries
    monkeypatch.setitem(entries, ("", "Constant"), entries["", "Constant"][:])
    rule("Constant", since=3, until=3)(lambda: Tensor(TensorProto.FLOAT, [7]))
    assert str(shape_inference.infer(constant_model(VALUE, opsets=[("", 3)]))["c"]) == "float[7]"
