import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx.shape_inference import InferenceError
from support.inference import LOCAL

FLOAT, INT64 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64


def node_outputs(library, op_type, types, data=(), **attributes):
    helper = library.helper
    found = library.shape_inference.infer_node_outputs(
        library.defs.get_schema(op_type, 21),
        helper.make_node(op_type, list(types), ["y"], **attributes),
        {name: helper.make_tensor_type_proto(*known) for name, known in types.items()},
        {name: library.numpy_helper.from_array(np.array(values)) for name, values in dict(data).items()},
    )
    return {name: known.SerializeToString() for name, known in found.items()}


@pytest.mark.parametrize(
    "call",
    [
        ("Add", {"a": (FLOAT, [None, "n", 1]), "b": (FLOAT, ["m", 3])}),
        ("Relu", {"a": (FLOAT, ["b + a", "unk__0", None])}),
        ("Relu", {"a": (FLOAT, None)}),
        ("NonZero", {"a": (FLOAT, ["unk__0"])}),
        ("Reshape", {"a": (FLOAT, [4, 6]), "s": (INT64, [2])}, {"s": [-1, 3]}),
    ],
)
def test_one_node_gets_the_types_that_onnx_gives(call):
    assert node_outputs(fastonnx, *call) == node_outputs(onnx, *call)


def test_a_broken_schema_and_a_contradiction_raise_different_errors():
    with pytest.raises(fastonnx.checker.ValidationError, match="type-constraint"):
        node_outputs(fastonnx, "Add", {"a": (FLOAT, [2]), "b": (INT64, [2])})
    with pytest.raises(InferenceError, match="broadcast"):
        node_outputs(fastonnx, "Add", {"a": (FLOAT, [2]), "b": (FLOAT, [3])})


def test_a_function_gets_the_types_that_onnx_gives():
    def outputs(library):
        text = f"{LOCAL} F <to> (x, low, high) => (y) {{ c = Clip(x, low, high)  y = Cast<to: int = @to>(c) }}"
        tensor = library.helper.make_tensor_type_proto
        found = library.shape_inference.infer_function_output_types(
            library.parser.parse_function(text),
            [tensor(FLOAT, ["n", 2]), library.TypeProto(), tensor(FLOAT, [])],
            [library.helper.make_attribute("to", INT64)],
        )
        return [known.SerializeToString() for known in found]

    assert outputs(fastonnx) == outputs(onnx)


@pytest.mark.parametrize("library", [onnx, fastonnx])
@pytest.mark.parametrize(("outputs", "attributes"), [(["y", "z"], {}), ([], {}), ([""], {}), (["y"], {"slope": 1})])
def test_outputs_and_attributes_that_the_schema_lacks_are_refused(library, outputs, attributes):
    node = library.helper.make_node("Relu", ["x"], outputs, **attributes)
    types = {"x": library.helper.make_tensor_type_proto(FLOAT, [2])}
    with pytest.raises(library.checker.ValidationError):
        library.shape_inference.infer_node_outputs(library.defs.get_schema("Relu"), node, types)
