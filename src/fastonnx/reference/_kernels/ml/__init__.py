"""The ai.onnx.ml domain."""

from fastonnx.reference._kernels.ml import trees as trees
