"""Run an unchanged program with fastonnx in the place of onnx."""

import argparse
import builtins
import importlib.util
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from fastonnx.as_onnx import install_as_onnx


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m fastonnx.as_onnx", usage="%(prog)s (SCRIPT | -m MODULE) [ARGUMENT ...]", description=__doc__
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="the script or module, and its own arguments")
    options = parser.parse_args()
    if not options.command:
        parser.error("name a script, or a module after -m")
    sys.argv[:] = options.command
    program = options.command[0]
    if not options.is_module and not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    install_as_onnx()
    if options.is_module:
        if not _module_exists(program):
            parser.error(f"no module named {program!r}")
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif not os.path.exists(program):
        parser.error(f"cannot open {program!r}: no such file")
    elif pkgutil.get_importer(program):  # a folder or a zip file with a __main__.py
        runpy.run_path(os.path.abspath(program), run_name="__main__")
    else:
        _run_script(os.path.abspath(program))


def _module_exists(name: str) -> bool:
    """Like `python -m`, this imports the packages above the module, whose own failures must show."""
    try:
        return all(name.split(".")) and importlib.util.find_spec(name) is not None
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return False
        raise


def _run_script(path: str) -> None:
    """`runpy` would make `__file__` and `argv[0]` alike, and take `__main__` away before threads and `atexit` end."""
    loader = SourceFileLoader("__main__", path)
    script = sys.modules["__main__"] = ModuleType("__main__")
    vars(script).update(__file__=path, __loader__=loader, __builtins__=builtins)
    exec(loader.source_to_code(loader.get_data(path), path), vars(script))


if __name__ == "__main__":
    main()
