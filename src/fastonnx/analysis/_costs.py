"""What one run of one node costs. docs/analysis.md states each rule."""

from __future__ import annotations

from collections.abc import Callable
from math import log2
from typing import NamedTuple

from fastonnx._symbolic import Dim, Tensor
from fastonnx.analysis._figures import Amount, Uncountable, count_of
from fastonnx.analysis._operands import Operands, bytes_read, bytes_written
from fastonnx.analysis._operators import KNOWN_DOMAINS, work_of
from fastonnx.analysis._products import PRODUCT_RULES, SOFTMAX_STEPS
from fastonnx.graph import Operator


class Cost(NamedTuple):
    """A figure that cannot be given is None, and `problem` says why."""

    macs: Amount | None = 0
    flops: Amount | None = 0
    bytes_read: Amount | None = 0
    bytes_written: Amount | None = 0
    problem: str | None = None

    def times(self, runs: Amount) -> Cost:
        if runs in (0, 1):
            return self if runs else Cost()
        macs, flops, read, written = (None if figure is None else figure * runs for figure in self[:4])
        return Cost(macs, flops, read, written, self.problem)


def _each(steps: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), steps)


_STEPS_AN_ELEMENT = {
    **_each(0, "BitCast Cast CastLike Pack Unpack NonZero Optional OptionalGetElement OptionalHasElement"),
    **_each(0, "CastMap CategoryMapper DictVectorizer FeatureVectorizer Imputer LabelEncoder OneHotEncoder ZipMap"),
    **_each(0, "Bernoulli Col2Im Dropout Multinomial"),
    **_each(0, "RegexFullMatch StringConcat StringNormalizer StringSplit"),
    **_each(2, "BatchNormalization BiasGelu GeGLU SwiGLU Scaler"),
    **_each(2, "DequantizeLinear DequantizePacked GatherBlockQuantized QuantizeLinear"),
    **_each(3, "LpNormalization Normalizer RotaryEmbedding"),
    **_each(4, "DynamicQuantizeLinear RMSNormalization SimplifiedLayerNormalization"),
    **_each(5, "MeanVarianceNormalization SkipSimplifiedLayerNormalization"),
    **_each(SOFTMAX_STEPS, "LogSoftmax QLinearSoftmax Softmax"),
    **_each(7, "GroupNorm GroupNormalization InstanceNormalization LayerNormalization"),
    **_each(8, "SkipGroupNorm SkipLayerNormalization"),
    **_each(9, "EmbedLayerNormalization QEmbedLayerNormalization"),
}
_TAPS = {"nearest": 0, "linear": 2, "bilinear": 2, "cubic": 4, "bicubic": 4}

# These multiply no matrices, and their other work depends on their data.
_DATA_DEPENDENT = frozenset(
    ("Det", "ImageDecoder", "MaxRoiPool", "NonMaxSuppression", "RoiAlign", "TfIdfVectorizer", "Unique"),
) | {"TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"}


def node_cost(operator: Operator, node: Operands) -> Cost:
    """The cost of a node that is no Constant, call or control flow."""
    problems = []

    def attempt(count: Callable[[Operands], Amount]) -> Amount | None:
        try:
            return count(node)
        except Uncountable as error:
            problems.append(str(error))
            return None

    known = operator.domain in KNOWN_DOMAINS
    product = known and (PRODUCT_RULES.get(f"{operator.domain}.{node.op_type}") or PRODUCT_RULES.get(node.op_type))
    macs: Amount | None = None
    flops: Amount | None = None
    if product:
        macs = attempt(lambda node: product(node).macs)
        flops = None if macs is None else 2 * macs + product(node).other_flops
    elif known and (rule := _flops_rule(operator)):
        macs, flops = 0, attempt(rule)
    else:
        problems.append("there is no counting rule for its operator")
    read, written = attempt(bytes_read), attempt(bytes_written)
    return Cost(macs, flops, read, written, problems[0] if problems else None)


def _flops_rule(operator: Operator) -> Callable[[Operands], Amount] | None:
    op_type, work = operator.op_type, work_of(operator)
    if op_type in _SPECIAL_RULES:
        return _SPECIAL_RULES[op_type]
    if op_type in _STEPS_AN_ELEMENT:
        steps = _STEPS_AN_ELEMENT[op_type]
        return lambda node: steps and node.result_size * steps
    if op_type in _DATA_DEPENDENT:
        return _data_dependent
    if work.moves or work.spreads or work.generates or work.sequences or work.reads_type_only:
        return lambda node: 0
    if work.elementwise or work.sweeps:
        return lambda node: node.result_size
    if work.reduces or (work.pools and "Global" in op_type):
        return lambda node: node.size(0)
    return _pooling if work.pools else None


def _data_dependent(node: Operands) -> Amount:
    raise Uncountable("its work depends on its data")


def _pooling(node: Operands) -> Amount:
    window = node.listed("kernel_shape", int)
    if min(window) <= 0:
        raise Uncountable("its attribute kernel_shape is missing or invalid")
    return count_of(*node.result_shape, *window)


def _variadic(node: Operands) -> Amount:
    return node.result_size * max(len(node.inputs) - (node.op_type != "Mean"), 0)


def _scatter(node: Operands) -> Amount:
    return 0 if node.attributes.get("reduction", "none") == "none" else node.size(2)


def _interpolation(node: Operands) -> Amount:
    """A multiplication and an addition for each neighbour, along each axis that is resampled."""
    samples = node.op_type == "GridSample"
    taps = _TAPS.get(str(node.attributes.get("mode", "linear" if samples else "nearest")), 0)
    if not taps:
        return 0
    before, after = node.shape(0), node.result_shape
    axes = len(after[2:]) if samples else sum(old != new for old, new in zip(before, after, strict=False))
    return count_of(*after, 2, *[taps] * axes)


def _fourier(node: Operands) -> Amount:
    """The customary `5 n log2 n` for each transform of length n."""
    shape = node.result_shape
    if node.op_type == "STFT":
        transforms, length = shape[:2], node.dim(2, 0) if node.has(2) else _scalar(node, 3)
    else:
        axis = _scalar(node, 2) if node.has(2) else node.attributes.get("axis", -2 if len(shape) != 3 else 1)
        if not isinstance(axis, int) or not -len(shape) <= axis < len(shape) - 1:
            raise Uncountable("its axis is unknown")
        transforms = (*shape[:axis], *shape[axis % len(shape) + 1 : -1])
        length = _scalar(node, 1) if node.has(1) else node.dim(0, axis)
    if not isinstance(length, int) or length < 1:
        raise Uncountable("the length of its transform is not a number")
    return count_of(*transforms, round(5 * length * log2(length)))


def _scalar(node: Operands, index: int) -> Dim:
    value = node.inputs[index] if node.has(index) else None
    return (value if isinstance(value, Tensor) else Tensor()).scalar


_SPECIAL_RULES: dict[str, Callable[[Operands], Amount]] = {
    **dict.fromkeys(("Max", "Mean", "Min", "Sum"), _variadic),
    **dict.fromkeys(("ScatterElements", "ScatterND"), _scatter),
    **dict.fromkeys(("GridSample", "Resize", "Upsample"), _interpolation),
    **dict.fromkeys(("DFT", "STFT"), _fourier),
    "LRN": lambda node: node.result_size * (node.integer("size") + 4),
    "NegativeLogLikelihoodLoss": lambda node: node.size(1),
    "SoftmaxCrossEntropyLoss": lambda node: node.size(0) * SOFTMAX_STEPS + node.size(1),
    "QLinearConcat": lambda node: node.result_size * 4,  # Dequantised and quantised again.
}
