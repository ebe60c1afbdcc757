"""Compiles the hot modules: each `.py` that has a `.pxd` of C types beside it.

Without a C compiler, or with FASTONNX_PURE=1, the same files are installed as plain Python.
"""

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
}
# GCC inlines memset as `rep stos`, which takes longer to start than a small object takes to clear.
C_FLAGS = ["-O2", "-g0", "-fno-builtin-memset"]
# Loops over floats are vectorised only if they need not set errno or raise the processor's flags. No result changes.
LOOP_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math"]


def compiled_modules():
    if os.environ.get("FASTONNX_PURE") == "1":
        return []
    extensions = [
        Extension(
            ".".join(types.relative_to("src").with_suffix("").parts),
            [types.with_suffix(".py").as_posix()],
            include_dirs=[types.parent.as_posix()],
            depends=[header.as_posix() for header in types.parent.glob("*.h")],
            extra_compile_args=[] if os.name == "nt" else LOOP_FLAGS if types.parent.name == "_loops" else C_FLAGS,
        )
        for types in sorted(Path("src").rglob("*.pxd"))
    ]
    modules = cythonize(
        extensions, build_dir="build/c", include_path=["src"], compiler_directives=DIRECTIVES, nthreads=os.cpu_count()
    )
    for module in modules:
        module.optional = True
    return modules


setup(ext_modules=compiled_modules(), options={"build_ext": {"parallel": os.cpu_count()}})
