import pytest

from fastonnx import TensorProto, helper
from fastonnx.shape_inference import Tensor
from fastonnx.version_converter import ConvertError, convert_node
from support.surgery import operators


def test_one_node_becomes_a_function_for_the_types_of_its_inputs():
    node = helper.make_node("Add", ["x", "b"], ["y"], broadcast=1, axis=0)
    function = convert_node(node, 6, 13, [Tensor(TensorProto.FLOAT, (4, 8)), Tensor(TensorProto.FLOAT, (4,))])
    assert operators(function) == ["Constant", "Unsqueeze", "Add"]
    assert (function.node[-1].input[0], function.node[-1].output) == (function.input[0], function.output)


def test_a_node_that_needs_no_change_is_the_whole_function():
    assert operators(convert_node(helper.make_node("Relu", ["x"], ["y"]), 1, 21)) == ["Relu"]


def test_a_refusal_names_the_node_and_its_input():
    with pytest.raises(ConvertError, match=r'node "old" \(Tile\) to opset 7: the rank of input "x"'):
        convert_node(helper.make_node("Tile", ["x", "n", "a"], ["y"], "old"), 1, 7)
