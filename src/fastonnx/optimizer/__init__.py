"""Fewer nodes, and the same results. docs/optimize.md is the manual."""

from fastonnx.optimizer._api import optimize, optimize_and_verify
from fastonnx.optimizer._errors import VerificationError
from fastonnx.optimizer._report import Census, Report
from fastonnx.optimizer._rounds import RuleInfo, list_rules

__all__ = ["Census", "Report", "RuleInfo", "VerificationError", "list_rules", "optimize", "optimize_and_verify"]
