"""Every public name is a promise. After a deliberate change, run this file to rewrite public_surface.txt."""

from pathlib import Path

from support.surface import public_modules

LISTING = Path(__file__).with_name("public_surface.txt")


def public_names():
    return sorted(f"{module.__name__}.{name}" for module in public_modules() for name in module.__all__)


def test_the_public_names_are_those_listed():
    listed, found = set(LISTING.read_text().split()), set(public_names())
    assert {"added": found - listed, "removed": listed - found} == {"added": set(), "removed": set()}


def test_every_exported_name_exists():
    assert [name for module in public_modules() for name in module.__all__ if not hasattr(module, name)] == []


if __name__ == "__main__":
    LISTING.write_text("\n".join(public_names()) + "\n")
