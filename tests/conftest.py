import pytest
from hypothesis import HealthCheck, settings

from fastonnx.defs._registry import _registry

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def known_domains(monkeypatch):
    """A domain's range of opsets outlasts its schemas, so a test that registers one would affect later tests."""
    monkeypatch.setattr(_registry(), "ranges", dict(_registry().ranges))
