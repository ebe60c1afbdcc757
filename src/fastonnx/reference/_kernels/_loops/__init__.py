"""The loops over elements that numpy lacks or is slow at. They release the GIL, and trust their callers with bounds.

They work on C pointers, so only the compiled build calls them. Where `COMPILED` is false, kernels keep to numpy.
"""

from importlib.machinery import EXTENSION_SUFFIXES, PathFinder


def _is_compiled(module: str) -> bool:
    spec = PathFinder.find_spec(f"{__name__}.{module}", __path__)
    return spec is not None and str(spec.origin).endswith(tuple(EXTENSION_SUFFIXES))


COMPILED = all(map(_is_compiled, ("cells", "forests", "planes", "products", "tiles", "vectors")))
