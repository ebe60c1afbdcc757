"""Draws every job's speed as a dot on a logarithmic scale, a line of dots for each area."""

from __future__ import annotations

import math
from html import escape

TIE = 0.9  # Nearer to 1 than this, a ratio is within the noise.
TICKS = (0.1, 0.3, 1, 3, 10, 30, 100)
LEFT, WIDTH, TOP, LINE = 230, 520, 56, 26
WON, TIED, LOST = "#1a7f64", "#8c959f", "#cf222e"


def _x(ratio: float) -> float:
    low, high = TICKS[0], TICKS[-1]
    return round(LEFT + WIDTH * math.log(min(max(ratio, low), high) / low, high / low), 1)


def draw(ratios: dict[str, dict[str, float]]) -> str:
    bottom = TOP + LINE * len(ratios)
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="16" y="26" font-weight="bold">Speed beside the fastest peer. Each dot is a job.</text>',
    ]
    for tick in TICKS:
        x, colour = _x(tick), "#24292f" if tick == 1 else "#e1e4e8"
        label = f"{'≤ ' if tick == TICKS[0] else '≥ ' if tick == TICKS[-1] else ''}{tick}x"
        parts.append(f'<path d="M{x} {TOP - 12}V{bottom - 8}" stroke="{colour}"/>')
        parts.append(f'<text x="{x}" y="{bottom + 10}" text-anchor="middle">{label}</text>')
    for line, (area, jobs) in enumerate(ratios.items()):
        y = TOP + LINE * line
        parts.append(f'<text x="{LEFT - 16}" y="{y + 4}" text-anchor="end">{escape(area)}</text>')
        for job, ratio in jobs.items():
            colour = LOST if ratio < TIE else TIED if ratio < 1 / TIE else WON
            title = f"<title>{escape(job)}: {ratio:g}x</title>"
            parts.append(f'<circle cx="{_x(ratio)}" cy="{y}" r="5" fill="{colour}" opacity="0.65">{title}</circle>')
    size = f'viewBox="0 0 {LEFT + WIDTH + 40} {bottom + 26}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>", ""])
