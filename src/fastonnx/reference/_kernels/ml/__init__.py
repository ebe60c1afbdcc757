"""The ai.onnx.ml domain."""

from fastonnx.reference._kernels.ml import encoders as encoders
from fastonnx.reference._kernels.ml import features as features
from fastonnx.reference._kernels.ml import linear_models as linear_models
from fastonnx.reference._kernels.ml import trees as trees
