"""Weights are values, however they are stored."""

import json
import random

import numpy as np
import pytest

import fastonnx
from fastonnx import TensorProto, helper, numpy_helper
from fastonnx._element_types import ELEMENT_TYPES
from fastonnx._values.layout import to_entries
from fastonnx.diff import ValueDifference, diff
from support.modeling import floats, model_of
from support.mutations import disguised

NUMERIC = [element for element in ELEMENT_TYPES.values() if element.bits]


def holding(weight):
    model = model_of("g (float x) => (float y) { y = Add(x, w) }")
    if isinstance(weight, fastonnx.SparseTensorProto):
        model.graph.sparse_initializer.append(weight)
    elif isinstance(weight, fastonnx.NodeProto):
        model.graph.node.insert(0, weight)
    else:
        tensor = weight if isinstance(weight, TensorProto) else numpy_helper.from_array(np.asarray(weight), "w")
        model.graph.initializer.append(tensor)
    return model


def values_between(a, b):
    [change] = diff(holding(a), holding(b))
    assert change.kind == "weight"
    return change.values


def sparse(values, indices, shape):
    values, indices = np.array(values, np.float32), np.array(indices, np.int64)
    return helper.make_sparse_tensor(numpy_helper.from_array(values, "w"), numpy_helper.from_array(indices), shape)


@pytest.mark.parametrize("size", [5, 70_001])
def test_every_type_is_equal_across_storage_and_differs_by_one_element(size):
    for element in NUMERIC:
        array = np.ones(size).astype(element.dtype)
        typed = TensorProto(name="w", data_type=element.number, dims=[size])
        getattr(typed, element.field).extend(to_entries(array, element).tolist())
        constant = helper.make_node("Constant", [], ["w"], value=typed)
        assert diff(holding(array), holding(typed)).equal, element.name
        assert diff(holding(array), holding(constant)).equal, element.name
        array[size // 3] = 2 if element.name == "FLOAT8E8M0" else 0
        values = values_between(typed, array)
        assert (values.changed, values.largest, values.largest_at) == (1, 1, (size // 3,)), element.name


def test_the_figures_are_numpys():
    a = floats(300, 500)
    b = a + floats(500, 300).T / 100
    gaps = np.abs(a.astype(float) - b)
    values = values_between(a, b)
    assert (values.elements, values.changed, values.largest) == (a.size, np.count_nonzero(gaps), gaps.max())
    assert gaps[values.largest_at] == gaps.max()
    assert values.relative == pytest.approx(np.linalg.norm(gaps) / np.linalg.norm(a.astype(float)))


@pytest.mark.parametrize("size", [3, 5000])
def test_nan_equals_nan_whatever_its_bits(size):
    a, b = np.full(size, np.nan, np.float32), np.full(size, 0xFFC00001, np.uint32).view(np.float32)
    assert diff(holding(a), holding(b)).equal


def test_edge_values():
    assert values_between([0.0], [-0.0]) == ValueDifference(1, 1, 0, 0.0, (0,), 0.0)
    assert values_between([np.nan, np.inf, 2], [1, np.inf, 3]) == ValueDifference(3, 2, 1, 1.0, (2,), 0.5)
    assert values_between(np.inf, -np.inf) == ValueDifference(1, 1, 1)
    assert values_between(2**62, 2**62 + 1).largest == 1
    assert values_between(-(2**63), 2**63 - 1).largest == 2.0**64
    assert values_between([1e300, 1e300], [2e300, 2e300]).relative == pytest.approx(1)
    assert values_between([3j], [4.0 + 0j]).largest == 5


@pytest.mark.parametrize(("a", "b"), [(0.0, 1.0), (1e308, -1e308), (np.nan, 1.0)])
def test_figures_that_are_not_finite_are_null_in_json(a, b):
    [change] = json.loads(json.dumps(diff(holding(a), holding(b)).to_dict(), allow_nan=False))["changes"]
    assert change["values"]["relative"] is None


def test_a_new_type_is_a_change_with_figures_and_a_new_shape_one_without():
    a = floats(4, 6)
    [change] = diff(holding(a), holding(a.astype(np.float16)))
    assert (change.before, change.after) == ("float[4,6]", "float16[4,6]")
    assert 0 < change.values.relative < 1e-3
    assert values_between(a, a.astype(float)).changed == 0
    assert values_between(a, a.reshape(6, 4)) is None
    assert values_between(np.zeros((0, 2)), np.zeros((0, 3))) is None


@pytest.mark.parametrize("size", [2, 1000])
def test_strings(size):
    a = np.array(["a"] * size, object)
    b = a.copy()
    b[size // 4] = "a\0"
    assert diff(holding(a), holding(a.copy())).equal
    assert values_between(a, b) == ValueDifference(size, 1)
    assert values_between(a, np.zeros(size)) is None


def test_a_sparse_tensor_is_the_dense_one_that_it_stands_for():
    dense = np.zeros((40, 50), np.float32)
    dense[0, 1], dense[30, 2] = 5, 7
    for indices in ([1, 1502], [[0, 1], [30, 2]]):
        assert diff(holding(dense), holding(sparse([5, 7], indices, [40, 50]))).equal
    assert values_between(dense, sparse([5], [1], [40, 50])).largest_at == (30, 2)


def test_huge_sparse_tensors_are_not_made_dense():
    shape = [2**30, 2**30]
    assert diff(holding(sparse([5], [2**40], shape)), holding(sparse([0, 5], [3, 2**40], shape))).equal
    assert values_between(sparse([5], [2**40], shape), sparse([], [], shape)).largest_at == (1024, 0)


def test_the_short_forms_of_constant_are_weights():
    for name, value, array in [
        ("value_float", 2.0, np.float32(2)),
        ("value_ints", [1, 2], np.array([1, 2])),
        ("value_strings", ["a"], np.array(["a"], object)),
    ]:
        assert diff(holding(helper.make_node("Constant", [], ["w"], **{name: value})), holding(array)).equal


def test_external_data_is_compared_and_not_the_reference_to_it(tmp_path):
    array = floats(100, 100)
    paths = [tmp_path / folder / "m.onnx" for folder in "ab"]
    for path, weight in zip(paths, (array, array * 2), strict=True):
        path.parent.mkdir()
        fastonnx.save(holding(weight), path, save_as_external_data=True)
    unloaded = [fastonnx.load(path, load_external_data=False) for path in paths]
    assert unloaded[0] == unloaded[1]
    assert diff(*unloaded).counts == diff(*paths).counts == {"weight": 1}
    assert diff(paths[0], holding(array)).equal
    assert unloaded[0].SerializeToString() == paths[0].read_bytes()


def test_a_shared_weight_changes_once_and_sharing_is_no_change():
    text = "g (float x) => (float y) {{ p = Add(x, w) y = Mul(p, {}) }}"
    shared = model_of(text.format("w"), w=floats(3))
    assert diff(shared, model_of(text.format("v"), w=floats(3), v=floats(3))).equal
    assert diff(shared, model_of(text.format("w"), w=-floats(3))).counts == {"weight": 1}
    [change] = diff(shared, model_of(text.format("v"), w=floats(3), v=-floats(3)))
    assert (change.name_a, change.name_b) == ("w", "v")


def test_unused_weights():
    def model(**weights):
        return model_of("g (float x) => (float y) { y = Relu(x) }", **weights)

    alike = {f"w{index}": np.eye(1, 3000, 100 + index) for index in range(8)}
    assert diff(model(**alike), disguised(model(**alike), random.Random(0))).equal
    assert [change.action for change in diff(model(), model(w=1.0))] == ["added"]
    assert [change.action for change in diff(model(w=1.0), model())] == ["removed"]
    assert [change.action for change in diff(model(w=1.0), model(v=2.0))] == ["changed"]


def test_a_weight_is_compared_when_the_nodes_around_it_are_new():
    a = model_of("g (float x) => (float y) { p = MatMul(x, w) y = Add(p, b) }", w=floats(4, 4), b=floats(4))
    b = model_of("g (float x) => (float y) { y = Gemm(x, w, b) }", w=floats(4, 4), b=-floats(4))
    assert [change.name_a for change in diff(a, b) if change.kind == "weight"] == ["b"]


@pytest.mark.parametrize(
    "weight",
    [
        TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2**40], float_data=[1]),
        TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2], raw_data=b"short"),
        TensorProto(name="w", data_type=99, raw_data=b"1"),
        TensorProto(name="w"),
        sparse([1], [9], [3]),
        sparse([1, 2], [1, 1], [3]),
    ],
)
def test_a_damaged_weight_is_an_error_that_names_it(weight):
    with pytest.raises(ValueError, match='model b: "w" cannot be read'):
        diff(holding([1.0]), holding(weight))
