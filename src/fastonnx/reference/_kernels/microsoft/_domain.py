"""Registers kernels in the com.microsoft domain."""

from functools import partial

from fastonnx.reference._kernels import _registry

kernel = partial(_registry.kernel, domain="com.microsoft")
specialization = partial(_registry.specialization, domain="com.microsoft")
