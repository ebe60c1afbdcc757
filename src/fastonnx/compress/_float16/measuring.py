"""Finding the values that float16 cannot hold, by running the model."""

from __future__ import annotations

from fastonnx._element_types import FLOAT
from fastonnx._storage import Progress
from fastonnx.compare import Samples
from fastonnx.compress._calibration import Peaks, sweep
from fastonnx.compress._float16.choosing import Choice
from fastonnx.graph import Model, Value

# Other inputs may go four times as high as the samples. Below 2**-14, float16 loses a bit with each halving.
_LOWEST_PEAK, _HIGHEST_PEAK = 2.0**-12, 2.0**14


def out_of_range(model: Model, choice: Choice, samples: Samples, progress: Progress) -> set[Value]:
    """Among what the chosen nodes read and make. Raises `UnrunnableError`."""
    gauges, seen = [], set(choice.rounded)
    for node, operands in choice.nodes.items():
        results = (value for value in node.outputs if value and value.elem_type == FLOAT.number)
        values = [value for value in (*operands.values(), *results) if value not in seen and value.stored is None]
        if values and not node.graph.root.is_function and not choice.rearranges_a_weight(node):
            seen.update(values)
            gauges.append(Peaks(node, values))
    for _ in sweep(model, samples, gauges, progress):
        pass
    peaks = (pair for gauge in gauges for pair in gauge.peaks.items())
    return {value for value, peak in peaks if peak and not _LOWEST_PEAK <= peak <= _HIGHEST_PEAK}
