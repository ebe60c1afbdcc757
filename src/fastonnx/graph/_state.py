"""What values, nodes and graphs hold, and the questions that tools ask most often. These classes are compiled.

`Value`, `Node` and `Graph` add the rest of their methods.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastonnx._proto import NodeProto, SparseTensorProto, TensorProto, ValueInfoProto
    from fastonnx._symbolic import Type
    from fastonnx.defs import Traits
    from fastonnx.graph._body import Graph
    from fastonnx.graph._model import Model
    from fastonnx.graph._node import Node
    from fastonnx.graph._operator import Operator, Operators
    from fastonnx.graph._value import Value


class ValueLinks:
    __slots__ = (
        *("_graph", "_info", "_more_uses", "_name", "_producer", "_reader", "_returned", "_role", "_slot", "_stored"),
        *("_type", "_was"),
    )

    _graph: Graph | None  # None once it is erased.
    _name: str
    _was: str | None  # Its name in the message that was read. None if it is new.
    _producer: Node | None
    # Most values have one use, which needs no table.
    _reader: Node | None
    _slot: int
    _more_uses: dict[tuple[Node, int], None] | None
    _returned: tuple[Graph, ...]  # Once for each output of a graph that it is.
    _role: int
    _stored: TensorProto | SparseTensorProto | None  # The initializer.
    _info: ValueInfoProto | None  # Its `value_info`.
    _type: Type | None

    @property
    def is_erased(self) -> bool:
        return self._graph is None

    @property
    def producer(self) -> Node | None:
        return self._producer


class NodeLinks:
    __slots__ = (
        *("_attribute_key", "_changed", "_graph", "_graphs", "_inputs", "_message", "_name", "_next", "_operator"),
        *("_outputs", "_pass", "_previous"),
    )

    _graph: Graph | None  # None once it is erased.
    _operator: Operator
    # It is never changed, only replaced, so nodes may share one. Its names count unless the node is `_changed`.
    _message: NodeProto
    _changed: bool
    _name: str
    _attribute_key: object
    _graphs: Mapping[str, tuple[Graph, ...]]
    _inputs: tuple[Value | None, ...]
    _outputs: tuple[Value | None, ...]
    _next: Node
    _previous: Node
    _pass: int  # The last check of the order that came by it.

    @property
    def is_erased(self) -> bool:
        return self._graph is None

    @property
    def operator(self) -> Operator:
        return self._operator

    @property
    def op(self) -> str:
        """The operator's `name`: compare this with `"Conv"`, since `op_type` says nothing of domains or functions."""
        return self._operator.name

    @property
    def traits(self) -> Traits:
        return self._operator.traits

    @property
    def inputs(self) -> tuple[Value | None, ...]:
        """None stands for an omitted one."""
        return self._inputs

    @property
    def outputs(self) -> tuple[Value | None, ...]:
        """None stands for an omitted one."""
        return self._outputs

    @property
    def attribute_key(self) -> object:
        """Hashable, and equal for two nodes only if they have the same attributes. Large ones and graphs never are."""
        return self._attribute_key


class GraphLinks:
    model: Model
    outer: Graph | None
    root: Graph
    _value_class: type[Value]
    _node_class: type[Node]
    _holder: Node | None
    _changed: bool
    _has_new_edges: bool  # Whether a node may stand before one that it needs.
    _has_inner: bool  # Whether a subgraph was ever made in it.
    _end: Node  # The nodes form a ring through this one, which stands for none.
    _length: int
    _passes: int  # How often its order was checked.
    _values: dict[str, Value]
    _operators: Operators
