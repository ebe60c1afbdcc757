"""`fastonnx check`"""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import click

from fastonnx._errors import DecodeError
from fastonnx.cli._arguments import JsonOption, model_path
from fastonnx.cli._errors import describe_error
from fastonnx.cli._output import show, show_json
from fastonnx.cli._parameters import Argument, Option

if TYPE_CHECKING:
    from fastonnx.checker import Problem

_MOST_ALIKE = 10
_STYLES = {"error": "red", "warning": "yellow"}
_UNREADABLE = "model-unreadable"


def command(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Model files, or hf://ORG/REPO/PATH.")],
    full: Annotated[bool, Option("--full", help="Check types and shapes too.")] = False,
    json: JsonOption = False,
) -> None:
    """List every problem of each model. The exit status is 1 if any is an error."""
    reports = []
    for model in models:
        problems = _problems_of(model, full)
        valid = all(problem.severity != "error" for problem in problems)
        reports.append({"model": model, "valid": valid, "problems": [problem._asdict() for problem in problems]})
        if not json:
            _show_problems(model, problems)
    if json:
        show_json(reports)
    if not all(report["valid"] for report in reports):
        raise click.exceptions.Exit(1)


def _problems_of(model: str, full: bool) -> "list[Problem]":
    """No message names the file, because each is shown after that name."""
    from fastonnx.checker import diagnose, error

    try:
        path = model_path(model)
    except (DecodeError, OSError) as failure:  # One model that cannot be fetched does not keep the rest unchecked.
        return [error(_UNREADABLE, _without_name(describe_error(failure), model))]
    return [
        problem._replace(message=_without_name(problem.message, str(path))) if problem.code == _UNREADABLE else problem
        for problem in diagnose(path, full_check=full)
    ]


def _without_name(message: str, name: str) -> str:
    if message.startswith(f"{name} "):
        return f"the file{message.removeprefix(name)}"
    return message.removeprefix(f"{name}: ")


def _show_problems(model: str, problems: "list[Problem]") -> None:
    from fastonnx.checker import counted

    # Errors are alike only if they say the same of several places, as when a data file is missing.
    alike: Counter[tuple[str, str, str]] = Counter()
    for problem in problems:
        key = problem.severity, problem.code, problem.message if problem.severity == "error" else ""
        alike[key] += 1
        if alike[key] <= _MOST_ALIKE:
            show(f"{model}: {problem.severity}: {problem}", _STYLES[problem.severity])
    for (severity, code, _), count in alike.items():
        if count > _MOST_ALIKE:
            show(f"{model}: {severity}: {count - _MOST_ALIKE:,} more, which --json lists [{code}]", _STYLES[severity])
    errors = sum(problem.severity == "error" for problem in problems)
    verdict = counted(errors, "error") if errors else "valid"
    rest = f", {counted(len(problems) - errors, 'warning')}" if len(problems) > errors else ""
    show(f"{model}: {verdict}{rest}", "bold" if errors else "green")
