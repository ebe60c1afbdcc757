"""The error budget: running results beside the original, and raising the precision of what does the harm."""

from fastonnx.compress._budget.verifying import Outcome, Verifier

__all__ = ["Outcome", "Verifier"]
