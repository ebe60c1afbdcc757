"""Writes docs/optimizer-rules.md from the rules' own descriptions."""

from pathlib import Path

from fastonnx.optimizer import list_rules

PAGE = Path(__file__).parents[1] / "docs" / "optimizer-rules.md"

_HEAD = """# The optimiser's rules

<!-- Written by tools/generate_optimizer_rules_page.py. -->

[`optimize`](optimize.md) takes them in this order, round after round. `--skip NAME` leaves one out. One that *rounds*
computes the same, but perhaps not to the last bit.

| rule | what it does | rounds | from opset |
|---|---|---|---|
"""


def render() -> str:
    rows = [
        (f"`{rule.name}`", rule.description, "" if rule.exact else "yes", rule.opset or "") for rule in list_rules()
    ]
    return _HEAD + "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
