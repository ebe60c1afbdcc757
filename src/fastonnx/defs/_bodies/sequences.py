"""Operators on sequences."""

from collections.abc import Sequence

from fastonnx._element_types import BOOL, INT64
from fastonnx._proto import GraphProto
from fastonnx.defs._bodies.definitions import defines
from fastonnx.defs._bodies.values import Value, require
from fastonnx.defs._bodies.writer import Writer


@defines("SequenceMap")
def sequence_map(op: Writer, first: Value, *others: Value, body: GraphProto) -> Sequence[Value]:
    elements = [info.type.tensor_type.elem_type for info in body.output]
    require(len(elements) == op.output_count and all(elements) and all(other.kind for other in others))

    def map_sample(position: Value, going: Value, *collected: Value) -> Sequence[Value]:
        samples = [
            op.SequenceAt(x, position) if x is first or x.kind == "sequence_type" else x for x in (first, *others)
        ]
        return going, *map(op.SequenceInsert, collected, op.inline(body, samples))

    empty = [op.SequenceEmpty(dtype=element) for element in elements]
    step = op.graph("map_sample", [(INT64, 0), (BOOL, 0), *[(None, None)] * len(empty)], map_sample)
    return op.node("Loop", [op.SequenceLength(first), op.constant(1, BOOL), *empty], [None] * len(empty), body=step)
