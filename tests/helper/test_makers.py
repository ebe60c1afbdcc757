"""Each call is made on both libraries, which must give the same bytes or raise the same class of error."""

import enum
import fractions
import inspect

import numpy as np
import onnx
import pytest

from fastonnx import helper, numpy_helper
from fastonnx._proto import AttributeProto, OptionalProto, TensorProto
from support.arrays import DEFINED, NUMERIC, each, random_array, without_nan
from support.oracle import node_cases, ours, run

TENSOR = onnx.numpy_helper.from_array(np.array([1, 2], np.int8), "t")
LARGE_TENSOR = onnx.numpy_helper.from_array(np.arange(50_000), "large")
SPARSE = onnx.helper.make_sparse_tensor(TENSOR, TENSOR, [3])
TYPE = onnx.helper.make_tensor_type_proto(1, [1, "n"])
INFO = onnx.helper.make_value_info("x", TYPE)
NODE = onnx.helper.make_node("Neg", ["x"], ["y"])
GRAPH = onnx.helper.make_graph([NODE], "g", [INFO], [])
OPSET = onnx.helper.make_opsetid("", 11)
FUNCTION = onnx.helper.make_function("d", "f", ["x"], ["y"], [NODE], [OPSET])
SEQUENCE = onnx.helper.make_sequence("s", 1, [TENSOR])
MEMBERS = {1: TENSOR, 2: SPARSE, 3: SEQUENCE, 4: onnx.MapProto(name="m"), 5: onnx.OptionalProto()}
Mode = enum.IntEnum("Mode", "NEAREST")

SINGLE_VALUES = [
    *(0, -1, 2**63 - 1, -(2**63), 2**63, True, np.int8(3), np.uint64(3), Mode.NEAREST),
    *(0.0, -0.0, 0.1, 1e300, -1e300, 3.4028235e38, 1e-50, float("nan"), np.float16(3), np.float64(0.1)),
    *(fractions.Fraction(1, 2), "", "é" * 200, np.str_("a"), b"\xff\0", "\ud800"),
    *(TENSOR, LARGE_TENSOR, onnx.TensorProto(), SPARSE, GRAPH, onnx.GraphProto(), TYPE),
]
ATTRIBUTE_VALUES = [
    *SINGLE_VALUES,
    *([value, value] for value in SINGLE_VALUES),
    *((1, 2), [1, 2.5], [2.5, 1], [True, 2.0], ["a", b"b"], range(300), {1: 2}, bytearray(b"ab")),
    *(np.array([1, 2]), np.array([1.5]), np.array(["a"]), np.array(1), np.array([[1]])),
    *([], (), [1, "a"], [[1]], [None], [TENSOR, GRAPH], None, 1j, NODE),
]


def crossed(value):
    if isinstance(value, list | tuple):
        return type(value)(map(crossed, value))
    return ours(value) if hasattr(value, "SerializeToString") else value


def assert_same(function, *args, **kwargs):
    our_args, our_kwargs = crossed(args), {key: crossed(value) for key, value in kwargs.items()}
    try:
        expected = getattr(onnx.helper, function)(*args, **kwargs)
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
        with pytest.raises(type(error)):
            getattr(helper, function)(*our_args, **our_kwargs)
    else:
        actual = getattr(helper, function)(*our_args, **our_kwargs)
        if hasattr(expected, "SerializeToString"):
            assert actual.SerializeToString() == expected.SerializeToString()
        else:
            assert actual == crossed(expected)


def call(function, *args, **kwargs):
    return pytest.param(function, args, kwargs, id=function)


@pytest.mark.parametrize(("module", "oracle"), [(helper, onnx.helper), (numpy_helper, onnx.numpy_helper)])
def test_the_public_functions_have_the_parameters_of_onnx(module, oracle):
    def parameters(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    public = {name for name, value in vars(oracle).items() if getattr(value, "__module__", "") == oracle.__name__}
    public = {name for name in public if not name.startswith("_")}
    assert {name for name in module.__all__ if name.islower()} - {"split_segments", "join_segments"} == public
    for name in public:
        assert parameters(getattr(module, name)) == parameters(getattr(oracle, name)), name


def test_the_version_tables_are_those_of_onnx():
    assert helper.VERSION_TABLE == onnx.helper.VERSION_TABLE
    assert helper.OP_SET_ID_VERSION_MAP == onnx.helper.OP_SET_ID_VERSION_MAP


@pytest.mark.parametrize("value", ATTRIBUTE_VALUES, ids=lambda value: type(value).__name__)
def test_attributes_match(value):
    assert_same("make_attribute", "k", value)
    assert_same("make_attribute", "k", value, "doc")
    assert_same("make_node", "Op", ["x"], ["y"], k=value)


@pytest.mark.parametrize(
    ("function", "args", "kwargs"),
    [
        call("make_node", "Op", [], [], name="", doc_string="", domain="", overload="", z=1, a=None, b=2.0),
        call("make_node", "Op", ("", "é"), ["y" * 300], "n", "doc", "d", "o", body=GRAPH, axes=[1]),
        call("make_node", "", [b"x"], "yz", name=b"n"),
        call("make_node", "Op", {"x": 1}.keys(), np.array(["y"])),
        call("make_node", "Op", [None], []),
        call("make_node", "Op", ["x"], None),
        call("make_node", None, [], []),
        call("make_node", "Op", [], [], name=3),
        call("make_attribute", "k", [], attr_type=AttributeProto.INTS),
        call("make_attribute", "k", [1], attr_type=AttributeProto.FLOATS),
        call("make_attribute", "k", [1.5], attr_type=AttributeProto.INTS),
        call("make_attribute", "k", [1], attr_type=AttributeProto.STRINGS),
        call("make_attribute", "k", 1, attr_type=AttributeProto.INT),
        call("make_attribute", "k", 1, attr_type=AttributeProto.FLOAT),
        call("make_attribute", "", 1, ""),
        call("make_attribute", None, 1),
        call("make_attribute_ref", "k", AttributeProto.INT, ""),
        call("make_attribute_ref", "k", AttributeProto.GRAPH, "doc", ref_attr_name="outer"),
        call("make_attribute_ref", "k", AttributeProto.INT, ref_attr_name=""),
        call("get_attribute_value", onnx.helper.make_attribute_ref("k", AttributeProto.INT)),
        call("get_attribute_value", onnx.AttributeProto(name="k", i=3)),
        *(
            call("get_attribute_value", onnx.helper.make_attribute("k", value))
            for single in (1, 0.1, "a", TENSOR, SPARSE, GRAPH, TYPE)
            for value in (single, [single])
        ),
        call("get_node_attr_value", onnx.helper.make_node("Op", [], [], a=1, b=[2]), "b"),
        call("get_node_attr_value", NODE, "b"),
        call("get_node_attr_value", onnx.NodeProto(attribute=[{"name": "b"}, {"name": "b"}]), "b"),
        call("make_opsetid", "", 0),
        call("make_operatorsetid", "d", 3),
        call("make_graph", [], "", [], [], doc_string=""),
        call("make_graph", (NODE, NODE), "g", [INFO], [INFO], [TENSOR, LARGE_TENSOR], "doc", [INFO], [SPARSE]),
        call("make_graph", [INFO], "g", [], []),
        call("make_function", "", "", [], [], [], [], doc_string="", overload=""),
        call("make_function", "d", "f", ["x"], ["y"], [NODE], [OPSET], ["a"], [onnx.AttributeProto()], "", "o", [INFO]),
        call("make_model", onnx.GraphProto()),
        call("make_model", GRAPH, opset_imports=[], ir_version=3, functions=[FUNCTION], producer_name=""),
        call("make_model", GRAPH, opset_imports=None, functions=None),
        call("make_model", GRAPH, no_such_field=1),
        call("make_model", GRAPH, opset_import=[OPSET]),
        call("make_model_gen_version", GRAPH),
        call("make_model_gen_version", GRAPH, opset_imports=[OPSET]),
        call("make_model_gen_version", GRAPH, opset_imports=[OPSET], ir_version=9),
        call("make_model_gen_version", GRAPH, opset_imports=[onnx.helper.make_opsetid("custom", 1)]),
        call("find_min_ir_version_for", []),
        call("find_min_ir_version_for", [OPSET, onnx.helper.make_opsetid("ai.onnx.ml", 4)]),
        call("find_min_ir_version_for", [OPSET, onnx.helper.make_opsetid("custom", 1)], True),
        call("make_training_info", GRAPH, [("a", "b")], None, [("c", "d")]),
        call("make_training_info", onnx.GraphProto(), [], onnx.GraphProto(), None),
        call("make_tensor", "", 1, [], 1),
        call("make_tensor", "t", 1, np.array([2, 1]), [[1], [2]]),
        call("make_tensor", "t", 1, [2], [1]),
        call("make_tensor", "t", 1, [-1], [1]),
        call("make_tensor", "t", 0, [1], [1]),
        call("make_tensor", "t", 2, [1], [300]),
        call("make_tensor", "t", 7, [1], [1.7]),
        call("make_tensor", "t", 9, [3], [2, 0, True]),
        call("make_tensor", "t", 22, [2], [-9, 20]),
        call("make_tensor", "t", 8, [2], ["a\0", b"\xff\0"]),
        call("make_tensor", "t", 8, [], "abc"),
        call("make_tensor", "t", 8, [1], [1]),
        call("make_tensor", "t", 8, [1], b"a", True),
        call("make_tensor", "t", 1, [1], b"abc", True),
        call("make_tensor", "t", 1, [1], [1.0], True),
        call("make_tensor", "t", 1, [1], np.ones(1), True),
        call("make_tensor", "t", 1, [1], np.ones(1, ">f4"), True),
        call("make_tensor", "t", 16, [2], np.array([1, 2], np.uint16), True),
        call("make_tensor", "t", 22, [3], np.array([1, -2, 3], np.int8), True),
        call("make_sparse_tensor", onnx.TensorProto(), TENSOR, [4, 5]),
        *(call("make_sequence", "s", kind, [member, member]) for kind, member in MEMBERS.items()),
        *(call("make_optional", "o", kind, member) for kind, member in MEMBERS.items()),
        *(call("make_sequence", "", kind, [TENSOR]) for kind in (0, 3, 9)),
        *(call("make_optional", "", kind, TENSOR) for kind in (0, 3, 9)),
        call("make_map", "m", 7, [1], SEQUENCE),
        call("make_map", "", 8, [b"a"], onnx.SequenceProto()),
        call("make_map", "m", 1, [1], SEQUENCE),
        call("make_empty_tensor_value_info", ""),
        call("make_value_info", "x", onnx.TypeProto()),
        call("make_value_info", "x", TYPE, "doc"),
        call("make_sequence_type_proto", onnx.TypeProto()),
        call("make_optional_type_proto", TYPE),
        call("make_map_type_proto", 7, TYPE),
        call("make_tensor_value_info", "x", "FLOAT", [1]),
        call("make_tensor_value_info", "x", 2**31, [1]),
        call("make_tensor_value_info", None, 1, [1]),
        call("make_tensor_value_info", "", 0, [1]),
    ],
)
def test_calls_match(function, args, kwargs):
    assert_same(function, *args, **kwargs)


@pytest.mark.parametrize("shape", [None, [], (3, "n"), [None, "", 0, -1, 2**40], [1.0], [b"n"], [True], [2**63]])
@pytest.mark.parametrize("denotation", [None, [], ["DATA_BATCH", ""]])
def test_shapes_match(shape, denotation):
    for function in ("make_tensor_type_proto", "make_sparse_tensor_type_proto"):
        assert_same(function, 7, shape, denotation)
    for function in ("make_tensor_value_info", "make_sparse_tensor_value_info", "make_tensor_sequence_value_info"):
        assert_same(function, "x", 7, shape, "", denotation)
        assert_same(function, "x", 7, shape, "doc", denotation)


@each(DEFINED)
def test_tensors_match(element):
    for shape in [(), (0,), (1,), (2,), (3,), (5, 31)]:
        array = without_nan(random_array(element, shape))
        assert_same("make_tensor", "t", element.number, shape, array)
        assert_same("make_tensor", "t", element.number, shape, array.tolist())
        assert_same("make_tensor", "t", element.number, shape, array.ravel(), raw=True)
        assert_same("make_tensor", "t", element.number, shape, bytes(element.byte_size(array.size)), raw=True)


@each([element for element in NUMERIC if element.kind == "float"])
@pytest.mark.filterwarnings("ignore:overflow encountered")
def test_floats_round_and_saturate_alike(element):
    values = [0, -0.0, 0.3, 1.1, -2.5, 1.00390626, 1e-9, 465, 1e9, -1e39, np.inf, -np.inf, np.nan]
    assert_same("make_tensor", "t", element.number, [len(values)], values)


def test_element_type_look_ups_match():
    assert set(helper.get_all_tensor_dtypes()) == set(onnx.helper.get_all_tensor_dtypes())
    for number in range(30):
        for target in ("np_dtype", "storage_tensor_dtype", "string", "field"):
            assert_same(f"tensor_dtype_to_{target}", number)
    for dtype in (*(element.dtype for element in DEFINED), np.dtype("U3"), np.dtype("M8[s]"), None, "no such type"):
        assert_same("np_dtype_to_tensor_dtype", dtype)


def test_the_nodes_of_the_node_cases_are_rebuilt_alike():
    nodes = {case.model.graph.node[-1].SerializeToString() for case in node_cases()}
    assert len(nodes) > 500
    for node in map(onnx.NodeProto.FromString, nodes):
        values = {attr.name: onnx.helper.get_attribute_value(attr) for attr in node.attribute}
        assert_same("make_node", node.op_type, node.input, node.output, domain=node.domain, **values)


def test_numpy_values_that_onnx_refuses_mean_what_they_say():
    assert helper.make_tensor_value_info("x", 1, np.array([2, 3])) == helper.make_tensor_value_info("x", 1, [2, 3])
    assert helper.make_attribute("k", np.True_) == helper.make_attribute("k", 1)
    assert helper.np_dtype_to_tensor_dtype(np.float32) == TensorProto.FLOAT


def test_a_wide_array_is_cast_before_it_is_packed():
    assert helper.make_tensor("t", TensorProto.INT4, [3], np.array([1, 2, -3]), raw=True).raw_data == b"\x21\x0d"


def test_an_optional_may_have_a_type_and_no_value():
    assert helper.make_optional("o", OptionalProto.TENSOR, None) == OptionalProto(name="o", elem_type=1)


def test_a_list_for_a_single_valued_type_names_the_attribute():
    with pytest.raises(TypeError, match=r"'axis'.*INT"):
        helper.make_attribute("axis", [1], attr_type=AttributeProto.INT)


def test_iterators_are_read_once():
    made = helper.make_node("Op", iter("ab"), iter("c"), axes=iter([1, 2]), mixed=iter([1, np.float32(2)]))
    assert made == helper.make_node("Op", ["a", "b"], ["c"], axes=[1, 2], mixed=[1.0, 2.0])
    assert helper.make_tensor_value_info("x", 1, iter([1, "n"])) == helper.make_tensor_value_info("x", 1, [1, "n"])


def test_what_is_made_does_not_follow_its_arguments():
    tensor, inputs = ours(TENSOR), ["x"]
    node = helper.make_node("Op", inputs, [], value=tensor)
    graph = helper.make_graph([node], "g", [], [], [tensor])
    before = graph.SerializeToString()
    inputs.append("late")
    tensor.name = "changed"
    assert (list(node.input), node.attribute[0].t.name) == (["x"], "t")
    node.attribute[0].name = "changed"
    assert graph.SerializeToString() == before


def test_weights_in_an_attribute_are_shared():
    tensor = ours(LARGE_TENSOR)
    model = helper.make_model(helper.make_graph([helper.make_node("Constant", [], ["y"], value=tensor)], "g", [], []))
    assert np.shares_memory(numpy_helper.to_array(model.graph.node[0].attribute[0].t), numpy_helper.to_array(tensor))


def test_metadata_is_replaced():
    model = helper.make_model(ours(GRAPH))
    helper.set_model_props(model, {"old": "1"})
    helper.set_model_props(model, {"b": "2", "a": ""})
    assert [(entry.key, entry.value) for entry in model.metadata_props] == [("b", "2"), ("a", "")]


def test_doc_strings_are_stripped_at_every_depth():
    tensor = onnx.TensorProto(doc_string="SECRET")
    inner = onnx.GraphProto(doc_string="SECRET", initializer=[tensor], input=[{"doc_string": "SECRET"}])
    node = onnx.NodeProto(doc_string="SECRET", attribute=[onnx.helper.make_attribute("body", inner, "SECRET")])
    functions = [{"doc_string": "SECRET", "node": [node]}]
    expected = onnx.ModelProto(doc_string="SECRET", graph={"node": [node]}, functions=functions)
    model = ours(expected)
    helper.strip_doc_string(model)
    onnx.helper.strip_doc_string(expected)
    assert model.SerializeToString() == expected.SerializeToString()
    assert b"SECRET" not in model.SerializeToString()
    with pytest.raises(TypeError, match="message"):
        helper.strip_doc_string("model.onnx")


def test_a_made_model_runs():
    weight = numpy_helper.from_array(np.array([[1, 2], [3, 4]], np.float32), "w")
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 2]) for name in "xy")
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w"], ["y"], alpha=2.0, transB=1)], "g", [x], [y], [weight]
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 21)])
    assert run(model, {"x": np.ones((1, 2), np.float32)})[0].tolist() == [[6, 14]]
