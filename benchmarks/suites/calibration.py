"""Calibrated compression of ResNet-50 and SmolLM2-135M, beside ONNX Runtime's quantisers.

It needs torch, transformers and scikit-image. A row takes minutes, so it runs once. The scores are on samples
that share no photograph and no text with the calibration, and the times are on one thread, against float32.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import models
import real_models
from harness import Later, job, library
from quantizers import PEER, output, peer_converter, size_of

RESNET, SMOLLM = "microsoft/resnet-50", "HuggingFaceTB/SmolLM2-135M-Instruct"
PHOTOGRAPHS = {
    "calibration": ("astronaut", "coffee", "rocket", "immunohistochemistry", "grass", "camera"),
    "test": ("chelsea", "retina", "hubble_deep_field", "coins", "brick", "moon"),
}
SAMPLES = {(RESNET, "calibration"): 128, (RESNET, "test"): 96, (SMOLLM, "calibration"): 32, (SMOLLM, "test"): 8}
TOKENS = 256


def network(name: str) -> Any:
    import torch
    import transformers

    if name == SMOLLM:
        loaded = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        return real_models.export_with_cache(loaded, dynamo=False)
    classifier = transformers.AutoModelForImageClassification.from_pretrained(name)
    inputs = {"pixels": (torch.zeros(2, 3, 224, 224), {0: "batch"})}
    return real_models.export(classifier, lambda net, x: net(x).logits, inputs, dynamo=False)


def images(purpose: str, count: int) -> Iterator[dict[str, Any]]:
    """Random squares of scikit-image's photographs, normalised as ImageNet's are."""
    import numpy as np
    from skimage import color, data, transform

    random, names = np.random.default_rng(0), PHOTOGRAPHS[purpose]
    for number in range(count):
        photograph = getattr(data, names[number % len(names)])()
        photograph = color.gray2rgb(photograph) if photograph.ndim == 2 else photograph
        side = round(min(photograph.shape[:2]) * random.uniform(0.4, 1))
        top, left = random.integers(np.array(photograph.shape[:2]) - side + 1)
        square = transform.resize(photograph[top : top + side, left : left + side], (224, 224))
        normalised = (square - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        yield {"pixels": np.ascontiguousarray(np.moveaxis(normalised, -1, 0)[None], np.float32)}


def passages(purpose: str, count: int) -> Iterator[dict[str, Any]]:
    """Of Python's reference manual to calibrate, and of this project's manual to test."""
    from pydoc_data.topics import topics

    import numpy as np
    import transformers

    pages = sorted(Path(__file__).parents[2].glob("docs/*.md"))
    text = " ".join(topics.values() if purpose == "calibration" else (page.read_text() for page in pages))
    ids = transformers.AutoTokenizer.from_pretrained(SMOLLM)(" ".join(text.split()), verbose=False).input_ids
    config = transformers.AutoConfig.from_pretrained(SMOLLM)
    empty = np.zeros((1, config.num_key_value_heads, 0, config.hidden_size // config.num_attention_heads), np.float32)
    cache = {f"cache_{index}": empty for index in range(2 * config.num_hidden_layers)}
    for start in range(0, len(ids) - TOKENS, (len(ids) - TOKENS) // count)[:count]:
        tokens, positions = np.array([ids[start : start + TOKENS]]), np.arange(TOKENS)[None]
        yield {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "position_ids": positions} | cache


def model_file(name: str) -> Path:
    """Its samples are in the folders beside it that end in `.calibration` and `.test`."""

    def write(path: Path) -> None:
        import numpy as np

        for purpose in ("calibration", "test"):
            folder = path.with_suffix(f".{purpose}")
            folder.mkdir(exist_ok=True)
            for number, feeds in enumerate((passages if name == SMOLLM else images)(purpose, SAMPLES[name, purpose])):
                np.savez(folder / f"{number:03}.npz", **feeds)
        library("fastonnx").save(network(name), path)

    return models.cached(f"pretrained-{name.split('/')[1]}.onnx", write)


def samples(model: Path, purpose: str) -> Iterator[dict[str, Any]]:
    import numpy as np

    return (dict(np.load(file)) for file in sorted(model.with_suffix(f".{purpose}").glob("*.npz")))


def predictions(model: Path, original: Path) -> tuple[Any, float, float | None]:
    """The log probabilities, the least seconds for a sample, and those for one token that is decoded after it."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def timed(feeds: dict[str, Any], seconds: list[float]) -> Any:
        start = time.thread_time()
        results = session.run(None, feeds)
        seconds.append(time.thread_time() - start)
        return results

    rows: list[Any] = []
    whole: list[float] = []
    decoding: list[float] = []
    for feeds in samples(original, "test"):
        logits, *cache = timed(feeds, whole)
        shifted = (logits - logits.max(axis=-1, keepdims=True)).reshape(-1, logits.shape[-1])
        rows.append(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))
        if cache:
            token = {"input_ids": logits[:, -1:].argmax(axis=-1), "position_ids": np.array([[TOKENS]])}
            token["attention_mask"] = np.ones((1, TOKENS + 1), np.int64)
            timed(token | {f"cache_{index}": each for index, each in enumerate(cache)}, decoding)
    return np.concatenate(rows), min(whole), min(decoding, default=None)


def scores(original: Path, model: Path) -> dict[str, str]:
    import numpy as np

    (wanted, seconds, token), (found, new_seconds, new_token) = (
        predictions(each, original) for each in (original, model)
    )
    notes = {
        "size": size_of(model),
        "KL": f"{np.mean([np.exp(a) @ (a - b) for a, b in zip(wanted, found, strict=True)]):.3f}",
        "top-1": f"{(wanted.argmax(axis=1) == found.argmax(axis=1)).mean():.1%}",
        "run": f"{seconds * 1e3:.0f} -> {new_seconds * 1e3:.0f} ms",
    }
    return notes | ({"token": f"{token * 1e3:.1f} -> {new_token * 1e3:.1f} ms"} if token and new_token else {})


def quantizer(name: str, model: str, to: str, weights_only: bool) -> Callable[[Path, Path], object]:
    if name == "fastonnx":
        compress = partial(library(name, "compress").compress, to=to, weights_only=weights_only)
        return lambda source, target: compress(source, target, calibration=source.with_suffix(".calibration"))
    if model == SMOLLM:
        return peer_converter(name, to)
    from onnxruntime.quantization import QuantType, quantize_static

    def quantize(source: Path, target: Path) -> None:
        reader = SimpleNamespace(get_next=partial(next, samples(source, "calibration"), None))
        quantize_static(source, target, reader, per_channel=True, activation_type=QuantType.QUInt8)

    return quantize


def calibrate(model: str, to: str, weights_only: bool, name: str) -> Callable[[], Any]:
    source, target = model_file(model), output()
    write = quantizer(name, model, to, weights_only)

    def run() -> Callable[[], Any]:
        write(source, target)
        return Later(scores, source, target)

    return run


for model, to, weights_only, peers in [
    (RESNET, "int8", False, (PEER,)),
    (RESNET, "int8", True, (PEER,)),
    (SMOLLM, "int8", False, (PEER, f"{PEER} dynamic")),
    (SMOLLM, "int4", False, (PEER,)),
]:
    title = f"{model.split('/')[1]} to {to}{', weights only' * weights_only}"
    job(title, peers=peers, needs=(partial(model_file, model),))(partial(calibrate, model, to, weights_only))
