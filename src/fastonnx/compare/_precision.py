"""The lowest precision in a model, and the error that it explains."""

from collections.abc import Iterator

from fastonnx._element_types import BFLOAT16, ELEMENT_TYPES, FLOAT16, INT8
from fastonnx.compare._results import Tolerance
from fastonnx.compare._runner import ModelSource, Subject
from fastonnx.graph import Model, Value

FLOAT32_ERROR = 1e-4
# docs/compare.md has the measurements behind these.
_MAX_ERRORS = {"float32": FLOAT32_ERROR, "16-bit integers": 0.03, "float16": 0.03, "bfloat16": 0.1}
_LOSSY_ERRORS = {"8 bits": 0.25, "4 bits": 0.4}
_MIN_TOP1 = 0.75


def tolerance_for(*models: ModelSource) -> Tolerance:
    """What the lowest precision that any of the models stores or computes in can explain."""
    errors = _MAX_ERRORS | _LOSSY_ERRORS
    found = {"float32"}.union(*(_precisions(Subject.of(model).model) for model in models))
    lowest = max(found, key=lambda precision: (errors[precision], precision))
    min_top1 = _MIN_TOP1 if lowest in _LOSSY_ERRORS else None
    return Tolerance(errors[lowest], f"the default for {lowest}", min_top1=min_top1)


def _precisions(model: Model) -> Iterator[str]:
    types = {value.elem_type for graph in model.graphs() for value in graph.values if value.is_used}
    for element in filter(None, map(ELEMENT_TYPES.get, types)):
        if element in (FLOAT16, BFLOAT16):
            yield element.text_name
        elif element.needs_ml_dtypes:
            yield _of_bits(element.bits)
    for node in model.all_nodes():
        source = node.input(0)
        if node.traits.quantized:
            yield _of_bits(node.attributes.get("bits", 4 if node.op_type.endswith(("Bits", "4", "Quantized")) else 8))
        elif source is not None and node.traits.dequantizes:
            codes = ELEMENT_TYPES.get(source.elem_type)
            yield _of_bits(4 if _is_unpacked(source) else codes.bits if codes and codes.bits else 8)
        elif source is not None and node.traits.casts and source.is_initializer and source.elem_type == INT8.number:
            yield _of_bits(8 if (source.rank or 0) > 1 else 32)  # Weights that a Cast and a Mul dequantise.


def _is_unpacked(codes: Value) -> bool:
    """Gather takes no int4, so such tables hold two codes to a byte, and a BitShift parts them."""
    makers = [codes.producer, *(value.producer for value in codes.producer.reads)] if codes.producer else []
    return any(node is not None and node.op == "BitShift" for node in makers)


def _of_bits(bits: int) -> str:
    return "4 bits" if bits < 8 else "8 bits" if bits == 8 else "16-bit integers" if bits == 16 else "float32"
