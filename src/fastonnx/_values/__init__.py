"""Tensor values in and out of their storage. `numpy_helper`, `helper` and every tool that reads weights share it."""
