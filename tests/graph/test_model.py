import gc

import numpy as np
import pytest

import fastonnx
from fastonnx import TensorProto, checker, helper
from fastonnx.graph import (
    CycleError,
    GraphError,
    Model,
    NodeWriter,
    Reference,
    collector_paused,
    edit,
    is_random,
    passages,
    remove_dead,
    replace_uses,
    sort,
    weights,
)
from support.graphs import op_types, opened, parse

BRANCHES = """g (float[N,4] x, bool c) => (float[N,4] y) <float[N,4] h> {
    [first] h = Relu(x)
    y = If(c) <then_branch = yes () => (float[N,4] a) { a = Add(h, h) },
               else_branch = no () => (float[N,4] b) { b = Neg(x) }>
}"""
CALLS = """g (float[N,4] x, float[N,8] z) => (float[N,4] a, float[N,8] b) {
    a = local.Leak<slope = 0.5>(x)
    b = local.Leak(z)
}
<domain: "local", opset_import: ["": 21]>
Leak <slope: float = 0.25> (v) => (out) { t = Neg(v) out = LeakyRelu<alpha: float = @slope>(t) }"""
LOOP = """g (int64 n, bool go, float[4] x) => (float[4] y, float[?,4] all) {
    y, all = Loop(n, go, x) <body = step (int64 i, bool c, float[4] s) => (bool more, float[4] next, float[4] row) {
        more = Identity(c)
        next = Neg(s)
        row = Abs(s)
    }>
}"""


class TestReading:
    def test_a_capture_is_a_use(self):
        graph = opened(BRANCHES).graph
        [(add, first), (_, second)] = graph.value("h").uses
        assert (add.op, first, second, add.graph.name) == ("Add", 0, 1, "yes")
        assert [value.name for value in graph.value("y").producer.reads] == ["c", "h", "x"]

    def test_attributes_come_with_the_defaults_of_their_version(self):
        text = "g (float[2,3] x) => (float[2,3] y) { y = Softmax(x) }"
        assert [next(iter(opened(text, opset=opset).graph)).attributes["axis"] for opset in (11, 13)] == [1, -1]

    def test_a_call_has_the_defaults_of_its_function_and_the_body_has_references(self):
        model = opened(CALLS)
        assert [node.attributes["slope"] for node in model.graph] == [0.5, 0.25]
        body = model.functions["local", "Leak", ""]
        assert body.value("out").producer.attributes["alpha"] == Reference("slope", fastonnx.AttributeProto.FLOAT)

    @pytest.mark.parametrize(("opset", "name"), [(19, "function Gelu"), (20, "Gelu")])
    def test_a_schema_wins_over_a_function_of_its_name(self, opset, name):
        text = "g (float[2] x) => (float[2] y) { y = Gelu(x) }"
        text += f'<opset_import: ["": {opset}]> Gelu (a) => (b) {{ b = Neg(a) }}'
        [node] = opened(text, opset=opset).graph
        assert (node.op, node.traits.elementwise) == (name, opset == 20)

    @pytest.mark.parametrize(("ir_version", "is_constant"), [(3, True), (4, False)])
    def test_an_initializer_that_a_run_may_override_is_no_constant(self, ir_version, is_constant):
        text = "g (float[2] x, float[2] w) => (float[2] y) { y = Add(x, w) }"
        graph = opened(text, opset=8, ir_version=ir_version, w=np.float32([1, 2])).graph
        assert (graph.value("w").constant is not None) == is_constant
        assert len(graph.inputs) == 2 - is_constant

    def test_a_constant_node_of_any_form_has_a_constant(self):
        graph = opened(
            "g () => (int64[2] a, float b) { a = Constant<value_ints = [1, 2]>() b = Constant<value = float {3}>() }"
        ).graph
        assert [value.constant.tolist() for value in graph.outputs] == [[1, 2], 3.0]

    def test_weights_are_not_read(self, tmp_path):
        model = parse("g (float[64] x) => (float[64] y) { y = Add(x, w) }", w=np.ones(4096, "f"))
        fastonnx.save(model, tmp_path / "m.onnx", save_as_external_data=True)
        model = fastonnx.load(tmp_path / "m.onnx", load_external_data=False)
        (tmp_path / "m.onnx.data").unlink()
        with edit(model) as graph:
            assert [(weight.name, weight.nbytes) for weight in weights(graph)] == [("w", 16384)]
            graph.value("w").name = "bias"
        assert (model.graph.initializer[0].name, model.graph.initializer[0].data_location) == ("bias", 1)

    def test_an_invalid_graph_opens(self):
        model = parse(
            "g (float[2] x) => (float[2] y, float[2] lost) { a = Add(b, ghost) b = Neg(a) y = Relu(x) y = Abs(y) }"
        )
        opened_model = Model(model)
        graph = opened_model.graph
        assert [value.name for value in graph.values if not value.is_defined] == ["ghost", "lost"]
        assert graph.outputs[0].producer.inputs[0].producer.op == "Relu"
        assert opened_model.to_proto().SerializeToString() == model.SerializeToString()
        with pytest.raises(CycleError, match="cycle through"):
            sort(graph)

    def test_a_loop_says_how_values_cross(self):
        [loop] = opened(LOOP).graph
        assert {(way.source.name, way.target.name, way.whole) for way in passages(loop)} == {
            *[("go", "c", True), ("more", "c", True), ("x", "s", True), ("next", "s", True)],
            *[("x", "y", True), ("next", "y", True), ("row", "all", False)],
        }

    def test_a_call_and_a_scan_say_how_values_cross(self):
        call = next(iter(opened(CALLS).graph))
        assert [(way.source.name, way.target.name) for way in passages(call)] == [("x", "v"), ("out", "a")]
        [scan] = opened("""g (float[2] k, float[3,2] x) => (float[2] y) {
            y = Scan(k, x) <num_scan_inputs = 1, body = b (float[2] s, float[2] i) => (float[2] o) { o = Add(s, i) }>
        }""").graph
        assert [(way.source.name, way.target.name) for way in passages(scan) if not way.whole] == [("x", "i")]

    def test_randomness_is_seen_through_subgraphs_and_switches(self):
        graph = opened("""g (float[2] x, bool c) => (float[2] a, float[2] b, float[2] d) <bool off = {0}> {
            a = Dropout(x, , off)
            b = Dropout(x, , c)
            d = If(c) <then_branch = t () => (float[2] r) { r = RandomNormalLike(x) },
                       else_branch = e () => (float[2] s) { s = Neg(x) }>
        }""").graph
        assert list(map(is_random, graph)) == [False, True, True]

    def test_the_collector_is_left_as_it_was(self):
        opened(BRANCHES).to_proto()
        assert gc.isenabled()


class TestWritingBack:
    @pytest.mark.parametrize("text", [BRANCHES, CALLS, LOOP])
    def test_with_no_edit_the_bytes_are_the_same(self, text):
        data = parse(text).SerializeToString() + b"\xf8\x07\x01"
        model = Model(fastonnx.load_from_string(data))
        assert all(value.type for graph in model.graphs() for value in graph.values)
        assert model.to_proto().SerializeToString() == data

    def test_an_edit_keeps_unknown_fields_and_metadata(self):
        model = parse(BRANCHES)
        first = model.graph.node[0]
        first.metadata_props.add(key="k", value="v")
        first.MergeFromString(b"\xf8\x07\x01")
        expected = model.SerializeToString().replace(b"Relu", b"Tanh")
        with edit(model) as graph:
            graph.value("h").producer.set_operator("Tanh")
        assert model.SerializeToString() == expected

    def test_a_failed_block_changes_nothing(self):
        model = parse(BRANCHES)

        def spoil():
            with edit(model) as graph:
                graph.value("h").name = "other"
                graph.value("other").producer.erase()

        with pytest.raises(GraphError, match=r'"first".*still needed.*Add'):
            spoil()
        assert model == parse(BRANCHES)

    def test_a_new_name_reaches_subgraphs_descriptions_and_annotations(self):
        model = parse(BRANCHES, scale=np.float32(1))
        model.graph.quantization_annotation.add(tensor_name="h").quant_parameter_tensor_names.add(
            key="S", value="scale"
        )
        model.graph.node[0].device_configurations.add().sharding_spec.add(tensor_name="h")
        with edit(model) as graph:
            graph.value("h").name = "hidden"
            graph.value("scale").name = "step"
            remove_dead(graph)
        [annotation] = model.graph.quantization_annotation
        assert (annotation.tensor_name, annotation.quant_parameter_tensor_names[0].value) == ("hidden", "step")
        assert model.graph.node[0].device_configurations[0].sharding_spec[0].tensor_name == "hidden"
        assert (model.graph.value_info[0].name, model.graph.initializer[0].name) == ("hidden", "step")
        assert model.graph.node[1].attribute[0].g.node[0].input == ["hidden", "hidden"]

    def test_a_subgraph_gives_way_to_a_name_that_it_would_hide(self):
        model = parse(BRANCHES)
        with edit(model) as graph:
            graph.value("h").name = "a"
        checker.check_model(model, full_check=True)
        assert model.graph.node[1].attribute[0].g.node[0].input == ["a", "a"]

    def test_names_that_are_not_utf_8_survive(self):
        data = parse("g (float[2] x) => (float[2] y) { QQ = Relu(x) y = Neg(QQ) }").SerializeToString()
        model = fastonnx.load_from_string(data.replace(b"QQ", b"\xff\xfe"))
        with edit(model) as graph:
            odd = graph.value("\udcff\udcfe")
            assert odd.shape == (2,)
            replace_uses(odd, NodeWriter(graph).Abs(odd))
        assert [node.input[0] for node in model.graph.node] == ["x", b"\xff\xfe", "abs"]

    def test_before_ir_4_a_new_initializer_is_listed_and_a_dead_one_is_not(self):
        text = "g (float[2] x, float[2] w) => (float[2] y) { y = Add(x, w) }"
        model = parse(text, opset=8, ir_version=3, w=np.float32([1, 2]))
        with edit(model) as graph:
            graph.outputs[0].producer.set_input(1, graph.constant([3.0, 4.0], hint="v"))
            remove_dead(graph)
        assert [info.name for info in model.graph.input] == ["x", "v"]
        checker.check_model(model, full_check=True)

    def test_what_training_updates_is_neither_constant_nor_dead_and_keeps_its_binding(self):
        model = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }", w=np.float32([1, 2]))
        step = helper.make_graph(
            [helper.make_node("Add", ["w", "y"], ["w2"])], "step", [], [fastonnx.ValueInfoProto(name="w2")]
        )
        model.training_info.add(algorithm=step).update_binding.add(key="w", value="w2")
        with edit(model) as graph:
            assert graph.value("w").constant is None
            graph.value("w").name = "weight"
            remove_dead(graph)
        [training] = model.training_info
        assert (training.update_binding[0].key, training.algorithm.node[0].input[0]) == ("weight", "weight")

    def test_declarations_behind_an_edit_are_corrected(self):
        model = parse("g (float[N] x) => (float[N] y) <float[N] h> { h = Cast<to = 1>(x) y = Neg(h) }")
        with edit(model) as graph:
            graph.value("h").producer.set_attributes(to=np.float16)
        assert {info.type.tensor_type.elem_type for info in (*model.graph.value_info, *model.graph.output)} == {10}

    def test_nodes_are_written_in_an_order_in_which_they_run(self):
        model = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
        with edit(model) as graph:
            replace_uses(graph.inputs[0], NodeWriter(graph).Abs(graph.inputs[0]))
        assert op_types(model.graph) == ["Abs", "Neg"]


class TestTypes:
    def test_in_a_function_a_type_holds_for_every_call(self):
        body = opened(CALLS).functions["local", "Leak", ""]
        assert str(body.value("t").type) == "float[N, ?]"

    def test_a_function_that_nothing_calls_knows_its_constants(self):
        model = opened("""g (float[2] x) => (float[2] y) { y = Neg(x) }
            <domain: "local", opset_import: ["": 21]> F <n> (v) => (a, b) {
                a = Constant<value_ints = [2, 3]>() b = Constant<value_ints: ints = @n>() }""")
        a, b = model.functions["local", "F", ""].outputs
        assert (a.type.ints, b.shape, b.constant) == ((2, 3), None, None)

    def test_an_edit_reaches_through_a_subgraph(self):
        graph = opened(
            BRANCHES.replace("Neg(x)", "Neg(h)"),
        ).graph
        assert graph.value("y").elem_type == TensorProto.FLOAT
        node = graph.value("h").producer
        node.set_operator("Cast")
        node.set_attributes(to=TensorProto.DOUBLE)
        assert str(graph.value("y").type) == "double[N, 4]"

    def test_new_unknown_sizes_differ_from_the_old_ones(self):
        graph = opened("g (float[N] x) => (int64[1,?] y) { y = NonZero(x) }").graph
        old = graph.value("y").shape
        assert NodeWriter(graph).NonZero(NodeWriter(graph).Relu(graph.inputs[0])).shape != old

    def test_stale_declarations_can_be_disbelieved(self):
        model = parse("g (float[N] x) => (float[?] y) <int64[1,3] h> { h = NonZero(x) y = Neg(x) }")
        assert Model(model).graph.value("h").shape == (1, 3)
        assert Model(model, trust_declared=False).graph.value("h").shape != (1, 3)

    def test_an_edit_infers_only_what_it_reaches(self, monkeypatch):
        steps = " ".join(f"v{i + 1} = Relu(v{i})" for i in range(500))
        graph = opened(f"g (float[N] v0) => (float[N] v500) {{ {steps} }}").graph
        assert graph.outputs[0].rank == 1
        monkeypatch.setattr(graph.model, "to_proto", None)
        graph.value("v7").producer.set_operator("Tanh")
        assert NodeWriter(graph).Unsqueeze(graph.outputs[0], axes=0).rank == 2


def test_training_graphs_and_default_graphs_can_be_reached():
    message = parse("g (float x) => (float y) { y = Relu(x) }")
    message.training_info.add().algorithm.node.add(op_type="Neg", input=["y"], output=["loss"])
    default = message.functions.add(domain="local", name="F").attribute_proto.add(name="body", type=5)
    default.g.node.add(op_type="Abs")
    model = Model(message)
    [[neg]] = model.training.values()
    assert (list(model.training), neg.inputs) == ([(0, "algorithm")], tuple(model.graph.outputs))
    [body] = model.functions["local", "F", ""].default_graphs["body"]
    assert [node.op for node in body] == ["Abs"]


def test_leaving_ir_version_3_takes_the_initializers_off_the_inputs_with_no_other_edit():
    text = "g (float[2] x, float[2] w) => (float[2] y) { y = Add(x, w) }"
    model = opened(text, opset=8, ir_version=3, w=np.float32([1, 2]))
    model.ir_version = 4
    assert [each.name for each in model.to_proto().graph.input] == ["x"]


def test_closing_frees_the_nodes_without_the_collector():
    chain = " ".join(f"v{n + 1} = Add(v{n}, v0)" for n in range(500))
    message = parse(f"g (float v0) => (float v500) {{ {chain} }}")
    before = message.SerializeToString()
    with collector_paused():
        gc.collect()
        model = Model(message)
        model.close()
        del model
        assert gc.collect() < 100
    assert message.SerializeToString() == before


@pytest.mark.parametrize(
    ("inputs", "nodes", "usual", "is_exact"),
    [
        ("float[A] x, float[B] z", "y = Add(x, z)", "max(A, B)", False),
        ("float[A] x", "z = Slice(x, zero, nine) y = Add(x, z)", "A", True),
        ("float[3,A] x", "a = Shape<start = 1>(x) s = Concat<axis = 0>(a, rest) y = Reshape(x, s)", "A", False),
        ("float[A,3] x", "a = Shape<end = 1>(x) s = Concat<axis = 0>(a, rest) y = Reshape(x, s)", "A", True),
        ('float[A] x, float["A + 1"] z', "t = Slice(z, one, far) y = Identity(t)", "A", False),
    ],
)
def test_exact_types_claim_nothing_that_an_odd_run_contradicts(inputs, nodes, usual, is_exact):
    model = parse(f"g ({inputs}) => (y) {{ {nodes} }}", zero=[0], one=[1], nine=[9], far=[2**62], rest=[-1])
    sizes = [Model(model, exact=exact).graph.value("y").shape[0] for exact in (False, True)]
    assert (str(sizes[0]), sizes[1] == sizes[0]) == (usual, is_exact)


def test_a_model_is_closed_when_its_owner_is_freed():
    owner, model = set(), Model(fastonnx.parser.parse_model("g (float x) => (float y) { y = Neg(x) }"))
    model.close_with(owner)
    gc.collect()
    [node] = model.graph
    assert node.inputs == tuple(model.graph.inputs)
    del owner
    assert node.is_erased


def test_an_added_function_is_called_by_the_nodes_that_name_it():
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    ends = [[helper.make_tensor_value_info("x", TensorProto.FLOAT, [2, 3])], [helper.make_empty_tensor_value_info("y")]]
    graph = helper.make_graph([helper.make_node("Turn", ["x"], ["y"], domain="local")], "g", *ends)
    model = Model(helper.make_model(graph, opset_imports=opsets))
    function = helper.make_function(
        "local", "Turn", ["a"], ["b"], [helper.make_node("Transpose", ["a"], ["b"])], opsets
    )
    assert model.graph.value("y").shape is None
    body = model.add_function(function)
    assert model.graph.value("y").producer.operator.function is body
    assert model.graph.value("y").shape == (3, 2)
    assert list(model.to_proto().functions) == [function]
    with pytest.raises(GraphError, match="already has"):
        model.add_function(function)
