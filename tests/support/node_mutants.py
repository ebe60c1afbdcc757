"""One-node models of every version of every operator, seeded changes to them, and onnx's verdict on the result."""

import functools
import multiprocessing
import random
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from support.oracle import node_cases
from support.rules import Call

_ML = "ai.onnx.ml."
_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Mean", "Sum", "SumSquare")
_SEQUENCE = "seq(float[2,3])"
_STUMP = """nodes_treeids = [0,0,0], nodes_nodeids = [0,1,2], nodes_featureids = [1,0,0], nodes_values = [0.5,0.0,0.0],
    nodes_modes = ["BRANCH_LEQ","LEAF","LEAF"], nodes_truenodeids = [1,0,0], nodes_falsenodeids = [2,0,0],
    {0}_treeids = [0,0], {0}_nodeids = [1,2], {0}_ids = [0,1], {0}_weights = [1.0,1.0]"""
_SUPPORT = "coefficients = [1.0,1.0], support_vectors = [1.0,2.0], rho = [0.0], kernel_params = [1.0,0.0,3.0]"
_BODY = "body = b (float[2] s, float[2] i) => (float[2] t, float[2] o) { t = Add(s, i) o = Neg(t) }"

# The operators, and the older forms, for which the standard has no test case of one node.
_CALLS = [
    Call(f'{_ML}CastMap<cast_to = "TO_INT64", map_form = "SPARSE", max_map = 7>', "map(int64, float)"),
    Call(f'{_ML}CategoryMapper<cats_int64s = [1,2], cats_strings = ["a","b"]>', "string[2,3]"),
    Call(f'{_ML}DictVectorizer<string_vocabulary = ["a","b"]>', "map(string, float)"),
    Call(f"{_ML}FeatureVectorizer<inputdimensions = [3,2]>", "[2,3]; [2,2]"),
    Call(f"{_ML}Imputer<imputed_value_floats = [1.0]>", "[2,3]"),
    Call(f"{_ML}LinearClassifier<coefficients = [1.0,2.0], intercepts = [0.0], classlabels_ints = [0,1]>", "[3,2]", 2),
    Call(f"{_ML}LinearRegressor<coefficients = [1.0,2.0], intercepts = [0.0]>", "[3,2]"),
    Call(f'{_ML}Normalizer<norm = "L1">', "[2,3]"),
    Call(f"{_ML}OneHotEncoder<cats_int64s = [0,1,2]>", "int64[4,2]"),
    Call(f"{_ML}SVMClassifier<classlabels_ints = [0,1], vectors_per_class = [1,1], {_SUPPORT}>", "[4,1]", 2),
    Call(f"{_ML}SVMRegressor<n_supports = 2, {_SUPPORT}>", "[4,1]"),
    Call(f"{_ML}Scaler<scale = [1.0,2.0], offset = [0.0,1.0]>", "[3,2]"),
    Call(f'{_ML}TreeEnsembleClassifier<classlabels_strings = ["a","b"], {_STUMP.format("class")}>', "[4,3]", 2),
    Call(f"{_ML}TreeEnsembleRegressor<n_targets = 2, {_STUMP.format('target')}>", "[4,3]"),
    Call(f"{_ML}ZipMap<classlabels_int64s = [0,1,2]>", "[4,3]"),
    Call("ConcatFromSequence<axis = 0>", _SEQUENCE),
    Call("SequenceAt", f"{_SEQUENCE}; int64 = {{0}}"),
    Call("SequenceErase", f"{_SEQUENCE}; int64 = {{0}}"),
    Call("SequenceLength", _SEQUENCE),
    Call("SequenceConstruct", "[2,3]; [2,4]"),
    Call("SequenceEmpty<dtype = 7>", ""),
    Call('ai.onnx.preview.training.Gradient<xs = ["x0"], y = "x0">', "[2,3]"),
    Call("Optional", "[2,3]"),
    Call("MaxRoiPool<pooled_shape = [2,2]>", "[1,3,6,6]; [2,5]"),
    Call("Multinomial<sample_size = 2>", "[2,3]"),
    *[Call(f"Random{kind}<shape = [2,3]>", "") for kind in ("Normal", "Uniform")],
    *[Call(f"Random{kind}Like", "[2,3]") for kind in ("Normal", "Uniform")],
    Call(f"Scan<num_scan_inputs = 1, {_BODY}>", "-; [1,2]; [1,3,2]", 2, opset=8),
    *[Call(f"Reduce{kind}<axes = [1]>", "[2,3]", opset=11) for kind in _REDUCTIONS],
    Call("Clip<min = 0.0, max = 1.0>", "[2,3]", opset=6),
    Call("DepthToSpace<blocksize = 2>", "[1,4,2,2]", opset=1),
    Call(f'{_ML}LabelEncoder<classes_strings = ["a","b"]>', "string[2]"),
    Call("RoiAlign<output_height = 2>", "[1,1,4,4]; [2,4]; int64[2]", opset=10),
    Call("Tile", "[2,3]; float = {2}; float = {1}", opset=1),
    Call("Pad<pads = [0,1,0,1]>", "[2,3]", opset=2),
    Call("Pad<paddings = [0,1,0,1]>", "[2,3]", opset=1),
    Call("Reshape<shape = [3,2]>", "[2,3]", opset=1),
    Call("Resize", "[1,1,2,2]; float[4] = {1,1,2,2}", opset=10),
    Call("Slice<starts = [0], ends = [1], axes = [1]>", "[2,3]", opset=9),
    Call("Split<split = [1,2], axis = 1>", "[2,3]", 2, opset=11),
    Call("Squeeze<axes = [0]>", "[1,3]", opset=11),
    Call("Unsqueeze<axes = [0]>", "[2,3]", opset=11),
    Call("TopK<k = 2>", "[2,3]", 2, opset=9),
    Call("Upsample<scales = [1.0,1.0,2.0,2.0]>", "[1,1,2,2]", opset=7),
    Call("Upsample<height_scale = 2.0, width_scale = 2.0>", "[1,1,2,2]", opset=1),
    Call('Cast<to = "FLOAT">', "int64[2]", opset=1),
]
_NUMBERS = (-(2**40), -9, -4, -3, -2, -1, -1, 0, 0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 8, 2**40)
_FLOATS = (-1.0, 0.0, 0.5, 1.0, 2.0, 1e30, float("inf"), float("nan"))
_WORDS = (b"", b"none", b"\xff", b"VALID", b"SAME_UPPER", b"reverse", b"ij,jk", b"...i->...", b"i...,...->i")
_SMALL_SHAPES = ((), (), (0,), (1,), (1,), (2,), (4,), (1, 2), (2, 0))
_TYPES = [getattr(TensorProto, name) for name in ("FLOAT", "DOUBLE", "INT64", "INT32", "UINT8", "BOOL", "STRING")]


@functools.cache
def originals():
    """Encoded models without graph outputs, by the domain, name and version of their operator."""
    found = defaultdict(list)
    models = [call.model() for call in _CALLS]
    for case in node_cases():
        if len(case.model.graph.node) == 1 and case.model.ByteSize() < 20_000:
            models += [case.model, _with_constants(case)]
    versions = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        versions[schema.domain, schema.name].append(schema)
    for model in models:
        node = model.graph.node[0]
        for schema in versions[node.domain, node.op_type]:
            kept = found[schema.domain, schema.name, schema.since_version]
            if not schema.deprecated and (moved := _moved_to(model, schema)):
                kept.append(moved)
    return {key: models for key, models in sorted(found.items()) if models}


def _with_constants(case):
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for info, value in zip(list(model.graph.input), case.inputs, strict=True):
        if info.type.HasField("tensor_type") and value.size <= 8:
            model.graph.initializer.append(numpy_helper.from_array(value, info.name))
            model.graph.input.remove(info)
    return model


def _moved_to(original, schema):
    """The model at the schema's opset, if its node has the attributes and the number of inputs for that."""
    node, attributes = original.graph.node[0], schema.attributes
    given = {attribute.name for attribute in node.attribute}
    required = {name for name, formal in attributes.items() if formal.required} - {"consumed_inputs"}
    if not (required <= given <= attributes.keys() and schema.min_input <= len(node.input) <= schema.max_input):
        return None
    model = onnx.ModelProto.FromString(original.SerializeToString())
    model.ir_version = max(model.ir_version, 10)
    del model.graph.output[:], model.graph.value_info[:]
    model.graph.node[0].name = "culprit"
    if "consumed_inputs" in attributes:
        model.graph.node[0].attribute.add(name="consumed_inputs", type=AttributeProto.INTS, ints=[0])
    for opset in model.opset_import:
        if opset.domain == schema.domain:
            opset.version = schema.since_version
    return model.SerializeToString()


def mutants(seed, rounds):
    """`rounds` changed models for each version of each operator, each with its node's schema."""
    rng = random.Random(seed)
    for (domain, name, version), models in originals().items():
        schema = onnx.defs.get_schema(name, version, domain)
        for _ in range(rounds):
            model = onnx.ModelProto.FromString(rng.choice(models))
            for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
                while not rng.choice(_CHANGES)(model.graph, schema, rng):
                    pass
            yield model, schema


def _tensor_types(graph):
    graphs = [graph, *(attribute.g for attribute in graph.node[0].attribute if attribute.HasField("g"))]
    types = [info.type for each in graphs for info in (*each.input, *each.output)]
    inner = [each.sequence_type.elem_type if each.HasField("sequence_type") else each for each in types]
    return [each.tensor_type for each in inner if each.HasField("tensor_type")]


def _edited(items, choices, rng):
    """A list with one item changed, dropped or added, or with none left."""
    items, at, action = list(items), rng.randrange(len(items) + 1), rng.random()
    if action < 0.1:
        return []
    items[at : at + (action < 0.8)] = [] if 0.6 < action < 0.8 else [rng.choice(choices)]
    return items


def _change_shape(graph, schema, rng):
    if tensors := _tensor_types(graph):
        tensor = rng.choice(tensors)
        sizes = _edited([dim.dim_param or dim.dim_value for dim in tensor.shape.dim], (0, 1, 1, 2, 3, 4, 7, "n"), rng)
        tensor.shape.CopyFrom(helper.make_tensor_type_proto(1, sizes).tensor_type.shape)
        return True


def _change_element_type(graph, schema, rng):
    if tensors := _tensor_types(graph):
        rng.choice(tensors).elem_type = rng.choice(_TYPES)
        return True


def _change_kind(graph, schema, rng):
    if graph.input:
        declared = rng.choice(graph.input).type
        wrap = rng.choice([helper.make_sequence_type_proto, helper.make_optional_type_proto])
        declared.CopyFrom(wrap(declared) if declared.HasField("tensor_type") else helper.make_tensor_type_proto(1, [2]))
        return True


def _changed_tensor(tensor, rng):
    array = numpy_helper.to_array(tensor)
    if array.dtype.kind not in "if" or rng.random() < 0.3:
        shape = _edited(array.shape, (0, 1, 1, 2, 3), rng)
        array = np.resize(array if array.size else np.array("" if array.dtype == object else 0, array.dtype), shape)
    else:
        values = _edited(array.flat, _NUMBERS if array.dtype.kind == "i" else _FLOATS, rng)
        with np.errstate(all="ignore"):
            array = np.array(values).astype(array.dtype).reshape(array.shape if len(values) == array.size else -1)
    return numpy_helper.from_array(array, tensor.name)


def _change_constant(graph, schema, rng):
    if graph.initializer:
        tensor = rng.choice(graph.initializer)
        tensor.CopyFrom(_changed_tensor(tensor, rng))
        return True


def _change_attribute(graph, schema, rng):
    if not (formals := schema.attributes):
        return False
    node, name = graph.node[0], rng.choice(sorted(formals))
    attribute = next((each for each in node.attribute if each.name == name), None)
    if attribute is None and formals[name].type.name in ("GRAPH", "SPARSE_TENSOR", "TYPE_PROTO"):
        return False
    attribute = attribute or node.attribute.add(name=name, type=int(formals[name].type))
    kind = AttributeProto.AttributeType.Name(attribute.type)
    choices = {"INT": _NUMBERS, "FLOAT": _FLOATS, "STRING": _WORDS}.get(kind.removesuffix("S"))
    if kind == "GRAPH":
        values = rng.choice([attribute.g.input, attribute.g.output])
        del values[rng.randrange(len(values) + 1) :]
    elif kind == "TENSOR":
        start = attribute.t if attribute.HasField("t") else numpy_helper.from_array(np.ones(2, np.float32))
        attribute.t.CopyFrom(_changed_tensor(start, rng))
    elif choices and kind.endswith("S"):
        values = getattr(attribute, kind.lower())
        values[:] = _edited(values or rng.choices(choices[-10:-1], k=rng.choice([0, 1, 2, 4])), choices, rng)
    elif choices:
        setattr(attribute, kind[0].lower(), rng.choice(choices))
    return True


def _drop_attribute(graph, schema, rng):
    if attributes := graph.node[0].attribute:
        del attributes[rng.randrange(len(attributes))]
        return True


def _change_inputs(graph, schema, rng):
    node, name = graph.node[0], f"extra{len(graph.initializer)}"
    values = np.resize(rng.choices(range(-1, 4), k=3), rng.choice([(), (1,), (2,), (2, 2)]))
    graph.initializer.append(numpy_helper.from_array(values.astype(rng.choice([np.int64, np.float32])), name))
    node.input[:] = _edited(node.input, ["", name, name, *node.input], rng)
    return True


def _change_outputs(graph, schema, rng):
    node = graph.node[0]
    node.output[:] = _edited(node.output, ["", f"result{rng.randrange(1000)}"], rng)
    return True


_CHANGES = (
    *[_change_shape, _change_attribute, _change_constant] * 4,
    _change_element_type,
    _change_kind,
    _drop_attribute,
    _change_inputs,
    _change_outputs,
)


def onnx_complaint(encoded):
    """What onnx's full check says, or None."""
    try:
        onnx.checker.check_model(encoded, full_check=True)
    except Exception as error:  # It lets C++ errors of many kinds through.
        return str(error) or type(error).__name__
    return None


def apart(function, arguments, *, if_it_crashes):
    """`map` in another process, for an oracle that some inputs crash."""
    results = []
    while len(results) < len(arguments):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            try:
                for argument in arguments[len(results) :]:
                    results.append(pool.submit(function, argument).result())
            except BrokenProcessPool:
                results.append(if_it_crashes)
    return results


def arbitrary_model(schema, rng):
    """A node that has the schema's attributes, and little else in common with it. The schema may be ONNX Runtime's."""
    graph = onnx.GraphProto(name="arbitrary")
    node = onnx.NodeProto(name="culprit", op_type=schema.name, domain=schema.domain)
    node.output.extend(f"y{index}" for index in range(rng.randint(1, len(schema.outputs) + 1)))
    rank, sizes = rng.randrange(6), rng.choice([(2,), (2,), (1, 2), (4, "n"), (0, 1, 2, 3, 6, "n", None)])
    for index in range(rng.randint(max(schema.min_input - 1, 0), len(schema.inputs) + 1)):
        name, form = f"x{index}", rng.random()
        node.input.append(name if form > 0.08 else "")
        if 0.08 < form < 0.2:  # Formulas as contents.
            graph.input.append(helper.make_tensor_value_info(f"sized{index}", 1, rng.choices((0, 2, "n"), k=rank % 3)))
            graph.node.append(helper.make_node(rng.choice(["Shape", "Size"]), [f"sized{index}"], [f"sizes{index}"]))
            to = rng.choice([TensorProto.INT64, TensorProto.FLOAT])
            graph.node.append(helper.make_node("Cast", [f"sizes{index}"], [name], to=to))
        elif form < 0.45:
            values = np.resize(rng.choices(rng.choice([_NUMBERS, _NUMBERS, _FLOATS]), k=8), rng.choice(_SMALL_SHAPES))
            stored = values.astype(np.float32) if values.dtype.kind == "f" else values
            graph.initializer.append(numpy_helper.from_array(stored, name))
        else:
            shape = rng.choices(sizes, k=rank if form < 0.7 else rng.randrange(5))
            graph.input.append(helper.make_tensor_value_info(name, rng.choice(_TYPES), shape if form < 0.93 else None))
    for name, formal in sorted(schema.attributes.items()):
        kind = formal.type.name
        choices = {"INT": _NUMBERS, "FLOAT": _FLOATS, "STRING": _WORDS}.get(kind.removesuffix("S"))
        if rng.random() < (0.97 if formal.required else 0.25) and (choices or kind == "GRAPH"):
            attribute = node.attribute.add(name=name, type=AttributeProto.AttributeType.Value(kind))
            if kind == "GRAPH":
                attribute.g.input.extend(graph.input[: rng.randrange(4)])
                attribute.g.output.extend(graph.input[: rng.randrange(4)])
            elif kind.endswith("S"):
                getattr(attribute, kind.lower()).extend(rng.choices(choices[-10:], k=rng.randrange(5)))
            else:
                setattr(attribute, kind[0].lower(), rng.choice(choices))
    graph.node.append(node)
    opsets = {"": 21, schema.domain: schema.since_version}
    return helper.make_model(graph, opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()])
