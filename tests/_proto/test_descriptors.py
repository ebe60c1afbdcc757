"""The classes, their constants and their reflection equal onnx's."""

import runpy
from pathlib import Path

import onnx
import pytest

import fastonnx
from support.wire import DESCRIPTORS, class_pair

ROOT = Path(__file__).parents[2]
FIELD_FACTS = (
    *("name", "full_name", "json_name", "camelcase_name", "number", "index", "type", "cpp_type"),
    *("is_repeated", "is_packed", "has_presence", "default_value"),
)


def facts(field):
    links = (field.message_type, field.enum_type, field.containing_oneof, field.containing_type)
    return [getattr(field, name) for name in FIELD_FACTS] + [link and link.full_name for link in links]


def test_there_are_33_messages():
    assert len(DESCRIPTORS) == 33


@pytest.mark.parametrize("descriptor", DESCRIPTORS, ids=lambda descriptor: descriptor.full_name)
def test_fields_constants_and_enums_equal_onnxs(descriptor):
    ours, theirs = class_pair(descriptor)
    assert list(map(facts, ours.DESCRIPTOR.fields)) == list(map(facts, descriptor.fields))
    assert ours.DESCRIPTOR.file.name == descriptor.file.name
    for name in [f"{field.name.upper()}_FIELD_NUMBER" for field in descriptor.fields] + [
        *descriptor.enum_values_by_name
    ]:
        assert getattr(ours, name) == getattr(ours(), name) == getattr(theirs, name)
    for enum in descriptor.enum_types:
        assert getattr(ours, enum.name).items() == getattr(theirs, enum.name).items()


@pytest.mark.parametrize("name", ["Version", "OperatorStatus"])
def test_top_level_enums_equal_onnxs(name):
    ours, theirs = getattr(fastonnx, name), getattr(onnx, name)
    assert (ours.keys(), ours.values()) == (theirs.keys(), theirs.values())
    for label, number in theirs.items():
        assert (ours.Name(number), ours.Value(label), getattr(ours, label)) == (label, number, number)
    with pytest.raises(ValueError, match="99"):
        ours.Name(99)
    with pytest.raises(ValueError, match="NONE"):
        ours.Value("NONE")


def test_the_generated_files_are_current():
    for name, text in runpy.run_path(str(ROOT / "tools" / "generate_messages.py"))["generate"]().items():
        assert (ROOT / "src" / "fastonnx" / "_proto" / name).read_text() == text, "run tools/generate_messages.py"
