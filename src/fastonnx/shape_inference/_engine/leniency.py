"""The fault that counts only where the model spells it out.

Exporters, and the standard's own function bodies, compute a list of one where a scalar belongs, and the like. ONNX
Runtime takes these, and onnx does not know enough to see them. Both refuse a constant or an input of that rank.
"""

from __future__ import annotations

import re

from fastonnx._symbolic import Contradiction
from fastonnx.shape_inference._engine.scope import InferredBody


def is_forgiven(failure: Contradiction, scope: InferredBody, position: int) -> bool:
    """Whether it is a `given-rank` fault, and the input that its cause names is computed."""
    if failure.code != "given-rank" or (named := re.search(r"\{(\d+)\}", failure.cause)) is None:
        return False
    producer = scope.producers.get(scope.rows[position][0][int(named[1])])
    if producer is None:  # What a subgraph or a function is given may have been computed outside.
        return bool(scope.outer or scope.calls)
    return bool(scope.rows[producer][2] != "Constant")
