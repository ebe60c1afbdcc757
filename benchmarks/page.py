"""Keeps the generated parts of docs/benchmarks.md: a table for each suite, the jobs that we lose, and the chart."""

from __future__ import annotations

import re
from pathlib import Path

import chart

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
CHART = PAGE.parent / "images" / "speed.svg"
HEADING = "| job | fastonnx | peer | speed |\n|---|---|---|---|"


def _with_part(text: str, name: str, part: str) -> str:
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    if start not in text:
        raise ValueError(f"{PAGE} needs a section with the lines {start} and {end}")
    return f"{text[: text.index(start)]}{start}\n{part}\n{text[text.index(end) :]}"


def _ratios(text: str) -> dict[str, dict[str, float]]:
    """{section: {job: speed}}, for the jobs that have a peer."""
    found = {}
    for section in text.split("\n## ")[1:]:
        rows = re.findall(r"^\| (.+?) \|.*\| ([\d,.]+)x \|$", section, flags=re.MULTILINE)
        if rows:
            found[section.partition("\n")[0]] = {job: float(ratio.replace(",", "")) for job, ratio in rows}
    return found


def write(suite: str, rows: list[str], repeats: int, cpu: bool) -> None:
    caption = (
        f"{'Processor' if cpu else 'Wall'} time, {f'the least of up to {repeats} runs' if repeats > 1 else 'one run'}."
    )
    text = _with_part(PAGE.read_text(encoding="utf-8"), suite, "\n".join([HEADING, *rows, "", caption]))
    ratios = _ratios(text)
    lost = [
        f"- {section}: {job} ({ratio:.2f}x)"
        for section, jobs in ratios.items()
        for job, ratio in jobs.items()
        if ratio < chart.TIE
    ]
    PAGE.write_text(_with_part(text, "lost", "\n".join(lost)), encoding="utf-8")
    CHART.write_text(chart.draw(ratios), encoding="utf-8")
