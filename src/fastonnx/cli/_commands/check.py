"""`fastonnx check`"""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from fastonnx.cli._arguments import JsonOption, model_path
from fastonnx.cli._output import show, show_json

if TYPE_CHECKING:
    from fastonnx.checker import Problem

_WARNINGS_SHOWN_PER_CODE = 10


def command(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Model files, or hf://ORG/REPO/PATH.")],
    full: Annotated[bool, typer.Option("--full", help="Check types and shapes too.")] = False,
    json: JsonOption = False,
) -> None:
    """List every problem of each model. The exit status is 1 if any is an error."""
    from fastonnx.checker import diagnose

    reports = []
    for model in models:
        problems = diagnose(model_path(model), full_check=full)
        valid = all(problem.severity != "error" for problem in problems)
        reports.append({"model": model, "valid": valid, "problems": [problem._asdict() for problem in problems]})
        if not json:
            _show_problems(model, problems)
    if json:
        show_json(reports)
    if not all(report["valid"] for report in reports):
        raise typer.Exit(1)


def _show_problems(model: str, problems: "list[Problem]") -> None:
    from fastonnx.checker._problems import counted

    warnings: Counter[str] = Counter()
    for problem in problems:
        if problem.severity == "error":
            show(f"{model}: error: {problem}", "red")
            continue
        warnings[problem.code] += 1
        if warnings[problem.code] <= _WARNINGS_SHOWN_PER_CODE:
            show(f"{model}: warning: {problem}", "yellow")
    for code, count in warnings.items():
        if count > _WARNINGS_SHOWN_PER_CODE:
            show(f"{model}: warning: {count - _WARNINGS_SHOWN_PER_CODE:,} more, which --json lists [{code}]", "yellow")
    errors = len(problems) - warnings.total()
    verdict = counted(errors, "error") if errors else "valid"
    rest = f", {counted(warnings.total(), 'warning')}" if warnings else ""
    show(f"{model}: {verdict}{rest}", "bold" if errors else "green")
