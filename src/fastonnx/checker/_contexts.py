"""What the checks of single parts are told about the model around them."""

from fastonnx._proto import IR_VERSION
from fastonnx.defs import ONNX_DOMAIN, onnx_opset_version


class CheckerContext:
    """The IR version, and the imported version of each domain."""

    __slots__ = ("ir_version", "opset_imports")

    def __init__(self) -> None:
        self.ir_version = -1
        self.opset_imports: dict[str, int] = {}


class LexicalScopeContext:
    """The values of enclosing graphs. As in onnx, it is always empty."""

    __slots__ = ()


DEFAULT_CONTEXT = CheckerContext()
DEFAULT_CONTEXT.ir_version = IR_VERSION
DEFAULT_CONTEXT.opset_imports = {ONNX_DOMAIN: onnx_opset_version()}

LEXICAL_SCOPE_CONTEXT = LexicalScopeContext()
