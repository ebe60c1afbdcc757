"""The evaluator as users meet it: values go in and come out by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from fastonnx._graph import bind_attributes, copy_of, quote, quote_all, resolve_attributes
from fastonnx._proto import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    find_messages,
)
from fastonnx._storage import location_of
from fastonnx._symbolic import UNTYPED, OptionalOf, Tensor, Type
from fastonnx.graph import Graph, Value, decoded, make_attribute
from fastonnx.model_container import ModelContainer
from fastonnx.reference._compat.overrides import ClassOverrides
from fastonnx.reference._compat.watching import AnnotationCheck, Log
from fastonnx.reference._engine.boundary import admitted
from fastonnx.reference._engine.executor import Executor
from fastonnx.reference._engine.observing import NodeRun, Observer
from fastonnx.reference._errors import EvaluationError, InputError
from fastonnx.reference._sources import Runnable, loaded, opened, opsets_for
from fastonnx.reference.op_run import OpRun
from fastonnx.reference.shape_annotation_checker import SymbolBindings

__all__ = ["ReferenceEvaluator"]


class ReferenceEvaluator:
    """Computes the outputs of a model. Threads may share one, and later changes to the model do not reach it.

    Args:
        proto: A model, its path or bytes, a `ModelContainer`, a graph, a function or a node. The weights of a file are
            mapped, so no other program may write into it meanwhile.
        opsets: The version of each domain: required for a graph, and the newest by default for a node.
        functions: What a graph, function or node may call.
        verbose: From 2 each node is printed, from 3 the range of each value, and from 4 its first elements.
        new_ops: Subclasses of `OpRun`, each named after the operator that it computes. They win over the kernels.
        check_shape_annotations: Whether to hold every value against the type that the model declares for it.
        optimized: If false, every node runs in every run, and by its plain kernel.

    Raises:
        NotImplementedError: nothing computes one of the operators.
        EvaluationError: a function is recursive.
    """

    def __init__(
        self,
        proto: Any,
        opsets: dict[str, int] | None = None,
        functions: list[ReferenceEvaluator | FunctionProto] | None = None,
        verbose: int = 0,
        new_ops: list[type[OpRun]] | None = None,
        check_shape_annotations: bool = False,
        optimized: bool = True,
    ) -> None:
        self._in_memory = dict(proto.large_initializers) if isinstance(proto, ModelContainer) else {}
        message = loaded(proto.model_proto if isinstance(proto, ModelContainer) else proto)
        if functions is not None and isinstance(message, ModelProto):
            raise ValueError("a model has its own functions, so `functions` must be None")
        self.proto_: Runnable = copy_of(message)
        self.verbose = verbose
        self._opsets = opsets_for(message, opsets)
        self._functions = [function for each in functions or () for function in _functions_of(each)]
        self._new_ops, self._checks_annotations, self._optimized = new_ops, check_shape_annotations, optimized
        self._unbound = self._prepare(self.proto_)
        self._bound: tuple[object, _Prepared] | None = None  # For the attributes of the latest run.

    def _prepare(self, message: Runnable) -> _Prepared:
        graph = opened(message, self._opsets, self._functions)
        overrides = ClassOverrides(self._new_ops, self.verbose, type(self)) if self._new_ops else None
        executor = Executor(graph.model, optimized=self._optimized, overrides=overrides, in_memory=self._in_memory)
        executor.check(graph)
        return _Prepared(graph, executor)

    def __getstate__(self) -> dict[str, Any]:
        """Plans are made again by whoever unpickles it."""
        return {**vars(self), "_unbound": None, "_bound": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._unbound = self._prepare(self.proto_)

    def __str__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.input_names)}) -> {', '.join(self.output_names)}"

    @property
    def input_names(self) -> list[str]:
        return self._names("input")

    @property
    def output_names(self) -> list[str]:
        return self._names("output")

    @property
    def input_types(self) -> list[TypeProto] | None:
        """None for a function or a node."""
        return None if self._graph is None else [info.type for info in self._graph.input]

    @property
    def output_types(self) -> list[TypeProto] | None:
        """None for a function or a node."""
        return None if self._graph is None else [info.type for info in self._graph.output]

    @property
    def opsets(self) -> dict[str, int]:
        return self._opsets

    @cached_property
    def has_linked_attribute(self) -> bool:
        """Whether a node takes an attribute from the function around it, so that `run` needs `attributes`."""
        message = self._graph or self.proto_
        return bool(find_messages(message, AttributeProto, having="ref_attr_name"))

    def get_result_types(self, name: str, exc: bool = True) -> Any:
        """The `TypeProto` that the graph declares for a value. Without one: RuntimeError if `exc`, else None."""
        graph = self._graph or GraphProto()
        found = next(
            (info.type for info in (*graph.input, *graph.output, *graph.value_info) if info.name == name), None
        )
        if found is None and exc:
            raise RuntimeError(f"no type is declared for {quote(name)}")
        return found

    def retrieve_external_data(self, initializer: TensorProto) -> Any:
        """The array of a tensor whose data is in a file, or in the `ModelContainer`."""
        from fastonnx.numpy_helper import to_array

        held = self._in_memory.get(location_of(initializer))
        return to_array(initializer) if held is None else held

    def run(
        self,
        output_names: Sequence[str] | None,
        feed_inputs: Mapping[str, Any],
        attributes: dict[str, Any] | None = None,
        intermediate: bool = False,
        check_shape_annotations: bool | None = None,
        _bindings: SymbolBindings | None = None,
        *,
        observer: Observer | None = None,
    ) -> Any:
        """The values named, or by default the outputs, in a list. Only the nodes that they need are run.

        The inputs are never changed, and the results share no memory with them, with each other or with later results.

        Args:
            output_names: Of any values of the graph, inner ones too.
            feed_inputs: By name: arrays, lists for sequences, dicts for maps, None for empty optionals. An initializer
                may be given another value.
            attributes: Of the function that is run.
            intermediate: Return a dictionary of all the graph's values instead.
            check_shape_annotations: Overrides the evaluator's setting for this run.
            observer: Called with a `NodeRun` after each node, inside subgraphs and functions too.

        Raises:
            InputError: an input is missing or unknown, or is not of its declared element type, rank or fixed sizes.
            EvaluationError: a node cannot run. It names the node and the shapes of its inputs.
            ShapeAnnotationError: a value is not as declared, if that is checked.
        """
        prepared = self._with_attributes(attributes) if self.has_linked_attribute else self._unbound
        given = prepared.given(feed_inputs)
        wanted = prepared.all_values(given) if intermediate else prepared.wanted(output_names)
        observers = [] if observer is None else [observer]
        if self.verbose > 1:
            observers.append(Log(self.verbose, given))
        if self._checks_annotations if check_shape_annotations is None else check_shape_annotations:
            observers.append(AnnotationCheck(_bindings or SymbolBindings(), given))
        results = prepared.executor.run_admitted(wanted, given, _in_turn(observers) if observers else None)
        if not intermediate:
            return results
        return {"": None} | {value.name: result for value, result in zip(wanted, results, strict=True)}

    def _with_attributes(self, values: Mapping[str, Any] | None) -> _Prepared:
        call = NodeProto(attribute=[make_attribute(*pair) for pair in (values or {}).items() if pair[1] is not None])
        key, latest = call.SerializeToString(), self._bound
        if latest is None or latest[0] != key:
            message = copy_of(self.proto_)
            function = message if isinstance(message, FunctionProto) else FunctionProto()
            resolve_attributes(
                message.graph if isinstance(message, ModelProto) else message, bind_attributes(function, call)
            )
            latest = self._bound = key, self._prepare(message)
        return latest[1]

    @property
    def _graph(self) -> GraphProto | None:
        message = self.proto_
        return (
            message.graph if isinstance(message, ModelProto) else message if isinstance(message, GraphProto) else None
        )

    def _names(self, field: str) -> list[str]:
        entries = getattr(self._graph or self.proto_, field)
        return [decoded(each if self._graph is None else each.name) for each in entries]


OpRun._evaluator_class = ReferenceEvaluator


def _functions_of(source: ReferenceEvaluator | FunctionProto) -> list[FunctionProto]:
    if isinstance(source, FunctionProto):
        return [source]
    if not isinstance(source, ReferenceEvaluator) or not isinstance(source.proto_, FunctionProto):
        raise TypeError(f"each of `functions` must be a function or its evaluator, not {type(source).__name__}")
    return [*source._functions, source.proto_]


def _in_turn(observers: Iterable[Observer]) -> Observer:
    def observe(run: NodeRun) -> None:
        for observer in observers:
            observer(run)

    return observe


class _Prepared:
    """A graph with its executor, and what a run may be given."""

    def __init__(self, graph: Graph, executor: Executor) -> None:
        self.graph, self.executor = graph, executor
        self._outputs = graph.outputs
        self._inputs = {value.name: (value, value.declared_type) for value in graph.inputs}
        optional = [value for value, declared in self._inputs.values() if isinstance(declared, OptionalOf)]
        self._omitted = {value: None for value in optional if not value.is_initializer}

    def given(self, feeds: Mapping[str, Any]) -> dict[Value, Any]:
        if not isinstance(feeds, Mapping):
            raise TypeError(f"the inputs must be a dictionary by name, not {type(feeds).__name__}")
        given: dict[Value, Any] = dict(self._omitted)
        for name, fed in feeds.items():
            if name != "":
                value, declared = self._inputs.get(name) or self._other_input(name)
                given[value] = admitted(fed, declared, value.name)
        return given

    def _other_input(self, name: str) -> tuple[Value, Type]:
        """An initializer, or what a graph that was a subgraph reads from outside."""
        value = self.graph.find(name)
        if value is None or (value.is_defined and not value.is_initializer):
            known = f"its inputs are {quote_all(list(self._inputs))}" if self._inputs else "it has no inputs"
            raise InputError(f"the model has no input {quote(str(name))}: {known}")
        return value, Tensor(value.stored.data_type) if isinstance(value.stored, TensorProto) else UNTYPED

    def wanted(self, names: Sequence[str] | None) -> list[Value]:
        if names is None:
            return self._outputs
        if isinstance(names, str):
            raise TypeError(f"the outputs must be named in a list, as in [{quote(names)}]")
        try:
            return list(map(self.graph.value, names))
        except KeyError as error:
            raise EvaluationError(error.args[0]) from None

    def all_values(self, given: Mapping[Value, Any]) -> list[Value]:
        return [value for value in self.graph.values if value in given or value.producer or value.is_initializer]
