"""Stands for the `cython` module where Cython is not installed.

A class takes `no_gc` and `freelist` from its .py, above `cclass`. Its subclasses in other modules take `no_gc` from
the .pxd, so a base class needs it in both.
"""

from collections.abc import Callable

compiled = False


def cclass(cls: type) -> type:
    return cls


no_gc = cclass


def freelist(size: int) -> Callable[[type], type]:
    return cclass
