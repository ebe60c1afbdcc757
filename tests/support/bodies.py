"""Putting a function body in place of its operator, and comparing the two with onnx and ONNX Runtime."""

import copy
import itertools
import warnings

import ml_dtypes
import numpy as np
import onnx
import onnx.inliner
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from fastonnx import defs
from support.oracle import run

bfloat16 = ml_dtypes.bfloat16
FLOATS = (np.float32, np.float64, np.float16, bfloat16)
NEWEST_RUNTIME_OPSET = 28

_TOLERANCES = {"float64": 1e-6, "float32": 2e-5, "float16": 1e-2, "bfloat16": 6e-2}


def random(*shape, dtype=np.float32, low=-2.0, high=2.0):
    """Seeded by the arguments, so that a failure repeats."""
    seed = [*shape, int(abs(low) * 100), int(high * 100)]
    return np.asarray(np.random.default_rng(seed).uniform(low, high, shape)).astype(dtype)


def combinations(**choices):
    """Every way to pick one choice for each attribute. None leaves the attribute out."""
    for picked in itertools.product(*choices.values()):
        yield {name: value for name, value in zip(choices, picked, strict=True) if value is not None}


def body_opsets(op_type):
    """Each (schema, opset) that has a body: the listed opsets, and the last one in which the schema is in force."""
    schemas = [schema for schema in _SCHEMAS if schema.name == op_type]
    lasts = [schema.since_version - 1 for schema in schemas[1:]] + [defs.onnx_opset_version()]
    for schema, last in zip(schemas, lasts, strict=True):
        if listed := schema.all_function_opset_versions:
            yield from ((schema, opset) for opset in sorted({*listed, max(last, listed[0])}))


_SCHEMAS = defs.get_all_schemas_with_history()


def allows(schema, dtype):
    name = onnx.TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(np.dtype(dtype))).lower()
    return f"tensor({name})" in schema.inputs[0].types


def body_for(schema, opset, node, types):
    if schema.has_function:
        encoded = schema.get_function_with_opset_version(opset)
    else:
        encoded = schema.get_context_dependent_function_with_opset_version(
            opset, node.SerializeToString(), [type_proto.SerializeToString() for type_proto in types]
        )
    assert encoded, f"no body for {schema.name}-{schema.since_version} at opset {opset}"
    return onnx.FunctionProto.FromString(encoded)


def expanded(model, schema, opset, *, shapes=True):
    """A one-node model with the body in place of the node, once onnx has found it valid, types and shapes included."""
    [node] = model.graph.node
    declared = {info.name: info.type for info in model.graph.input}
    types = [declared.get(name, onnx.TypeProto()) for name in node.input]
    body = body_for(schema, opset, node, types if shapes else map(_without_shape, types))
    assert (body.name, body.domain) == (schema.name, schema.domain)
    assert schema.name not in {inner.op_type for inner in body.node}

    result = helper.make_model(model.graph, opset_imports=[*body.opset_import, helper.make_opsetid("body", 1)])
    result.ir_version = 13
    call = result.graph.node[0]
    call.domain = body.domain = "body"
    given = {attribute.name for attribute in call.attribute}
    defaults = [attribute.default_value for name, attribute in schema.attributes.items() if name not in given]
    call.attribute.extend(onnx.AttributeProto.FromString(d.SerializeToString()) for d in defaults if d.type)
    result.functions.append(body)
    onnx.checker.check_model(result)
    result = onnx.inliner.inline_local_functions(result)
    onnx.checker.check_model(result, full_check=True)
    return result


def _without_shape(type_proto):
    if not type_proto.HasField("tensor_type"):
        return type_proto
    return helper.make_tensor_type_proto(type_proto.tensor_type.elem_type, None)


def by_reference(model, feeds):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return ReferenceEvaluator(model).run(None, feeds)


def by_runtime(model, feeds):
    """None if ONNX Runtime lacks an operator version or a kernel, or cannot exchange one of the types with numpy."""
    types = [info.type.tensor_type.elem_type for info in (*model.graph.input, *model.graph.output)]
    if max(types) >= onnx.TensorProto.COMPLEX64:
        return None
    if model.opset_import[0].version > NEWEST_RUNTIME_OPSET:
        if any(defs.get_schema(node.op_type).since_version > NEWEST_RUNTIME_OPSET for node in _nodes(model.graph)):
            return None
        model = copy.deepcopy(model)
        model.opset_import[0].version = NEWEST_RUNTIME_OPSET
    try:
        return run(model, feeds)
    except runtime_errors.NotImplemented:
        return None


def _nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)


def assert_close(actual, expected, label, rtol=None, atol=None):
    assert len(actual) == len(expected), label
    for got, wanted in zip(actual, expected, strict=True):
        if isinstance(wanted, list):
            assert_close(got, wanted, label, rtol, atol)
            continue
        got, wanted = np.asarray(got), np.asarray(wanted)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), label
        if (tolerance := _TOLERANCES.get(wanted.dtype.name)) is None:
            assert got.tobytes() == wanted.tobytes() or got.tolist() == wanted.tolist(), (label, got, wanted)
        else:
            bounds = {"rtol": rtol or tolerance, "atol": tolerance if atol is None else atol}
            np.testing.assert_allclose(got.astype(float), wanted.astype(float), **bounds, err_msg=label)


def one_node_model(schema, opset, inputs, outputs, attributes):
    """The model and its feeds. An input of None is omitted; `outputs` is a count, or names with "" for omitted ones."""
    names = ["" if value is None else f"in{position}" for position, value in enumerate(inputs)]
    feeds = {name: value for name, value in zip(names, inputs, strict=True) if name}
    outputs = [f"out{position}" for position in range(outputs)] if isinstance(outputs, int) else outputs
    node = helper.make_node(schema.name, names, outputs, domain=schema.domain, **attributes)
    results = [onnx.ValueInfoProto(name=name) for name in outputs if name]
    graph = helper.make_graph([node], "one_node", [_described(*feed) for feed in feeds.items()], results)
    imports = {"": 26, schema.domain: opset}.items()
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(*i) for i in imports], ir_version=13), feeds


def _described(name, value):
    if isinstance(value, list):
        return helper.make_tensor_sequence_value_info(name, helper.np_dtype_to_tensor_dtype(value[0].dtype), None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def assert_body_agrees(
    schema, opset, inputs, attributes=None, *, outputs=1, expected=by_reference, shapes=True, **bounds
):
    """Runs the body in both evaluators. `expected` is the outputs, or the evaluator to run the operator itself in."""
    model, feeds = one_node_model(schema, max(opset, schema.since_version), inputs, outputs, attributes or {})
    expected = expected(model, feeds) if callable(expected) else expected
    for info, value in zip(model.graph.output, expected, strict=True):
        info.CopyFrom(_described(info.name, value if isinstance(value, list) else np.asarray(value)))
    label = f"{schema.name}-{schema.since_version} at {opset}, {attributes}, {[i.type for i in model.graph.input]}"
    body_model = expanded(model, schema, opset, shapes=shapes)
    assert_close(by_reference(body_model, feeds), expected, f"in onnx.reference: {label}", **bounds)
    if (actual := by_runtime(body_model, feeds)) is not None:
        assert_close(actual, expected, f"in ONNX Runtime: {label}", **bounds)
