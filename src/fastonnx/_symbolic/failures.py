"""How a rule says that it cannot give an answer."""

from __future__ import annotations

from fastonnx._errors import InferenceError


class Contradiction(InferenceError):
    """Raised by a rule when no run of the node can succeed.

    `code` is a stable name for the kind of fault, such as `conv-channels`. In `cause`, `{0}`, `{1}`... stand for the
    quoted names of the node's inputs. The engine adds which node it is.
    """

    code: str

    def __init__(self, code: str, cause: str) -> None:
        super().__init__(code, cause)
        self.code, self.cause = code, cause

    def __str__(self) -> str:
        return f"{self.cause} [{self.code}]"


class UnknownRank(Exception):
    """Raised by `Tensor.shape` and `Tensor.rank`. It ends the rule, and the outputs get their element types only."""
