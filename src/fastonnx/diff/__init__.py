"""What changed between two models, whatever their inner names, order and storage. See docs/diff.md."""

from fastonnx._callable_module import make_callable
from fastonnx.diff._models import diff
from fastonnx.diff._results import Change, Diff, ValueDifference

__all__ = ["Change", "Diff", "ValueDifference", "diff"]

make_callable(__name__, diff)
