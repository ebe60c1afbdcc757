import pickle

import onnx
import pytest

either_way = pytest.mark.parametrize("without", [(), ("onnx", "protobuf")], ids=["installed", "alone"])


@either_way
def test_onnx_and_its_modules_are_fastonnx(python, without):
    program = """
        import importlib, importlib.metadata, importlib.util, sys
        import fastonnx
        fastonnx.install_as_onnx()
        import onnx
        fastonnx.install_as_onnx()
        assert sys.modules["onnx"] is onnx
        assert onnx.ModelProto is fastonnx.ModelProto and onnx.load is fastonnx.load
        assert onnx.onnx_pb.TensorProto is fastonnx.TensorProto
        for name in (
            "helper", "_mapping", "onnx_pb", "onnx_ml_pb2", "onnx_data_pb", "onnx_operators_pb",
            "tools.update_model_dims", "onnx_cpp2py_export.checker",
        ):
            module = importlib.import_module(f"onnx.{name}")
            assert module is sys.modules[f"fastonnx.{name}"] and module.__spec__.name == f"fastonnx.{name}"
        for missing in ("onnx.mapping", "onnx.helper.nothing"):
            assert importlib.util.find_spec(missing) is None
        assert not hasattr(onnx, "mapping") and "checker" in dir(onnx)
        assert importlib.util.find_spec("onnx").name == "onnx"
        assert "google._upb._message" not in sys.modules
        print(onnx.__version__, importlib.metadata.version("onnx"), fastonnx.__version__ != onnx.__version__)
    """
    assert python.plain(program, without=without) == "1.24.0 1.24.0 True"


def test_onnx_can_be_forgotten_and_imported_again(python):
    program = "import sys, onnx as first\ndel sys.modules['onnx']\nimport onnx\nprint(onnx is first)"
    assert python.switched(program) == "True"


def test_a_star_import_hides_no_name_of_the_program(python):
    assert python.switched("diff = 1\nfrom onnx import *\nprint(diff, helper.__name__)") == "1 fastonnx.helper"


def test_after_the_real_onnx_it_says_so_and_changes_nothing(python):
    program = """
        import sys, onnx, fastonnx
        from fastonnx import install_as_onnx
        state = lambda: (sys.modules["onnx"], [*sys.meta_path], [*sys.path], fastonnx.DecodeError.__mro__)
        before = state()
        try:
            install_as_onnx()
        except RuntimeError as error:
            print(error)
        assert state() == before
    """
    assert "onnx has already been imported" in python.plain(program)


def test_a_folder_named_onnx_is_not_taken_for_the_package(python):
    (python.folder / "onnx").mkdir()
    assert python.switched("import onnx.reference; print(onnx.__path__)", without=["onnx"]) == "[]"


@either_way
def test_spawned_workers_are_switched_too(python, without):
    program = """
        import multiprocessing
        import onnx

        def describe(node):
            return onnx.__version__, type(node) is onnx.NodeProto, onnx.helper.__name__

        if __name__ == "__main__":
            for method in ("spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*pool.apply_async(describe, [onnx.NodeProto()]).get(60))
    """
    assert python.switched(program, without=without).splitlines() == ["1.24.0 True fastonnx.helper"] * 2


def test_joblib_can_send_a_function_that_uses_onnx(python):
    pytest.importorskip("joblib")
    program = """
        import joblib
        import onnx

        def describe():
            return onnx.__version__, onnx.helper.__name__

        print(*joblib.Parallel(n_jobs=2)([joblib.delayed(describe)()])[0])
    """
    assert python.switched(program) == "1.24.0 fastonnx.helper"


@either_way
def test_pickles_of_onnx_load(python, without):
    model = onnx.parser.parse_model("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    values = [model, onnx.MapProto(name="m"), onnx.OperatorProto(), onnx.checker.ValidationError("no"), onnx.load]
    (python.folder / "values.pickle").write_bytes(pickle.dumps(values))
    program = """
        import pickle, fastonnx
        model, mapping, operator, error, load = pickle.load(open("values.pickle", "rb"))
        assert [type(value) for value in (model, operator)] == [fastonnx.ModelProto, fastonnx.OperatorProto]
        assert type(error) is fastonnx.checker.ValidationError and load is fastonnx.load
        assert pickle.loads(pickle.dumps(model)) == model
        print(model.graph.node[0].op_type, mapping.name)
    """
    assert python.switched(program, without=without) == "Relu m"


@either_way
def test_the_evaluator_and_the_backends_base_are_ours(python, without):
    program = """
        import numpy as np
        import onnx.reference.ops
        from onnx.backend.base import Backend
        from onnx.reference import ReferenceEvaluator
        from onnx.reference.ops._op_list import Shape
        model = onnx.parser.parse_model('''<ir_version: 10, opset_import: ["" : 21]>
            g (float[2] x) => (float[4] y) <float[2] w = {1, 2}> { y = Concat<axis = 0>(x, w) }''')
        Backend.prepare(model)
        x, size = np.float32([-2, 3]), onnx.reference.ops.load_op("", "Size")
        print(ReferenceEvaluator.__module__, Backend.__module__, Shape.eval(x), size.eval(x))
        print(ReferenceEvaluator(model).run(None, {"x": x})[0].tolist())
    """
    assert python.switched(program, without=without).splitlines() == [
        "fastonnx.reference.reference_evaluator fastonnx.backend.base [2] 2",
        "[-2.0, 3.0, 1.0, 2.0]",
    ]


def test_the_backend_test_suite_and_the_modules_of_operators_are_borrowed(python):
    program = """
        import numpy as np
        from onnx.backend import test
        from onnx.backend.test.case.node import cast
        from onnx.reference import op_run
        from onnx.reference.ops import op_neg
        import onnx
        codes = np.int8([[1, -2, -1]])
        print(onnx.numpy_helper._pack_4bitx2(codes).tolist(), onnx.numpy_helper._pack_2bitx4(codes).tolist())
        print(test.__name__, issubclass(op_neg.Neg, op_run.OpRun), op_neg.Neg.eval(np.float32([1])))
    """
    assert python.switched(program).splitlines() == ["[225, 15] [57]", "onnx.backend.test True [-1.]"]
