"""Registers kernels in the ai.onnx.ml domain."""

from functools import partial

from fastonnx.reference._kernels import _preparing, _registry

kernel = partial(_registry.kernel, domain="ai.onnx.ml")
prepared = partial(_preparing.prepared, domain="ai.onnx.ml")
