"""Compiles the hot modules: each `.py` that has a `.pxd` of C types beside it.

Without a C compiler, or with FASTONNX_PURE=1, the same files are installed as plain Python.
"""

import gc
import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

DIRECTIVES = {
    "language_level": 3,
    # C types come from the .pxd alone, so an annotation means the same compiled and plain.
    "annotation_typing": False,
    "nonecheck": True,
    "auto_pickle": False,
    # Built-in functions with a text signature, instead of a copy of Cython's own function type in each module.
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "clinic",
}
# Most modules spend their time in calls to Python, which more optimisation only takes twice as long to compile.
CALL_FLAGS = ["-O1", "-g0"]
# GCC inlines memset as `rep stos`, which takes longer to start than a small object takes to clear.
# Cython's error handling makes even a short function look too long to inline.
BYTE_FLAGS = ["-O2", "-g0", "-fno-builtin-memset", "-finline-limit=400"]
BYTE_MODULES = {
    *("_wire/primitives", "_wire/reader", "_wire/writer", "_proto/_state", "_proto/_records"),
    *("_proto/_message", "_proto/_repeated"),
    *("_text/decimals", "_text/numbers", "_text/scanner"),
}
# Loops over floats are vectorised only if they need not set errno or raise the processor's flags. No result changes.
LOOP_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]


def flags(types):
    if os.name == "nt":
        return []
    if types.parent.name == "_loops":
        return LOOP_FLAGS
    return BYTE_FLAGS if f"{types.parent.name}/{types.stem}" in BYTE_MODULES else CALL_FLAGS


def compiled_modules():
    if os.environ.get("FASTONNX_PURE") == "1":
        return []
    extensions = [
        Extension(
            ".".join(types.relative_to("src").with_suffix("").parts),
            [types.with_suffix(".py").as_posix()],
            include_dirs=[types.parent.as_posix()],
            depends=[header.as_posix() for header in types.parent.glob("*.h")],
            extra_compile_args=flags(types),
        )
        for types in sorted(Path("src").rglob("*.pxd"))
    ]
    gc.set_threshold(200_000)  # Cython's trees are large and long-lived.
    modules = cythonize(
        extensions, build_dir="build/c", include_path=["src"], compiler_directives=DIRECTIVES, nthreads=os.cpu_count()
    )
    for module in modules:
        module.optional = True
    return modules


if __name__ == "__main__":  # Cython's worker processes import this file, where they are not forked.
    setup(ext_modules=compiled_modules(), options={"build_ext": {"parallel": os.cpu_count()}})
