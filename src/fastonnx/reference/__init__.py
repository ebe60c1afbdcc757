"""Runs models."""

__all__: list[str] = []
