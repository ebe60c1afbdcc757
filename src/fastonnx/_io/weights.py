"""The weights that a save may move to data files beyond those that onnx's options name."""

from collections.abc import Iterator

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._proto import Blob, ModelProto, NodeProto, TensorProto, field_blob, field_length, find_messages
from fastonnx._storage import (
    declared_size,
    initializer_tensors,
)


def movable_weights(model: ModelProto) -> Iterator[TensorProto]:
    """The tensors that runtimes can read from a data file; those in other nodes' attributes they often cannot."""
    yield from initializer_tensors(model)
    for node in find_messages(model, NodeProto, having="attribute"):
        if node.op_type == "Constant":
            yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))


def take_typed_data(tensor: TensorProto, threshold: int) -> Blob | None:
    """Remove a large tensor's numbers from its typed field, and return them as `raw_data`."""
    size = declared_size(tensor)
    if not size or size < threshold or tensor.data_location == TensorProto.EXTERNAL:
        return None
    element = ELEMENT_TYPES[tensor.data_type]
    if not field_length(tensor, element.field):
        return None
    from fastonnx._values import ENTRY_DTYPES, TensorReader, to_raw

    reader = TensorReader(tensor)
    if element.kind == "complex" or element.bits == 8 * ENTRY_DTYPES[element.field].itemsize:
        data = field_blob(tensor, element.field)
    else:
        data = Blob.of(to_raw(reader.whole(), element))
    tensor.ClearField(element.field)
    return data
