"""The module that a node belongs to, as its exporter recorded it."""

from __future__ import annotations

import re
from functools import lru_cache

from fastonnx.graph import Node

_NO_DYNAMO_MODULE = "_empty_nn_module_stack_from_metadata_hook"  # The scope of nodes that the exporter adds itself.


def module_of(node: Node) -> tuple[str, ...]:
    """The path before the last slash of a name such as `/encoder/layer.0/attention/MatMul`, or else dynamo's."""
    path = node.name.rpartition("/")[0]
    return (path and _parts(path)) or _dynamo_path(node.metadata.get("pkg.torch.onnx.name_scopes", ""))


def shared_module(a: tuple[str, ...], b: tuple[str, ...]) -> tuple[str, ...]:
    """The innermost one that holds both."""
    return next((a[:depth] for depth, name in enumerate(a) if b[depth : depth + 1] != (name,)), a)


@lru_cache(maxsize=64)  # The nodes of a module stand together.
def _parts(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.split("/")))


@lru_cache(maxsize=64)
def _dynamo_path(scopes: str) -> tuple[str, ...]:
    """PyTorch's dynamo exporter records a list such as `['', 'net', 'net.layers.0', 'linear']`."""
    innermost = re.findall(r"'([^']*)'", scopes)[-2:-1]
    return tuple(filter(None, re.split(r"\.(?!\d)", "".join(innermost).removeprefix(_NO_DYNAMO_MODULE))))
