import gc
import weakref

import numpy as np
import pytest

import fastonnx
from fastonnx import helper, numpy_helper, parser, shape_inference
from fastonnx._proto import field_blob
from fastonnx.shape_inference import InferenceError, infer_shapes
from support.inference import fault_codes, model_of, types_of, written
from support.oracle import theirs

JOINED = "g (float[past, 4] a, float[seq, 4] b) => (%s y) <%s> { j = Concat<axis = 0>(a, b)  y = Relu(j) }"


def annotated(text, **options):
    return written(infer_shapes(model_of(text), **options).graph)


def test_a_made_up_name_is_none_that_the_model_had():
    text = JOINED.replace("j = ", "r = Relu(a)  j = ") % ("", "float[unk__0, 4] r, float[?, 4] j")
    assert annotated(text) == {"r": ["past", 4], "j": ["unk__1", 4], "y": ["unk__1", 4]}


def test_nodes_share_a_result_only_if_no_rule_reads_what_they_differ_in():
    nodes = "a = Elu<alpha = 1.0>(x)  b = Elu<alpha = 2.0>(w)  c = Flatten<axis = 0>(x)  y = Flatten<axis = 2>(x)"
    found = annotated(f"g (float[2, 3] x, float[5] w) => (y) {{ {nodes} }}")
    assert found == {"a": [2, 3], "b": [5], "c": [1, 6], "y": [6, 1]}


def test_formulas_are_written_only_with_data_prop():
    text = JOINED % ("", "")
    assert annotated(text, data_prop=True) == {"j": ["past + seq", 4], "y": ["past + seq", 4]}
    assert annotated(text) == {"j": ["unk__0", 4], "y": ["unk__0", 4]}


@pytest.mark.parametrize("data_prop", [False, True])
def test_the_argument_is_unchanged_and_a_second_run_changes_nothing(data_prop):
    model = model_of(
        "g (float[?, n] x) => (y) { a = Concat<axis = 1>(x, x)  b = NonZero(a)  y = Concat<axis = 1>(b, b) }"
    )
    before = model.SerializeToString()
    once = infer_shapes(model, data_prop=data_prop)
    assert model.SerializeToString() == before
    assert infer_shapes(once, data_prop=data_prop) == once == infer_shapes(before, data_prop=data_prop)
    assert len(theirs(once).graph.value_info) == 2


def test_formulas_replace_made_up_names_and_are_not_taken_back():
    model = model_of(JOINED % ("", ""))
    precise = infer_shapes(model, data_prop=True)
    assert infer_shapes(infer_shapes(model), data_prop=True) == infer_shapes(precise) == precise


def test_what_the_outputs_declare_is_kept():
    assert annotated(JOINED % ("float[total, ?]", ""), data_prop=True)["y"] == ["total", 4]
    assert annotated(JOINED % ("float[9, width]", ""), data_prop=True)["y"] == [9, 4]


@pytest.mark.parametrize("stale", ["float[3, 4]", "float[seq, 4]", "float[3, 5]", "int8[2]", "seq(float)"])
def test_stale_value_info_loses(stale):
    assert annotated(JOINED % ("", f"{stale} j"), data_prop=True) == annotated(JOINED % ("", ""), data_prop=True)


def test_an_updated_entry_keeps_its_notes():
    model = model_of(JOINED % ("", "float[?, ?] j"))
    entry = model.graph.value_info[0]
    entry.doc_string, entry.type.tensor_type.shape.dim[1].denotation = "keys", "DATA_FEATURE"
    [entry] = infer_shapes(model).graph.value_info
    width = entry.type.tensor_type.shape.dim[1]
    assert (entry.doc_string, width.denotation, width.dim_value) == ("keys", "DATA_FEATURE", 4)


def test_an_unknown_operator_keeps_its_declared_types_and_inference_goes_on():
    text = (
        """g (float[n] x) => (y, z) <float[k, 2] t> { t, u = local.Mystery(x)  y = Flatten<axis = 0>(t)  z = Neg(u) }"""
    )
    assert annotated(text, data_prop=True, strict_mode=True, check_type=True) == {"t": ["k", 2], "y": [1, "2*k"]}


def test_a_declared_name_is_used_for_a_size_that_depends_on_data():
    text = "g (float[n] x, int64[1] k) => (y) <float[found] v> { v, i = TopK(x, k)  y = Neg(i) }"
    assert annotated(text) == {"v": ["found"], "i": ["found"], "y": ["found"]}


def test_made_up_names_avoid_those_of_the_model():
    text = 'g (float[unk__0, ?, "-1", "None"] x) => (y) <float[unk__2] other> { y = Relu(x) }'
    assert annotated(text)["y"] == ["unk__0", "unk__1", "unk__3", "unk__4"]


def test_an_input_s_spelling_is_kept_and_a_formula_over_an_odd_name_is_not_written():
    text = 'g (float["seq + past", "batch-size"] x) => (y) { y = Concat<axis = 1>(x, x) }'
    assert annotated(text, data_prop=True) == annotated(text) == {"y": ["seq + past", "unk__0"]}


def test_names_that_are_not_utf8_get_their_shapes():
    data = model_of("g (float[QQ] x) => (y) { ZZ = Neg(x)  y = Neg(ZZ) }").SerializeToString()
    [entry] = infer_shapes(data.replace(b"ZZ", b"\xff\xfe").replace(b"QQ", b"\xfd\xfc")).graph.value_info
    assert (entry.name, len(entry.type.tensor_type.shape.dim)) == (b"\xff\xfe", 1)


def test_an_initializer_that_a_run_can_override_is_no_constant_for_formulas():
    text = "g (float[6] x, int64[2] s) => (y) <int64[2] s = {2, 3}> { y = Reshape(x, s) }"
    assert annotated(text, data_prop=True)["y"] == ["unk__0", "unk__1"]
    assert annotated(text)["y"] == [2, 3]
    assert types_of(text, "y", ir_version=3) == ["float[2, 3]"]


def test_strict_mode_names_every_node_with_its_inputs_and_the_cause():
    text = "g (float[2] a, float[3] b) => (float[5] y, z) { [sum] z = Add(a, b)  y = Neg(a) }"
    with pytest.raises(InferenceError) as raised:
        infer_shapes(model_of(text), strict_mode=True)
    assert str(raised.value).splitlines() == [
        'node "sum" (Add): the shapes [2] and [3] do not broadcast: 2 meets 3; '
        'inputs: "a" float[2], "b" float[3] [broadcast]',
        'node with output "y" (Neg): "y" is declared as float[5], but the node makes float[2]; '
        'inputs: "a" float[2] [declared-shape]',
    ]
    assert annotated(text) == {"y": [2]}


@pytest.mark.parametrize("call", ["Add(x, i)", "Sqrt(i)", "Reshape(x, x)", "Not(x)"])
def test_type_constraints_are_checked_on_request(call):
    model = model_of(f"g (float[1] x, int64[1] i) => (y) {{ y = {call} }}")
    infer_shapes(model, strict_mode=True)
    with pytest.raises(InferenceError, match=r"\[type-constraint\]"):
        infer_shapes(model, check_type=True)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("Neg(nothing)", "input-not-defined"),
        ("other.Op(x)", "opset-import"),
        ("Add(x)", "input-missing"),
        ("Neg(x, x)", "input-count"),
        ("Concat(x, x)", "attribute-missing"),
        ('Flatten<axis = "last">(x)', "attribute-type"),
        ("If(x)", "attribute-missing"),
    ],
)
def test_a_malformed_node_is_a_fault_and_not_a_crash(call, code):
    assert fault_codes(f"g (bool[1] b, float[1] x) => (y) {{ y = {call.replace('If(x)', 'If(b)')} }}") == [code]


def test_nodes_with_large_attributes_are_not_mistaken_for_each_other():
    model = model_of("g () => (a, b) { }")
    for name, size in (("a", 5000), ("b", 6000)):
        model.graph.node.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.ones(size))))
    assert written(infer_shapes(model).graph) == {"a": [5000], "b": [6000]}


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "int32", "uint32", "int64", "float16", "float32", "float64"]
)
def test_contents_are_read_from_typed_fields_as_from_raw_data(dtype):
    array, model = np.array([1, 0, 1], dtype), model_of("g () => (typed, raw) { }")
    typed = helper.make_tensor("typed", helper.np_dtype_to_tensor_dtype(array.dtype), [3], array.tolist())
    model.graph.initializer.extend([typed, numpy_helper.from_array(array, "raw")])
    shapes = shape_inference.infer(model)
    assert shapes.contents("typed") == shapes.contents("raw") == (1, 0, 1)
    model.graph.initializer[0].dims[0] = model.graph.initializer[1].dims[0] = 4
    shapes = shape_inference.infer(model)
    assert shapes.contents("typed") is shapes.contents("raw") is None


def weighted_model():
    model = model_of("g (float[n, 600] x) => (y) { m = MatMul(x, w)  y = Reshape(m, target) }")
    arrays = {"w": np.ones((600, 40), np.float32), "target": np.array([-1, 10])}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    return model


def test_the_result_shares_the_weights():
    model = weighted_model()
    views = [field_blob(each.graph.initializer[0], "raw_data").view() for each in (model, infer_shapes(model))]
    assert np.shares_memory(*[np.frombuffer(view, np.uint8) for view in views])


def test_a_file_is_annotated_in_place_reading_only_its_small_external_tensors(tmp_path):
    path = tmp_path / "m.onnx"
    fastonnx.save(weighted_model(), path, save_as_external_data=True, all_tensors_to_one_file=False, size_threshold=0)
    max(tmp_path.iterdir(), key=lambda file: file.stat().st_size).unlink()
    files = sorted(tmp_path.iterdir())
    shape_inference.infer_shapes_path(path, data_prop=True)
    unloaded = fastonnx.load(path, load_external_data=False)
    assert written(unloaded.graph)["y"] == ["4*n", 10]
    assert sorted(tmp_path.iterdir()) == files
    assert shape_inference.infer(unloaded, read_external_data=False).contents("target") is None


def test_inference_leaves_no_cycle_that_would_keep_a_model_alive():
    text = """g (float[n] x, bool c) => (y) {
        y = If(c) <then_branch = t () => (p) { p = NonZero(x) }, else_branch = e () => (q) { q = Add(x) }>
    }"""
    gc.disable()
    try:
        shapes = shape_inference.infer(model_of(text))
        assert shapes.faults
        assert shapes.why("y")
        scope = weakref.ref(shapes._scope)
        del shapes
        assert scope() is None
    finally:
        gc.enable()


def test_wrong_arguments_say_what_to_use_instead(tmp_path):
    with pytest.raises(TypeError, match="use infer_shapes_path"):
        infer_shapes("model.onnx")
    with pytest.raises(TypeError, match=r"use infer_shapes$"):
        shape_inference.infer_shapes_path(weighted_model())
    with pytest.raises(ValueError, match="not a model"):
        infer_shapes(b"junk")
    with pytest.raises(fastonnx.checker.ValidationError, match=r"absent\.onnx"):
        shape_inference.infer_shapes_path(tmp_path / "absent.onnx")


def test_a_bug_in_a_built_in_rule_is_not_the_models_fault(monkeypatch):
    monkeypatch.setattr("fastonnx.shape_inference._rules.slicing.normalize_axis", lambda *_: 1 // 0)
    model = parser.parse_model('<opset_import: ["": 21]> g (float[2] x) => (y) { y = Concat<axis=0>(x, x) }')
    with pytest.warns(RuntimeWarning, match="a bug in fastonnx: the shape rule of Concat"):
        shapes = shape_inference.infer(model)
    assert (shapes.faults, str(shapes["y"])) == ([], "float[...]")


def test_a_rule_that_is_registered_after_a_run_takes_effect_in_the_next():
    model = parser.parse_model('<ir_version: 10, opset_import: ["late": 1]> g (float[9] a) => (y) { y = late.Op(a) }')
    assert not infer_shapes(model).graph.output[0].HasField("type")
    for size in (1, 2):

        @shape_inference.rule("Op", domain="late")
        def resized(x: shape_inference.Tensor, *, size=size):
            return x.with_shape(size)

        assert infer_shapes(model).graph.output[0].type.tensor_type.shape.dim[0].dim_value == size
