"""Learning from samples what a model's activations are like, in memory that grows with neither samples nor layers."""

from fastonnx.compress._calibration.gauges import Histogram, Moments, Peaks
from fastonnx.compress._calibration.layers import Layer, layer_of
from fastonnx.compress._calibration.scaling import Rounding, move_scales
from fastonnx.compress._calibration.sweeping import UnrunnableError, sweep

__all__ = ["Histogram", "Layer", "Moments", "Peaks", "Rounding", "UnrunnableError", "layer_of", "move_scales", "sweep"]
