import ast
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import fastonnx


def test_importing_the_package_loads_only_the_messages():
    program = "import sys, fastonnx; dir(fastonnx); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "ml_dtypes", "google.protobuf", "onnx"} & set(loaded)
    assert [name for name in loaded if name.startswith("fastonnx.") and not name.startswith("fastonnx._")] == []


def test_every_listed_name_resolves_and_no_other_does():
    assert set(fastonnx.__all__) <= set(dir(fastonnx))
    assert [name for name in dir(fastonnx) if not hasattr(fastonnx, name)] == []
    assert not hasattr(fastonnx, "mapping")


def test_the_stub_declares_every_lazy_name():
    stub = ast.parse(Path(fastonnx.__file__).with_suffix(".pyi").read_text())
    declared = {alias.asname for node in stub.body if isinstance(node, ast.ImportFrom) for alias in node.names}
    lazy = {*fastonnx._ONNX_MODULES, *fastonnx._OTHER_MODULES, *fastonnx._ONNX_FUNCTIONS, *fastonnx._OWN_FUNCTIONS}
    assert lazy <= declared


@pytest.mark.parametrize("name", ["compare", "compress", "diff"])
def test_a_package_can_stand_for_its_main_function(name):
    package = getattr(fastonnx, name)
    assert package is sys.modules[f"fastonnx.{name}"]
    assert inspect.signature(package) == inspect.signature(getattr(package, name))
    assert pickle.loads(pickle.dumps(package)) is package
    with pytest.raises(TypeError, match=rf"{name}\(\) missing"):
        package()


@pytest.mark.parametrize("use", ["fastonnx.NodeProto", "fastonnx.IR_VERSION", "fastonnx.__all__", "dir(fastonnx)"])
def test_the_messages_are_imported_at_their_first_use(use):
    is_imported = "'fastonnx._proto' in sys.modules"
    script = f"import sys, fastonnx; assert not {is_imported}; {use}; assert 'ModelProto' in vars(fastonnx)"
    subprocess.run([sys.executable, "-c", script], check=True)
