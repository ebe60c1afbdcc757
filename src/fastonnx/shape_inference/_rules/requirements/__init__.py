"""Faults that leave the outputs' shapes plain to see. Only `check_type` looks for them."""

from fastonnx.shape_inference._rules.requirements import forbidden, ml, running

__all__ = ["forbidden", "ml", "running"]
