"""Which field of a sequence or an optional holds each kind of member."""

from fastonnx._proto import OptionalProto, SequenceProto

# SequenceProto.DataType and OptionalProto.DataType number the kinds alike.
_KINDS = {
    SequenceProto.TENSOR: "tensor",
    SequenceProto.SPARSE_TENSOR: "sparse_tensor",
    SequenceProto.SEQUENCE: "sequence",
    SequenceProto.MAP: "map",
    SequenceProto.OPTIONAL: "optional",
}


def member_field(container: type[SequenceProto | OptionalProto], elem_type: int) -> str:
    """The name of the field for members of `elem_type`. Raises `TypeError` if that is undefined or unknown."""
    if elem_type not in _KINDS:
        raise TypeError(f"The element type {elem_type} of the {container.__name__} is not supported.")
    return _KINDS[elem_type] + ("_values" if container is SequenceProto else "_value")
