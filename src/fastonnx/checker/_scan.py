"""The loops that visit every node and every initializer. They pass on only what needs a closer look.

A verdict is reused at two levels: for the same encoded signature, which costs one look-up, and else for the same
*form*, which is all that the checks look at: names, types, which fields are set, shapes and amounts of data.
"""

from __future__ import annotations

from typing import Any

from fastonnx._proto import AttributeProto, NodeProto, TensorProto
from fastonnx._proto import _records as records
from fastonnx._proto._scanning import Projection
from fastonnx._proto._state import Record
from fastonnx._wire import buffer as buffers
from fastonnx._wire import primitives
from fastonnx._wire.layout import Field

DATA_FIELDS = ("raw_data", "float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")


def _field(cls: Any, name: str) -> Any:
    return cls._LAYOUT.by_name[name]


_NODE = Projection(NodeProto, "input", "output", "op_type", "domain", "overload")
_ATTRIBUTE = Projection(AttributeProto, "name", "type", "ref_attr_name")
_TENSOR = Projection(TensorProto, "name", "dims", "data_type", "data_location")

_INPUT: Field = _field(NodeProto, "input")
_OUTPUT: Field = _field(NodeProto, "output")
_SIGNATURE = sum([_field(NodeProto, name).bit for name in ("op_type", "attribute", "domain", "overload")])
_NOT_PLAIN = None, None
_NODE_ATTRIBUTES: Field = _field(NodeProto, "attribute")
_ATTRIBUTE_TENSOR: Field = _field(AttributeProto, "t")
_ATTRIBUTE_GRAPH: Field = _field(AttributeProto, "g")
_SEGMENT: Field = _field(TensorProto, "segment")
_DATA = [_field(TensorProto, name) for name in DATA_FIELDS]
# The values of an attribute that need a look inside, other than a single tensor or graph.
_NESTED = sum([_field(AttributeProto, name).bit for name in ("graphs", "tensors", "sparse_tensor", "sparse_tensors")])


class _Elements:
    """The messages in a repeated field, one by one. Unchanged ones are made afresh, so the model does not grow."""

    def __init__(self, parent: Any, name: str) -> None:
        self._field: Field = _field(parent, name)
        self._open(parent)

    def _open(self, parent: Record) -> None:
        field = self._field
        self._cursor = records.open_span(parent)
        self._live: Any = iter(records.slot(parent, field)) if parent._changed & field.bit else None

    def take(self) -> Any:
        """The next message, or None."""
        if self._live is not None:
            return next(self._live, None)
        cursor = self._cursor
        while cursor.advance():
            if cursor.index == self._field.index:
                return records.create(self._field.child, cursor.buffer, cursor.start, cursor.position)
        return None


def scan_nodes(body: Any, visible: dict[str, Any], sound: set[tuple[Any, ...]], scope: Any) -> None:
    """Follow the data flow, and enter each new value in `visible` as the scope's.

    `scope` is told of each `undefined_input` and `redefined_output`. Its `inspect_node(position, node)` says whether
    the node is sound, and so is any other of its form. The subgraphs of those others go to `inspect_subgraph`.
    """
    nodes = _Elements(body, "node")
    position = 0
    while (node := nodes.take()) is not None:
        signature, output = _glance(node, visible)
        if signature in sound and output not in visible:
            visible[output] = scope
        elif _study(node, position, visible, sound, scope) and signature is not None:
            sound.add(signature)
        position += 1


def _glance(node: Record, visible: dict[str, Any]) -> tuple[Any, Any]:
    """The signature and the output of an unedited node that has one output, and all of whose inputs are defined.

    The signature is the number of inputs, and the encoding of the operator and the attributes.
    """
    if node._changed:
        return _NOT_PLAIN
    cursor = records.open_span(node)
    output = None
    inputs = start = stop = 0
    while cursor.advance():
        if cursor.index == _INPUT.index:
            if records.scalar(cursor, _INPUT) not in visible:
                return _NOT_PLAIN
            inputs += 1
        elif cursor.index == _OUTPUT.index:
            if output is not None:
                return _NOT_PLAIN
            output = records.scalar(cursor, _OUTPUT)
        elif _SIGNATURE >> cursor.index & 1:
            if not stop:
                start = cursor.entry
            stop = cursor.position
    if not output or stop - start >= buffers.LARGE:
        return _NOT_PLAIN
    return (inputs, primitives.bytes_at(cursor.data, start, stop)), output


def _study(node: Record, position: int, visible: dict[str, Any], sound: set[tuple[Any, ...]], scope: Any) -> bool:
    """Take any node. Returns whether it is sound, and so is any other of its signature in any scope."""
    inputs, outputs, op_type, domain, overload = _NODE._of_record(node)
    for name in inputs:
        if name not in visible and name:
            scope.undefined_input(position, name)
    subgraphs: list[tuple[int, Any]] = []
    attributes = _attribute_forms(node, subgraphs)
    form = (op_type, domain, overload, _arity(inputs), _arity(outputs), attributes)
    is_sound = form in sound
    if is_sound:
        for index, attribute in subgraphs:
            scope.inspect_subgraph(position, node, index, attribute)
    elif scope.inspect_node(position, node) and attributes is not None:
        is_sound = True
        sound.add(form)
    for name in outputs:
        if name in visible:
            scope.redefined_output(position, name)
        elif name:
            visible[name] = scope
    return is_sound and not subgraphs


def scan_initializers(graph: Any, sound: set[tuple[Any, ...]], inspect: Any) -> list[str]:
    """Call `inspect(position, tensor)`, which answers as `inspect_node` does, for each new form. Returns the names."""
    tensors = _Elements(graph, "initializer")
    names: list[str] = []
    while (tensor := tensors.take()) is not None:
        row = _TENSOR._of_record(tensor)
        form = _tensor_form(tensor, row)
        if form not in sound and inspect(len(names), tensor) and form is not None:
            sound.add(form)
        names.append(row[0])
    return names


def _arity(names: tuple[str, ...]) -> Any:
    for name in names:
        if not name:
            return tuple(map(bool, names))
    return len(names)


def _attribute_forms(node: Record, subgraphs: list[tuple[int, Any]]) -> tuple[Any, ...] | None:
    """A form leaves out what is inside a graph. The attributes that hold one are added to `subgraphs`, numbered."""
    forms: list[Any] = []
    attributes = records.slot(node, _NODE_ATTRIBUTES)
    for index, attribute in enumerate(attributes):
        filled = _filled(attribute)
        if filled & _NESTED:
            return None
        forms.append(_ATTRIBUTE._of_record(attribute))
        forms.append(filled)
        if filled & _ATTRIBUTE_GRAPH.bit:
            subgraphs.append((index, attribute))
        if filled & _ATTRIBUTE_TENSOR.bit:
            tensor = records.slot(attribute, _ATTRIBUTE_TENSOR)
            forms.append(_tensor_form(tensor, _TENSOR._of_record(tensor)))
            if forms[-1] is None:
                return None
    return tuple(forms)


def _tensor_form(tensor: Record, row: tuple[Any, ...]) -> tuple[Any, ...] | None:
    filled = _filled(tensor)
    if filled & _SEGMENT.bit:
        return None
    form = [row[1], row[2], row[3], filled]
    for field in _DATA:
        if filled & field.bit:
            form.append(records.count(tensor, field) if field.repeated else len(records.slot(tensor, field)))
    return tuple(form)


def _filled(record: Record) -> int:
    """The mask of the fields that are set or have elements."""
    mask = records.present(record)
    for field in record._layout.fields:
        if field.repeated and mask & field.bit and not records.has(record, field):
            mask ^= field.bit
    return mask
