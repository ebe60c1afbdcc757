"""Base classes for a runtime's backend, as in `onnx.backend.base`."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from fastonnx import checker
from fastonnx._proto import IR_VERSION, ModelProto, NodeProto

__all__ = ["Backend", "BackendRep", "Device", "DeviceType", "namedtupledict"]


class DeviceType:
    CPU = 0
    CUDA = 1


class Device:
    """Reads a name such as `CPU` or `CUDA:1`. Raises AttributeError for another type of device."""

    def __init__(self, device: str) -> None:
        kind, _, number = device.partition(":")
        self.type: int = getattr(DeviceType, kind)
        self.device_id = int(number or 0)


def namedtupledict(typename: str, field_names: Sequence[str], *args: Any, **kwargs: Any) -> type[tuple[Any, ...]]:
    """A named tuple that can also be indexed by its fields' names, which need not be identifiers."""
    positions = {name: position for position, name in enumerate(field_names)}
    make: Any = namedtuple
    cls = make(typename, field_names, *args, **{"rename": True, **kwargs})
    cls.__getitem__ = lambda self, key: tuple.__getitem__(self, positions[key] if isinstance(key, str) else key)
    return cls  # type: ignore[no-any-return]


class BackendRep:
    """A model that a backend has prepared for many runs."""

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The outputs. A backend overrides it."""
        return (None,)


class Backend:
    """A runtime. Here `prepare` and `run_node` only check what they are given, for a subclass to call first."""

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        return True

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return True

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep | None:
        checker.check_model(model)
        return None

    @classmethod
    def run_model(cls, model: ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
        prepared = cls.prepare(model, device, **kwargs)
        assert prepared is not None, f"{cls.__name__}.prepare must return a BackendRep"
        return prepared.run(inputs)

    @classmethod
    def run_node(
        cls, node: NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...] | None:
        """`outputs_info` has the dtype and shape of each output. The keyword `opset_version` chooses the opset."""
        context = checker.DEFAULT_CONTEXT
        if "opset_version" in kwargs:
            context = checker.C.CheckerContext()
            context.ir_version, context.opset_imports = IR_VERSION, {"": kwargs["opset_version"]}
        checker.check_node(node, context)
        return None
