"""The message classes and enums. _classes.pyi gives their types."""

from fastonnx._proto._building import build_classes

_NAMES = build_classes()
globals().update(_NAMES)
__all__ = list(_NAMES)
