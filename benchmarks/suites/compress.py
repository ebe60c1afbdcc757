"""Compression beside ONNX Runtime's tools: speed and memory on large models; size, quality and latency on MiniLM."""

from __future__ import annotations

import json
import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import models
from harness import job, library
from quantizers import PEER, output, peer_converter, size_of

MINILM = "Xenova/all-MiniLM-L6-v2"
SENTENCES = Path(__file__).parents[1].joinpath("sentences.txt").read_text().splitlines()


def download(file: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(MINILM, file))


minilm_file = partial(download, "onnx/model.onnx")


def repeated_file(mebibytes: int) -> Path:
    """The layers of the usual model, with external data. They share one matrix in memory, but not in the file."""

    def write(path: Path) -> None:
        onnx = library("fastonnx")
        model = models.build_weights(onnx, 4)
        graph, (weight, _) = model.graph, model.graph.initializer
        for layer in range(1, mebibytes // 4):
            graph.initializer.append(weight)
            graph.initializer[-1].name = name = f"layers.{layer}.weight"
            graph.node.append(onnx.helper.make_node("MatMul", [graph.output[0].name, name], [f"y{layer}"]))
            graph.output[0].name = f"y{layer}"
        onnx.save(model, path, save_as_external_data=True)

    return models.cached(f"repeated-{mebibytes}-external.onnx", write)


def one_tensor_file() -> Path:
    """A Gemm whose only weight has over 1 GiB and must be transposed."""

    def write(path: Path) -> None:
        import numpy as np

        onnx = library("fastonnx")
        helper, side = onnx.helper, 17_000
        weight = onnx.numpy_helper.from_array(np.random.default_rng(0).random((side, side), np.float32) - 0.5, "w")
        x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", side]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Gemm", ["x", "w"], ["y"], transB=1)], "gemm", [x], [y], [weight])
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)

    return models.cached("one-tensor.onnx", write)


def converter(name: str, to: str) -> Callable[[Path, Path], object]:
    """From file to file, with the imports done."""
    if name == "fastonnx":  # No peer checks its result, so we do only in the rows that say so.
        return partial(library(name, "compress").compress, to=to.split()[0], verify=to.endswith("verified"))
    return peer_converter(name, to)


def convert(source: Callable[[], Path], to: str, name: str) -> Callable[[], Any]:
    write, path, target = converter(name, to), source(), output()

    def run() -> dict[str, str]:
        write(path, target)
        return {"size": size_of(target)}

    return run


def tokens(sentence: str, vocabulary: dict[str, int]) -> list[int]:
    """BERT's word pieces, for text in ASCII: the longest known start of each word, again and again."""
    pieces = ["[CLS]"]
    for word in re.findall(r"\w+|\S", sentence.lower()):
        mark = ""
        while word:
            length = next(length for length in range(len(word), 0, -1) if mark + word[:length] in vocabulary)
            pieces.append(mark + word[:length])
            word, mark = word[length:], "##"
    return [vocabulary[piece] for piece in [*pieces, "[SEP]"]]


def embed(model: Path) -> tuple[Any, float]:
    """Each sentence's mean-pooled embedding at unit length, and the median milliseconds for one."""
    import numpy as np
    import onnxruntime

    vocabulary = json.loads(download("tokenizer.json").read_text())["model"]["vocab"]
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    embeddings, times = [], []
    for sentence in SENTENCES:
        ids = np.array([tokens(sentence, vocabulary)])
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        start = time.perf_counter()
        mean = session.run(None, feeds)[0][0].mean(axis=0, dtype=np.float64)
        times.append(time.perf_counter() - start)
        embeddings.append(mean / np.linalg.norm(mean))
    return np.array(embeddings), statistics.median(times) * 1000


def convert_minilm(to: str, name: str) -> Callable[[], Any]:
    """The quality is measured beforehand, on a conversion of its own, so that only converting is timed."""
    write, source, first, second = converter(name, to), minilm_file(), output(), output()
    write(source, first)
    (before, latency_before), (after, latency_after) = embed(source), embed(first)
    notes = {
        "size": size_of(first),
        "cosine": f"{(before * after).sum(axis=1).mean():.6f}",
        "latency": f"{latency_before:.1f} -> {latency_after:.1f} ms",
    }

    def run() -> dict[str, str]:
        write(source, second)
        return notes

    return run


for to, peers in [
    ("fp16", (PEER,)),
    ("int8", (PEER, f"{PEER} dynamic")),
    ("int4", (PEER,)),
    ("fp8", ()),
]:
    job(f"MiniLM to {to}", peers=peers, needs=(minilm_file,))(partial(convert_minilm, to))

for title, source, has_peer in [
    ("1 GiB", models.weights_file, True),
    ("5 GiB of external data", partial(repeated_file, 5120), False),
    ("one transposed tensor of 1.1 GiB", one_tensor_file, False),
]:
    for to in ("fp16", "int8", "int4", "fp8"):
        peers = (PEER,) if has_peer and to != "fp8" else ()
        job(f"{title} to {to}", peers=peers, needs=(source,))(partial(convert, source, to))

for to in ("fp16 verified", "int8 verified"):
    job(f"1 GiB to {to}", peers=(), needs=(models.weights_file,))(partial(convert, models.weights_file, to))
