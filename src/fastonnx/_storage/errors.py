"""Errors about external data."""

from fastonnx._errors import ValidationError

INVALID_ENTRY = "external-data-entry-invalid"
INVALID_LOCATION = "external-data-location-invalid"
MISSING_FILE = "external-data-file-missing"
REPLACED_FILE = "external-data-file-replaced"
OUT_OF_RANGE = "external-data-out-of-range"


class ExternalDataError(OSError, ValueError, ValidationError):
    """A tensor's external data cannot be used.

    onnx raises `ValidationError` for some causes and `ValueError` for others, and it is a fault of a file besides.
    """


class MissingDataError(ExternalDataError, FileNotFoundError):
    """A data file does not exist."""


def data_error(tensor_name: str | None, cause: str, code: str) -> ExternalDataError:
    kind = MissingDataError if code == MISSING_FILE else ExternalDataError
    if tensor_name is not None:
        cause = f"tensor {quoted(tensor_name)}: {cause}" if tensor_name else f"unnamed tensor: {cause}"
    error = kind(cause)
    error.code = code
    return error


def quoted(text: str | bytes) -> str:
    """Text from a model in double quotes, with control characters escaped."""
    return '"' + repr(text).removeprefix("b")[1:-1] + '"'
