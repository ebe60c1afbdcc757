import base64
import json
import random
import struct
import warnings

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper, parser
from fastonnx._errors import EncodeError
from fastonnx.serialization import registry
from support.arrays import DEFINED, assert_identical, random_array, without_nan
from support.oracle import node_cases, ours, theirs
from support.text import AWKWARD_NAMES, EVERYTHING, FORMATS, meaning, onnx_reads, onnx_writes, read, write

each_format = pytest.mark.parametrize("format", FORMATS)


def holding(*tensors):
    return ModelProto(ir_version=10, graph=GraphProto(name="g", initializer=tensors))


def nested_graphs(levels):
    model = ModelProto()
    graph = model.graph
    for _ in range(levels):
        graph.name = "g"
        graph = graph.node.add(op_type="If").attribute.add(name="then_branch", type=AttributeProto.GRAPH).g
    graph.name = "g"
    return model


@pytest.mark.parametrize("format", ["textproto", "json"])
def test_every_node_case_is_written_as_onnx_writes_it_and_reads_back(format):
    # The two texts are equal, so each library reads the other's if it reads its own.
    for case in node_cases():
        model = ours(case.model)
        text = write(model, format)
        assert text == onnx_writes(case.model, format), case
        assert read(text, format).SerializeToString() == model.SerializeToString(), case


def test_every_node_case_goes_through_the_text_syntax_in_both_directions():
    for case in node_cases():
        text = write(ours(case.model), "onnxtxt")
        assert text == onnx_writes(case.model, "onnxtxt"), case
        parsed = read(text, "onnxtxt")
        assert parsed.SerializeToString() == onnx_reads(text, "onnxtxt").SerializeToString(), case
        assert meaning(parsed) == meaning(case.model), case


@each_format
@pytest.mark.parametrize("raw", [True, False], ids=["raw_data", "typed field"])
def test_every_element_type_keeps_its_bits(format, raw):
    for element in DEFINED:
        for shape in [(), (0,), (3, 67)]:
            array = random_array(element, shape)
            if raw:
                tensor = numpy_helper.from_array(array, "w")
            else:
                array = array if element.kind == "string" else without_nan(array)
                tensor = helper.make_tensor("w", element.number, shape, array)
            text = write(holding(tensor), format)
            assert_identical(
                numpy_helper.to_array(read(text, format).graph.initializer[0]), numpy_helper.to_array(tensor)
            )


@each_format
def test_onnx_reads_every_element_type_that_we_write(format):
    for element in DEFINED:
        array = random_array(element, (5, 7))
        array = array if element.kind == "string" else without_nan(array)
        text = write(holding(numpy_helper.from_array(array, "w")), format)
        assert_identical(onnx.numpy_helper.to_array(onnx_reads(text, format).graph.initializer[0]), array)


@each_format
def test_we_read_every_element_type_that_onnx_writes(format):
    for element in DEFINED:
        array = random_array(element, (5, 7))
        array = array if element.kind == "string" else without_nan(array)
        for tensor in (
            helper.make_tensor("w", element.number, array.shape, array),
            numpy_helper.from_array(array, "w"),
        ):
            text = onnx_writes(theirs(holding(tensor)), format)
            if b" = ..." in text:  # onnx does not print the values of some types
                with pytest.raises(parser.ParseError, match="left them out"):
                    read(text, format)
            else:
                assert meaning(read(text, format)) == meaning(holding(tensor)), element


def hard_floats(dtype):
    """Random bits, values like weights, each power of two and ten with its neighbours, and the special values."""
    generator = np.random.default_rng(0)
    info = np.finfo(dtype)
    with np.errstate(all="ignore"):
        powers = np.concatenate([2.0 ** np.arange(-149, 128), 10.0 ** np.arange(-45, 39)]).astype(dtype)
        values = [
            without_nan(np.frombuffer(generator.bytes(2000 * info.bits // 8), dtype)),
            generator.standard_normal(5000) * 10.0 ** generator.integers(-15, 7, 5000),
            *(powers, np.nextafter(powers, dtype(0)), -np.nextafter(powers, dtype(np.inf))),
            [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, info.min, info.smallest_subnormal, 0.1, 7.038531e-26],
            np.array([0x15AE43FD, 0x15AE43FE], np.uint32).view(np.float32),  # rounding twice confuses these two
        ]
        return np.concatenate([np.asarray(part, dtype) for part in values])


@each_format
@pytest.mark.parametrize(("dtype", "field"), [(np.float32, "float_data"), (np.float64, "double_data")])
def test_floats_come_back_exactly_in_both_libraries(format, dtype, field):
    values = hard_floats(dtype)
    data_type = helper.np_dtype_to_tensor_dtype(values.dtype)
    text = write(holding(TensorProto(name="w", data_type=data_type, dims=values.shape, **{field: values})), format)
    assert_identical(np.array(getattr(read(text, format).graph.initializer[0], field), dtype), values)
    assert_identical(np.array(getattr(onnx_reads(text, format).graph.initializer[0], field), dtype), values)


@each_format
def test_float_attributes_come_back_exactly_and_stay_floats(format):
    values = [1.0, -0.0, 1e-45, 3.4028234e38, 1e10, 0.1, np.inf, -np.inf, np.nan]
    node = helper.make_node("Op", [], ["y"], all=values, **{f"a{i}": value for i, value in enumerate(values)})
    assert read(write(node, format), format, NodeProto).attribute == node.attribute


@pytest.mark.parametrize("format", ["onnxtxt", "textproto"])
def test_a_nan_keeps_its_sign(format):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], float_data=[np.nan, -np.nan])
    assert np.signbit(read(write(holding(tensor), format), format).graph.initializer[0].float_data).tolist() == [0, 1]


@each_format
def test_raw_data_keeps_the_payload_of_a_nan(format):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], raw_data=struct.pack("<2I", 0x7F800123, 0))
    assert read(write(holding(tensor), format), format).graph.initializer[0] == tensor


def named_everywhere(name):
    info = helper.make_tensor_value_info(name, TensorProto.FLOAT, [name, 2])
    tensor = helper.make_tensor(name, TensorProto.STRING, [1], [name.encode()])
    body = helper.make_graph([], name, [], [info])
    node = helper.make_node(name, [name, "", name], [name], name, domain=name, overload=name, s=name, t=tensor, g=body)
    node.attribute.add(name=name, type=AttributeProto.INT, ref_attr_name=name)
    opsets = [helper.make_opsetid(name, 1)]
    function = helper.make_function(name, name, [name], [name], [node], opsets, [name], overload=name)
    graph = helper.make_graph([node], name, [info], [info], [tensor], value_info=[info])
    return helper.make_model(graph, functions=[function], opset_imports=opsets, producer_name=name, doc_string=name)


@each_format
def test_awkward_names_survive_in_every_place(format):
    for name in AWKWARD_NAMES:
        model = named_everywhere(name)
        assert meaning(read(write(model, format), format)) == meaning(model), name


@each_format
def test_onnx_reads_the_awkward_names_that_we_write(format):
    for name in AWKWARD_NAMES:
        info = helper.make_tensor_value_info(name, TensorProto.FLOAT, [name])
        tensor = helper.make_tensor(name, TensorProto.INT64, [1], [1])
        node = helper.make_node("Op", [name, "x"], [name], name, text=name)
        model = helper.make_model(helper.make_graph([node], name, [info], [info], [tensor]))
        assert meaning(onnx_reads(write(model, format), format)) == meaning(model), name


@each_format
def test_names_that_are_not_utf8_survive(format):
    serialized = named_everywhere("~~~").SerializeToString().replace(b"~~~", b"a\xff\xc3")
    model = ModelProto.FromString(serialized)
    assert meaning(read(write(model, format), format)) == meaning(model)


def beyond_the_syntax():
    model = parser.parse_model(EVERYTHING)
    graph = model.graph
    for element in (graph, graph.node[0], graph.input[0], graph.initializer[0], model.functions[0]):
        element.doc_string = "two\nlines"
        element.metadata_props.add(key="source", value="net.py")
    graph.node[0].attribute[0].doc_string = "why"
    graph.node[1].device_configurations.add(configuration_id="two", pipeline_stage=1)
    graph.input[0].type.denotation = "IMAGE"
    graph.output[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    graph.quantization_annotation.add(tensor_name="x").quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="w")
    values, indices = numpy_helper.from_array(np.ones(1, np.float32), "thin"), numpy_helper.from_array(np.array([2]))
    sparse = helper.make_sparse_tensor(values, indices, [4])
    graph.sparse_initializer.append(sparse)
    graph.node.append(helper.make_node("Constant", [], ["z"], sparse_value=sparse))
    model.training_info.add().algorithm.name = "training"
    model.configuration.add(name="two", num_devices=2)
    return model


@each_format
def test_fields_that_the_syntax_has_no_form_for_survive(format):
    model = beyond_the_syntax()
    assert meaning(read(write(model, format), format)) == meaning(model)


def test_onnx_skips_the_comments_that_hold_those_fields():
    parsed = onnx_reads(write(beyond_the_syntax(), "onnxtxt"), "onnxtxt")
    assert [node.op_type for node in parsed.graph.node] == [node.op_type for node in beyond_the_syntax().graph.node]


@each_format
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"  ", b"\t"),
        lambda text: b"\n\n" + text.rstrip(),
        lambda text: "\ufeff" + text.decode(),
    ],
    ids=["CRLF", "BOM", "tabs", "blank lines", "str with BOM"],
)
def test_a_file_that_an_editor_saved_reads_the_same(format, resave):
    model = beyond_the_syntax()
    model.doc_string = "première\nligne"
    text = write(model, format)
    assert read(resave(text), format) == read(text, format)


@each_format
@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_text_in_another_encoding_is_refused_by_name(format, encoding):
    with pytest.raises(parser.ParseError, match="expected UTF-8 text"):
        read('"é"'.encode(encoding), format)


def test_the_order_of_json_keys_does_not_change_the_bytes():
    model = parser.parse_model(EVERYTHING)
    shuffler = random.Random(0)
    document = json.loads(
        write(model, "json"), object_pairs_hook=lambda pairs: dict(shuffler.sample(pairs, len(pairs)))
    )
    assert read(json.dumps(document), "json").SerializeToString() == model.SerializeToString()


@each_format
def test_nesting_that_protobuf_can_parse_round_trips(format):
    model = nested_graphs(33)
    assert meaning(read(write(model, format), format)) == meaning(model)


@each_format
@pytest.mark.parametrize("levels", [34, 600, 1000])
def test_deeper_nesting_is_not_written(format, levels):
    with pytest.raises(EncodeError, match="nested too deep"):
        write(nested_graphs(levels), format)


@each_format
def test_unknown_fields_are_left_out_with_a_warning(format):
    model = holding(TensorProto.FromString(b"\x10\x01\x42\x01w\xf8\x07\x05"))
    with pytest.warns(UserWarning, match="newer ONNX"):
        text = write(model, format)
    assert model.graph.initializer[0].UnknownFields()
    assert read(text, format).graph.initializer[0].name == "w"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        write(holding(), format)


@pytest.mark.parametrize("format", [*FORMATS, "protobuf"])
def test_arguments_of_the_wrong_type_raise_type_error(format):
    with pytest.raises(TypeError):
        write("a model", format)
    with pytest.raises(TypeError):
        read(None, format)


def test_the_text_syntax_holds_no_lone_tensor():
    with pytest.raises(TypeError, match="not TensorProto"):
        write(TensorProto(), "onnxtxt")
    with pytest.raises(ValueError, match="not TensorProto"):
        read("", "onnxtxt", TensorProto)


def test_the_registry_knows_the_formats_and_extensions_of_onnx():
    for format in [*FORMATS, "protobuf"]:
        extensions = onnx.serialization.registry.get(format).file_extensions
        assert registry.get(format).file_extensions == extensions
        assert {registry.get_format_from_file_extension(extension) for extension in extensions} == {format}
    assert registry.get_format_from_file_extension(".yaml") is None
    with pytest.raises(ValueError, match=r"Unsupported format: 'yaml'.*onnxtxt"):
        registry.get("yaml")


def test_load_and_save_use_a_registered_format(tmp_path, monkeypatch):
    class Hex:
        supported_format = "hex"
        file_extensions = (".hex",)

        def serialize_proto(self, proto):
            return proto.SerializeToString().hex().encode()

        def deserialize_proto(self, serialized, proto):
            return proto.FromString(bytes.fromhex(serialized.decode()))

    for name, table in vars(registry).items():
        monkeypatch.setattr(registry, name, dict(table))
    registry.register(Hex())
    fastonnx.save(holding(), tmp_path / "model.hex")
    assert (tmp_path / "model.hex").read_text() == holding().SerializeToString().hex()
    assert fastonnx.load(tmp_path / "model.hex") == holding()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_base64_in_json_may_be_wrapped_into_lines(line_end):
    data = bytes(range(200))
    text = json.dumps({"rawData": base64.encodebytes(data).decode().replace("\n", line_end)})
    assert registry.get("json").deserialize_proto(text, fastonnx.TensorProto()).raw_data == data


@pytest.mark.parametrize("format", ["json", "onnxtxt"])
def test_many_nodes_and_large_weights_are_written_as_onnx_writes_them_and_read_back(format):
    def built(library):
        make_node, values = library.helper.make_node, np.random.default_rng(0).standard_normal((2, 20_000), np.float32)
        nodes = [make_node("Elu", [f"v{index}"], [f"v{index + 1}"], alpha=index + 0.5) for index in range(1100)]
        weights = [library.numpy_helper.from_array(row, f"w{index}") for index, row in enumerate(values)]
        return library.helper.make_model(library.helper.make_graph(nodes, "g", [], [], weights))

    ours, theirs = fastonnx.serialization.registry.get(format), onnx.serialization.registry.get(format)
    model = fastonnx.ModelProto.FromString(built(onnx).SerializeToString())
    text = ours.serialize_proto(model)
    assert text == theirs.serialize_proto(built(onnx))
    graph = ours.deserialize_proto(text, fastonnx.ModelProto()).graph
    assert [node.attribute for node in graph.node] == [node.attribute for node in model.graph.node]
    for parsed, original in zip(graph.initializer, model.graph.initializer, strict=True):
        assert numpy_helper.to_array(parsed).tobytes() == original.raw_data
