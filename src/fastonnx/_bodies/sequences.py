"""Operators on sequences."""

from collections.abc import Sequence

from fastonnx._bodies.definitions import defines
from fastonnx._bodies.writer import BodyWriter, require
from fastonnx._element_types import BOOL, INT64
from fastonnx._proto import GraphProto
from fastonnx._symbolic import UNTYPED, SequenceOf
from fastonnx.graph import Value


@defines("SequenceMap")
def sequence_map(op: BodyWriter, first: Value, *others: Value, body: GraphProto) -> Sequence[Value]:
    elements = [info.type.tensor_type.elem_type for info in body.output]
    require(len(elements) == op.output_count and all(elements) and all(other.type is not UNTYPED for other in others))

    def map_sample(position: Value, going: Value, *collected: Value) -> Sequence[Value]:
        samples = [
            op.SequenceAt(x, position) if x is first or isinstance(x.type, SequenceOf) else x for x in (first, *others)
        ]
        return going, *map(op.SequenceInsert, collected, op.inline(body, samples))

    empty = [op.SequenceEmpty(dtype=element) for element in elements]
    step = op.subgraph("map_sample", [(INT64, 0), (BOOL, 0), *[(None, None)] * len(empty)], map_sample)
    return list(op.call("Loop", op.SequenceLength(first), op.constant(1, BOOL), *empty, body=step))
