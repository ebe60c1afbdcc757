"""Running a model a part at a time, to see the values inside it without holding them all."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from fastonnx._element_types import ELEMENT_TYPES, element_type_of
from fastonnx._graph import Cutter, copy_of, output_names, topological_order
from fastonnx._graph.boundary import tensor_info
from fastonnx._graph.opsets import FIRST_IR_WITH_DEFAULTS
from fastonnx._proto import ModelProto, ValueInfoProto
from fastonnx._symbolic import OptionalOf, Tensor
from fastonnx.compare._runner import Subject
from fastonnx.compare._runtimes import Runtime
from fastonnx.compare._sizing import infer_with


class Stepper:
    """Each node that depends on the inputs runs once. What comes from weights alone is made again when needed."""

    def __init__(self, subject: Subject, feeds: Mapping[str, Any], runtime: Runtime) -> None:
        model, self._label, self._runtime = subject.model, subject.label, runtime
        self._feeds = feeds
        self.nodes = model.graph.node
        self.shapes = infer_with(model, {name: v.shape for name, v in feeds.items() if isinstance(v, np.ndarray)})
        self._cutter = Cutter(model.graph)
        self.dependencies = self._cutter.dependencies
        self.computed: dict[str, int] = {}
        """The outputs and what depends on the inputs, in an order in which they can be made, with their nodes."""
        outputs = set(output_names(model.graph))
        for position in topological_order(model.graph):
            reads, writes = self.dependencies.flow[position]
            if any(name in self.computed or name in feeds for name in reads) or not outputs.isdisjoint(writes):
                self.computed |= dict.fromkeys(filter(None, writes), position)
        self._shell = ModelProto(
            ir_version=max(model.ir_version, FIRST_IR_WITH_DEFAULTS),
            opset_import=model.opset_import,
            functions=model.functions,
        )
        self._held = dict(feeds)
        self._waiting: Counter[str] = Counter()

    def varies(self, name: str) -> bool:
        return name in self.computed or name in self._feeds

    def expect(self, names: Collection[str]) -> None:
        """Start again. `names` are the values that `take` will be asked for: others go after their last use."""
        self._held, self._waiting = dict(self._feeds), Counter(names)
        for position in self.dependencies.slice(names).positions:
            self._waiting.update(self.dependencies.flow[position][0])

    def take(self, names: Sequence[str]) -> list[Any]:
        """These values, computed from what earlier calls left."""
        if missing := [name for name in names if name not in self._held]:
            self._advance(missing)
        values = [self._held[name] for name in names]
        self._waiting.subtract(names)
        self._held = {name: value for name, value in self._held.items() if self._waiting[name] > 0}
        return values

    def _advance(self, targets: list[str]) -> None:
        needed = self.dependencies.slice(targets, self._held)
        made = []
        for position in needed.positions:
            reads, writes = self.dependencies.flow[position]
            self._waiting.subtract(reads)
            made += [name for name in writes if name in self.computed]
        feeds = {name: self._held[name] for name in needed.sources if name in self._held}
        part = copy_of(self._shell)
        inputs = [self._declare(name, value) for name, value in feeds.items()]
        outputs = [self._declare(name) for name in made if self._waiting[name] > 0]
        part.graph.CopyFrom(self._cutter.part(inputs, outputs))
        with self._runtime.open(Subject(part, f"a part of {self._label}")) as session:
            self._held |= session.run(feeds)

    def _declare(self, name: str, value: Any = None) -> ValueInfoProto:
        """A value has its real type. Otherwise the runtime infers it, unless it is one that sessions must convert."""
        inferred = self.shapes.get(name)
        element = ELEMENT_TYPES.get(inferred.elem_type) if isinstance(inferred, Tensor) else None
        exotic = element if element is not None and element.needs_ml_dtypes else None
        if isinstance(value, np.ndarray) and not isinstance(inferred, OptionalOf):
            return tensor_info(name, (exotic or element_type_of(value.dtype)).number, value.shape)
        info = tensor_info(name, 0, ())
        info.ClearField("type")
        if inferred is not None and (exotic or name in self._held):
            info.type.CopyFrom(self.shapes.type_proto(name))
        return info
