"""The loops that visit every node and every initializer. They pass on only what needs a closer look."""

from __future__ import annotations

from typing import Any, Protocol

from fastonnx._proto import NodeProto, Projection, TensorProto, field_length

DATA_FIELDS = ("raw_data", "float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")

_NODE = Projection(NodeProto, "input", "output", "op_type", "domain", "overload", "attribute")
_TENSOR = Projection(TensorProto, "name", "dims", "data_type", "data_location", "segment")


class Inspector(Protocol):
    def undefined_input(self, position: int, name: str) -> None: ...
    def redefined_output(self, position: int, name: str) -> None: ...
    def inspect_node(self, position: int) -> bool:
        """Whether this node is sound, and so is any other with its operator, attributes and arity."""


def scan_nodes(body: Any, visible: dict[str, Any], sound: set[tuple[Any, ...]], inspector: Inspector) -> None:
    """Follow the data flow, and enter each new value in `visible` as the inspector's own."""
    rows = _NODE.rows(body, "node")
    for position in range(len(rows)):
        inputs, outputs, op_type, domain, overload, attributes = rows[position]
        for name in inputs:
            if name not in visible and name:
                inspector.undefined_input(position, name)
        key = (op_type, domain, overload, attributes, _arity(inputs), _arity(outputs))
        if key not in sound and inspector.inspect_node(position) and attributes is not None:
            sound.add(key)
        for name in outputs:
            if name in visible:
                inspector.redefined_output(position, name)
            elif name:
                visible[name] = inspector


def _arity(names: tuple[str, ...]) -> Any:
    for name in names:
        if not name:
            return tuple(map(bool, names))
    return len(names)


def scan_initializers(graph: Any, sound: set[tuple[Any, ...]], inspect: Any) -> list[str]:
    """Call `inspect(position)` for each new combination of shape, type and amount of data. Returns the names."""
    rows = _TENSOR.rows(graph, "initializer")
    names = []
    for position, tensor in enumerate(graph.initializer):
        row = rows[position]
        names.append(row[0])
        parts = [row[1], row[2], row[3], row[4], tensor.HasField("raw_data")]
        for field in DATA_FIELDS:
            parts.append(field_length(tensor, field))
        key = tuple(parts)
        if key not in sound and inspect(position) and row[4] is not None:
            sound.add(key)
    return names
