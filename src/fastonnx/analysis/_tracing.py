"""Walks a model as a run would, and lists its steps with their costs."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fastonnx._graph import (
    Body,
    FunctionKey,
    FunctionTable,
    GraphError,
    canonical_domain,
    function_key,
    input_names,
    node_reads,
    output_names,
    quote,
    subgraphs_by_position,
    walk_bodies,
)
from fastonnx._limits import MAX_MODULE_DEPTH, MAX_NESTING, MAX_PROFILED_CALL_NODES
from fastonnx._proto import ModelProto, NodeProto, Projection
from fastonnx._symbolic import UNTYPED, Type
from fastonnx.analysis._costs import Cost
from fastonnx.analysis._figures import Amount, count_of, largest, total
from fastonnx.analysis._nodes import KNOWN_DOMAINS, as_text, module_in_metadata, module_in_name
from fastonnx.analysis._ownership import Ownership
from fastonnx.analysis._pricing import Pricer, Sized
from fastonnx.analysis._steps import NodeCost, Step, Value
from fastonnx.analysis._trips import Trips
from fastonnx.shape_inference import Shapes

_NODE = Projection(NodeProto, "name", "domain", "op_type", "overload", "input", "output", "attribute", "metadata_props")
_CONTROL_FLOW = ("If", "Loop", "Scan", "SequenceMap")
_FREE = Cost()


@dataclass(slots=True)
class _Frame:
    """One visit to a graph or a function."""

    shapes: Shapes
    stored: Body | None
    """The model's own body, where `shapes.body` is a copy that is bound to a call."""
    values: ChainMap[str, Value]
    costs: list[Cost]
    graph: object = field(default_factory=object)
    runs: Amount = 1
    prefix: str = ""
    module: tuple[str, ...] = ()
    in_function: bool = False
    path: tuple[int | str, ...] = ()


class _Node(NamedTuple):
    """The node being visited."""

    position: int
    name: str
    key: FunctionKey
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: bytes | None
    module: tuple[str, ...]


class Trace:
    """The steps of a model and its values, at the given sizes."""

    def __init__(self, model: ModelProto, shapes: Shapes, dims: Mapping[str, int]) -> None:
        self.steps: list[Step] = []
        self.activations: list[Value] = []
        self.trips = Trips(dims)
        self._pricer = Pricer(dims)
        self._ownership = Ownership(model)
        self._functions = FunctionTable(model.functions)
        self._calls_refused = _why_calls_are_refused(model, self._functions)
        self._undefined: set[str] = set()

        frame = _Frame(shapes, model.graph, ChainMap(), [])
        self._enter_graph(frame)
        self.inputs = list(self.activations)
        self.input_symbols = set(self._pricer.symbols)
        self._leave_graph(frame)
        self.totals = _summed(frame.costs)
        self.unread_parameters, self.unread_bytes = self._ownership.settle()

    @property
    def dimensions(self) -> dict[str, str]:
        """Every symbol, bound or not, with where it comes from."""
        origins = {
            name: f"a size of {'input' if name in self.input_symbols else 'the computed value'} {quote(value)}"
            for name, value in self._pricer.symbols.items()
        }
        return origins | self.trips.symbols

    def _enter_graph(self, frame: _Frame) -> None:
        self._add_weights(frame)
        for name in input_names(frame.shapes.body):
            if name not in frame.values.maps[0]:
                self._define(frame, name, self._sized(frame, name), is_fixed=False)

    def _leave_graph(self, frame: _Frame) -> None:
        self._walk(frame)
        for name in output_names(frame.shapes.body):
            value = self._value(frame, name)
            value.escapes, value.dies = True, max(value.dies, len(self.steps) - 1)

    def _add_weights(self, frame: _Frame) -> None:
        for weight in self._ownership.stored_in(frame.stored):
            known = self._sized(frame, weight.name).type
            frame.values[weight.name] = Value(weight.name, known, weight.nbytes, 0, 0, is_fixed=True, sources=(weight,))

    def _sized(self, frame: _Frame, name: str) -> Sized:
        return self._pricer.sized(frame.shapes.get(name, UNTYPED), name)

    def _types(self, frame: _Frame, names: tuple[str, ...]) -> tuple[Type | None, ...]:
        """None stands for an omitted value, also for one that a function's caller omits."""
        shapes, sized = frame.shapes, self._pricer.sized
        found = [shapes.get(name, None if frame.in_function or not name else UNTYPED) for name in names]
        return tuple([known and sized(known, name).type for known, name in zip(found, names, strict=True)])

    def _value(self, frame: _Frame, name: str) -> Value:
        value = frame.values.maps[0].get(name) or frame.values.get(name)
        if value is None:  # The graph is not sorted, or lacks it.
            self._undefined.add(name)
            value = Value(name, UNTYPED, None, 0, 0)
        return value

    def _define(self, frame: _Frame, name: str, sized: Sized, *, is_fixed: bool) -> Value:
        now = len(self.steps)
        is_activation = not (is_fixed or sized.is_known or frame.runs == 0)
        value = Value(name, sized.type, sized.nbytes, now, now, is_activation, is_fixed, name in self._undefined)
        frame.values.maps[0][name] = value
        if is_activation:
            self.activations.append(value)
        return value

    def _walk(self, frame: _Frame) -> None:
        body = frame.shapes.body
        holders = subgraphs_by_position(body)
        for position, row in enumerate(_NODE.rows(body, "node")):
            name, domain, op_type, overload, inputs, outputs, attributes, metadata = row
            name = as_text(name)
            module = module_in_name(name) or (() if metadata == b"" else module_in_metadata(body.node[position]))
            module = (*frame.module, *module) if frame.in_function or not module else module
            name = name or as_text(next(filter(None, outputs), op_type))
            key = (canonical_domain(domain), op_type, overload)
            node = _Node(position, name, key, inputs, outputs, attributes, module[:MAX_MODULE_DEPTH])
            if key in self._functions:
                self._call(frame, node)
            elif position in holders:
                self._run_subgraphs(frame, node)
            elif key == ("", "Constant", ""):
                self._constant(frame, node)
            else:
                self._compute(frame, node)

    def _constant(self, frame: _Frame, node: _Node) -> None:
        stored = {name: frame.values.maps[0].get(name) for name in node.outputs}
        for value in self._add_step(frame, node, _FREE, relays=True).writes:
            if earlier := stored[value.name]:
                value.sources = earlier.sources

    def _compute(self, frame: _Frame, node: _Node, problem: str | None = None) -> Step:
        inputs, outputs = self._types(frame, node.inputs), self._types(frame, node.outputs)
        price = self._pricer.price(frame.shapes.body, node.position, (*node.key[:2], node.attributes, inputs, outputs))
        cost = price.cost
        if problem:
            cost = cost._replace(macs=None, flops=None, problem=problem)
        elif cost.problem and any(self._sized(frame, name).is_impossible for name in (*node.inputs, *node.outputs)):
            cost = cost._replace(problem="it cannot run at these sizes")
        if price.unpacked and price.unpacked[0] < len(node.inputs):
            index, count = price.unpacked
            self._ownership.unpack(self._value(frame, node.inputs[index]), count)
        step = self._add_step(frame, node, cost, relays=price.relays)
        if passed := self._ownership.passed_to(frame.stored, node.position):
            self._ownership.claim(step.node, passed)
        return step

    def _add_step(self, frame: _Frame, node: _Node, cost: Cost, *, relays: bool = False) -> Step:
        now = len(self.steps)
        if frame.runs != 1:
            cost = _repeated(cost, frame.runs)
        reads = [self._value(frame, name) for name in node.inputs if name]
        is_fixed = relays and all([value.is_fixed for value in reads])  # noqa: C419
        writes = [
            self._define(frame, name, self._sized(frame, name), is_fixed=is_fixed) for name in node.outputs if name
        ]
        path, outputs = (*frame.path, node.position), tuple([value.type for value in writes])
        domain, op_type = as_text(node.key[0]), as_text(node.key[1])
        row = NodeCost(frame.prefix + node.name, op_type, domain, node.module, path, outputs, frame.runs, *cost)
        for value in reads:
            value.dies = now
            value.readers.append(now)
            if value.sources and is_fixed:
                self._ownership.note_reader(row, value)
            elif value.sources:
                self._ownership.claim(row, [value])
        for value in writes if is_fixed else ():
            value.sources = tuple(reads)
        frame.costs.append(cost)
        self.steps.append(Step(row, reads, writes, frame.graph, frame.stored))
        return self.steps[-1]

    def _call(self, frame: _Frame, node: _Node) -> None:
        function = self._functions[node.key]
        shapes = frame.shapes.inner(node.position).get("")
        if self._calls_refused or shapes is None or len(frame.path) > 2 * MAX_NESTING:
            problem = self._calls_refused or "its function could not be entered"
            step = self._compute(frame, node, None if node.key[0] in KNOWN_DOMAINS else problem)
            self._ownership.claim_within(step.node, function)
            return
        arguments = {
            formal: self._value(frame, name) for formal, name in zip(function.input, node.inputs, strict=False) if name
        }
        inner = replace(
            frame,
            shapes=shapes,
            stored=function,
            values=ChainMap(arguments),
            prefix=f"{frame.prefix}{node.name}/",
            module=(*node.module, node.name.rpartition("/")[2]),
            in_function=True,
            path=(*frame.path, node.position, ""),
        )
        start = len(self.steps)
        self._add_weights(inner)
        self._walk(inner)
        for name, formal in zip(node.outputs, function.output, strict=False):
            frame.values[name] = value = self._value(inner, formal)
            value.escapes |= name in self._undefined
        if start < len(self.steps):
            passed = self._ownership.passed_to(frame.stored, node.position) + self._ownership.passed_to(function, None)
            self._ownership.claim(self.steps[start].node, passed)

    def _run_subgraphs(self, frame: _Frame, node: _Node) -> None:
        domain, op_type, _ = node.key
        inner = frame.shapes.inner(node.position)
        stored = frame.stored.node[node.position].attribute if frame.stored is not None else []
        graphs = {attribute.name: attribute.g for attribute in stored if attribute.HasField("g")}
        if domain or op_type not in _CONTROL_FLOW or not inner or len(frame.path) > 2 * MAX_NESTING:
            step = self._compute(frame, node, "its subgraphs could not be entered")
            for name in node_reads(frame.shapes.body.node[node.position]):
                value = self._value(frame, name)
                value.escapes, value.dies = True, len(self.steps) - 1
                self._ownership.claim(step.node, [value])
            for graph in graphs.values():
                self._ownership.claim_within(step.node, graph)
            return

        start, first_inner = len(self.steps), len(self.activations)
        costs = []
        for attribute, shapes in inner.items():
            runs = self._runs(frame, node, attribute, shapes)
            child = replace(frame, shapes=shapes, stored=graphs.get(attribute), values=frame.values.new_child())
            child.costs, child.graph, child.runs, child.module = [], object(), runs, node.module
            child.path = (*frame.path, node.position, attribute)
            self._enter_graph(child)
            self._leave_graph(child)
            costs.append(_summed(child.costs))
        macs, flops, read, written = map(largest, *costs)
        frame.costs.append(Cost(macs, flops, read, written))
        unknown = any(self._sized(frame, name).nbytes is None for name in node.outputs if name)
        step = self._add_step(frame, node, Cost(problem="the size of an output is unknown") if unknown else _FREE)
        if op_type != "If":  # What a loop reads from outside, and what it builds up, stays in memory for every trip.
            for value in step.writes:
                value.born = start
            used = {value for earlier in self.steps[start:] for value in earlier.reads}
            for value in used.difference(self.activations[first_inner:]):
                value.dies = len(self.steps) - 1

    def _runs(self, frame: _Frame, node: _Node, attribute: str, shapes: Shapes) -> Amount:
        op_type, first = node.key[1], next(iter(node.inputs), "")
        label = f"node {quote(frame.prefix + node.name)} ({op_type})"
        if op_type == "If":
            return frame.runs and frame.runs * self.trips.of_branch(label, attribute, self._sized(frame, first).type)
        limit = frame.shapes.get(first) if op_type == "Loop" else None
        return frame.runs * count_of(self.trips.of_loop(label, shapes.trips, limit))


def _repeated(cost: Cost, runs: Amount) -> Cost:
    if runs == 0:
        return _FREE
    macs, flops, read, written = (None if figure is None else figure * runs for figure in cost[:4])
    return Cost(macs, flops, read, written, cost.problem)


def _summed(costs: list[Cost]) -> list[Amount]:
    """The MACs, the FLOPs, the bytes read and the bytes written."""
    return [total(figures) for figures in list(zip(_FREE, *costs, strict=True))[:4]]


def _why_calls_are_refused(model: ModelProto, functions: FunctionTable) -> str | None:
    sizes: dict[FunctionKey, int] = {}
    try:
        for function in functions.call_order([model.graph]):
            own = sum(len(body.node) for body in walk_bodies(function))
            sizes[function_key(function)] = own + sum(sizes[key] for key in functions.calls_in(function))
    except GraphError as error:
        return str(error)
    if sum(sizes[key] for key in functions.calls_in(model.graph)) > MAX_PROFILED_CALL_NODES:
        return f"the model's calls expand to more than {MAX_PROFILED_CALL_NODES:,} nodes"
    return None
