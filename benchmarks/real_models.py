"""Real models: some downloaded from Hugging Face, some exported from transformers at a small size.

Downloading needs huggingface_hub; exporting needs torch, transformers and onnxscript.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from harness import library
from models import cached


def _download(repository: str, file: str) -> Any:
    from huggingface_hub import hf_hub_download

    return library("fastonnx").load(hf_hub_download(repository, file))


def export(network: Any, run: Callable[..., Any], inputs: dict[str, tuple[Any, dict[int, str]]], dynamo: bool) -> Any:
    """`run(network, *tensors)` as a model. `inputs` has an example and the names of the dynamic axes for each."""
    import io

    import torch

    class Wrapper(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, *tensors: Any) -> Any:
            return run(self.network, *tensors)

    examples = tuple(example for example, _ in inputs.values())
    axes = {name: named for name, (_, named) in inputs.items()}
    write = partial(torch.onnx.export, Wrapper().eval(), examples, input_names=list(inputs), opset_version=18)
    if dynamo:
        data = write(dynamic_shapes=(tuple(axes.values()),), verbose=False).model_proto.SerializeToString()
    else:
        file = io.BytesIO()
        write(file, dynamic_axes=axes, dynamo=False)
        data = file.getvalue()
    return library("fastonnx").load_from_string(data)


def _language_model(family: str, dynamo: bool) -> Any:
    import transformers

    sizes = {"num_hidden_layers": 2, "num_attention_heads": 4, "hidden_size": 32, "vocab_size": 128}
    config = transformers.AutoConfig.for_model(family, **sizes, intermediate_size=64, bos_token_id=0, eos_token_id=0)
    return export_with_cache(transformers.AutoModelForCausalLM.from_config(config), dynamo)


def export_with_cache(language_model: Any, dynamo: bool) -> Any:
    """With a key-value cache going in and out."""
    import torch
    import transformers

    config, batch, new, past = language_model.config, 3, 5, 9
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    width = config.hidden_size // config.num_attention_heads

    def run(network: Any, tokens: Any, mask: Any, positions: Any, *held: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(held[::2], held[1::2], strict=True)):
            cache.update(keys, values, layer)
        logits = network(tokens, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *[tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]

    inputs = {
        "input_ids": (torch.ones(batch, new).long(), {0: "batch", 1: "sequence"}),
        "attention_mask": (torch.ones(batch, past + new).long(), {0: "batch", 1: "total"}),
        "position_ids": (torch.arange(past, past + new).repeat(batch, 1), {0: "batch", 1: "sequence"}),
    }
    for index in range(2 * config.num_hidden_layers):
        inputs[f"cache_{index}"] = (torch.zeros(batch, heads, past, width), {0: "batch", 2: "past"})
    return export(language_model, run, inputs, dynamo)


def _resnet() -> Any:
    import torch
    import transformers

    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32, 48, 64], depths=[2] * 4)
    inputs = {"pixels": (torch.zeros(2, 3, 96, 128), {0: "batch", 2: "height", 3: "width"})}
    return export(transformers.ResNetForImageClassification(config), lambda net, x: net(x).logits, inputs, dynamo=True)


MAKERS: dict[str, Callable[[], Any]] = {
    "MiniLM": partial(_download, "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "MiniLM-int8": partial(_download, "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "Piper": partial(_download, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "Kokoro": partial(_download, "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "GPT-2-script": partial(_language_model, "gpt2", dynamo=False),
    "GPT-2-dynamo": partial(_language_model, "gpt2", dynamo=True),
    "Llama-script": partial(_language_model, "llama", dynamo=False),
    "Llama-dynamo": partial(_language_model, "llama", dynamo=True),
    "ResNet-dynamo": _resnet,
}


def bare_file(name: str) -> Path:
    """One of `MAKERS` without the shapes that its exporter recorded, other than its inputs'."""

    def write(path: Path) -> None:
        model = MAKERS[name]()
        model.graph.ClearField("value_info")
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        library("fastonnx").save(model, path)

    return cached(f"bare-{name}.onnx", write)
