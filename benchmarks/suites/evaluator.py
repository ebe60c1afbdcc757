"""Running models beside ONNX Runtime and onnx: once from the file, again and again, and in little memory."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
import numpy as np
import real_models
from harness import job, library

Feeds = dict[str, Any]


def sentences() -> Feeds:
    ids = np.random.default_rng(0).integers(1000, 20000, (8, 128))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def cached_tokens() -> Feeds:
    batch, new, past = 3, 5, 9
    cache = np.random.default_rng(0).standard_normal((batch, 4, past, 8), np.float32)
    return {
        "input_ids": np.ones((batch, new), np.int64),
        "attention_mask": np.ones((batch, past + new), np.int64),
        "position_ids": np.tile(np.arange(past, past + new), (batch, 1)),
        **{f"cache_{index}": cache for index in range(4)},
    }


def phonemes() -> Feeds:
    random = np.random.default_rng(0)
    style = random.standard_normal((1, 256), np.float32) / 10
    return {"input_ids": random.integers(1, 150, (1, 12)), "style": style, "speed": np.ones(1, np.float32)}


def digits() -> Feeds:
    from sklearn import datasets

    return {"X": datasets.load_digits().data.astype(np.float32)}


def forest_file() -> Path:
    def write(path: Path) -> None:
        from skl2onnx import to_onnx
        from sklearn import datasets, ensemble

        x, y = datasets.load_digits(return_X_y=True)
        trees = ensemble.RandomForestClassifier(100, random_state=0).fit(x, y)
        model = to_onnx(trees, x[:1].astype(np.float32), options={"zipmap": False}, target_opset=18)
        path.write_bytes(model.SerializeToString())

    return models.cached("forest-100.onnx", write)


def loop_file() -> Path:
    text = """<ir_version: 10, opset_import: ["": 21]> g (int64 trips, float[64] x) => (float[64] y) <bool go = {1}> {
        y = Loop(trips, go, x) <body = b (int64 i, bool c, float[64] s) => (bool d, float[64] t) {
            d = Identity(c)  u = Add(s, x)  t = Tanh(u)
        }>
    }"""
    onnx = library("fastonnx")
    return models.cached("counted-loop.onnx", lambda path: onnx.save(onnx.parser.parse_model(text), path))


def maker(name: str) -> Callable[[str], Any]:
    """What makes an evaluator or a session from a path, with the imports done."""
    if name == "onnxruntime":
        return importlib.import_module(name).InferenceSession
    return library(name, "reference").reference.ReferenceEvaluator


def once(file: Callable[[], Path], feeds: Callable[[], Feeds], name: str) -> Callable[[], Any]:
    make, path, given = maker(name), str(file()), feeds()
    return lambda: make(path).run(None, given)


def again(file: Callable[[], Path], feeds: Callable[[], Feeds], times: int, name: str) -> Callable[[], Any]:
    evaluator, given = maker(name)(str(file())), feeds()
    evaluator.run(None, given)

    def run() -> None:
        for _ in range(times):
            evaluator.run(None, given)

    return run


def bare(name: str) -> Callable[[], Path]:
    return partial(real_models.bare_file, name)


PEERS = ("onnxruntime", "onnx")
for title, file, feeds, times in [
    ("run: MiniLM, 8 sentences of 128 tokens", bare("MiniLM"), sentences, 1),
    ("run: Kokoro, 12 phonemes", bare("Kokoro"), phonemes, 1),
    ("run: 100 trees, 1,797 samples", forest_file, digits, 1),
    ("run 100 times: a tiny Llama, for the overhead of each node", bare("Llama-script"), cached_tokens, 100),
    ("run: a Loop of 10,000 trips", loop_file, lambda: {"trips": np.array(10_000), "x": np.ones(64, np.float32)}, 1),
]:
    job(title, peers=PEERS, needs=(file,))(partial(again, file, feeds, times))

for title, file, feeds in [
    ("open and run once: MiniLM", bare("MiniLM"), sentences),
    ("open and run once: a tiny Llama", bare("Llama-script"), cached_tokens),
    ("open and run once: 1 GiB", models.weights_file, lambda: {"input": np.ones((1, 1024), np.float32)}),
]:
    job(title, peers=PEERS, needs=(file,))(partial(once, file, feeds))
