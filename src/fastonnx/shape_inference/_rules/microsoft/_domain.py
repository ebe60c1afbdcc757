"""Registers rules in the com.microsoft domain."""

from functools import partial

from fastonnx.shape_inference._rules import _registry

rule = partial(_registry.rule, domain="com.microsoft")
