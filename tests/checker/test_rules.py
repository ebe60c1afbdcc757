"""One small fault at a time: its code, and how that compares with onnx's verdict."""

import pytest

from fastonnx import AttributeProto, TensorProto, checker, helper
from support.checking import errors_of, model_from, onnx_error, sparse_tensor


class Parts:
    """The nested model, and short names for its parts."""

    def __init__(self):
        self.model = model_from()
        self.graph, self.function = self.model.graph, self.model.functions[0]
        self.scale, self.choose, self.last = self.graph.node
        self.yes, self.no = (attribute.g for attribute in self.choose.attribute)
        self.call, self.leak = self.yes.node[0], self.function.node[0]
        self.x, self.axis, self.weight = self.graph.input[1], self.last.attribute[0], self.graph.initializer[0]


def put(message, **fields):
    for name, value in fields.items():
        message.ClearField(name)
        if isinstance(value, list):
            getattr(message, name).extend(value)
        elif value is not None:
            setattr(message, name, value)


def imports(**versions):
    return [helper.make_opsetid(domain.replace("onnx", ""), version) for domain, version in versions.items()]


def add_node(p, op_type, inputs=("x",), outputs=("extra",), **attributes):
    p.graph.node.append(helper.make_node(op_type, inputs, outputs, **attributes))
    p.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in outputs[:1])


def recurse(p):
    p.function.opset_import.extend(imports(local=1))
    p.function.node.append(helper.make_node("Bend", ["value"], ["again"], domain="local"))


REJECTED_BY_BOTH = {
    "no IR version": ("ir-version-missing", lambda p: put(p.model, ir_version=None)),
    "negative IR version": ("ir-version-invalid", lambda p: put(p.model, ir_version=-1)),
    "future IR version": ("ir-version-unsupported", lambda p: put(p.model, ir_version=99)),
    "imports before IR 3": ("opset-import-unexpected", lambda p: put(p.model, ir_version=2)),
    "constant before IR 4": ("initializer-not-input", lambda p: put(p.model, ir_version=3)),
    "no imports": ("opset-import-missing", lambda p: put(p.model, opset_import=[])),
    "huge opset": ("opset-version-invalid", lambda p: p.model.opset_import.extend(imports(other=2**40))),
    "metadata twice": ("metadata-props-duplicate-key", lambda p: [p.model.metadata_props.add() for _ in "ab"]),
    "no graph": ("required-field-empty", lambda p: put(p.model, graph=None)),
    "unnamed subgraph": ("required-field-empty", lambda p: put(p.yes, name="")),
    "unnamed input": ("required-field-empty", lambda p: put(p.x, name="")),
    "untyped input": ("required-field-missing", lambda p: put(p.x, type=None)),
    "empty type": ("type-invalid", lambda p: p.x.type.Clear()),
    "input of no rank": ("required-field-missing", lambda p: put(p.x.type.tensor_type, shape=None)),
    "map of nothing": ("required-field-missing", lambda p: put(p.x.type.map_type, key_type=TensorProto.INT64)),
    "unnamed opaque type": ("required-field-empty", lambda p: p.x.type.opaque_type.SetInParent()),
    "undefined element type": ("data-type-invalid", lambda p: put(p.x.type.tensor_type, elem_type=0)),
    "unknown element type": ("data-type-invalid", lambda p: put(p.yes.output[0].type.tensor_type, elem_type=99)),
    "element type too new": (
        "data-type-requires-newer-ir-version",
        lambda p: put(p.function.value_info.add().type.sequence_type.elem_type.tensor_type, elem_type=TensorProto.INT2),
    ),
    "input twice": ("not-ssa", lambda p: p.graph.input.append(p.x)),
    "initializer twice": ("not-ssa", lambda p: p.graph.initializer.append(p.weight)),
    "dense and sparse twins": ("not-ssa", lambda p: p.graph.sparse_initializer.append(sparse_tensor(name="weight"))),
    "unnamed initializer": ("required-field-missing", lambda p: put(p.weight, name=None)),
    "output over an input": ("not-ssa", lambda p: add_node(p, "Relu", outputs=["x"])),
    "one output twice": ("not-ssa", lambda p: add_node(p, "Split", outputs=["a", "a"], num_outputs=2)),
    "output over an outer value": ("not-ssa", lambda p: p.no.node.add(op_type="Neg", input=["x"], output=["scaled"])),
    "nodes out of order": ("input-not-defined", lambda p: p.graph.node.reverse()),
    "capture of a later value": ("input-not-defined", lambda p: put(p.call, input=["y"])),
    "value of the other branch": ("input-not-defined", lambda p: put(p.no.node[0], input=["bent", "bias"])),
    "value of a subgraph": ("input-not-defined", lambda p: put(p.last, input=["bias"])),
    "capture by a function": ("input-not-defined", lambda p: put(p.leak, input=["x"])),
    "output of nothing": ("graph-output-not-produced", lambda p: put(p.graph.output[0], name="z")),
    "outer value as an output": ("graph-output-not-produced", lambda p: put(p.yes.output[0], name="scaled")),
    "no operator": ("required-field-empty", lambda p: put(p.last, op_type="")),
    "unconnected node": ("node-empty", lambda p: add_node(p, "Log", [], [], domain="local")),
    "unknown operator": ("operator-not-registered", lambda p: put(p.scale, op_type="Times")),
    "operator of a later opset": ("operator-not-registered", lambda p: add_node(p, "Swish")),
    "deprecated operator": ("operator-deprecated", lambda p: put(p.scale, op_type="Upsample")),
    "domain not imported": ("opset-import-missing", lambda p: put(p.scale, domain="other")),
    "too few inputs": ("node-schema-mismatch", lambda p: put(p.scale, input=["x"])),
    "omitted single input": ("node-schema-mismatch", lambda p: add_node(p, "Mul", ["x", ""])),
    "too many outputs": ("node-schema-mismatch", lambda p: p.scale.output.append("more")),
    "half of the statistics": ("node-schema-mismatch", lambda p: add_node(p, "BatchNormalization", "xxxxx", "ab")),
    "unknown attribute": ("node-schema-mismatch", lambda p: put(p.axis, name="axes")),
    "missing attribute": ("node-schema-mismatch", lambda p: add_node(p, "Cast")),
    "retyped attribute": ("node-schema-mismatch", lambda p: put(p.axis, i=None, f=1, type=AttributeProto.FLOAT)),
    "attribute twice": ("node-schema-mismatch", lambda p: p.call.attribute.append(p.call.attribute[0])),
    "branch without a graph": ("node-schema-mismatch", lambda p: put(p.choose.attribute[0], g=None)),
    "unnamed attribute": ("required-field-empty", lambda p: put(p.axis, name="")),
    "untyped attribute": ("required-field-missing", lambda p: put(p.axis, type=None)),
    "two values": ("attribute-value-invalid", lambda p: put(p.axis, ints=[1])),
    "value of another type": ("attribute-value-invalid", lambda p: put(p.axis, i=None, s=b"0")),
    "short tensor in a list": (
        "tensor-data-size",
        lambda p: p.call.attribute.append(helper.make_attribute("more", [p.weight, TensorProto(data_type=1)])),
    ),
    "unnamed function": ("required-field-empty", lambda p: put(p.function, name="")),
    "function of no domain": ("required-field-missing", lambda p: put(p.function, domain=None)),
    "function twice": ("function-duplicate", lambda p: p.model.functions.append(p.function)),
    "function input twice": ("not-ssa", lambda p: p.function.input.append("value")),
    "function output twice": ("function-signature-invalid", lambda p: p.function.output.append("result")),
    "parameter twice": ("function-signature-invalid", lambda p: p.function.attribute.append("limit")),
    "undeclared reference": ("attribute-reference-invalid", lambda p: put(p.function, attribute=[])),
    "reference as a default": (
        "attribute-reference-invalid",
        lambda p: put(p.function.attribute_proto[0], f=None, ref_attr_name="slope"),
    ),
    "default of another type than its reference": (
        "attribute-reference-invalid",
        lambda p: put(p.function.attribute_proto[0], type=AttributeProto.INT, f=None, i=1),
    ),
    "default of another type": ("attribute-value-invalid", lambda p: put(p.function.attribute_proto[0], f=None, i=1)),
    "function without imports": ("opset-import-missing", lambda p: put(p.function, opset_import=[])),
    "function of an older opset": ("function-opset-mismatch", lambda p: put(p.function, opset_import=imports(onnx=13))),
    "recursion": ("function-recursive", recurse),
}

REJECTED_BY_THE_SPECIFICATION = {
    "surplus data": ("tensor-data-size", lambda p: p.weight.float_data.append(3)),
    "empty raw_data over values": ("tensor-data-field", lambda p: put(p.weight, raw_data=b"")),
    "reference outside a function": ("attribute-reference-invalid", lambda p: put(p.axis, i=None, ref_attr_name="a")),
    "reference and value": ("attribute-value-invalid", lambda p: put(p.leak.attribute[0], f=1)),
    "function output of nothing": ("graph-output-not-produced", lambda p: put(p.function, output=["other"])),
    "surplus argument": ("function-call-mismatch", lambda p: p.call.input.append("x")),
    "surplus result": ("function-call-mismatch", lambda p: p.call.output.append("more")),
    "sequence of UNDEFINED": ("data-type-invalid", lambda p: p.x.type.sequence_type.elem_type.tensor_type.Clear()),
}

WARNED_OF = {
    "proto3 zero": ("attribute-value-omitted", lambda p: put(p.axis, i=None)),
    "runtime's own attribute": ("attribute-ignored", lambda p: add_node(p, "LayerNormalization", "xx", fast=1)),
    "experimental operator": ("operator-experimental", lambda p: add_node(p, "ImageScaler", scale=2.0)),
    "node name twice": ("node-name-repeated", lambda p: put(p.last, name="scale")),
    "dead node": ("dead-node", lambda p: p.function.node.add(op_type="Neg", input=["value"], output=["spare"])),
    "unused weight": ("unused-initializer", lambda p: put(p.no.node[0], input=["scaled", "scaled"])),
    "unused sparse weight": ("unused-initializer", lambda p: p.graph.sparse_initializer.append(sparse_tensor())),
    "unused input": ("unused-input", lambda p: p.graph.input.add(name="spare", type=p.x.type)),
    "needless IR version": ("ir-version-too-high", lambda p: put(p.model, ir_version=13)),
    "functions before IR 8": ("ir-version-too-low", lambda p: put(p.model, ir_version=7)),
    "import twice": ("opset-import-repeated", lambda p: p.model.opset_import.extend(imports(local=2))),
    "future opset": ("opset-version-unknown", lambda p: p.model.opset_import.add(domain="ai.onnx.ml", version=99)),
    "misspelt call": ("function-not-found", lambda p: put(p.call, op_type="Bent")),
    "misspelt argument": ("function-attribute-unknown", lambda p: put(p.call.attribute[0], name="slop")),
    "broken training": ("input-not-defined", lambda p: train(p, "rate", "weight")),
    "binding of no weight": ("training-binding-invalid", lambda p: train(p, "y", "x")),
}

SOUND = {
    "as it is": lambda p: None,
    "private attribute": lambda p: add_node(p, "Relu", __hint=1),
    "omitted optional input": lambda p: add_node(p, "Clip", ["x", "", "x"]),
    "empty list": lambda p: (add_node(p, "Transpose", perm=[0]), put(p.graph.node[-1].attribute[0], ints=[])),
    "untyped subgraph output": lambda p: put(p.yes.output[0], type=None),
    "input as an output": lambda p: p.graph.output.append(p.x),
    "default for an input": lambda p: p.graph.input.add(name="weight", type=p.x.type),
    "one name in both branches": lambda p: (put(p.no.node[0], output=["bent"]), put(p.no.output[0], name="bent")),
    "inner name used again later": lambda p: add_node(p, "Relu", outputs=["sum"]),
    "hidden value seen again": lambda p: (
        put(p.no.initializer[0], name="x"),
        put(p.no.node[0], input=["scaled", "x"]),
        add_node(p, "Relu"),
    ),
    "compatible older opset": lambda p: (
        put(p.function, opset_import=imports(onnx=19))
        or put(p.function.node[1], op_type="Neg", input=["value"], attribute=[])
    ),
    "overload": lambda p: (p.model.functions.append(p.function), put(p.model.functions[1], overload="other")),
    "custom operator": lambda p: add_node(p, "Whatever", domain="local", anything=[1.0]),
    "training": lambda p: train(p, "y", "weight"),
}


def train(p, source, target):
    node = helper.make_node("Sub", ["weight", source], ["updated"])
    algorithm = helper.make_graph([node], "step", [], [helper.make_empty_tensor_value_info("updated")])
    p.model.training_info.append(helper.make_training_info(algorithm, [(target, "updated")], None, None))


def changed(change):
    parts = Parts()
    change(parts)
    return parts.model


def assert_rejected(model, code):
    # A message that was edited is read from its fields, and bytes from the wire.
    for form in (model, model.SerializeToString()):
        with pytest.raises(checker.ValidationError) as caught:
            checker.check_model(form)
        assert caught.value.code == code
        assert str(caught.value) == str(errors_of(form)[0])


@pytest.mark.parametrize("name", REJECTED_BY_BOTH)
def test_what_onnx_rejects_is_rejected_with_the_same_code(name):
    code, change = REJECTED_BY_BOTH[name]
    assert_rejected(changed(change), code)
    assert onnx_error(changed(change)).code in (code, None)


@pytest.mark.parametrize("name", REJECTED_BY_THE_SPECIFICATION)
def test_faults_that_onnx_misses_are_rejected(name):
    code, change = REJECTED_BY_THE_SPECIFICATION[name]
    assert_rejected(changed(change), code)
    assert onnx_error(changed(change)) is None


@pytest.mark.parametrize("name", WARNED_OF)
def test_what_is_tolerated_gives_one_warning_and_passes(name):
    code, change = WARNED_OF[name]
    model = changed(change)
    assert [(problem.code, problem.severity) for problem in checker.diagnose(model)] == [(code, "warning")]
    checker.check_model(model)
    assert onnx_error(model) is None


@pytest.mark.parametrize("name", SOUND)
def test_odd_but_sound_models_have_no_problems(name):
    model = changed(SOUND[name])
    assert checker.diagnose(model) == []
    assert onnx_error(model) is None


def test_the_default_domain_may_be_spelt_out():
    model = changed(lambda p: put(p.scale, domain="ai.onnx"))
    assert [(problem.code, problem.severity) for problem in checker.diagnose(model)] == [("domain-alias", "warning")]


def test_opset_compatibility_can_be_skipped():
    checker.check_model(changed(REJECTED_BY_BOTH["function of an older opset"][1]), skip_opset_compatibility_check=True)


def test_custom_domains_need_a_schema_or_a_function_on_request():
    checker.check_model(model_from(), check_custom_domain=True)
    errors = errors_of(changed(SOUND["custom operator"]), check_custom_domain=True)
    assert [error.code for error in errors] == ["operator-not-registered"]


def test_a_model_from_before_opsets_is_at_opset_1():
    model = model_from("g (float[2] x) => (float[2] y) { y = Relu<consumed_inputs = [0]>(x) }")
    put(model, ir_version=2, opset_import=[])
    assert checker.diagnose(model) == []


def test_a_negative_opset_is_an_error_even_if_no_node_uses_it():
    model = changed(lambda p: p.model.opset_import.extend(imports(other=-1)))
    assert_rejected(model, "opset-version-invalid")
    assert onnx_error(model, full_check=True) is not None
