"""Finds and names the string fields that are not UTF-8."""

from __future__ import annotations

from fastonnx._graph import quote
from fastonnx.checker._encoding import has_invalid_text
from fastonnx.checker._problems import MessagePath, error
from fastonnx.checker._run import Run

_MOST_SHOWN = 60


def check_strings(run: Run, root: MessagePath, leaving_out: str = "") -> None:
    """One field of the root may be left out, for a later call."""
    pending = [root]
    while pending:
        place = pending.pop()
        skipped = leaving_out if place is root else ""
        if not has_invalid_text(place.message, skipped):
            continue
        children = []
        for field, value in place.message.ListFields():
            if field.name == skipped:
                continue
            items = enumerate(value) if field.is_repeated else [(None, value)]
            if field.message_type:
                children += [MessagePath(item, place, field.name, index) for index, item in items]
            elif field.type == field.TYPE_STRING:
                for text in [item for _, item in items if isinstance(item, bytes)]:
                    shown = quote(text[:_MOST_SHOWN]) + "..." * (len(text) > _MOST_SHOWN)
                    run.report(place, error("string-invalid-utf8", f"its {field.name} {shown} is not UTF-8"))
        pending += reversed(children)
