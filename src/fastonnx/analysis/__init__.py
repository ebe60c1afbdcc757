"""What a model costs, what will fuse, what to quantise, and what its weights hold. See docs/analysis.md."""

from fastonnx.analysis._quantization import Decision, PlannedWeight, QuantizationPlan, WeightUse, quantization_plan
from fastonnx.analysis._statistics import TensorStats, WeightStats, weight_stats
from fastonnx.analysis._weights import Weight

__all__ = [
    "Decision",
    "PlannedWeight",
    "QuantizationPlan",
    "TensorStats",
    "Weight",
    "WeightStats",
    "WeightUse",
    "quantization_plan",
    "weight_stats",
]
