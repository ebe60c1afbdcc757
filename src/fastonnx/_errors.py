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


class Contradiction(InferenceError):
    """Raised by a shape rule or a kernel when no run of the node can succeed.

    `code` is a stable name for the kind of fault, such as `conv-channels`. In `cause`, `{0}`, `{1}`... stand for the
    quoted names of the node's inputs. The engine adds which node it is.
    """

    code: str

    def __init__(self, code: str, cause: str) -> None:
        super().__init__(code, cause)
        self.code, self.cause = code, cause

    def __str__(self) -> str:
        return f"{self.cause} [{self.code}]"
