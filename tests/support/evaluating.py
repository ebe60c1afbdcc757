"""Running models in our evaluator, and holding the results against an oracle's and against inference."""

import numpy as np
import onnx
import pytest

from fastonnx._element_types import element_type_of
from fastonnx.reference import ReferenceEvaluator
from support.oracle import ours, run
from support.rules import problems


def evaluate(model, feeds=None, *, optimized=True):
    """The outputs of one of onnx's models in our evaluator."""
    return ReferenceEvaluator(ours(model), optimized=optimized).run(None, feeds or {})


def node_model(op_type, inputs, *, outputs=1, opset=None, domain="", constants=(), **attributes):
    """onnx's model of one node, and its feeds. An input is an array, or None if omitted; `constants` are positions."""
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    arrays = {name: np.asarray(value) for name, value in zip(names, inputs, strict=True) if name}
    while names and not names[-1]:
        names.pop()
    stored = [
        onnx.numpy_helper.from_array(arrays.pop(names[at]), names[at]) for at in constants if inputs[at] is not None
    ]
    declared = [
        onnx.helper.make_tensor_value_info(name, element_type_of(array.dtype).number, array.shape)
        for name, array in arrays.items()
    ]
    node = onnx.helper.make_node(op_type, names, [f"y{at}" for at in range(outputs)], domain=domain, **attributes)
    graph = onnx.helper.make_graph([node], "g", declared, [onnx.ValueInfoProto(name=y) for y in node.output], stored)
    opsets = {"": 22, domain: opset or {"": 22, "ai.onnx.ml": 3}.get(domain, 1)}
    imports = [onnx.helper.make_opsetid(*entry) for entry in opsets.items()]
    return onnx.helper.make_model(graph, opset_imports=imports, ir_version=10), arrays


def run_node(op_type, *inputs, **options):
    """The outputs of one node in our evaluator. The arguments are those of `node_model`."""
    return evaluate(*node_model(op_type, inputs, **options))


def assert_like_onnxruntime(op_type, *inputs, rtol=1e-4, atol=1e-5, **options):
    """The plain kernel, which inference must agree with, then its tuned form with all but the first input constant."""
    model, feeds = node_model(op_type, inputs, **options)
    expected = run(model, feeds)
    outputs = evaluate(model, feeds, optimized=False)
    assert_close(outputs, expected, rtol, atol)
    assert problems(model, outputs) == []
    tuned = node_model(op_type, inputs, **{"constants": range(1, len(inputs)), **options})
    assert_close(evaluate(*tuned), expected, rtol, atol)


def assert_close(actual, expected, rtol=1e-4, atol=1e-5):
    """Values of any kind: the same structure, dtypes and shapes, equal integers and strings, and close floats."""
    if isinstance(expected, list):
        assert isinstance(actual, list)
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, rtol, atol)
    elif isinstance(expected, dict):
        assert actual == pytest.approx(expected, rel=rtol, abs=atol)
    elif expected is None:
        assert actual is None
    else:
        element = element_type_of(expected.dtype)
        assert isinstance(actual, np.ndarray)
        assert (actual.dtype, actual.shape) == (element.dtype, expected.shape)
        if element.kind in ("float", "complex"):
            wide = np.float64 if element.kind == "float" else np.complex128
            np.testing.assert_allclose(actual.astype(wide), expected.astype(wide), rtol, atol)
        else:
            assert actual.tolist() == expected.tolist()
