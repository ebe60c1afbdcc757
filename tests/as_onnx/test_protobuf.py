import pickle

import onnx
import pytest

from support.oracle import node_cases


@pytest.mark.parametrize("first", ["pass", "from google.protobuf import json_format, text_format"])
def test_protobufs_classes_cover_our_messages_and_errors(python, first):
    program = f"""
        {first}
        import fastonnx
        fastonnx.install_as_onnx()
        import onnx, pytest
        from google.protobuf import json_format, message, text_format
        assert isinstance(onnx.ModelProto(), message.Message) and isinstance(onnx.TypeProto.Tensor(), message.Message)
        assert onnx.NodeProto(name="a") != onnx.NodeProto() == onnx.NodeProto() and "op_type" in dir(onnx.NodeProto())
        assert issubclass(fastonnx.EncodeError, message.EncodeError)
        pytest.raises(message.DecodeError, onnx.load_from_string, b"\\xff")
        pytest.raises(text_format.ParseError, onnx.load_from_string, "no {{", "textproto")
        pytest.raises(json_format.ParseError, onnx.load_from_string, "{{", "json")
        print("checked")
    """
    assert python.plain(program) == "checked"


def test_text_format_and_json_format_treat_our_messages_as_they_do_onnxs(python):
    models = [case.model for case in node_cases()[::40]]
    (python.folder / "models.pickle").write_bytes(pickle.dumps(models))
    program = r"""
        import pickle
        import onnx
        from google.protobuf import json_format, text_format
        for model in pickle.load(open("models.pickle", "rb")):
            for options in ({}, {"as_one_line": True, "use_short_repeated_primitives": True, "pointy_brackets": True}):
                print(text := text_format.MessageToString(model, **options))
                print(text_format.Parse(text, onnx.ModelProto()).SerializeToString())
            for options in ({}, {"use_integers_for_enums": True, "always_print_fields_with_no_presence": True}):
                print(text := json_format.MessageToJson(model, **options))
                print(json_format.Parse(text, onnx.ModelProto()).SerializeToString())
            print(json_format.ParseDict(json_format.MessageToDict(model), onnx.ModelProto()).SerializeToString())
        node = onnx.NodeProto.FromString(b"\xf8\x07\x01\xf2\x07\x02hi")
        print(text_format.MessageToString(node, print_unknown_fields=True))
        print(text_format.Merge('name: "n" future: 1', onnx.NodeProto(op_type="A"), allow_unknown_field=True))
        print(json_format.Parse('{"opType": "A", "input": null, "x": 1}', onnx.NodeProto(), ignore_unknown_fields=True))
        for parse, text in [
            (text_format.Parse, "future: 1"),
            (text_format.Parse, "dim_value: 1 dim_value: 2"),
            (text_format.Parse, 'dim_value: 1 dim_param: "n"'),
            (json_format.Parse, '{"dimValue": 1, "dimParam": "n"}'),
        ]:
            try:
                parse(text, onnx.TensorShapeProto.Dimension())
            except (text_format.ParseError, json_format.ParseError) as error:
                print(error)
    """
    assert python.switched(program) == python.plain(program)


def test_pickles_of_nested_messages_load_and_protobufs_own_still_work(python):
    (python.folder / "dim.pickle").write_bytes(pickle.dumps(onnx.TensorShapeProto.Dimension(dim_param="n")))
    program = """
        import pickle, fastonnx
        from google.protobuf.descriptor_pb2 import DescriptorProto
        assert pickle.load(open("dim.pickle", "rb")) == fastonnx.TensorShapeProto.Dimension(dim_param="n")
        print(pickle.loads(pickle.dumps(DescriptorProto.ReservedRange(start=3))).start)
    """
    assert python.switched(program) == "3"
