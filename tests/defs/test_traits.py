import pytest

from fastonnx import defs
from fastonnx.defs import _traits, traits_of


@pytest.mark.parametrize(
    ("op_type", "opset", "trait", "expected"),
    [
        ("Softmax", 13, "elementwise", False),
        ("Add", 6, "commutative", False),
        ("Add", 7, "commutative", True),
        ("Dropout", 6, "random", True),
        ("Dropout", 10, "random", False),
        ("Dropout", 13, "random", True),
        ("ScatterND", 13, "moves", True),
        ("ScatterND", 16, "moves", False),
    ],
)
def test_traits_depend_on_the_version(op_type, opset, trait, expected):
    assert getattr(traits_of("", op_type, opset), trait) is expected


def test_a_name_means_nothing_in_another_domain():
    assert traits_of("my.domain", "Relu", 1) == defs.NO_TRAITS


def test_only_data_is_moved():
    moved = {
        name: [traits_of("", name, 21).moves_input(slot) for slot in range(3)] for name in ("Where", "Pad", "Slice")
    }
    assert moved == {"Where": [False, True, True], "Pad": [True, False, True], "Slice": [True, False, False]}


@pytest.mark.parametrize("domain", ["", "ai.onnx.ml", "ai.onnx.preview"])
def test_every_name_in_the_table_is_an_operator(domain):
    texts = [*_traits._TABLES[domain].values(), *(text for _, text in _traits._MOVED.get(domain, ()))]
    names = {word.partition("@")[0] for text in texts for word in text.split()}
    assert {name for name in names if not defs.has(name, domain)} <= {"SimplifiedLayerNormalization"}


def test_what_attends_also_multiplies():
    for domain, table in _traits._TABLES.items():
        assert all(traits_of(domain, name, 1).multiplies for name in table.get("attends", "").split())
