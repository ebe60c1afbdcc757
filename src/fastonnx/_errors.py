"""The exceptions that several layers raise. Public modules export them under onnx's names."""


class Error(Exception):
    """The base of the errors about a message's encoding."""


class DecodeError(Error):
    """The bytes are not a valid encoding of the message."""


class EncodeError(Error):
    """The message cannot be encoded."""


class ValidationError(Exception):
    """The model breaks a rule of the ONNX specification."""

    code: str | None = None
    """A stable name for the rule. docs/checker.md lists them."""


class InferenceError(Exception):
    """Types or shapes contradict each other."""

    code: str | None = None
    """A stable name for the contradiction, when the checker raises it."""
