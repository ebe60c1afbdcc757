"""Running models in our evaluator, and holding the results against an oracle's and against inference."""

import types
from functools import partial

import numpy as np
import onnx
import pytest

from fastonnx import AttributeProto, numpy_helper
from fastonnx._element_types import element_type_of
from fastonnx._symbolic import UNTYPED, read_type
from fastonnx.reference._kernels._registry import find_kernel, find_specializations
from fastonnx.reference._kernels._widening import narrowed, widened
from support.oracle import ours, run
from support.rules import problems


def evaluate(model, feeds=None, *, optimized=True):
    """The outputs of one of onnx's models in our evaluator."""
    model = ours(model)
    opsets = {entry.domain: entry.version for entry in model.opset_import}
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    values = {"": None, **constants, **(feeds or {})}
    readers = {AttributeProto.TENSOR: numpy_helper.to_array, AttributeProto.TYPE_PROTO: read_type}
    for node in model.graph.node:
        name = (node.domain, node.op_type, opsets[node.domain])
        if (kernel := find_kernel(*name)) is None:
            pytest.skip(f"no kernel for {node.op_type}")
        facts = {"opset": name[2], "output_count": len(node.output), "named_outputs": tuple(map(bool, node.output))}
        compute = partial(kernel.function, **kernel.signature.bind(node.attribute, readers, **facts, spare=()))
        prepare = widened if kernel.widen else lambda value: value
        operands = [
            types.SimpleNamespace(constant=prepare(constants.get(read)), type=UNTYPED) if read else None
            for read in node.input
        ]
        for special in find_specializations(*name) if optimized else ():
            if faster := special.function(*operands, **special.signature.bind(node.attribute, readers, **facts)):
                compute = partial(faster, spare=()) if "spare" in kernel.signature.keywords else faster
                break
        inputs = [values[read] for read in node.input]
        with np.errstate(all="ignore"):
            outputs = compute(*map(prepare, inputs))
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            outputs = [np.asarray(each) if isinstance(each, np.generic) else each for each in outputs]
            outputs = narrowed(outputs, inputs, kernel.widen) if kernel.widen else outputs
        values.update(pair for pair in zip(node.output, outputs, strict=False) if pair[0])
    return [values[info.name] for info in model.graph.output]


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
