"""Pages that show a model's graph and costs, or how two models differ. docs/viewer.md is the manual."""

from fastonnx.viewer._report import comparison_report, diff_report, html_report

__all__ = ["comparison_report", "diff_report", "html_report"]
