"""Exports of a package whose modules are imported only when they are first used."""

import sys
from collections.abc import Callable


def lazy_exports(package: str, **names_by_module: str) -> Callable[[str], object]:
    """A `__getattr__` for `package`. Each keyword is one of its modules, with the names that it gives.

    The package imports the same names under `TYPE_CHECKING`. A test holds the two lists together.
    """
    homes = {name: f"{package}.{module}" for module, names in names_by_module.items() for name in names.split()}

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        __import__(homes[name])
        value = getattr(sys.modules[homes[name]], name)
        setattr(sys.modules[package], name, value)
        return value

    return get
