from functools import partial
from itertools import product

import numpy as np
import pytest
from onnx import TensorProto, helper

from fastonnx.reference import EvaluationError
from support import evaluating
from support.evaluating import assert_close, evaluate, node_model
from support.oracle import run

assert_like_onnxruntime = partial(evaluating.assert_like_onnxruntime, domain="ai.onnx.ml")

COLUMNS = {
    "floats": np.float32([0.1, np.nan, 3, 4]),
    "int64s": np.int64([5, -1, 2**40, 0]),
    "strings": np.array(["a", "", "é", "b"], object),
}


@pytest.mark.parametrize(("keys", "values"), list(product(COLUMNS, COLUMNS)))
def test_labels_are_encoded_as_in_onnxruntime(keys, values):
    tables = {f"keys_{keys}": COLUMNS[keys][:3].tolist(), f"values_{values}": COLUMNS[values][:3].tolist()}
    for x in (COLUMNS[keys].reshape(2, 2), COLUMNS[keys][:0], COLUMNS[keys][0, ...]):
        assert_like_onnxruntime("LabelEncoder", x, opset=4, **tables)


@pytest.mark.parametrize("kind", ["int64s", "strings"])
def test_categories_are_onnxruntimes(kind):
    x, categories = COLUMNS[kind], {f"cats_{each}": COLUMNS[each][:3].tolist() for each in ("int64s", "strings")}
    assert_like_onnxruntime("CategoryMapper", x, **categories)
    assert_like_onnxruntime("LabelEncoder", x, opset=1, classes_strings=["b", "a"])
    assert_like_onnxruntime("OneHotEncoder", x.reshape(2, 2), **{f"cats_{kind}": categories[f"cats_{kind}"]})


def test_an_unknown_category_is_refused_without_zeros():
    with pytest.raises(EvaluationError, match="unknown category"):
        evaluating.run_node("OneHotEncoder", np.float32([1.5, 3]), cats_int64s=[1], zeros=0, domain="ai.onnx.ml")


@pytest.mark.parametrize("labels", [{"classlabels_int64s": [7, 3]}, {"classlabels_strings": ["b", "a"]}])
@pytest.mark.parametrize("shape", [(2,), (3, 2)])
def test_scores_are_zipped_with_their_labels(shape, labels):
    model, feeds = node_model("ZipMap", [np.resize(np.float32([0.1, 0.2, 0.7]), shape)], domain="ai.onnx.ml", **labels)
    assert evaluate(model, feeds) == run(model, feeds)


def of_map(op_type, key_type, value_type, **attributes):
    model, _ = node_model(op_type, [0], domain="ai.onnx.ml", **attributes)
    model.graph.input[0].type.CopyFrom(
        helper.make_map_type_proto(key_type, helper.make_tensor_type_proto(value_type, []))
    )
    return model


@pytest.mark.parametrize(
    ("value_type", "x", "expected"),
    [
        (TensorProto.FLOAT, {"b": 1, "c": 2.5}, np.float32([[0, 1]])),
        (TensorProto.DOUBLE, {"a": 0.1}, np.float64([[0.1, 0]])),
        (TensorProto.INT64, {"a": 2}, np.int64([[2, 0]])),
    ],
)
def test_a_dict_becomes_a_vector_of_the_declared_type(value_type, x, expected):
    model = of_map("DictVectorizer", TensorProto.STRING, value_type, string_vocabulary=["a", "b"])
    assert_close(evaluate(model, {"x0": x}), [expected])
    assert_close(evaluate(model, {"x0": x}, optimized=False), [expected])
    assert_close(evaluate(model, {"x0": {}}), [0 * expected])


@pytest.mark.parametrize("cast_to", ["TO_FLOAT", "TO_INT64", "TO_STRING"])
@pytest.mark.parametrize("map_form", ["DENSE", "SPARSE"])
def test_casting_a_map_is_onnxruntimes(cast_to, map_form):
    model = of_map("CastMap", TensorProto.INT64, TensorProto.FLOAT, cast_to=cast_to, map_form=map_form, max_map=4)
    feeds = {"x0": {2: 1.5, 0: -3.0}}
    assert_close(evaluate(model, feeds), run(model, feeds))
