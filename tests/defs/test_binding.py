from __future__ import annotations

from collections.abc import Sequence
from typing import Optional

import pytest

from fastonnx import AttributeProto, TensorProto, helper
from fastonnx._errors import Contradiction
from fastonnx.defs import ByVersion, Signature


def bound(function, facts=(), **attributes):
    node = helper.make_node("Op", [], [], **attributes)
    signature = Signature(function, {complex: AttributeProto.TENSOR})
    return signature.bind(node.attribute, {AttributeProto.TENSOR: lambda tensor: tensor.name}, **dict(facts))


def test_a_function_gets_the_attributes_and_facts_that_it_names():
    def function(x, *, axes: Sequence[int], mode: str = "", value: complex | None = None, opset: int): ...

    arguments = bound(function, {"opset": 9, "other": 1}, axes=[1, 2], mode="é", value=TensorProto(name="t"), extra=1)
    assert arguments == {"axes": (1, 2), "mode": "é", "value": "t", "opset": 9}


def test_a_missing_or_mistyped_attribute_is_named():
    def function(*, axes: tuple[int, ...] | None): ...

    with pytest.raises(Contradiction, match='"axes" is missing'):
        bound(function)
    with pytest.raises(Contradiction, match="is of type INT, but must be INTS"):
        bound(function, axes=1)


def test_an_annotation_that_cannot_be_evaluated_allows_every_type():
    def function(*, size: Undefined): ...  # noqa: F821

    assert bound(function, size=1.5) == {"size": 1.5}


def test_an_input_is_optional_by_its_default_or_its_annotation():
    def function(a: int, b: Optional[int], c: int | None, d=None, *rest: float): ...  # noqa: UP045

    signature = Signature(function, {})
    assert [each.optional for each in signature.inputs] == [False, True, True, True]
    assert signature.variadic.classes == (float,)


def test_a_table_gives_the_entries_whose_range_covers_the_opset():
    table = ByVersion()
    table.add("old", ["Op"], "ai.onnx", 1, 12)
    table.add("new", ["Op"], "", 12, None)
    assert [table.find("", "Op", opset) for opset in (0, 11, 12, 99)] == [[], ["old"], ["old", "new"], ["new"]]
