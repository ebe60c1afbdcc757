import inspect
import re
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import onnx
import pytest

import fastonnx
from fastonnx import _crossing
from fastonnx.tools.replace_constants import replace_initializer_by_constant_of_shape
from support.oracle import node_cases, theirs
from support.surface import public_modules

MODEL = """<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { t = LeakyRelu <alpha = 0.5> (x)  y = local.Sum (t, w) }
<domain: "local", opset_import: ["" : 21]> Sum (a, b) => (c) { c = Add (a, b) }"""


def test_node_cases_cross_over_and_back():
    for case in node_cases()[::10]:
        crossed = fastonnx.from_onnx(case.model)
        assert type(crossed) is fastonnx.ModelProto
        assert crossed.graph.node[0].op_type == case.model.graph.node[0].op_type
        assert fastonnx.to_onnx(crossed) == case.model


def test_every_class_crosses_to_its_namesake():
    for cls in fastonnx.Message.__subclasses__():
        crossed = fastonnx.to_onnx(cls())
        assert crossed.DESCRIPTOR.full_name == cls.DESCRIPTOR.full_name
        assert type(crossed).__module__.startswith("onnx")
        assert type(fastonnx.from_onnx(crossed)) is cls


def test_unknown_fields_cross():
    encoded = b"\x1a\x01n\xf8\x07\x01"
    assert fastonnx.from_onnx(fastonnx.to_onnx(fastonnx.NodeProto.FromString(encoded))).SerializeToString() == encoded


@pytest.mark.parametrize(("convert", "library"), [(fastonnx.from_onnx, fastonnx), (fastonnx.to_onnx, onnx)])
def test_a_message_that_is_already_there_is_copied(convert, library):
    node = library.NodeProto(name="n")
    copy = convert(node)
    assert copy == node
    assert copy is not node


@pytest.mark.parametrize("value", [None, b"", "model.onnx", onnx.ModelProto, onnx.ModelProto().graph.node])
def test_what_is_no_message_does_not_cross(value):
    for convert in (fastonnx.from_onnx, fastonnx.to_onnx):
        with pytest.raises(TypeError, match="expected an ONNX message"):
            convert(value)


def test_a_message_too_large_for_protobuf_to_parse_crosses_field_by_field(monkeypatch):
    monkeypatch.setattr(_crossing, "MAX_PROTOBUF_BYTES", 0)
    model = fastonnx.parser.parse_model(MODEL)
    model.graph.input[0].type.tensor_type.shape.Clear()  # set, but empty
    assert fastonnx.to_onnx(model) == theirs(model)


@pytest.mark.large
def test_a_model_past_2_gb_crosses_both_ways():
    model = fastonnx.ModelProto()
    model.graph.initializer.extend([fastonnx.TensorProto(raw_data=bytes(2**26))] * 33)
    crossed = fastonnx.to_onnx(model)
    assert [len(tensor.raw_data) for tensor in crossed.graph.initializer] == [2**26] * 33
    assert fastonnx.from_onnx(crossed) == model


def samples():
    """A valid message of each class that a public function takes, by the name in its annotations."""
    helper, model = fastonnx.helper, fastonnx.parser.parse_model(MODEL)
    tensor, value = fastonnx.numpy_helper.from_array(np.ones(2, np.float32), "w"), model.graph.input[0]
    messages = [
        model,
        model.graph,
        model.functions[0],
        model.graph.node[0],
        model.graph.node[0].attribute[0],
        model.opset_import[0],
        tensor,
        value,
        value.type,
        value.type.tensor_type.shape,
        helper.make_sparse_tensor(tensor, fastonnx.numpy_helper.from_array(np.arange(2)), [4]),
        fastonnx.numpy_helper.from_list([np.ones(1)]),
        fastonnx.numpy_helper.from_dict({1: np.ones(1)}),
        fastonnx.numpy_helper.from_optional(np.ones(1)),
    ]
    return {type(message).__name__: message for message in messages} | {
        "Message": tensor,
        "TensorShapeProto.Dimension": value.type.tensor_type.shape.dim[0],
    }


def message_argument(parameter, convert):
    """A value for a parameter whose annotation names a message class, or else None."""
    annotation = str(parameter.annotation)
    named = re.search(r"\b(\w+Proto(\.Dimension)?|Message)\b(?!\.)", annotation)
    if not named:
        return None
    message = convert(samples()[named[1]])
    before = annotation[: named.start()]
    return {"x": message} if re.search(r"(dict|Mapping)\[", before) else [message] if "[" in before else message


def other_argument(parameter):
    annotation = str(parameter.annotation)
    special = {"schema": fastonnx.defs.get_schema("LeakyRelu"), "target_version": 22, "name": "alpha", "keys": [1]}
    if parameter.name in special:
        return special[parameter.name]
    if re.search("dict|Mapping|Sizes", annotation):
        return {}
    if re.search("list|Sequence|Iterable", annotation):
        return []
    return 1 if re.search(r"\bint\b", annotation) else "x"


def mistaken_calls():
    """Each public function, once for each parameter that takes messages, with onnx's in that place."""
    values = [getattr(module, name) for module in public_modules() for name in module.__all__]
    functions = set(filter(inspect.isfunction, values)) - {fastonnx.to_onnx}
    classes = [fastonnx.utils.Extractor, fastonnx.editing.ValueIndex, fastonnx.external_data_helper.ExternalDataInfo]
    for function in [*functions, *classes]:
        parameters = inspect.signature(function).parameters.values()
        for mistaken in parameters:
            if (foreign := message_argument(mistaken, theirs)) is None:
                continue
            label = f"{function.__module__}.{function.__name__}({mistaken.name})"
            if mistaken.kind is mistaken.VAR_POSITIONAL:
                yield label, partial(function, foreign), {}
                continue
            arguments = {mistaken.name: foreign}
            for parameter in parameters:
                is_required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
                if is_required or parameter.name == "target":
                    ours = message_argument(parameter, lambda message: message)
                    arguments.setdefault(parameter.name, other_argument(parameter) if ours is None else ours)
            yield label, function, arguments


def outcome(function, arguments):
    try:
        result = function(**arguments)
        if inspect.isgenerator(result):
            list(result)
        elif isinstance(result, AbstractContextManager):
            result.__enter__()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "no error"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_public_function_names_the_converters_when_given_a_message_of_onnx(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcomes = {label: outcome(function, arguments) for label, function, arguments in mistaken_calls()}
    assert len(outcomes) > 100
    advice = re.compile("TypeError: .*from_onnx.*to_onnx")
    assert [f"{label}: {text}" for label, text in sorted(outcomes.items()) if not advice.match(text)] == []


@pytest.mark.parametrize(
    "mistake",
    [
        lambda model: fastonnx.ModelProto().CopyFrom(model),
        lambda model: fastonnx.ModelProto().MergeFrom(model),
        lambda model: fastonnx.ModelProto(graph=model.graph),
        lambda model: fastonnx.GraphProto(node=model.graph.node),
        lambda model: fastonnx.GraphProto().node.append(model.graph.node[0]),
        lambda model: fastonnx.GraphProto().node.insert(0, model.graph.node[0]),
        lambda model: fastonnx.GraphProto().node.extend(model.graph.node),
        lambda model: fastonnx.checker.check_model(model),
        lambda model: fastonnx.checker.diagnose(model),
        lambda model: fastonnx.helper.make_attribute("body", model.graph),
        lambda model: fastonnx.helper.make_attribute("bodies", [model.graph]),
        lambda model: fastonnx.helper.make_node("Constant", [], ["y"], value=model.graph.initializer[0]),
        lambda model: fastonnx.helper.make_model(fastonnx.GraphProto(), opset_imports=model.opset_import),
        lambda model: fastonnx.helper.make_model(fastonnx.GraphProto(), functions=model.functions),
        lambda model: fastonnx.helper.make_sequence("s", fastonnx.SequenceProto.TENSOR, model.graph.initializer),
        lambda model: replace_initializer_by_constant_of_shape(model),
        lambda model: fastonnx.serialization.registry.get("json").serialize_proto(model),
    ],
)
def test_methods_and_loosely_typed_functions_name_the_converters_too(mistake):
    with pytest.raises(TypeError, match=r"from_onnx.*to_onnx"):
        mistake(onnx.parser.parse_model(MODEL))
