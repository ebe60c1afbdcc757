"""Which executions feed which, once constants and the arithmetic on shapes are set aside."""

from __future__ import annotations

from collections.abc import Sequence

from fastonnx.analysis._executions import Buffer, Execution
from fastonnx.analysis._tracing import Trace


class Wiring:
    """An execution is named by its row: its position in the trace."""

    is_auxiliary: list[bool]
    """Whether it only makes a constant, converts a weight, computes with shapes or changes nothing."""
    copies: list[int]
    """The auxiliary rows that give their input as it is."""
    sources: list[list[int]]
    """The rows that it reads from, without the auxiliary ones."""
    served: dict[int, int]
    """For an auxiliary row, the first other row that needs it."""
    labels: list[int]
    """Equal for equal operators, attributes and shapes of weights. 0 for what only moves or converts elements."""

    def __init__(self, trace: Trace) -> None:
        self.is_auxiliary, self.sources, self.served, self.labels = [], [], {}, []
        self.copies = []
        makers: dict[Buffer, int] = {}
        kinds: dict[object, int] = {}
        outputs = set(trace.outputs)
        for row, execution in enumerate(trace.executions):
            is_copy = _is_copy(execution)
            is_auxiliary = (is_copy or _is_auxiliary(execution)) and outputs.isdisjoint(execution.writes)
            sources = []
            for buffer in (*execution.reads, *execution.results):
                while buffer.fed_by is not None:
                    buffer = buffer.fed_by
                if (maker := makers.get(buffer)) is not None:
                    sources.append(maker)
            self.is_auxiliary.append(is_auxiliary)
            self.sources.append([] if is_auxiliary else sources)
            traits = execution.node.traits
            # Exporters compute a shared view in the first layer that needs it, so such nodes tell no layers apart.
            converts = traits.casts or traits.quantizes or traits.dequantizes
            is_plain = is_auxiliary or converts or (traits.moves and not traits.indexes)
            self.labels.append(0 if is_plain else kinds.setdefault(_kind(execution), len(kinds) + 1))
            if not is_auxiliary:
                for buffer in execution.writes:
                    makers[buffer] = row
            elif is_copy:
                self.copies.append(row)
                makers.update(dict.fromkeys(execution.writes, sources[0]) if sources else {})
        for row in reversed(range(len(trace.executions))):
            if self.is_auxiliary[row]:
                readers = [reader for buffer in trace.executions[row].writes for reader in buffer.readers[:1]]
                reader = min(readers, default=row)
                if not self.is_auxiliary[reader] or reader in self.served:
                    self.served[row] = self.served.get(reader, reader)

    def pattern(self, rows: Sequence[int]) -> list[object]:
        """How the computing nodes among some rows feed each other. Equal for blocks that are wired alike."""
        nearest: dict[int, frozenset[int]] = {}
        pattern: list[object] = []
        for row in rows:
            feeders = frozenset([place for source in self.sources[row] for place in nearest.get(source, ())])
            if self.labels[row]:
                nearest[row] = frozenset((len(pattern),))
                pattern.append(feeders)
            else:
                nearest[row] = feeders
        return pattern


def _is_copy(execution: Execution) -> bool:
    """An Identity, or a Cast to the type that its input has."""
    if execution.node.op not in ("Identity", "Cast") or not len(execution.reads) == len(execution.writes) == 1:
        return False
    before, after = (getattr(each[0].type, "elem_type", 0) for each in (execution.reads, execution.writes))
    return execution.node.op == "Identity" or 0 != before == after


def _is_auxiliary(execution: Execution) -> bool:
    if execution.results or not execution.writes:
        return False
    for buffer in execution.writes:
        if not (buffer.is_fixed or buffer.is_known):
            return execution.node.traits.reads_type_only and not execution.node.traits.generates
    return True


def _kind(execution: Execution) -> object:
    node = execution.node
    weights = [getattr(buffer.type, "dims", None) for buffer in execution.reads if buffer.is_fixed]
    return node.operator, None if execution.results else node.attribute_key, *weights
