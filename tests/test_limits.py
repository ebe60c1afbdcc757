import re
from pathlib import Path

from fastonnx import _limits


def test_the_docs_list_every_limit_once_with_its_value():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \|", page, re.MULTILINE)
    limits = {name: value for name, value in vars(_limits).items() if name.isupper()}
    assert sorted(name for name, _ in rows) == sorted(limits)
    in_digits = {name: int(text.replace(",", "")) for name, text in rows if re.fullmatch(r"[\d,]+", text)}
    assert in_digits == {name: limits[name] for name in in_digits}
