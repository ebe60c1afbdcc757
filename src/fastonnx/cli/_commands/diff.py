"""`fastonnx diff`: what changed between two models."""

from typing import Annotated

import click

from fastonnx.cli._arguments import JsonOption, model_path, open_model, takes_stdout
from fastonnx.cli._output import show, show_json
from fastonnx.cli._parameters import Argument, Option
from fastonnx.cli._reporting import HtmlOption, prepare_for_two, write_page

ERROR_STATUS = 2

_ASPECTS = ("interface", "graph", "weights", "metadata")
_STYLES = {"added": "green", "removed": "red", "changed": "yellow"}


def command(
    a: Annotated[str, Argument(metavar="A", help="The old model: a file or hf://ORG/REPO/PATH.")],
    b: Annotated[str, Argument(metavar="B", help="The new model.")],
    fail_on: Annotated[
        list[str] | None,
        Option(
            "--fail-on",
            metavar="ASPECT",
            help="What gives status 1: interface, graph, weights or metadata; by default all but metadata. "
            "Repeat it, or use commas.",
        ),
    ] = None,
    html: HtmlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what changed: the interface, opsets, nodes, attributes and weights.

    Inner names, the order of nodes and the storage of weights make no difference. The exit status is 1 if the models
    differ in an aspect of --fail-on, 2 for trouble, and otherwise 0.
    """
    from fastonnx.diff import diff

    failing = _parse_aspects(fail_on) if fail_on else _ASPECTS[:-1]
    is_piped = takes_stdout(html, as_json)
    old, new = model_path(a), model_path(b)
    prepare_for_two(html, old, new)
    result = diff(old, new)
    if html is not None:
        from fastonnx.viewer import diff_report

        models = open_model(old, weights=False), open_model(new, weights=False)
        write_page(html, diff_report(*models, result, title=f"{old.name} \N{RIGHTWARDS ARROW} {new.name}"))
    if as_json:
        show_json(result.to_dict())
    elif not is_piped:
        for change in result:
            show(change, _STYLES[change.action])
        for note in result.notes:
            show(f"note: {note}", "dim")
        show(result.summary, "bold")
        if fail_on and result.aspects:
            verdict = "fails" if set(failing) & set(result.aspects) else "passes"
            show(f"They differ in: {', '.join(result.aspects)}. That {verdict} --fail-on {','.join(failing)}.")
        if html is not None:
            show(f"Wrote {html}")
    if set(failing) & set(result.aspects):
        raise click.exceptions.Exit(1)


def _parse_aspects(options: list[str]) -> tuple[str, ...]:
    words = tuple(dict.fromkeys(word.strip().lower() for option in options for word in option.split(",")))
    for word in words:
        if word not in _ASPECTS:
            raise click.BadParameter(f"{word!r} is not one of {', '.join(_ASPECTS)}", param_hint="--fail-on")
    return words
