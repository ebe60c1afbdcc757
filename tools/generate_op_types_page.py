"""Writes the table and the list in docs/op-types.md from `fastonnx.op_types`. The prose around them is kept."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

from fastonnx import op_types

PAGE = Path(__file__).parents[1] / "docs" / "op-types.md"

_GENERATED = re.compile(r"(<!-- tools/generate_op_types_page.py: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def categories() -> str:
    rows = ["| predicate | the operator | operators |", "|---|---|---|"]
    for name, predicate in vars(op_types).items():
        if name.startswith("is_"):
            rule = predicate.__doc__.removeprefix("Whether the operator ").removesuffix(".")
            members = op_types._TABLE.get(name.removeprefix("is_").replace("_op", ""), "")
            rows.append(f"| `{name}` | {rule} | {' '.join([*sorted(members.split()), '|'])}")
    return "\n".join(rows)


def uncategorized() -> str:
    return textwrap.fill(", ".join(sorted(op_types._WITHOUT_CATEGORY.split())) + ".", 120)


def render(page: str) -> str:
    parts = {"categories": categories, "uncategorized": uncategorized}
    return _GENERATED.sub(lambda found: f"{found[1]}\n{parts[found[2]]()}\n\n{found[3]}", page)


if __name__ == "__main__":
    PAGE.write_text(render(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
