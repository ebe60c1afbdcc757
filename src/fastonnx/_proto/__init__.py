"""The ONNX messages, with protobuf's API, and the private fast paths that the rest of the library reads them by."""

from typing import TYPE_CHECKING

from fastonnx._lazy import lazy_exports
from fastonnx._proto import _direct
from fastonnx._proto._classes import *  # noqa: F403
from fastonnx._proto._codec import encoded_pieces as encoded_pieces
from fastonnx._proto._codec import parse_buffer as parse_buffer
from fastonnx._proto._descriptors import Descriptor as Descriptor
from fastonnx._proto._descriptors import FieldDescriptor as FieldDescriptor
from fastonnx._proto._message import Message as Message
from fastonnx._proto._message import field_blob as field_blob
from fastonnx._proto._repeated import RepeatedMessages as RepeatedMessages
from fastonnx._proto._repeated import RepeatedScalars as RepeatedScalars
from fastonnx._proto._scanning import Projection as Projection
from fastonnx._proto._scanning import field_length as field_length
from fastonnx._proto._scanning import find_messages as find_messages
from fastonnx._proto._scanning import origin_of as origin_of
from fastonnx._proto._unknown import UnknownField as UnknownField
from fastonnx._wire import Blob as Blob
from fastonnx._wire import Buffer as Buffer

if TYPE_CHECKING:
    from fastonnx._proto._nesting import check_nesting as check_nesting
    from fastonnx._proto._text_format import TextFormatWriter as TextFormatWriter
    from fastonnx._proto._text_format import set_fields as set_fields
else:
    from fastonnx._proto._classes import __all__ as __all__

    __getattr__ = lazy_exports(__name__, _nesting="check_nesting", _text_format="TextFormatWriter set_fields")

direct = _direct
