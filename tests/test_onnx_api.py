"""Our names and signatures against onnx's, module by module. docs/differences.md lists the exceptions."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import onnx
import pytest

import fastonnx

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

# The backend test suite, and the scripts with which onnx builds, documents and tests itself.
MISSING_MODULES = {"backend.sample", "backend.test", "bin", "frontend", "fuzz", "gen_proto"}
MISSING_MODULES |= {"defs.gen_doc", "defs.gen_shape_inference_information"}


def onnx_modules(package=onnx):
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        name = f"{package.__name__}.{found.name}"
        if not found.name.startswith("_") and name.removeprefix("onnx.") not in MISSING_MODULES:
            yield name
            if found.ispkg and name != "onnx.reference.ops":  # `load_op` stands for its module for each operator.
                yield from onnx_modules(importlib.import_module(name))


EXTENSION = [f"onnx.onnx_cpp2py_export.{name}" for name in dir(onnx.onnx_cpp2py_export) if name[0].islower()]
MODULES = sorted({"onnx", "onnx._mapping", *onnx_modules(), *EXTENSION})


# What is a property of one of onnx's compiled classes may be a plain attribute of ours.
SCHEMA = fastonnx.defs.get_schema("Gemm")
INSTANCES = {
    type(instance): instance
    for instance in (
        SCHEMA,
        SCHEMA.inputs[0],
        SCHEMA.attributes["alpha"],
        SCHEMA.type_constraints[0],
        fastonnx.checker.DEFAULT_CONTEXT,
    )
}


def public_names(module):
    """What the module defines or exports, leaving out what it only imports for its own use."""
    for name, value in vars(module).items():
        if name in getattr(module, "__all__", ()):
            yield name
        elif name.startswith("_") or name in ("annotations", "TYPE_CHECKING") or inspect.ismodule(value):
            continue
        elif not callable(value):
            yield from [] if name == "IR_VERSION" and "_pb" not in module.__name__ else [name]
        elif value.__module__ == module.__name__ or (module is onnx and value.__module__.startswith("onnx")):
            yield name


def parameters(function):
    """None for compiled functions, which have no signature."""
    if not inspect.isfunction(function):
        return None
    return [(p.name, p.kind, p.default) for p in inspect.signature(inspect.unwrap(function)).parameters.values()]


def differences(label, theirs, ours):
    if (expected := parameters(theirs)) is not None:
        found = [(p.name, p.kind, p.default) for p in inspect.signature(ours).parameters.values()]
        for position, parameter in enumerate(expected):
            if position >= len(found) or not same_parameter(parameter, found[position]):
                yield f"{label}: {expected} against {found}"
                break
        else:
            yield from (f"{label}: requires {p[0]}" for p in found[len(expected) :] if p[2] is inspect.Parameter.empty)
    elif inspect.isclass(theirs) and not issubclass(theirs, BaseException):
        for name in vars(theirs):
            if name.startswith("_") and name != "__init__":
                continue
            if hasattr(ours, name) or hasattr(INSTANCES.get(ours), name):
                yield from differences(f"{label}.{name}", getattr(theirs, name), getattr(ours, name, None))
            else:
                yield f"{label}.{name} is missing"


def same_parameter(theirs, ours):
    """A default that is an object of the library, such as a checker context, matches one of the same class name."""
    is_object = type(theirs[2]).__module__.startswith("onnx")
    same_default = type(theirs[2]).__name__ == type(ours[2]).__name__ if is_object else theirs[2] == ours[2]
    return theirs[:2] == ours[:2] and same_default


@pytest.mark.parametrize("name", MODULES)
def test_a_module_has_onnxs_names_and_signatures(name):
    theirs, ours = importlib.import_module(name), importlib.import_module(f"fast{name}")
    names = set(public_names(theirs)) - MISSING_MODULES
    problems = [f"{member} is missing" for member in names if not hasattr(ours, member)]
    for member in names & set(dir(ours)):
        problems += differences(member, getattr(theirs, member), getattr(ours, member))
    assert problems == []


def test_the_package_exports_all_that_onnx_does():
    assert set(onnx.__all__) - set(fastonnx.__all__) == {"gen_proto"}


def test_the_exceptions_are_real_and_documented():
    page = (Path(__file__).parents[1] / "docs" / "differences.md").read_text()
    for name in MISSING_MODULES:
        assert importlib.util.find_spec(f"onnx.{name}")
        assert not importlib.util.find_spec(f"fastonnx.{name}")
        assert re.search(rf"`(onnx\.)?{name}`", page)
