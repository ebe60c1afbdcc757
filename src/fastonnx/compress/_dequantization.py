"""Writing quantised weights into a model, with the nodes that turn them back into floats."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, FLOAT, FLOAT16
from fastonnx._graph import Body, initializer_names, keep_only, root_bodies, sort_topologically
from fastonnx._proto import GraphProto, ModelProto, NodeProto
from fastonnx.analysis._quantization import WeightUse
from fastonnx.compress._editing import Editor, tensor_of
from fastonnx.compress._jobs import QuantizeJob
from fastonnx.compress._pipeline import Section
from fastonnx.numpy_helper import from_array


class DirectUse(NamedTuple):
    """A look-up or a product that gets its own dequantisation, past any Identity, Transpose and Cast."""

    node: NodeProto
    body: Body
    elem_type: int
    """The weight's type as the node sees it."""


class Quantized(NamedTuple):
    job: QuantizeJob
    uses: Sequence[WeightUse]
    direct: Sequence[DirectUse]
    """All of the uses, or none."""
    hidden: bool
    """Whether its products must not see that it is dequantised, because their other operand may be too."""


class _Parts(NamedTuple):
    """The names of the values that make up a quantised tensor."""

    codes: str
    scales: str
    zero_points: str | None


class Rewriter:
    """Replaces weights. It leaves the nodes that no longer have a reader for the caller to remove."""

    def __init__(self, model: ModelProto) -> None:
        self._model, self._editor = model, Editor(model)
        self._positions: dict[int, dict[int, int]] = {}
        self._nodes: list[list[NodeProto]] = []  # An id is a node's own only while the node is held.

    def rewrite(self, weights: Sequence[Quantized]) -> None:
        replaced: dict[int, set[str]] = defaultdict(set)
        # A data file aligns large tensors, so small ones between them would cost padding.
        stored = [self._store(job, "quantized", job.codes, _stored_shape(job)) for job, *_ in weights]
        for (job, _, direct, hidden), codes in zip(weights, stored, strict=True):
            weight = job.weight
            parts = self._store_grid(job, codes)
            for use in direct:
                place = self._editor, job, use.body, self._position(use), use.elem_type
                if use.node.op_type == "Gather":
                    _Nodes(*place).look_up(use.node, parts)
                else:
                    _Nodes(*place, widened=is_widened(self._model, use.body, use.elem_type)).multiply(
                        use.node, parts, hidden
                    )
            widened = is_widened(self._model, weight.body, weight.elem_type)
            _Nodes(self._editor, job, weight.body, weight.position or 0, weight.elem_type, widened=widened).redefine(
                parts, hidden
            )
            if weight.position is None:
                replaced[id(weight.body)].add(weight.name)
            else:
                weight.body.node[weight.position].output[0] = self._editor.name(weight.name, "unused")
        for key, body in {id(each.job.weight.body): each.job.weight.body for each in weights}.items():
            if isinstance(body, GraphProto):
                names = initializer_names(body)[: len(body.initializer)]
                keep_only(body.initializer, [index for index, name in enumerate(names) if name not in replaced[key]])
        self._editor.finish()
        for body in root_bodies(self._model):  # The Casts before a product may read what is added after its neighbour.
            sort_topologically(body)

    def _store_grid(self, job: QuantizeJob, codes: str) -> _Parts:
        scheme = job.scheme
        dims = scheme.grid_shape if scheme.block_size else [scheme.shape[1 - scheme.axis]]
        scales = self._store(job, "scale", job.scales, dims)
        return _Parts(codes, scales, self._store(job, "zero_point", job.zero_points, dims) if job.zero_points else None)

    def _store(self, job: QuantizeJob, suffix: str, section: Section, dims: Sequence[int]) -> str:
        name = self._editor.name(job.weight.name, suffix)
        return self._editor.add_tensor(job.weight.body, name, tensor_of(section, dims))

    def _position(self, use: DirectUse) -> int:
        if id(use.body) not in self._positions:
            self._nodes.append(list(use.body.node))
            self._positions[id(use.body)] = {id(node): position for position, node in enumerate(self._nodes[-1])}
        return self._positions[id(use.body)][id(use.node)]


def is_widened(model: ModelProto, body: Body, elem_type: int) -> bool:
    """Whether a float16 weight is restored as float32 here.

    ONNX Runtime's fused kernel gives zeros for float16 scales in a subgraph, and a function may be called from one.
    """
    return elem_type == FLOAT16.number and body is not model.graph


def _stored_shape(job: QuantizeJob) -> tuple[int, ...]:
    """A kernel keeps its own shape if its scales run along its first or its last axis."""
    shape, scheme = job.weight.shape, job.scheme
    keeps_shape = len(shape) > 2 and not scheme.block_size and shape[scheme.axis - 1] == scheme.shape[1 - scheme.axis]
    return shape if keeps_shape else (job.codes.rows, job.codes.columns)


class _Nodes:
    """Adds, at one place in a graph, the nodes that give a weight or some of its rows as one float type."""

    def __init__(
        self, editor: Editor, job: QuantizeJob, body: Body, position: int, elem_type: int, *, widened: bool = False
    ) -> None:
        self._editor, self._job, self._body, self._before = editor, job, body, position
        self._wanted, self._widened = elem_type, widened
        # Runtimes have no DequantizeLinear for bfloat16.
        self._working = elem_type if elem_type == FLOAT16.number and not widened else FLOAT.number

    def multiply(self, node: NodeProto, parts: _Parts, hidden: bool) -> None:
        """Make a MatMul or a Gemm read a [K, N] matrix straight from DequantizeLinear, which runtimes fuse."""
        scheme = self._job.scheme
        parts = parts._replace(codes=self._unpaired(parts.codes))
        if scheme.axis == 1:
            codes, scales, zero_points = parts
            # A copy of the scales in this graph must come from a node that ONNX Runtime folds, also in float16.
            # It drops an Identity.
            scales = self._add("Transpose", scales) if scheme.block_size else self._add("Concat", scales, axis=0)
            parts = _Parts(self._add("Transpose", codes), scales, zero_points and self._add("Transpose", zero_points))
        matrix = self._dequantized(parts, 0 if scheme.block_size else 1)
        matrix = self._opaque(matrix) if hidden else matrix
        if self._widened:
            self._widen(node)
        node.input[1] = matrix if self._widened else self._as_wanted(matrix)
        keep_only(node.attribute, [index for index, each in enumerate(node.attribute) if each.name != "transB"])

    def look_up(self, node: NodeProto, parts: _Parts) -> None:
        """Make a Gather read codes, and dequantise only the rows that it finds."""
        indices, result = node.input[1], node.output[0]
        codes = self._editor.name(result, "quantized")
        node.input[0], node.output[0] = parts.codes, codes
        self._before += 1
        scales = self._add("Gather", parts.scales, indices)
        zero_points = parts.zero_points and self._add("Gather", parts.zero_points, indices)
        found = _Parts(self._unpaired(codes), scales, zero_points)
        has_blocks = self._job.scheme.grid_shape[1] > 1
        rows = self._opaque(self._dequantized(found, -1)) if has_blocks else self._scaled_by_row(found)
        self._as_wanted(rows)
        self._editor.rename_last(self._body, result)

    def redefine(self, parts: _Parts, hidden: bool) -> None:
        """Compute the whole weight under its own name, for all that still read it."""
        weight, scheme = self._job.weight, self._job.scheme
        shape = _stored_shape(self._job)
        axis = scheme.axis if scheme.block_size else 0 if scheme.axis else len(shape) - 1
        whole = self._dequantized(parts._replace(codes=self._unpaired(parts.codes)), axis)
        if hidden:
            whole = self._opaque(whole)
        if scheme.transposed:
            whole = self._add("Transpose", whole)
        elif len(shape) != len(weight.shape):
            whole = self._add("Reshape", whole, self._constant(weight.shape, np.int64))
        self._as_wanted(whole)
        self._editor.rename_last(self._body, weight.name)

    def _widen(self, node: NodeProto) -> None:
        """Make a product compute in the working type, with Casts on its other operands and on its result."""
        for slot, name in enumerate(node.input):
            if name and slot != 1:
                node.input[slot] = self._add("Cast", name, to=self._working)
        result = node.output[0]
        node.output[0] = wide = self._editor.name(result, "fp32")
        self._before += 1
        self._as_wanted(wide)
        self._editor.rename_last(self._body, result)

    def _dequantized(self, parts: _Parts, axis: int) -> str:
        inputs = [parts.codes, self._as_working(parts.scales), *filter(None, [parts.zero_points])]
        return self._add("DequantizeLinear", *inputs, axis=axis, block_size=self._job.scheme.block_size)

    def _scaled_by_row(self, parts: _Parts) -> str:
        """DequantizeLinear's scales vary along one axis only, and rows are found along all those of the indices."""
        one = self._constant(1, ELEMENT_TYPES[self._working].dtype)
        steps, scales = self._add("DequantizeLinear", parts.codes, one), self._as_working(parts.scales)
        if parts.zero_points:
            steps = self._add("Sub", steps, self._add("DequantizeLinear", parts.zero_points, one))
        if not self._job.scheme.block_size:
            scales = self._add("Unsqueeze", scales, self._constant([-1], np.int64))
        return self._add("Mul", steps, scales)

    def _opaque(self, value: str) -> str:
        """The same value, from a node that ONNX Runtime does not remove, as it would an Identity.

        It turns a product of two dequantised operands into an integer one, which is wrong for blocks, and for
        channels on the left.
        """
        return self._add("Sum", value)

    def _unpaired(self, codes: str) -> str:
        if not self._job.scheme.paired:
            return codes
        low = self._add("BitwiseAnd", codes, self._constant(0x0F, np.uint8))
        high = self._add("BitShift", codes, self._constant(4, np.uint8), direction="RIGHT")
        return self._add("Concat", low, high, axis=-1)

    def _as_working(self, scales: str) -> str:
        """A Cast after DequantizeLinear instead would keep runtimes from fusing it."""
        is_right = self._job.scales.element.number == self._working
        return scales if is_right else self._add("Cast", scales, to=self._working)

    def _as_wanted(self, value: str) -> str:
        return value if self._wanted == self._working else self._add("Cast", value, to=self._wanted)

    def _constant(self, value: Any, dtype: Any) -> str:
        name = self._editor.name(self._job.weight.name, "constant")
        return self._editor.add_tensor(self._body, name, from_array(np.array(value, dtype)))

    def _add(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        output = self._editor.name(self._job.weight.name, op_type)
        return self._editor.add_node(self._body, self._before, op_type, inputs, output, **attributes)
