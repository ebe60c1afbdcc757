import tracemalloc

import numpy as np
import onnx.utils
import pytest

import fastonnx
from fastonnx import compose, editing, helper, inliner, numpy_helper
from fastonnx._errors import ValidationError
from fastonnx.utils import Extractor, extract_model
from support.oracle import ours, run, theirs
from support.surgery import (
    BRANCHING,
    SHADOWING,
    X,
    add_sparse,
    annotate,
    annotations,
    assert_equivalent,
    dims,
    function,
    names,
    operators,
    parse,
    random_model,
    saved_externally,
    weighted,
    with_invalid_utf8,
)

CHAIN = """g (float[2] x) => (float[2] y) <float j = {1}, float k = {2}, float[2] a, float[2] b, float[2] d> {
    a = Add(x, j)  b = Mul(a, k)  d = Neg(b)  y = Add(d, j)
}"""


class TestExtractor:
    @pytest.mark.parametrize(("inputs", "outputs"), [(["a"], ["d"]), (["x"], ["y", "a"]), (["d", "x"], ["y"])])
    def test_the_result_is_onnxs_without_a_second_description_of_the_boundary(self, inputs, outputs):
        model = parse(CHAIN)
        expected = ours(onnx.utils.Extractor(theirs(model)).extract_model(inputs, outputs))
        inner = [info for info in expected.graph.value_info if info.name not in inputs + outputs]
        del expected.graph.value_info[:]
        expected.graph.value_info.extend(inner)
        assert Extractor(model).extract_model(inputs, outputs) == expected
        assert model == parse(CHAIN)

    def test_it_has_onnxs_tables(self):
        model = parse(CHAIN)
        mine, expected = Extractor(model), onnx.utils.Extractor(theirs(model))
        assert mine.outmap == expected.outmap
        assert mine.initializers == {name: ours(tensor) for name, tensor in expected.initializers.items()}
        assert mine.value_infos == {name: ours(info) for name, info in expected.value_infos.items()}

    def test_two_parts_of_a_random_model_compute_the_whole(self):
        for seed in range(10):
            model = random_model(seed)
            extractor, feeds = Extractor(model), {"x": X, "c": np.array(seed % 2 == 0)}
            middle = run(extractor.extract_model(["x", "c"], ["v0"]), feeds)[0]
            rest = extractor.extract_model(["x", "c", "v0"], None)
            onnx.checker.check_model(theirs(rest))
            assert editing.ValueIndex(rest.graph).producer("v0") is None
            np.testing.assert_array_equal(run(rest, feeds | {"v0": middle}), run(model, feeds))

    def test_missing_inputs_are_named_even_if_only_a_subgraph_reads_them(self):
        with pytest.raises(ValueError, match='also depend on "c", "x", which must be among the inputs'):
            Extractor(parse(BRANCHING)).extract_model(["r"], ["y"])

    def test_a_hidden_name_is_no_dependency(self):
        model = parse(SHADOWING.replace("Loop(n, , x)", "Loop(n, , r)"))
        np.testing.assert_array_equal(run(Extractor(model).extract_model(["r"], ["y"]), {"r": X}), [X * 4])

    def test_only_the_overloads_that_are_called_come_along(self):
        model = parse(
            BRANCHING.replace("Mul(r, k)", "local.F:used(r)")
            + function("F (v) => (w) { w = local.G(v) }", overload="used")
            + function("F (v) => (w) { w = Exp(v) }", overload="unused")
            + function("G (v) => (w) { w = Neg(v) }")
        )
        part = Extractor(model).extract_model(None, None)
        assert {(f.name, f.overload) for f in part.functions} == {("F", "used"), ("G", "")}
        assert_equivalent(part, model)

    def test_sparse_initializers_annotations_and_metadata_come_along(self):
        model = parse(CHAIN.replace("Mul(a, k)", "Mul(a, s)"))
        helper.set_model_props(model, {"licence": "MIT"})
        for name in ("s", "unused"):
            add_sparse(model.graph, name)
        for name in ("b", "y"):
            annotate(model.graph, name, f"{name}_scale")
        part = Extractor(model).extract_model(["a"], ["d"])
        assert (annotations(part.graph), names(part.graph.initializer)) == ({"b": "b_scale"}, ["b_scale"])
        assert (len(part.graph.sparse_initializer), part.metadata_props) == (1, model.metadata_props)
        assert run(part, {"a": X})[0].tolist() == [0, 14]

    def test_one_output_of_a_needed_node_can_become_an_input(self):
        model = parse("g (float[2] x) => (float[1] y) { p, q = Split<num_outputs = 2>(x)  y = Add(p, q) }")
        part = Extractor(model).extract_model(["x", "p"], ["y"])
        assert run(part, {"x": X, "p": np.array([10], np.float32)})[0].tolist() == [8]

    def test_an_initializer_can_be_an_input_with_a_default_or_an_output(self):
        part = Extractor(parse(CHAIN)).extract_model(["a", "k"], ["b", "j"])
        assert [value.tolist() for value in run(part, {"a": X})] == [[3, -4], 1]
        assert run(part, {"a": X, "k": np.array(4, np.float32)})[0].tolist() == [6, -8]

    def test_names_of_invalid_utf8_are_kept(self):
        model = with_invalid_utf8(
            parse("odd (float[2] x) => (float[2] y) <float odd = {1}> { y = Add(x, odd) }"), "odd"
        )
        assert names(Extractor(model).extract_model(["x"], ["y", b"\xffdd"]).graph.output) == ["y", b"\xffdd"]

    def test_old_models_list_their_initializers_as_inputs(self):
        model = parse(CHAIN.replace("(float[2] x)", "(float[2] x, float j, float k)"), opset=8, ir_version=3)
        part = Extractor(model).extract_model(["a"], ["b"])
        assert names(part.graph.input) == ["a", "k"]
        onnx.checker.check_model(theirs(part))

    def test_a_type_that_cannot_be_inferred_can_be_supplied(self):
        extractor = Extractor(parse("g (float[2] x) => (float[2] y) { a = local.Unknown(x)  y = Neg(a) }"))
        with pytest.raises(ValueError, match='type of "a" cannot be inferred'):
            extractor.extract_model(["a"], ["y"])
        extractor.value_infos["a"] = helper.make_tensor_value_info("a", fastonnx.TensorProto.FLOAT, ["N"])
        assert dims(extractor.extract_model(["a"], ["y"]).graph.input[0]) == ["N"]

    @pytest.mark.parametrize(
        ("outputs", "error", "text"),
        [
            (["nothing"], ValueError, 'no value named "nothing"'),
            (["d"], ValueError, "inside a subgraph"),
            (["relu"], ValueError, 'is a node, whose outputs are "r"'),
            ("y", TypeError, "list of strings"),
        ],
    )
    def test_a_wrong_name_is_explained(self, outputs, error, text):
        with pytest.raises(error, match=text):
            Extractor(parse(BRANCHING)).extract_model(["x", "c"], outputs)


class TestFiles:
    def test_the_part_has_its_own_weights_and_no_others(self, tmp_path):
        source = saved_externally(weighted(), tmp_path / "source")
        extract_model(source, tmp_path / "part.onnx", ["s"], ["y"])
        assert operators(fastonnx.load(tmp_path / "part.onnx").graph) == ["Constant", "Gather", "Add"]
        assert (tmp_path / "part.onnx").stat().st_size < 17_000
        np.testing.assert_array_equal(run(tmp_path / "part.onnx", {"s": X}), [X + np.array([10, 20])])

    def test_unloaded_weights_follow_the_part_to_another_folder(self, tmp_path):
        model = fastonnx.load(saved_externally(weighted(), tmp_path / "source"), load_external_data=False)
        fastonnx.save(Extractor(model).extract_model(["x"], ["s"]), tmp_path / "part.onnx")
        np.testing.assert_array_equal(run(tmp_path / "part.onnx", {"x": X}), [X + np.array([1, 2])])

    @pytest.mark.parametrize(
        ("source", "target", "inputs", "text"),
        [
            ("absent.onnx", "part.onnx", ["x"], "Invalid input model path"),
            ("model.onnx", "model.onnx", ["x"], "is the input model"),
            ("model.onnx", "model.onnx.data", ["x"], "data file of the input model"),
            ("model.onnx", "part.onnx", [], "empty"),
            ("model.onnx", "part.onnx", ["x", "x"], "Duplicate"),
            ("model.onnx", "part.onnx", ["a"], "also depend"),
        ],
    )
    def test_a_failure_writes_nothing(self, tmp_path, source, target, inputs, text):
        saved_externally(weighted(), tmp_path)
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(ValueError, match=text):
            extract_model(tmp_path / source, tmp_path / target, inputs, ["y"])
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    def test_the_valid_part_of_an_invalid_model_needs_the_check_off(self, tmp_path):
        fastonnx.save(parse(CHAIN.replace("Add(d, j)", "Unheard(d)")), tmp_path / "model.onnx")
        arguments = (tmp_path / "model.onnx", tmp_path / "part.onnx", ["x"], ["a"])
        with pytest.raises(ValidationError, match="Unheard"):
            extract_model(*arguments)
        extract_model(*arguments, check_model=False)
        np.testing.assert_array_equal(run(tmp_path / "part.onnx", {"x": X}), [X + 1])

    def test_a_boundary_of_unknown_rank_needs_the_check_off(self, tmp_path):
        text = "g (float[2] x, int64[N] s) => (float y) { a = Reshape(x, s)  y = ReduceSum<keepdims = 0>(a) }"
        fastonnx.save(parse(text), tmp_path / "model.onnx")
        arguments = (tmp_path / "model.onnx", tmp_path / "part.onnx", ["a"], ["y"])
        with pytest.raises(ValidationError, match='rank of "a" cannot be inferred'):
            extract_model(*arguments)
        extract_model(*arguments, check_model=False)
        assert run(tmp_path / "part.onnx", {"a": X}) == [X.sum()]

    @pytest.mark.large
    def test_a_part_past_2_gib_gets_a_data_file(self, tmp_path):
        model = parse("g (int64[1] i) => (uint8[1] y) { a = Gather(table, i)  y = Identity(a) }")
        size = 2**31 + 1
        table = model.graph.initializer.add(name="table", data_type=fastonnx.TensorProto.UINT8, dims=[size])
        table.data_location = fastonnx.TensorProto.EXTERNAL
        table.external_data.add(key="location", value="table.bin")
        with open(tmp_path / "table.bin", "wb") as file:
            file.seek(size - 1)
            file.write(b"\x07")
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        extract_model(tmp_path / "model.onnx", tmp_path / "part.onnx", ["i"], ["a"])
        [saved] = fastonnx.load(tmp_path / "part.onnx", mmap=True).graph.initializer
        (tmp_path / "part.onnx.data").unlink()
        assert numpy_helper.to_array(saved)[-1] == 7


def test_no_surgery_copies_weights():
    def operate(model):
        merged = compose.merge_models(model, model, [("y", "x")], prefix1="a_", prefix2="b_")
        part = Extractor(inliner.inline_local_functions(merged)).extract_model(["a_s"], ["b_y"])
        editing.rename_values(part.graph, {"b_wa": "table"})
        return compose.expand_out_dim(part, 0)

    operate(weighted())  # imports and tables
    model = fastonnx.ModelProto.FromString(weighted(size=2**21).SerializeToString())
    tracemalloc.start()
    try:
        result = operate(model)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**21
    assert np.shares_memory(*(numpy_helper.to_array(m.graph.initializer[-1]) for m in (model, result)))
