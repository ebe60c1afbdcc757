import inspect

import onnx
import pytest

from fastonnx import AttributeProto, ValueInfoProto, checker, defs, helper
from support.checking import model_from, sparse_tensor


def context(opset, ir_version=10, **others):
    made = checker.C.CheckerContext()
    made.ir_version, made.opset_imports = ir_version, {"": opset, **others}
    return made


def test_every_public_name_of_onnx_exists_with_its_parameters():
    assert set(checker.__all__) == {*onnx.checker.__all__, "Problem", "diagnose"}
    assert set(checker.C.__all__) == {name for name in dir(onnx.checker.C) if not name.startswith("_")}
    for name in [name for name in onnx.checker.__all__ if name.startswith("check_")]:
        mine, theirs = (inspect.signature(getattr(module, name)).parameters for module in (checker, onnx.checker))
        assert list(mine) == list(theirs)
    assert checker.MAXIMUM_PROTOBUF == onnx.checker.MAXIMUM_PROTOBUF
    assert checker.DEFAULT_CONTEXT.ir_version == onnx.checker.DEFAULT_CONTEXT.ir_version
    assert checker.DEFAULT_CONTEXT.opset_imports == onnx.checker.DEFAULT_CONTEXT.opset_imports


def test_each_part_of_a_sound_model_passes_on_its_own_and_as_bytes():
    model, within = model_from(), context(21, local=1)
    leak, scope = model.functions[0].node[0], checker.LEXICAL_SCOPE_CONTEXT
    for name, part, *contexts in [
        ("check_graph", model.graph, within, scope),
        ("check_function", model.functions[0], within, scope),
        ("check_node", leak, within, scope),
        ("check_attribute", leak.attribute[0], within, scope),
        ("check_tensor", model.graph.initializer[0], within),
        ("check_sparse_tensor", sparse_tensor(), within),
        ("check_value_info", model.graph.input[0], within),
    ]:
        getattr(checker, name)(part, *contexts)
        getattr(checker.C, name)(part.SerializeToString(), *contexts)
        with pytest.raises(checker.ValidationError):
            getattr(checker, name)(type(part)())
        with pytest.raises(TypeError, match=f"must be a {type(part).__name__}, not ModelProto"):
            getattr(checker, name)(model)


def test_the_context_gives_the_opset_and_the_ir_version():
    node, value = helper.make_node("Squeeze", ["x"], ["y"], axes=[0]), helper.make_tensor_value_info("x", 22, [])
    checker.check_node(node, context(12))
    checker.check_value_info(value)
    with pytest.raises(checker.ValidationError, match='no attribute "axes" in opset 29'):
        checker.check_node(node)
    with pytest.raises(checker.ValidationError, match=r'ValueInfoProto "x": .*int4 does not exist in IR version 9'):
        checker.check_value_info(value, context(21, ir_version=9))


def test_a_function_is_compared_with_a_context_only_if_there_is_one():
    function = model_from().functions[0]
    checker.check_function(function)
    with pytest.raises(checker.ValidationError, match="function-opset-mismatch"):
        checker.check_function(function, context(13))


def test_the_subgraph_of_a_lone_attribute_is_checked():
    attribute = AttributeProto(name="body", type=AttributeProto.GRAPH)
    attribute.g.CopyFrom(helper.make_graph([], "body", [], [ValueInfoProto(name="y")]))
    with pytest.raises(checker.ValidationError, match="graph-output-not-produced"):
        checker.check_attribute(attribute)


def test_a_registered_schema_is_enforced_while_it_is_registered():
    node, within = helper.make_node("Twice", ["a", "b"], ["y"], domain="checked"), context(21, checked=1)
    single = [defs.OpSchema.FormalParameter("x", "tensor(float)")]
    defs.register_schema(defs.OpSchema("Twice", "checked", 1, inputs=single, outputs=single))
    try:
        with pytest.raises(checker.ValidationError, match="it has 2 inputs, but Twice has 1"):
            checker.check_node(node, within)
    finally:
        defs.deregister_schema("Twice", 1, "checked")
    checker.check_node(node, within)
