"""Every version of every operator runs, in every element type that its schema allows."""

import collections
import functools

import numpy as np
import onnx
import pytest

from fastonnx import defs
from fastonnx._element_types import ELEMENT_TYPES
from fastonnx.reference._kernels._registry import find_kernel
from support.evaluating import evaluate, node_model
from support.oracle import node_cases
from support.rules import problems

WITHOUT_KERNEL = {
    "Constant": "The planner reads it like a weight.",
    "Gradient": "It differentiates a graph, which takes a derivative for every operator.",
}
NOT_RETYPED = {
    op_type: reason
    for reason, op_types in {
        "Attributes fix its types.": "CategoryMapper FlexAttention If LabelEncoder Loop Scan SequenceMap TreeEnsemble",
        "The width of the type must fit the attributes.": "BitCast Unpack",
        "It has no input.": "RandomNormal RandomUniform SequenceEmpty",
        "It holds tensors without reading them.": "Optional SequenceAt SequenceErase SequenceInsert SequenceLength",
        "It reads a container, which its own tests give it.": "CastMap ConcatFromSequence DictVectorizer",
        "It does not run.": "Gradient",
    }.items()
    for op_type in op_types.split()
}
TYPES = {f"tensor({element.text_name})": element for element in ELEMENT_TYPES.values() if element.number}
LATEST = {(schema.domain, schema.name): schema for schema in defs.get_all_schemas()}


def test_every_version_has_a_kernel_or_a_body():
    missing = {
        schema.name
        for schema in defs.get_all_schemas_with_history()
        for opset in [max(schema.since_version, 1 if schema.domain else 7)]
        if not (find_kernel(schema.domain, schema.name, opset) or schema.has_function)
        and not schema.has_context_dependent_function
    }
    assert missing == WITHOUT_KERNEL.keys()


@functools.cache
def examples():
    """For each operator, onnx's cases of one node and of tensors only, and ours where it has none."""
    found = collections.defaultdict(list)
    for case in node_cases():
        node, *others = case.model.graph.node
        if not others and all(isinstance(each, np.ndarray) for each in case.inputs):
            found[node.domain, node.op_type].append((case.model, case.feeds))
    x, ml, pair = np.ones((1, 2), np.float32), {"domain": "ai.onnx.ml"}, [1.0, 2.0]
    zeros = ["nodes_treeids", "nodes_nodeids", "nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids"]

    def stump(prefix):
        ids = dict.fromkeys([*zeros, f"{prefix}_treeids", f"{prefix}_nodeids", f"{prefix}_ids"], (0,))
        return {"nodes_modes": ["LEAF"], "nodes_values": [0.0], f"{prefix}_weights": [1.0], **ids, **ml}

    for op_type, inputs, options in [
        ("SequenceConstruct", [x], {}),
        ("TreeEnsembleClassifier", [x], {"classlabels_int64s": [0, 1], "outputs": 2, **stump("class")}),
        ("TreeEnsembleRegressor", [x], {"n_targets": 1, **stump("target")}),
        ("ZipMap", [x], {"classlabels_int64s": [0, 1], **ml}),
        ("DequantizeLinear", [np.int8([1]), np.float32(1)], {"output_dtype": 1}),
        ("GlobalLpPool", [x[None]], {}),
        ("MaxRoiPool", [x[None, None], np.zeros((1, 5), np.float32)], {"pooled_shape": [1, 1]}),
        ("Multinomial", [x], {}),
        ("RandomNormalLike", [x], {"dtype": 1}),
        ("RandomUniformLike", [x], {"dtype": 1}),
        ("FeatureVectorizer", [x], {"inputdimensions": [2], **ml}),
        ("Imputer", [x], {"imputed_value_floats": pair, "imputed_value_int64s": [1], **ml}),
        (
            "LinearClassifier",
            [x],
            {"coefficients": pair, "intercepts": [0.0], "classlabels_ints": [0, 1], "outputs": 2, **ml},
        ),
        ("LinearRegressor", [x], {"coefficients": pair, **ml}),
        ("Normalizer", [x], ml),
        ("OneHotEncoder", [x], {"cats_int64s": [1], **ml}),
        ("Scaler", [x], {"offset": pair, "scale": pair, **ml}),
        (
            "SVMClassifier",
            [x],
            {"coefficients": pair * 2, "rho": [0.0], "classlabels_ints": [0, 1], "outputs": 2, **ml},
        ),
        ("SVMRegressor", [x], {"coefficients": pair, "rho": [0.0], **ml}),
    ]:
        found[options.get("domain", ""), op_type].append(node_model(op_type, inputs, **options))
    return found


def retyped(example, schema, variable, element):
    """The example with those inputs in this type that have the variable, or None if it has none."""
    model, feeds = onnx.ModelProto.FromString(example[0].SerializeToString()), dict(example[1])
    formal = [schema.inputs[min(at, len(schema.inputs) - 1)].type_str for at in range(len(model.graph.node[0].input))]
    names = {name for name, type_str in zip(model.graph.node[0].input, formal, strict=True) if type_str == variable}
    for info in model.graph.input:
        if info.name in names:
            value = feeds[info.name]
            value = np.ones(value.shape) if value.dtype.hasobject else value.astype(np.complex128).real
            feeds[info.name] = (value.astype(int).astype(str) if element.kind == "string" else value).astype(
                element.dtype
            )
            info.type.tensor_type.elem_type = element.number
    for entry in model.opset_import:
        entry.version = (
            schema.since_version if entry.domain == schema.domain and not schema.deprecated else entry.version
        )
    for info in model.graph.output:
        info.ClearField("type")
    return (model, feeds) if names & feeds.keys() else None


def failure(model, feeds):
    try:
        outputs = evaluate(model, feeds)
    except Exception as error:
        return str(error)
    return "; ".join(problems(model, outputs))


def test_every_operator_has_an_example_or_a_reason():
    assert {name for domain, name in LATEST.keys() - examples().keys()} - NOT_RETYPED.keys() == set()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("key", [key for key in examples() if key[1] not in NOT_RETYPED], ids=lambda key: key[1])
def test_each_element_type_runs_and_gives_what_inference_claims(key):
    failures = {}
    for constraint in LATEST[key].type_constraints:
        for element in filter(None, map(TYPES.get, constraint.allowed_type_strs)):
            # A new type can spoil an example, say by rounding a step to 0. One that it leaves valid will do.
            for example in sorted(examples()[key], key=lambda example: sum(each.size for each in example[1].values())):
                if changed := retyped(example, LATEST[key], constraint.type_param_str, element):
                    failures[constraint.type_param_str, element.text_name] = cause = failure(*changed)
                    if not cause or "a bug in fastonnx" in cause:
                        break
    assert not (causes := [f"{where}: {cause}" for where, cause in failures.items() if cause]), "\n".join(causes)
