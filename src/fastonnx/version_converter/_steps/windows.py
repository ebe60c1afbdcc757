"""Pooling windows and signal windows."""

from fastonnx.version_converter._draft import Draft, as_float32
from fastonnx.version_converter._errors import require
from fastonnx.version_converter._steps.registry import downgrade, upgrade

_OLD_HAMMING = {"alpha": 25 / 46, "beta": 21 / 46}


@downgrade(8, "MaxPool")
def drop_storage_order(node: Draft) -> None:
    node.drop("storage_order")  # It applies only to the indices, which the older version refuses.


@downgrade(10, "MaxPool")
@downgrade(18, "LpPool")
@downgrade(19, "AveragePool")
def drop_unit_dilations(node: Draft) -> None:
    if set(node.get("dilations") or ()) <= {1}:
        node.drop("dilations")


@downgrade(22, "AveragePool", "MaxPool")
def no_window_in_the_padding(node: Draft) -> None:
    """With `ceil_mode`, opset 22 leaves out a last window that would start past the input, and the older text did not.

    Runtimes always did. So an upgrade needs no step, and a downgrade must only keep known shapes from changing.
    """
    if not node.get("ceil_mode") or node.get("auto_pad") not in ("NOTSET", "VALID"):
        return
    kernel = node.get("kernel_shape")
    ones, pads = [1] * len(kernel), node.get("pads") or [0] * 2 * len(kernel)
    sizes, strides, dilations = (
        (node.tensor().dims or ())[2:],
        node.get("strides") or ones,
        node.get("dilations") or ones,
    )
    drops_a_window = needs_ceil = False
    for size, width, stride, dilation, begin, end in zip(
        sizes, kernel, strides, dilations, pads, pads[len(kernel) :], strict=False
    ):
        if not isinstance(size, int) or stride < 1:
            return
        steps, rest = divmod(size + begin + end - (width - 1) * dilation - 1, stride)
        if rest and (steps + 1) * stride >= size + begin:
            drops_a_window = True
        elif rest:
            needs_ceil = True
    if drops_a_window:
        require(not needs_ceil, "ceil_mode would give it one more window before opset 22, which starts in the padding")
        node.drop("ceil_mode")


@upgrade(29, "HammingWindow")
def keep_the_coefficients(node: Draft) -> None:
    node.set(**_OLD_HAMMING)


@downgrade(29, "HammingWindow")
def refuse_other_coefficients(node: Draft) -> None:
    for name, old in _OLD_HAMMING.items():
        require(node.pop(name) == as_float32(old), "coefficients other than 25/46 and 21/46 need opset 29")
