"""A value: what makes it, what reads it, and what is known about it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._graph import GraphError, quote
from fastonnx._proto import SparseTensorProto, TensorProto, TypeProto, ValueInfoProto
from fastonnx._symbolic import UNTYPED, Dim, Tensor, Type, read_type, write_type
from fastonnx.graph import _links as links
from fastonnx.graph._arithmetic import Arithmetic
from fastonnx.graph._links import INPUT, TRAINED, UNDEFINED
from fastonnx.graph._state import ValueLinks
from fastonnx.graph._text import set_text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from fastonnx.graph._body import Graph
    from fastonnx.graph._node import Node


class Use(NamedTuple):
    """Input number `slot` of `node`."""

    node: Node
    slot: int


class Value(ValueLinks, Arithmetic):
    """An input, an initializer, a node's output, or a name that is read and never defined.

    Values are equal only to themselves. Inside `with NodeWriter(...)`, arithmetic and `<` on them add nodes.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        is_current = self._type is not None and self._graph is not None and not self._graph.model._types.stale
        return f"<Value {quote(self._name)}{f': {self._type}' if is_current else ''}>"

    @property
    def name(self) -> str:
        """Assigning to it renames the value everywhere. That raises GraphError if the name is empty or taken."""
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if name != self._name:
            self.graph._claim(name)
            del self.graph._values[self._name]
            links.take_name(self.graph, self, name)

    @property
    def graph(self) -> Graph:
        """The graph that defines it. Raises GraphError once it is erased."""
        if self._graph is None:
            raise GraphError(f"the value {quote(self._name)} has been erased")
        return self._graph

    @property
    def uses(self) -> list[Use]:
        """Every input of a node that it is, in its own graph and in the subgraphs that capture it."""
        return list(map(Use._make, links.uses_of(self)))

    @property
    def readers(self) -> list[Node]:
        """The nodes of `uses`, once each."""
        return links.readers_of(self)

    @property
    def only_reader(self) -> Node | None:
        """The node that reads it, if nothing else does and no graph returns it."""
        return links.only_reader_of(self)

    @property
    def is_input(self) -> bool:
        """Whether its graph is given it. An input may have an initializer as its default."""
        return bool(self._role & INPUT)

    @property
    def is_output(self) -> bool:
        """Whether a graph returns it."""
        return bool(self._returned)

    @property
    def is_initializer(self) -> bool:
        return self._stored is not None

    @property
    def is_defined(self) -> bool:
        """False for a name that an invalid graph reads and nothing makes."""
        return not self._role & UNDEFINED

    @property
    def is_used(self) -> bool:
        """Whether a node reads it, a graph returns it or training updates it."""
        return links.is_used(self)

    @property
    def type(self) -> Type:
        """What shape inference knows, with formulas for sizes. In a function, what holds for every call.

        The first question infers the whole model. After an edit, only what the edit reaches is inferred again.
        """
        types = self.graph.model._types
        if self._type is None or types.stale:
            types.update()
        return self._type or UNTYPED

    @property
    def shape(self) -> tuple[Dim, ...] | None:
        """Numbers and formulas. None for an unknown rank, or a value that is no tensor."""
        known = self.type
        return known.dims if isinstance(known, Tensor) else None

    @property
    def rank(self) -> int | None:
        shape = self.shape
        return None if shape is None else len(shape)

    @property
    def elem_type(self) -> int:
        """A `TensorProto.DataType`. 0 if it is unknown, or the value is no tensor."""
        if self._type is None and (tensor := self.tensor) is not None:
            return tensor.data_type
        known = self.type
        return known.elem_type if isinstance(known, Tensor) else 0

    @property
    def dtype(self) -> np.dtype[Any]:
        """`elem_type` as numpy has it. Raises ValueError if that is unknown."""
        if not self.elem_type or self.elem_type not in ELEMENT_TYPES:
            raise ValueError(f"{quote(self._name)} is {self.type}, and has no known element type")
        return ELEMENT_TYPES[self.elem_type].dtype

    @property
    def declared_type(self) -> Type:
        """What the model says of it, as an input, an output or in `value_info`. Inference plays no part."""
        for info in (*self.graph._interface_infos(self), self._info):
            if info is not None and info.type.WhichOneof("value"):
                return read_type(info.type)
        return UNTYPED

    @property
    def declaration(self) -> ValueInfoProto:
        """A new message with its name and what the model says of it, as an input, an output or in `value_info`."""
        infos = [info for info in (*self.graph._interface_infos(self), self._info) if info is not None]
        info = next((info for info in infos if info.type.WhichOneof("value")), ValueInfoProto()).__copy__()
        set_text(info, "name", self._name)
        return info

    def declare(self, known: Type | TypeProto | None) -> None:
        """Changes what the model says of its type, wherever it says it. None removes its `value_info`."""
        graph = self.graph
        if known is None:
            self._info = None
        elif not graph._redeclare(self, known) or self._info is not None:
            self._info = with_type(self._info, known)
        links.note_change(graph)
        graph.model._types.redeclared(self)

    def declare_elem_type(self, elem_type: int) -> None:
        """Changes only the element type of a tensor's declaration, if it has one."""
        for info in (*self.graph._interface_infos(self), self._info):
            if info is not None and info.type.HasField("tensor_type"):
                declared = info.type.__copy__()
                declared.tensor_type.elem_type = elem_type
                return self.declare(declared)

    @property
    def stored(self) -> TensorProto | SparseTensorProto | None:
        """Its initializer, even if a run may override that, or the tensor of its Constant node. Do not change it."""
        if self._producer is None:
            return self._stored
        return self._producer._constant_tensor() if self._producer._operator.name == "Constant" else None

    @property
    def tensor(self) -> TensorProto | None:
        """The dense tensor that it is in every run, unread. None if a run may override it, or training updates it."""
        stored = self.stored
        return stored if isinstance(stored, TensorProto) and not self._role & (INPUT | TRAINED) else None

    @property
    def constant(self) -> NDArray[Any] | None:
        """`tensor` as a read-only array. Raw and external data are not copied, and nothing is kept."""
        tensor = self.tensor
        if tensor is None:
            return None
        from fastonnx.numpy_helper import to_array

        array = to_array(tensor)
        array.flags.writeable = False
        return array

    def _write(self, op_type: str, *operands: Any) -> Any:
        writer = self.graph.model._writer
        if writer is None:
            raise TypeError("arithmetic on a Value adds a node, so it belongs inside `with NodeWriter(graph):`")
        return writer.call(op_type, *operands)


def with_type(info: ValueInfoProto | None, known: Type | TypeProto) -> ValueInfoProto:
    """A copy of the description that says `known`. Its name is set when the graph is written."""
    changed = ValueInfoProto() if info is None else info.__copy__()
    if isinstance(known, TypeProto):
        changed.type.CopyFrom(known)
    elif known is UNTYPED:
        changed.ClearField("type")
    else:
        write_type(known, changed.type)
    return changed
