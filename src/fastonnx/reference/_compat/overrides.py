"""`new_ops`: a user's classes in the place of kernels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from fastonnx._graph import canonical_domain
from fastonnx.graph import Node, Operator
from fastonnx.reference._engine.operators import Method
from fastonnx.reference._kernels._registry import Compute
from fastonnx.reference.op_run import OpRun, OpRunExpand


class ClassOverrides:
    def __init__(self, classes: Iterable[type[OpRun]], verbose: int, evaluator_class: type) -> None:
        self._classes: dict[tuple[str, str], type[OpRun]] = {}
        for cls in classes:
            if not (isinstance(cls, type) and issubclass(cls, OpRun)):
                raise TypeError(f"each of `new_ops` must be a subclass of OpRun, not {cls!r}")
            self._classes.setdefault((canonical_domain(cls.op_domain), cls.__name__), cls)
        self._verbose, self._evaluator_class = verbose, evaluator_class
        self._instances: dict[Node, OpRun] = {}

    def method(self, operator: Operator) -> Method | None:
        cls = self._classes.get((operator.domain, operator.op_type))
        return None if cls is None else Method.SCHEMA_BODY if issubclass(cls, OpRunExpand) else Method.OVERRIDE

    def compute(self, node: Node) -> Compute:
        if node not in self._instances:
            parameters = {
                "log": lambda pattern, *arguments: print(pattern % arguments) if self._verbose > 10 else None,
                "opsets": node.graph.opsets,
                "verbose": self._verbose,
                "new_ops": self._classes,
                "existing_functions": {key[:2]: each.message for key, each in node.graph.model.functions.items()},
                "evaluator_cls": self._evaluator_class,
            }
            self._instances[node] = self._classes[node.domain, node.op_type](node.to_proto(), parameters)
        instance, count = self._instances[node], len(node.inputs)
        names = [value.name if value else "" for value in node.inputs]
        names += [value.name for value in node.reads if value not in node.inputs]

        def compute(*values: Any) -> Any:
            context = {"context": dict(zip(names, values, strict=True))} if instance.need_context() else {}
            return tuple(instance.run(*values[:count], **context))

        return compute
