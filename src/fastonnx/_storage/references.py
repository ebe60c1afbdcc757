"""What a tensor says about its external data. No file is touched."""

from typing import NamedTuple

from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._proto import Blob, Message, TensorProto, find_messages
from fastonnx._storage.errors import INVALID_ENTRY, data_error, quoted


class Reference(NamedTuple):
    """What a tensor's `external_data` entries say."""

    tensor_name: str
    location: str
    offset: int | None
    length: int | None

    @classmethod
    def of(cls, tensor: TensorProto) -> "Reference":
        """Raises `ExternalDataError` if there is no location, or the offset or length is not a number."""
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name = tensor.name
        if "location" not in entries:
            raise data_error(name, "its data is external, but it has no location", INVALID_ENTRY)
        offset = parse_count(entries.get("offset"), "offset", name)
        length = parse_count(entries.get("length"), "length", name)
        return cls(name, _as_path(entries["location"]), offset, length)

    def range_in(self, file_size: int) -> tuple[int, int]:
        """Where the data starts and stops, which may be past the file's end."""
        start = self.offset or 0
        return start, max(start, file_size) if self.length is None else start + self.length


def sized_reference(tensor: TensorProto) -> Reference:
    """The tensor's reference. Without a `length` entry, it has the bytes that the type and shape call for."""
    reference = Reference.of(tensor)
    return reference._replace(length=declared_size(tensor)) if reference.length is None else reference


def declared_size(tensor: TensorProto) -> int | None:
    """The bytes of `raw_data` that the tensor's type and shape call for; None if they do not say."""
    element = ELEMENT_TYPES.get(tensor.data_type)
    if element is None or not element.bits or tensor.HasField("segment") or min(tensor.dims, default=0) < 0:
        return None
    count = 1
    for dim in tensor.dims:
        count = min(count * dim, 2**66)  # No file is this large, and the product of many dimensions stays cheap.
    return element.byte_size(count)


def external_tensors(root: Message) -> list[TensorProto]:
    """The live tensors below `root` that are marked as external, wherever they are."""
    found = find_messages(root, TensorProto, having="data_location")
    return [tensor for tensor in found if tensor.data_location == TensorProto.EXTERNAL]


def location_of(tensor: TensorProto) -> str:
    """The tensor's location, unchecked; empty if it has none."""
    return _as_path({entry.key: entry.value for entry in tensor.external_data}.get("location", ""))


def _as_path(location: str | bytes) -> str:
    """A location that is not UTF-8 reads as bytes. `os.fsdecode` would refuse it on Windows."""
    return location if isinstance(location, str) else location.decode(errors="surrogateescape")


def embed(tensor: TensorProto, data: Blob) -> None:
    """Make `data` the tensor's own `raw_data`, without a copy."""
    tensor.raw_data = data  # type: ignore[assignment]  # that it takes a Blob is private
    tensor.data_location = TensorProto.DEFAULT
    tensor.ClearField("external_data")


def refer(tensor: TensorProto, **entries: object) -> None:
    """Mark the tensor as external, with those of `entries` that are not None."""
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        if value is not None:
            tensor.external_data.add(key=key, value=str(value))


def parse_count(text: str | None, key: str, tensor_name: str) -> int | None:
    if text is None:
        return None
    if text.isascii() and text.isdigit() and len(text) < 64 and int(text) < 2**63:
        return int(text)
    cause = f"its external data {key} must be a non-negative 64-bit integer, not {quoted(text[:40])}"
    raise data_error(tensor_name, cause, INVALID_ENTRY)
