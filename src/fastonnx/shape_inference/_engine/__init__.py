"""Walks a model and applies the rules to its nodes."""
