"""ONNX Runtime's converters that need no data, and a place for what a converter writes."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import models
from harness import library

PEER = "onnxruntime"


def peer_converter(name: str, to: str) -> Callable[[Path, Path], object]:
    onnx = library("onnx")
    if to == "fp16":
        from onnxruntime.transformers.float16 import convert_float_to_float16

        return lambda source, target: onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), target)
    if name != PEER:
        from onnxruntime.quantization import quantize_dynamic

        return partial(quantize_dynamic, per_channel=True)
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    def quantize(source: Path, target: Path) -> None:
        operators = ("MatMul", "Gather") if to == "int4" else ("MatMul",)  # Its Gather has four bits only.
        model = onnx.load(source)
        if to == "int4" and model.opset_import[0].version < 21:  # It would change the number and not the nodes.
            model = library("onnx", "version_converter").version_converter.convert_version(model, 21)
        quantizer = MatMulNBitsQuantizer(model, int(to[-1]), 32, op_types_to_quantize=operators)
        quantizer.process()
        onnx.save(quantizer.model.model, target)

    return quantize


def output() -> Path:
    models.FOLDER.mkdir(parents=True, exist_ok=True)
    folder = tempfile.mkdtemp(dir=models.FOLDER)
    atexit.register(shutil.rmtree, folder)
    return Path(folder, "out.onnx")


def size_of(model: Path) -> str:
    return f"{sum(file.stat().st_size for file in model.parent.iterdir()) / 1e6:,.1f} MB"
