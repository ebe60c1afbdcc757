import ml_dtypes
import numpy as np
import pytest

import fastonnx
from fastonnx import analysis, helper, numpy_helper
from fastonnx._element_types import ELEMENT_TYPES
from support.modeling import floats, model_of


def stats_of(**weights):
    return analysis.weight_stats(model_of("g () => () {}", **weights))


def test_figures_over_many_blocks_match_numpy():
    values = floats(300_001)
    values[[5, 200_000, 299_999]] = np.nan, np.inf, -np.inf
    values[[7, 140_000, 8, 9, 10, 11]] = 70_000, -1e9, 65504, 1e-8, 4e-8, -0.0
    values[1000:31000] = 0
    [stats] = stats_of(w=values).tensors
    finite = values[np.isfinite(values)]
    assert (stats.minimum, stats.maximum) == (-1e9, 70_000)
    assert stats.mean == pytest.approx(finite.mean(dtype=np.float64), rel=1e-12)
    assert (stats.nans, stats.infinities, stats.zeros) == (1, 2, 30_001)
    assert (stats.float16_overflows, stats.float16_underflows) == (2, 1)
    assert stats.zero_share == 30_001 / 300_001


def test_every_numeric_element_type_is_read():
    for element in ELEMENT_TYPES.values():
        if element.kind not in ("undefined", "string"):
            values = np.array([1, 1, 1, 1, 1] if element.name == "FLOAT8E8M0" else [0, 1, 1, 0, 1])
            [stats] = stats_of(w=values.astype(element.dtype)).tensors
            assert (stats.minimum, stats.maximum, stats.zeros) == (values.min(), 1, 5 - values.sum()), element.name
            assert stats.mean == pytest.approx(values.mean())


def test_extreme_and_empty_tensors_give_no_false_figures():
    huge, exact, empty, nan, words = stats_of(
        huge=np.full(4, 1.7e308),
        exact=np.array([2**63 - 1, -(2**63)]),
        empty=floats(0, 3),
        nan=np.full(2, np.nan, ml_dtypes.bfloat16),
        words=np.array(["ab", "c"], object),
    ).tensors
    assert huge.mean == pytest.approx(1.7e308)
    assert (exact.minimum, exact.maximum, exact.float16_overflows) == (-(2**63), 2**63 - 1, 0)
    assert (empty.mean, empty.zero_share, nan.minimum, nan.nans) == (None, 0, None, 2)
    assert (words.mean, words.nbytes, words.error) == (None, 3, None)


def test_duplicates_have_the_same_type_shape_and_bits_however_they_are_stored():
    values = np.float32([[1, 2], [3, 4]])
    model = model_of("g () => () {}", a=values, shuffled=values.T, flat=values.ravel(), ints=values.view(np.int32))
    model.graph.initializer.append(helper.make_tensor("typed", fastonnx.TensorProto.FLOAT, [2, 2], [1, 2, 3, 4]))
    model.graph.node.append(helper.make_node("Constant", [], ["constant"], value=numpy_helper.from_array(values)))
    stats = analysis.weight_stats(model)
    assert [[tensor.name for tensor in group] for group in stats.duplicates] == [["a", "typed", "constant"]]
    assert [tensor.duplicate_of for tensor in stats.tensors] == [None, None, None, None, "a", "a"]
    assert stats.duplicate_bytes == 32


def test_weights_are_found_in_subgraphs_and_functions():
    model = model_of(
        """g (bool c) => (float[2] y) {
            y = If(c) <
                then_branch = t () => (float[2] a) <float[2] a = {1, 3}> {},
                else_branch = e () => (float[2] b) { b = Constant<value_floats = [4.0, 6.0]>() }>
            z = local.F<given = float[1] {9}>()
        }
        <domain: "local", opset_import: ["" : 21]>
        F <given> () => (r) { k = Constant<value_int = 7>() r = Constant<value: tensor = @given>() }"""
    )
    means = {tensor.name: tensor.mean for tensor in analysis.weight_stats(model).tensors}
    assert means == {"a": 2, "b": 5, "k": 7, "given": 9}


def test_external_data_is_read_from_the_models_folder_and_its_loss_is_named(tmp_path):
    path = tmp_path / "m.onnx"
    fastonnx.save(model_of("g () => () {}", big=np.ones(5000, np.float32), tiny=[2]), path, save_as_external_data=True)
    model = fastonnx.load(path, load_external_data=False)
    assert [tensor.mean for tensor in analysis.weight_stats(model).tensors] == [1, 2]
    (tmp_path / "m.onnx.data").unlink()
    big, tiny = analysis.weight_stats(model).tensors
    assert "m.onnx.data" in big.error
    assert (big.mean, tiny.mean) == (None, 2)


def test_a_tensor_with_too_little_data_gets_an_error_and_the_others_are_read():
    model = model_of("g () => () {}", short=floats(4), good=[1.0])
    model.graph.initializer[0].dims[0] = 2**40
    short, good = analysis.weight_stats(model).tensors
    assert "16 bytes" in short.error
    assert good.mean == 1
