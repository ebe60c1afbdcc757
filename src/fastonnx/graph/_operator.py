"""What the name of a node's operator stands for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastonnx._graph import FunctionKey, canonical_domain, describe_operator
from fastonnx._proto import NodeProto
from fastonnx.defs import NO_TRAITS, OpSchema, Traits, called_function, find_schema, traits_of
from fastonnx.graph._attributes import python_value
from fastonnx.graph._text import decoded, set_text

if TYPE_CHECKING:
    from fastonnx.graph._body import Graph


class Operator:
    """An operator as one graph or function sees it. All its nodes of that kind share the object."""

    name: str
    """`Conv`, `com.microsoft.Gelu` or `function local.Gelu`. A call never has the name of an operator."""

    def __init__(self, table: Operators, key: FunctionKey) -> None:
        self._table = table
        self.domain, self.op_type, self.overload = self.key = key
        self._description = describe_operator(*key)
        self._resolve()

    def _resolve(self) -> None:
        for cached in ("schema", "traits", "defaults"):
            vars(self).pop(cached, None)
        self._attributes: dict[object, Mapping[str, Any]] = {}  # By the node's `attribute_key`.
        self._messages: dict[str, tuple[NodeProto, object]] = {}  # Of new nodes, by their attributes.
        self.opset = self._table.version(self.domain)
        """The imported version of its domain; 0 if there is none."""
        self.function = called_function(self.key, self.opset, self._table.functions)
        """The local function that it calls. A schema wins over a function of the same name, as in runtimes."""
        qualified = f"{self.domain}.{self.op_type}" if self.domain else self.op_type
        self.name = qualified if self.function is None else f"function {qualified}"

    @cached_property
    def schema(self) -> OpSchema | None:
        """The registry's own object, which must not be changed."""
        return find_schema(self.op_type, self.opset, self.domain)

    @cached_property
    def traits(self) -> Traits:
        if self.function is not None or not self.opset:
            return NO_TRAITS
        found = traits_of(self.domain, self.op_type, self.opset)
        if found.known or self.schema is None or not self.schema.is_standard:
            return found
        return Traits(known=True)

    @cached_property
    def defaults(self) -> Mapping[str, Any]:
        """The default of each attribute that has one."""
        if self.function is not None:
            return self.function.attribute_defaults
        declared = self.schema.attributes.values() if self.schema else ()
        return {each.name: python_value(each.plain_default) for each in declared if each.plain_default is not None}

    @cached_property
    def _blank(self) -> NodeProto:
        """A node of this kind with nothing else, which new nodes share."""
        message = NodeProto()
        for field, text in zip(("domain", "op_type", "overload"), self.key, strict=True):
            if text:
                set_text(message, field, text)
        return NodeProto.FromString(message.SerializeToString())

    def __repr__(self) -> str:
        return f"<Operator {self.name!r} in opset {self.opset}>"


class Operators(dict[tuple[Any, Any, Any], Operator]):
    """The operators under one set of opset imports, by domain, type and overload as a message spells them."""

    def __init__(self, opsets: dict[str, int], functions: Mapping[FunctionKey, Graph], around: Operators | None = None):
        self.opsets, self.functions = opsets, functions
        self._around = around  # A function may leave a domain to the model's imports.

    def __missing__(self, spelled: tuple[Any, Any, Any]) -> Operator:
        key = canonical_key(*spelled)
        operator = self[spelled] = Operator(self, key) if key == spelled else self[key]
        return operator

    def version(self, domain: str) -> int:
        return self.opsets.get(domain) or (0 if self._around is None else self._around.version(domain))

    def versions(self) -> dict[str, int]:
        return {**({} if self._around is None else self._around.opsets), **self.opsets}

    def resolve_again(self) -> None:
        for operator in self.values():
            operator._resolve()


def canonical_key(domain: str | bytes, op_type: str | bytes, overload: str | bytes) -> FunctionKey:
    return canonical_domain(decoded(domain)), decoded(op_type), decoded(overload)
