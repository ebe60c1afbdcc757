from typing import IO, Any, ClassVar, Self

from fastonnx._proto._descriptors import Descriptor, FieldDescriptor
from fastonnx._proto._unknown import UnknownField
from fastonnx._wire import Blob
from fastonnx._wire.layout import Field, Layout

class Accessor:
    def __init__(self, layout: Layout, field: Field) -> None: ...

class Message:
    """The base of all message classes. Messages compare by value and are unhashable."""

    DESCRIPTOR: ClassVar[Descriptor]
    _LAYOUT: ClassVar[Layout]
    __hash__: ClassVar[None]  # type: ignore[assignment]

    def __init__(self, **fields: Any) -> None:
        """Set the given fields. Messages are copied, and a dict stands for one. None leaves a field unset."""
    def HasField(self, field_name: str | bytes) -> bool:
        """Whether a singular field, or any member of a oneof, is set. Raises `ValueError` for other names."""
    def ClearField(self, field_name: str | bytes) -> None:
        """Unset a field or a oneof. Messages and repeated fields read from it stay usable, detached."""
    def WhichOneof(self, oneof_group: str | bytes) -> str | None:
        """The name of the member of a oneof that is set."""
    def ListFields(self) -> list[tuple[FieldDescriptor, Any]]:
        """The fields that are set, with their values, in the order of their numbers."""
    def SetInParent(self) -> None:
        """Mark this message as set in the one that holds it, even if it is empty."""
    def Clear(self) -> None:
        """Unset every field."""
    def CopyFrom(self, other_msg: Self) -> None:
        """Replace the contents by a copy of another message's. Weights are shared."""
    def MergeFrom(self, other_msg: Self) -> None:
        """Overwrite scalars, merge messages and extend repeated fields with those set in another message."""
    def Swap(self, other_msg: Self) -> None:
        """Exchange contents with another message. Raises `ValueError` if one holds the other."""
    def ParseFromString(self, serialized: bytes | bytearray | memoryview) -> int:
        """Replace the contents, and return the count of bytes read. On `DecodeError` nothing has changed."""
    def MergeFromString(self, serialized: bytes | bytearray | memoryview) -> int:
        """`MergeFrom` a serialised message, and return the count of bytes read. Raises `DecodeError`."""
    @classmethod
    def FromString(cls, serialized: bytes | bytearray | memoryview) -> Self:
        """Parse a new message. Raises `DecodeError`."""
    def SerializeToString(self, *, deterministic: bool | None = None) -> bytes:
        """The encoding, of any size. It is always deterministic, and parts that were not changed keep their bytes."""
    def SerializePartialToString(self, *, deterministic: bool | None = None) -> bytes: ...
    def ByteSize(self) -> int:
        """The length of `SerializeToString()`, found without copying weights."""
    def write_delimited(self, file: IO[bytes]) -> None:
        """Write the message preceded by its length, as protobuf's `writeDelimitedTo` does."""
    @classmethod
    def read_delimited(cls, file: IO[bytes]) -> Self | None:
        """Read what `write_delimited` wrote. None at a clean end of the stream, `DecodeError` at any other."""
    def IsInitialized(self, errors: list[str] | None = None) -> bool:
        """Always True: ONNX has no required fields."""
    def FindInitializationErrors(self) -> list[str]: ...
    def UnknownFields(self) -> tuple[UnknownField, ...]:
        """The fields of this message that its type does not define, in the order in which they were read."""
    def DiscardUnknownFields(self) -> None:
        """Drop the unknown fields of this message and of all inside it."""
    def __contains__(self, field_name: str) -> bool: ...
    def __eq__(self, other: object) -> bool: ...
    def __copy__(self) -> Self: ...
    def __deepcopy__(self, memo: object = None) -> Self: ...

def field_blob(message: Message, name: str) -> Blob: ...
