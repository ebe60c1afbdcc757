import ml_dtypes
import numpy as np
import onnx.model_container
import pytest

import fastonnx
from fastonnx import TensorProto, helper, numpy_helper
from fastonnx.model_container import ModelContainer, make_large_model, make_large_tensor_proto
from support.oracle import ours, run
from support.surgery import BRANCHING, X, names, parse

K, E = np.array([10, 20], np.float32), np.array([3, 4], np.float32)


def container_of(arrays):
    """The branching model, with large tensors in the main graph and in a branch."""
    graph = parse(BRANCHING.replace("Abs(x)", "Add(x, inner)")).graph
    graph.initializer[0].CopyFrom(make_large_tensor_proto("#k", "k", TensorProto.FLOAT, (2,)))
    graph.node[1].attribute[1].g.initializer.append(make_large_tensor_proto("#a/e", "inner", TensorProto.FLOAT, (2,)))
    return make_large_model(graph, arrays, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def assert_runs(path):
    assert run(path, {"x": X, "c": np.array(True)})[0].tolist() == [-15, 0]
    assert run(path, {"x": X, "c": np.array(False)})[0].tolist() == [-4.5, -2]


def test_a_large_tensor_is_onnxs():
    arguments = ("#w", "w", TensorProto.FLOAT, (2, 3))
    assert make_large_tensor_proto(*arguments) == ours(onnx.model_container.make_large_tensor_proto(*arguments))


def test_a_container_is_checked_and_walked_without_files():
    container = container_of({"#k": K, "#a/e": E})
    container.check_model()
    assert container["#k"] is K
    assert names(container.enumerate_graph_protos()) == ["g", "yes", "deep", "never", "no"]


@pytest.mark.parametrize(("one_file", "files"), [(True, {"m.onnx.weight"}), (False, {"m-#k.weight", "m-#ae.weight"})])
def test_saving_writes_the_arrays_and_leaves_the_container(tmp_path, one_file, files):
    container = container_of({"#k": K, "#a/e": E})
    for _ in range(2):
        saved = container.save(tmp_path / "m.onnx", one_file)
    assert {path.name for path in tmp_path.iterdir()} == {"m.onnx", *files}
    assert saved == fastonnx.load(tmp_path / "m.onnx", load_external_data=False)
    assert container.model_proto == container_of(None).model_proto
    assert_runs(tmp_path / "m.onnx")


@pytest.mark.parametrize("load_arrays", [True, False])
def test_a_loaded_container_can_be_saved_over_its_files_and_elsewhere(tmp_path, load_arrays):
    container_of({"#k": K, "#a/e": E}).save(tmp_path / "m.onnx", True)
    container = ModelContainer()
    container.load(tmp_path / "m.onnx", load_arrays)
    assert sorted(array.tolist() for array in container.large_initializers.values()) == [[3, 4], [10, 20]] * load_arrays
    (tmp_path / "other").mkdir()
    for path in (tmp_path / "m.onnx", tmp_path / "other" / "m.onnx"):
        container.save(path, True)
        assert_runs(path)


@pytest.mark.parametrize(
    ("element_type", "array"),
    [
        (TensorProto.FLOAT, np.arange(6, dtype=np.float32).reshape(2, 3).T),
        (TensorProto.FLOAT, np.arange(3, dtype=">f4")),
        (TensorProto.FLOAT, np.zeros((0, 2), np.float32)),
        (TensorProto.BFLOAT16, np.array(1.5, ml_dtypes.bfloat16)),
        (TensorProto.INT4, np.array([1, -2, 3], ml_dtypes.int4)),
    ],
)
def test_an_array_of_any_layout_keeps_its_values(tmp_path, element_type, array):
    graph = fastonnx.GraphProto(initializer=[make_large_tensor_proto("#w", "w", element_type, array.shape)])
    make_large_model(graph, {"#w": array}).save(tmp_path / "m.onnx")
    assert numpy_helper.to_array(fastonnx.load(tmp_path / "m.onnx").graph.initializer[0]).tolist() == array.tolist()


def test_mistakes_are_named_before_anything_is_written(tmp_path):
    with pytest.raises(RuntimeError, match="empty"):
        ModelContainer().save(tmp_path / "m.onnx")
    with pytest.raises(RuntimeError, match='"#a/e"'):
        container_of({"#k": K})
    with pytest.raises(ValueError, match="must start with '#'"):
        container_of({"k": K})
    with pytest.raises(ValueError, match='no large tensor "#z"'):
        container_of(None)["#z"]
    with pytest.raises(ValueError, match=r'tensor "k" is .* has 16 bytes'):
        container_of({"#k": K.astype(np.float64), "#a/e": E}).save(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
