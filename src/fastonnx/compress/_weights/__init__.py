"""Quantisation, to int8, int4 or fp8."""

from fastonnx._element_types import FLOAT8E4M3FN, INT4, INT8
from fastonnx.compress._weights.calibrating import Calibration
from fastonnx.compress._weights.choosing import Request
from fastonnx.compress._weights.quantizing import Quantizer

__all__ = ["ELEMENTS", "Calibration", "Quantizer", "Request"]

ELEMENTS = {"int8": INT8, "int4": INT4, "fp8": FLOAT8E4M3FN}
