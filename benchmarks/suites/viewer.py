"""The page of a 100,000-node model: writing it, and using it in headless Chromium."""

from __future__ import annotations

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library

sys.path.append(str(Path(__file__).parents[2] / "tests"))

_NODES = 100_000
_FIRST_GRAPH = "performance.getEntriesByName('graph')[0].startTime"
# From the click until the frame after the one that shows the result.
_OPEN = """new Promise((done) => {
    const start = performance.now();
    document.querySelector('.box.stack, .box.block').dispatchEvent(new MouseEvent('click', { bubbles: true }));
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
})"""


def tangled_file() -> Path:
    """No names and no repeats: the worst case for folding and for packing."""
    from support.structures import tangle

    return models.cached(f"tangle-{_NODES}.onnx", lambda path: library("fastonnx").save(tangle(_NODES), path))


def write(source: Callable[[], Path], name: str) -> Callable[[], Any]:
    onnx = library(name, "viewer")
    model = onnx.load(source())
    return lambda: {"page MB": round(len(onnx.viewer.html_report(model).encode()) / 1e6, 2)}


def use(source: Callable[[], Path], name: str) -> Callable[[], Any]:
    from support.browser import Browser

    onnx = library(name, "viewer")
    text = onnx.viewer.html_report(onnx.load(source()))

    def run() -> dict[str, Any]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            page = Path(folder, "page.html")
            page.write_text(text, encoding="utf-8")
            browser = Browser(Path(folder, "profile"))
            try:
                time.sleep(2)  # The browser's own start is not the page's.
                browser.open(page)
                first = browser.evaluate(_FIRST_GRAPH)
                return {"graph ms": round(first), "slowest opening ms": round(max(map(browser.evaluate, [_OPEN] * 2)))}
            finally:
                browser.close()

    return run


for title, file in (("layers", partial(models.graph_file, _NODES)), ("no names or repeats", tangled_file)):
    options: dict[str, Any] = {"peers": (), "needs": (file,)}
    job(f"html_report: 100,000 nodes, {title}", **options)(partial(write, file))
    job(f"the page in Chromium: 100,000 nodes, {title}", **options)(partial(use, file))
