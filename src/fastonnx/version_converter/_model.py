"""Converts every graph and function of a model."""

from __future__ import annotations

import operator
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from fastonnx._graph import (
    FIRST_IR_WITH_DEFAULTS,
    FIRST_IR_WITH_OPSETS,
    Body,
    FunctionKey,
    FunctionTable,
    GraphError,
    NameSource,
    all_names,
    attribute_graphs,
    canonical_domain,
    copy_of,
    deeper,
    describe_function,
    describe_node,
    expect,
    function_key,
    initializer_names,
    input_names,
    keep_only,
    opset_version,
    root_bodies,
    set_opset_version,
    subgraphs_by_position,
    walk_bodies,
)
from fastonnx._proto import FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TensorProto
from fastonnx.defs import onnx_opset_version
from fastonnx.graph import Model, decoded, erase_unused, replace_node
from fastonnx.helper import find_min_ir_version_for
from fastonnx.shape_inference import with_input_names
from fastonnx.version_converter._errors import ConvertError, Refusal
from fastonnx.version_converter._facts import Entry, Facts, Place
from fastonnx.version_converter._planner import NODE_ROW, Planner
from fastonnx.version_converter._signatures import ANY_CONSTANT_SINCE
from fastonnx.version_converter._specialize import references, specialized
from fastonnx.version_converter._splicing import Splicer

_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)


def convert_version(model: ModelProto, target_version: int) -> ModelProto:
    """A copy of the model, sharing its weights, that gives the same results in another opset of the default domain.

    Subgraphs and local functions are converted too. Names, metadata and other domains stay as they are, and an upgrade
    raises the IR version to the lowest that has the opset.

    Raises:
        ConvertError: a node cannot be expressed in that opset, or there is no such opset. It is a RuntimeError.
    """
    expect(model, "model", ModelProto)
    try:
        target = operator.index(target_version)
    except TypeError:
        raise TypeError(f"target_version must be an int, not {type(target_version).__name__}") from None
    _check_known(target, "cannot convert to")
    try:
        while (conversion := _Conversion(model, target)).run():
            model = specialized(model, conversion.values_needed)
    except GraphError as error:
        raise ConvertError(f"cannot convert the model to opset {target}: {error}") from None
    return conversion.result


def _check_known(opset: int, subject: str) -> None:
    if not 1 <= opset <= onnx_opset_version():
        raise ConvertError(f"{subject} opset {opset}: the known opsets are 1 to {onnx_opset_version()}")


class _Root(NamedTuple):
    """A body that no node holds, and what is the same for all the graphs in it."""

    body: Body
    planner: Planner | None
    """None if the default domain is not imported."""
    always_bound: frozenset[str]
    is_called: bool


class _Call(NamedTuple):
    entry: Entry
    bound: frozenset[str]
    """The attributes to which it is sure to give a value."""


class _Conversion:
    def __init__(self, model: ModelProto, target: int) -> None:
        self.result = copy_of(model)
        self.values_needed: dict[FunctionKey, set[str]] = defaultdict(set)
        self._model, self._target = model, target
        self._source = 1 if 0 < model.ir_version < FIRST_IR_WITH_OPSETS else opset_version(model)
        self._facts = Facts(model)
        self._functions = FunctionTable(self.result.functions)
        self._calls: dict[FunctionKey, list[_Call]] = defaultdict(list)
        self._planners: dict[tuple[int, frozenset[str]], Planner] = {}
        self._released: set[str] = set()
        self._has_grown = False

    def run(self) -> bool:
        """Returns whether it must be done again, with `values_needed` written into the functions."""
        result = self.result
        for graph in root_bodies(result):
            if isinstance(graph, GraphProto):
                place = self._facts.main if graph is result.graph else self._facts.place(())
                self._convert(graph, place, self._root(graph, self._source, frozenset(), False), (), 0)
        overridden = [each for each in result.functions if self._functions[function_key(each)] is not each]
        for function in [*overridden, *reversed(self._functions.call_order())]:
            self._convert_function(function)
        if self.values_needed:
            return True
        stores = self._target < ANY_CONSTANT_SINCE and ((self._source or 0) >= ANY_CONSTANT_SINCE or self._has_grown)
        if stores or self._released:
            self.result = self._tidied(stores)
        self._set_versions()
        return False

    @cached_property
    def _names(self) -> NameSource:
        return NameSource(name for root in root_bodies(self._model) for name in all_names(root))

    def _fresh_name(self, hint: str) -> str:
        return self._names.fresh(hint)

    def _root(self, body: Body, source: int | None, always_bound: frozenset[str], is_called: bool) -> _Root:
        if source is None:
            return _Root(body, None, always_bound, is_called)
        _check_known(source, "cannot convert from")
        if (source, always_bound) not in self._planners:
            planner = Planner(source, self._target, always_bound, self._facts, self._fresh_name)
            self._planners[source, always_bound] = planner
        return _Root(body, self._planners[source, always_bound], always_bound, is_called)

    def _convert_function(self, function: FunctionProto) -> None:
        calls = self._calls[function_key(function)]
        bound = frozenset(function.attribute).intersection(*[call.bound for call in calls])
        bound |= {default.name for default in function.attribute_proto}
        source = opset_version(function)
        root = self._root(function, self._source if source is None else source, bound, bool(calls))
        place = self._facts.place([call.entry for call in calls] or self._facts.imagined_calls(function))
        self._convert(function, place, root, (), 0)
        for default in function.attribute_proto:
            for graph in attribute_graphs(default):
                self._convert(graph, self._facts.place(()), root, (), 1)
        if source is not None:
            set_opset_version(function, "", self._target)

    def _convert(self, body: Body, place: Place, root: _Root, around: tuple[NodeProto, ...], depth: int) -> None:
        for position in subgraphs_by_position(body):
            holder = body.node[position]
            for attribute in holder.attribute:
                for graph in attribute_graphs(attribute):
                    inner = self._facts.place([(place, position, attribute.name)])
                    self._convert(graph, inner, root, (holder, *around), deeper(depth))
        for position, key in self._functions.calls_by_position(body).items():
            given = [each for each in body.node[position].attribute if each.ref_attr_name in {"", *root.always_bound}]
            self._calls[key].append(_Call((place, position, ""), frozenset(each.name for each in given)))

        splicer = Splicer(body, self._fresh_name)
        planner = root.planner
        for position, row in enumerate(NODE_ROW.rows(body, "node")):
            if row[1] and canonical_domain(row[1]):
                continue
            try:
                if planner is None:
                    raise Refusal("the default domain is not imported, so its opset is unknown")
                route = planner.route(row[0])
                if route == "check types":
                    planner.check_types(place, row)
                elif route == "rewrite" and (recipe := planner.recipe(place, body, position, row)):
                    splicer.apply(recipe, position, row[2], row[3])
            except Refusal as refusal:
                self._refuse(root, (body.node[position], *around), with_input_names(str(refusal), row[2]))
        self._has_grown |= splicer.finish()
        self._released |= splicer.released

    def _refuse(self, root: _Root, nodes: tuple[NodeProto, ...], reason: str) -> None:
        """In a function, the values that its calls give to its attributes may yet settle the matter."""
        if isinstance(root.body, FunctionProto) and root.is_called:
            needed = self.values_needed.get(function_key(root.body), set())
            if found := references(nodes[0]) or needed or references(root.body):
                self.values_needed[function_key(root.body)] |= found
                return
        if not self.values_needed:
            raise self._error(root.body, nodes, reason) from None

    def _error(self, root: Body, nodes: tuple[NodeProto, ...], reason: str) -> ConvertError:
        where = [*map(describe_node, nodes), *([describe_function(root)] if isinstance(root, FunctionProto) else [])]
        return ConvertError(f"cannot convert {' in '.join(where)} to opset {self._target}: {reason}")

    def _set_versions(self) -> None:
        result, source, target = self.result, self._source or 0, self._target
        set_opset_version(result, "", target)
        needed = find_min_ir_version_for([OperatorSetIdProto(version=target)], True) if source < target else 0
        result.ir_version = max(result.ir_version, needed, FIRST_IR_WITH_OPSETS)
        if self._model.ir_version < FIRST_IR_WITH_DEFAULTS <= result.ir_version:
            # A subgraph's initializers had to be among its inputs, and now must not be.
            for graph in list(walk_bodies(result.graph))[1:]:
                stored = set(initializer_names(graph))
                keep_only(graph.input, [index for index, name in enumerate(input_names(graph)) if name not in stored])

    def _tidied(self, stores_constants: bool) -> ModelProto:
        """Without what only the old nodes needed. Constant makes only floats before opset 9."""
        model, released = Model(self.result), set(map(decoded, self._released))
        erase_unused([value for graph in model.graphs() for value in graph.values if value.name in released])
        for node in model.all_nodes() if stores_constants else ():
            tensor = node.output.tensor if node.op == "Constant" else None
            if tensor is None or tensor.data_type in _FLOATS:
                continue
            if node.graph.root.is_function:
                reason = f"Constant makes only floats before opset {ANY_CONSTANT_SINCE}"
                raise self._error(node.graph.root.message, (node.to_proto(),), reason)
            name, is_returned = node.output.name, node.output.is_output
            stored = node.graph.add_initializer(tensor, name)
            replace_node(node, stored, equal=True)
            if not is_returned:
                stored.name = name
            model.ir_version = max(model.ir_version, FIRST_IR_WITH_DEFAULTS)
        return model.to_proto()
