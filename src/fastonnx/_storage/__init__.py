"""Where bytes live: reading, mapping, safe paths and atomic writes."""

from typing import TYPE_CHECKING

from fastonnx._lazy import lazy_exports
from fastonnx._storage.errors import (
    INVALID_LOCATION,
    OUT_OF_RANGE,
    REPLACED_FILE,
    ExternalDataError,
    MissingDataError,
    data_error,
    quoted,
)
from fastonnx._storage.external import BaseDir, DataFiles, Extent, external_blob, fetch, load_tensors
from fastonnx._storage.locations import Folder, check_location
from fastonnx._storage.mapping import map_data_file, map_message
from fastonnx._storage.origin import Origin, file_origin, reference_origin
from fastonnx._storage.reading import read_whole, regular_size
from fastonnx._storage.recognize import HEAD_BYTES, describe_wrong_file, describe_wrong_text, wide_encoding
from fastonnx._storage.references import (
    Reference,
    declared_size,
    embed,
    external_tensors,
    location_of,
    parse_count,
    refer,
    sized_reference,
)
from fastonnx._storage.system import open_to_read
from fastonnx._storage.tensor_walks import all_tensors, attribute_tensors, initializer_tensors
from fastonnx._storage.versions import Version, appending, same_file
from fastonnx._storage.writing import FileWriter, Progress, errors_naming

if TYPE_CHECKING:
    from fastonnx._storage.commit import is_stream, transaction, write_file, write_stream
    from fastonnx._storage.layout import (
        ALIGNMENT,
        DataFile,
        FileNames,
        is_placeholder,
        is_plain_data_name,
        may_follow,
        next_offset,
        placeholder_location,
        shard_location,
    )
    from fastonnx._storage.spool import Spool
    from fastonnx._storage.staging import is_staged
else:
    __getattr__ = lazy_exports(
        __name__,
        commit="is_stream transaction write_file write_stream",
        layout="ALIGNMENT DataFile FileNames is_placeholder is_plain_data_name may_follow "
        "next_offset placeholder_location shard_location",
        spool="Spool",
        staging="is_staged",
    )

__all__ = [
    "ALIGNMENT",
    "HEAD_BYTES",
    "INVALID_LOCATION",
    "OUT_OF_RANGE",
    "REPLACED_FILE",
    "BaseDir",
    "DataFile",
    "DataFiles",
    "Extent",
    "ExternalDataError",
    "FileNames",
    "FileWriter",
    "Folder",
    "MissingDataError",
    "Origin",
    "Progress",
    "Reference",
    "Spool",
    "Version",
    "all_tensors",
    "appending",
    "attribute_tensors",
    "check_location",
    "data_error",
    "declared_size",
    "describe_wrong_file",
    "describe_wrong_text",
    "embed",
    "errors_naming",
    "external_blob",
    "external_tensors",
    "fetch",
    "file_origin",
    "initializer_tensors",
    "is_placeholder",
    "is_plain_data_name",
    "is_staged",
    "is_stream",
    "load_tensors",
    "location_of",
    "map_data_file",
    "map_message",
    "may_follow",
    "next_offset",
    "open_to_read",
    "parse_count",
    "placeholder_location",
    "quoted",
    "read_whole",
    "refer",
    "reference_origin",
    "regular_size",
    "same_file",
    "shard_location",
    "sized_reference",
    "transaction",
    "wide_encoding",
    "write_file",
    "write_stream",
]
