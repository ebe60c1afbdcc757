import pytest

from fastonnx import defs
from fastonnx.defs import _registry


@pytest.fixture
def register():
    """`register_schema`. Whatever the test does to the registry is undone afterwards."""
    registry = _registry._registry()
    ranges = dict(registry.ranges)
    operators = {key: entry if isinstance(entry, str) else dict(entry) for key, entry in registry.operators.items()}
    yield defs.register_schema
    registry.ranges, registry.operators = ranges, operators
    type(registry).changes += 1
