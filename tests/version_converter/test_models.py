"""What a conversion does around the nodes: functions, subgraphs, names, versions and weights."""

import tracemalloc

import numpy as np
import pytest

import fastonnx
from fastonnx import helper, numpy_helper, version_converter
from fastonnx.version_converter import ConvertError, convert_version
from support.cli import run_command
from support.converting import assert_converts, assert_same_outputs, at_opset, random_feeds
from support.oracle import run
from support.surgery import function, names, operators, random_model, saved_externally, weighted, with_invalid_utf8

SQUEEZING = """g (float[2,3] x) => (float[2,3] y) {
    [first] u = Unsqueeze<axes = [0]>(x)
    [second] y = Squeeze<axes = [0]>(u)
}"""


def calling(opset, body, *functions, outputs="float[?,?,?] y"):
    text = "".join(function(each, opset) for each in functions)
    return at_opset(opset, f"g (float[2,3,4] x) => ({outputs}) {{ {body} }} {text}")


def test_names_metadata_and_other_domains_are_kept():
    model = at_opset(11, SQUEEZING)
    model.opset_import.add(domain="custom", version=3)
    model.graph.node.append(helper.make_node("Squeeze", ["y"], ["z"], domain="custom", axes=[0]))
    model.doc_string = model.graph.doc_string = model.graph.node[0].doc_string = "text"
    for owner in (model, model.graph, model.graph.node[0]):
        owner.metadata_props.add(key="layer", value="stem")
    upgraded = convert_version(model, 21)
    constant, first, second, custom = upgraded.graph.node
    assert (first.name, first.doc_string, first.metadata_props[0].value) == ("first", "text", "stem")
    assert first.input[1] == second.input[1] == constant.output[0] == "u_axes"
    assert custom == model.graph.node[2]
    model.ir_version = upgraded.ir_version
    assert convert_version(upgraded, 11) == model


@pytest.mark.parametrize(("before", "target", "after"), [(6, 12, 7), (6, 18, 8), (6, 21, 10), (11, 13, 11), (6, 9, 6)])
def test_the_ir_version_rises_only_as_far_as_the_opset_needs(before, target, after):
    model = at_opset(11, SQUEEZING)
    model.ir_version = before
    assert convert_version(model, target).ir_version == after


def test_the_same_opset_gives_an_equal_copy():
    model = at_opset(11, SQUEEZING)
    assert convert_version(model, np.int64(11)) == model
    assert convert_version(model, 11) is not model


def test_new_names_clash_with_none_at_any_depth():
    text = """g (float[2,3] x, bool c) => (float[1,2,3] y) {
        u = Unsqueeze<axes = [0]>(x)
        y = If(c) <
            then_branch = a () => (float[1,2,3] u_axes) { u_axes = Softmax(u) },
            else_branch = b () => (float[1,2,3] e) { u_axes_1 = Neg(x)  e = Unsqueeze<axes = [0]>(u_axes_1) }
        >
    }"""
    for condition in (True, False):
        assert_converts(at_opset(11, text), 21, 11, c=np.array(condition))


def test_names_that_are_not_utf8_are_kept():
    model = with_invalid_utf8(at_opset(11, SQUEEZING.replace(" u =", " qq =").replace("(u)", "(qq)")), "qq")
    upgraded = convert_version(model, 13)
    assert upgraded.graph.node[1].output[0] == upgraded.graph.node[2].input[0] == b"\xffq"


def test_a_subgraph_reads_a_constant_of_an_outer_graph_and_unused_ones_go():
    text = """g (float[2,3] x, bool c) => (float[1,2,3] y, int64[1] kept) <int64[1] a = {0}, int64[1] b = {0}> {
        kept = Identity(b)
        y = If(c) <
            then_branch = yes () => (float[1,2,3] t) { t = Unsqueeze(x, a) },
            else_branch = no () => (float[1,2,3] e) { e = Unsqueeze(x, b) }
        >
    }"""
    assert names(assert_converts(at_opset(21, text), 11).graph.initializer) == ["b"]


def test_nested_control_flow_and_calls_go_down_and_up():
    for seed in range(5):
        assert_converts(random_model(seed), 11, 24)


def test_a_subgraphs_initializer_stops_being_an_input_when_the_ir_version_leaves_3():
    text = """g (float[2] x, bool c) => (float[2] y) { y = If(c) <
        then_branch = a (float[2] k = {1, 2}) => (float[2] t) { t = Add(x, k) },
        else_branch = b () => (float[2] e) { e = Neg(x) }
    > }"""
    model = at_opset(8, text)
    model.ir_version = 3
    assert_converts(model, 13)


def test_an_attribute_that_every_call_gives_stays_a_reference():
    model = calling(
        11,
        "a = local.F<over = [1]>(x)  y = local.G<axes = [2]>(a)",
        "F <over, top: float = 2.0> (v) => (w) { c = Clip(v)  w = ReduceSum<axes: ints = @over>(c) }",
        "G <axes> (v) => (w) { w = local.F<over: ints = @axes>(v) }",
    )
    upgraded = assert_converts(model, 21)
    assert names(upgraded.functions) == ["F", "G"]
    assert upgraded.functions[0].node[1].attribute[0].ref_attr_name == "over"
    assert names(assert_converts(upgraded, 11).functions) == ["F", "G", "F_1"]


def test_calls_that_need_different_nodes_get_their_own_copies_of_the_functions():
    model = calling(
        11,
        "a = local.G<axes = [1]>(x)  b = local.G(x)  c = local.G<axes = [1]>(b)  y = Sum(a, b, c)",
        "F <over, keep: int = 1> (v) => (w) { r = ReduceSum<axes: ints = @over>(v)  w = Concat<axis: int = @keep>(r) }",
        "G <axes> (v) => (w) { w = local.F<over: ints = @axes>(v) }",
    )
    upgraded = assert_converts(model, 21)
    assert sorted(names(upgraded.functions)) == ["F", "F_1", "G", "G_1"]
    assert upgraded.functions[0].node[-1].attribute[0].ref_attr_name == "keep"


def test_a_function_that_is_called_with_several_ranks_and_types_keeps_one_body():
    model = calling(
        10,
        """m = Flatten(x)  a = local.F<axis = 1>(m)  y = local.F<axis = 1>(x)
        h = Cast<to = 10>(x)  b = local.F<axis = 1>(h)""",
        "F <axis> (v) => (w) { c = Clip<min = -1.0>(v)  s = Softmax(c)  w = Softmax<axis: int = @axis>(s) }",
        outputs="float[2,12] a, float[2,3,4] y",
    )
    upgraded = assert_converts(model, 21)
    assert names(upgraded.functions) == ["F"]
    assert "CastLike" in operators(upgraded.functions[0])
    assert names(assert_converts(model, 13).functions) == ["F"]


def test_a_function_that_nothing_calls_is_converted_too():
    model = calling(13, "y = Abs(x)", "F (v) => (w) { a = Constant<value_ints = [0]>()  w = Unsqueeze(v, a) }")
    [converted] = assert_converts(model, 11).functions
    assert operators(converted) == ["Unsqueeze"]
    assert converted.opset_import[0].version == 11


def test_a_function_is_converted_from_its_own_opset():
    text = "g (float[2,3] x) => (float[1,2,3] y) { y = local.F(x) }"
    model = at_opset(21, text + function("F (v) => (w) { w = Unsqueeze<axes = [0]>(v) }", 11))
    feeds = random_feeds(model)
    assert_same_outputs(run(convert_version(model, 21), feeds), [feeds["x"][None]])


def test_training_graphs_are_converted():
    model = at_opset(11, SQUEEZING)
    model.training_info.add().algorithm.node.append(helper.make_node("Squeeze", ["u"], ["z"], axes=[0]))
    assert operators(convert_version(model, 13).training_info[0].algorithm) == ["Constant", "Squeeze"]


def test_operators_that_only_runtimes_define_pass_through():
    text = """g (float[2,3] x, float[3] s) => (float[2,3] y) {
        n = LayerNormalization(x, s)  y = SimplifiedLayerNormalization(n, s)
    }"""
    model = at_opset(13, text)
    for target in (11, 21):
        assert convert_version(model, target).graph == model.graph


def test_a_refusal_gives_the_way_to_the_node():
    branch = "t () => (float[2,3,4] r) { [bad] r = Mish(v) }"
    choice = f"[if] w = If(c) <then_branch = {branch}, else_branch = {branch}>"
    body = f"F (v) => (w) {{ c = Constant<value = bool {{1}}>()  {choice} }}"
    where = r'node "bad" \(Mish\) in node "if" \(If\) in function "local.F"'
    with pytest.raises(RuntimeError, match=f"cannot convert {where} to opset 17: Mish exists only from opset 18"):
        convert_version(calling(21, "y = local.F(x)", body), 17)


def test_bad_arguments_and_broken_models_get_clear_errors():
    model = at_opset(11, SQUEEZING)
    for target in (0, 30):
        with pytest.raises(ConvertError, match=f"cannot convert to opset {target}: the known opsets are 1 to 29"):
            convert_version(model, target)
    with pytest.raises(TypeError, match="target_version must be an int"):
        convert_version(model, "13")
    with pytest.raises(TypeError, match="model must be a ModelProto"):
        convert_version(model.graph, 13)
    with pytest.raises(ConvertError, match="calls itself"):
        convert_version(calling(11, "y = local.F(x)", "F (v) => (w) { w = local.F(v) }"), 13)
    model.opset_import[0].version = 99
    with pytest.raises(ConvertError, match="cannot convert from opset 99"):
        convert_version(model, 13)
    del model.opset_import[:]
    with pytest.raises(ConvertError, match="the default domain is not imported"):
        convert_version(model, 13)


def test_an_upgrade_that_needs_no_shapes_infers_none(monkeypatch):
    monkeypatch.setattr(fastonnx.shape_inference.NodeInferencer, "after", None)
    assert_converts(at_opset(11, SQUEEZING), 21)


def test_unknown_fields_of_a_converted_node_are_kept():
    model, unknown = at_opset(11, SQUEEZING), b"\xa0\x06\x07"
    model.graph.node[0].MergeFromString(unknown)
    _, first, second = convert_version(model, 21).graph.node
    assert first.SerializeToString().endswith(unknown)
    assert not second.SerializeToString().endswith(unknown)


@pytest.mark.parametrize("flaw", ["defined twice", "a default that is a reference"])
def test_a_function_that_no_call_can_help_is_refused(flaw):
    text = "F<gain>(a) => (b) { k = Constant<value_float: float = @gain>()  b = Mul(a, k) }"
    model = calling(13, "y = local.F<gain = 2.0>(x)", text)
    if flaw == "defined twice":
        model.functions.append(model.functions[0])
    else:
        model.functions[0].node.append(helper.make_node("Trilu", ["a"], ["c"]))
        model.functions[0].opset_import[0].version = 14
        model.functions[0].attribute_proto.add(name="other", ref_attr_name="missing", type=1)
    with pytest.raises(ConvertError, match=r'in function "local\.F" to opset 11'):
        convert_version(model, 11)


def test_a_constant_without_a_value_is_passed_on():
    model = at_opset(21, "g (float[2] x) => (float[2] y) { y = Relu(x) }")
    model.graph.node.append(helper.make_node("Constant", [""], ["values"]))
    assert operators(convert_version(model, 11).graph) == ["Relu", "Constant"]


def test_weights_are_not_copied():
    model = at_opset(11, SQUEEZING)
    tensor = numpy_helper.from_array(np.zeros(8 << 20, np.float32), "w")
    model.graph.initializer.append(tensor)
    model.graph.node.append(helper.make_node("Constant", [], ["k"], value=tensor))
    tracemalloc.start()
    convert_version(convert_version(model, 21), 7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def test_serialised_models_convert_as_in_onnxs_extension_module():
    model = at_opset(11, SQUEEZING)
    assert (
        version_converter.C.convert_version(model.SerializeToString(), 13)
        == convert_version(model, 13).SerializeToString()
    )


def test_the_command_converts_a_model_with_external_data(tmp_path):
    source, target = saved_externally(weighted(), tmp_path / "in"), tmp_path / "out.onnx"
    assert run_command("convert", source, target, "--opset", 13).status == 0
    assert fastonnx.load(target).opset_import[0].version == 13
    feeds = random_feeds(weighted())
    assert_same_outputs(run(target, feeds), run(source, feeds))


def test_the_command_writes_nothing_when_a_node_is_refused(tmp_path):
    fastonnx.save(at_opset(21, "g (float[2] x) => (float[2] y) { [act] y = Gelu(x) }"), tmp_path / "in.onnx")
    result = run_command("convert", tmp_path / "in.onnx", tmp_path / "out.onnx", "--opset", 13)
    assert result.status == 1
    assert 'cannot convert node "act" (Gelu) to opset 13' in result.err
    assert not (tmp_path / "out.onnx").exists()


def test_what_only_computed_an_input_goes_with_it():
    text = """g (float[2,3] x) => (float[2,1,3] y) <int64[1] a = {3}, int64[1] b = {2}, int64[1] axes> {
        axes = Sub(a, b)  y = Unsqueeze(x, axes)
    }"""
    graph = assert_converts(at_opset(21, text), 11).graph
    assert (operators(graph), names(graph.initializer), names(graph.value_info)) == (["Unsqueeze"], [], [])


def test_a_returned_constant_keeps_its_name_below_opset_9():
    model = at_opset(13, "g () => (int64[2] y) { y = Constant<value_ints = [1, 2]>() }")
    assert names(assert_converts(model, 7).graph.output) == ["y"]
