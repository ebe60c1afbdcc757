"""Putting the template, the styles, the scripts and the data in one file."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import zlib
from importlib.resources import files
from typing import Any

from fastonnx._graph import printable
from fastonnx._version import VERSION

_STYLES = ("page.css", "graph.css")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:const|class|function) (\w+))", re.MULTILINE)


def render(data: dict[str, Any], **context: object) -> str:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    script = linked("main.js")
    packed = zlib.compress(json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False).encode(), 3)
    return environment.from_string(_read("page.html")).render(
        context,
        version=VERSION,
        data=base64.b64encode(packed).decode(),
        style="".join(map(_read, _STYLES)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def linked(entry: str) -> str:
    """A script and those that it imports as one, since a page that is a lone file can load no others.

    Each keeps a scope of its own. They import by name and without circles, and export constants, functions and classes.
    """
    bodies: dict[str, str] = {}

    def add(name: str) -> None:
        source = _read(f"scripts/{name}")
        for _, needed in _IMPORT.findall(source):
            if needed not in bodies:
                add(needed)
        body = _EXPORT.sub("", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        exports = ", ".join(_EXPORT.findall(source))
        bodies[name] = f'modules["{name}"] = await (async () => {{\n{body}return {{ {exports} }};\n}})();\n'

    add(entry)
    return "const modules = {};\n" + "".join(bodies.values())


def _read(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
