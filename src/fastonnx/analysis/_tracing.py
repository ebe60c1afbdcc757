"""Walks a model as a run would, and lists the executions of its nodes with their costs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fastonnx._graph import FunctionKey, FunctionTable, GraphError, function_key, quote, walk_bodies
from fastonnx._limits import MAX_MODULE_DEPTH, MAX_NESTING, MAX_PROFILED_CALL_NODES
from fastonnx._proto import ModelProto
from fastonnx._symbolic import UNTYPED, Type, symbol_name
from fastonnx.analysis._costs import Cost
from fastonnx.analysis._executions import Buffer, Execution, Timeline
from fastonnx.analysis._figures import Amount, count_of, largest, total
from fastonnx.analysis._modules import module_of
from fastonnx.analysis._node_costs import NodeCost
from fastonnx.analysis._operators import KNOWN_DOMAINS
from fastonnx.analysis._ownership import Ownership
from fastonnx.analysis._pricing import Call, Price, Pricer, Sized, attributes_in
from fastonnx.analysis._trips import Trips
from fastonnx.graph import Graph, Model, Node, Value, as_stored, passages, written_order
from fastonnx.shape_inference import Shapes


class _TypesByName(dict[str, Type | None]):
    """Those of one visit, since `Value.type` has only what all calls of a function share. None is an omitted one."""

    def __init__(self, shapes: Shapes, in_function: bool) -> None:
        super().__init__(shapes.own_types)
        self.shapes, self._default = shapes, None if in_function else UNTYPED

    def __missing__(self, name: str) -> Type | None:
        return self.shapes.get(as_stored(name), self._default)  # type: ignore[arg-type]


@dataclass(slots=True, eq=False)
class _Frame:
    """One visit to a graph or a function."""

    graph: Graph
    types: _TypesByName
    buffers: dict[Value, Buffer]
    """Shared with its subgraphs."""
    costs: list[Cost] = field(default_factory=list)
    """Shared with the functions that it calls, as is `visit`."""
    visit: object = field(default_factory=object)
    runs: Amount = 1
    prefix: str = ""
    module: tuple[str, ...] = ()
    path: tuple[int | str, ...] = ()
    call: Call | None = None
    """In a function, the one that it is visited for."""


class Trace:
    """A run of a model at the given sizes, with calls and subgraphs written out."""

    executions: list[Execution]
    activations: list[Buffer]
    inputs: list[Buffer]
    outputs: list[Buffer]
    input_symbols: set[str]

    def __init__(self, model: Model, message: ModelProto, shapes: Shapes, dims: Mapping[str, int]) -> None:
        self.trips = Trips(dims)
        self._pricer = Pricer(dims)
        graphs = list(model.graphs())
        self._ownership = Ownership(graphs)
        self._calls_refused = _why_calls_are_refused(message) if model.functions else None
        self._holders = {graph.holder for graph in graphs}
        self._timeline = Timeline(self._ownership)
        self.executions, self.activations = self._timeline.executions, self._timeline.activations

        frame = _Frame(model.graph, _TypesByName(shapes, in_function=False), {})
        self._enter_graph(frame)
        self.inputs = list(self.activations)
        self.input_symbols = set(self._pricer.symbols)
        self.outputs = self._leave_graph(frame)
        self.totals = _summed(frame.costs)
        self.unread_parameters, self.unread_bytes = self._ownership.settle()
        self.dimensions = self._origins()
        """Every symbol, bound or not, with where it comes from."""
        self.unbound = {name: origin for name, origin in self.dimensions.items() if name not in dims}
        self.uncosted = [execution.cost for execution in self.executions if execution.cost.problem is not None]
        causes = {fault.path: fault.cause for fault in shapes.faults} if self.uncosted else {}
        for cost in self.uncosted:
            if cost.path in causes:
                cost.problem = f"it cannot run: {causes[cost.path]}"

    def sizes_of(self, feeds: Mapping[str, object]) -> dict[str, int]:
        """The dimensions that these inputs settle by their shapes."""
        axes = [
            axis
            for buffer in self.inputs
            for axis in zip(
                getattr(buffer.type, "dims", None) or (),
                getattr(feeds.get(buffer.value.name), "shape", ()),
                strict=False,
            )
        ]
        return {name: size for dim, size in axes if (name := symbol_name(dim))}

    def _origins(self) -> dict[str, str]:
        origins = {
            name: f"a size of {'input' if name in self.input_symbols else 'the computed value'} {quote(value)}"
            for name, value in self._pricer.symbols.items()
        }
        return origins | self.trips.symbols

    def _enter_graph(self, frame: _Frame) -> None:
        self._add_weights(frame)
        for value in frame.graph.inputs:
            if not value.is_initializer:
                self._timeline.define(frame.buffers, value, self._sized(frame, value), False, frame.runs != 0)

    def _leave_graph(self, frame: _Frame) -> list[Buffer]:
        self._walk(frame)
        return [self._hold(frame, value) for value in frame.graph.outputs]

    def _hold(self, frame: _Frame, value: Value) -> Buffer:
        """For a value that is needed until now by something that is not listed."""
        buffer = self._buffer(frame, value)
        buffer.escapes, buffer.dies = True, max(buffer.dies, len(self.executions) - 1)
        return buffer

    def _add_weights(self, frame: _Frame) -> None:
        for value, weight in self._ownership.stored.get(frame.graph, {}).items():
            frame.buffers[value] = buffer = Buffer(value, self._sized(frame, value).type, weight.nbytes, 0)
            buffer.is_fixed, buffer.sources = True, (weight,)

    def _sized(self, frame: _Frame, value: Value | None) -> Sized:
        name = "" if value is None else value.name
        return self._pricer.sized(frame.types[name] or UNTYPED, name)

    def _buffer(self, frame: _Frame, value: Value) -> Buffer:
        return self._timeline.buffer(frame.buffers, value)

    def _walk(self, frame: _Frame) -> None:
        for position, node in enumerate(written_order(frame.graph)):
            if node.operator.function is not None:
                self._call(frame, node, position, node.operator.function)
            elif node in self._holders or (node.operator.traits.control_flow and frame.types.shapes.inner(position)):
                self._run_subgraphs(frame, node, position)
            else:
                self._compute(frame, node, position)

    def _compute(self, frame: _Frame, node: Node, position: int, problem: str | None = None) -> Execution:
        price = self._pricer.price(node, frame.call, frame.types, frame.runs)
        if problem and frame.runs != 0:
            price = price._replace(cost=price.cost._replace(macs=None, flops=None, problem=problem))
        if price.unpacked and (packed := node.input(price.unpacked[0])):
            self._ownership.unpack(self._buffer(frame, packed), price.unpacked[1])
        return self._execute(frame, node, position, price)

    def _execute(self, frame: _Frame, node: Node, position: int, price: Price) -> Execution:
        operator, cost = node.operator, price.cost
        name, path = frame.prefix + (node.name or _name_of(node)), (*frame.path, position)
        module = _module(frame, node)
        row = NodeCost(name, operator.op_type, operator.domain, module, path, price.types, frame.runs, *cost)
        self._timeline.execute(frame.buffers, execution := Execution(row, node, frame.visit), price, frame.runs != 0)
        frame.costs.append(cost)
        return execution

    def _call(self, frame: _Frame, node: Node, position: int, function: Graph) -> None:
        shapes = frame.types.shapes.inner(position).get("")
        if self._calls_refused or shapes is None or len(frame.path) > 2 * MAX_NESTING:
            problem = self._calls_refused or "its function could not be entered"
            execution = self._compute(frame, node, position, None if node.domain in KNOWN_DOMAINS else problem)
            self._ownership.claim_within(execution.cost, function)
            return
        name, passed = node.name or _name_of(node), zip(function.inputs, node.inputs, strict=False)
        inner = replace(
            frame,
            graph=function,
            types=_TypesByName(shapes, in_function=True),
            buffers={formal: self._buffer(frame, value) for formal, value in passed if value},
            prefix=f"{frame.prefix}{name}/",
            module=(*_module(frame, node), name.rpartition("/")[2]),
            path=(*frame.path, position, ""),
            call=self._pricer.call(node, frame.call),
        )
        start = len(self.executions)
        self._add_weights(inner)
        self._walk(inner)
        for value, formal in zip(node.outputs, function.outputs, strict=False):
            if value is not None:
                frame.buffers[value] = buffer = self._buffer(inner, formal)
                buffer.escapes |= value in self._timeline.read_too_early
        for holder in (node, function) if start < len(self.executions) else ():
            self._ownership.claim(self.executions[start].cost, self._ownership.in_attributes.get(holder, ()))

    def _run_subgraphs(self, frame: _Frame, node: Node, position: int) -> None:
        inner, attributes = frame.types.shapes.inner(position), attributes_in(frame.call, node)
        can_enter = inner and all(isinstance(attributes.get(name), Graph) for name in inner)
        if not node.traits.control_flow or not can_enter or len(frame.path) > 2 * MAX_NESTING:
            execution = self._compute(frame, node, position, "its subgraphs could not be entered")
            self._ownership.claim(execution.cost, [self._hold(frame, value) for value in node.reads])
            for graph in node.subgraphs:
                self._ownership.claim_within(execution.cost, graph)
            return

        start, first_inner = len(self.executions), len(self.activations)
        costs, results = [], []
        for attribute, shapes in inner.items():
            child = replace(frame, graph=attributes[attribute], costs=[], visit=object(), module=_module(frame, node))
            child.types = _TypesByName(shapes, in_function=frame.call is not None)
            child.runs, child.path = self._runs(frame, node, attribute, shapes), (*frame.path, position, attribute)
            self._enter_graph(child)
            for way in passages(node):
                if way.through is node and way.target in child.graph.inputs and way.source is not way.target:
                    self._buffer(child, way.target).fed_by = frame.buffers.get(way.source)
            results += self._leave_graph(child)
            costs.append(_summed(child.costs))
        macs, flops, read, written = map(largest, *costs)
        frame.costs.append(Cost(macs, flops, read, written))
        price = self._pricer.price(node, frame.call, frame.types, frame.runs)
        is_unknown = frame.runs != 0 and any(self._sized(frame, each).nbytes is None for each in node.outputs if each)
        own_cost = Cost(problem="the size of an output is unknown" if is_unknown else None)
        execution = self._execute(frame, node, position, price._replace(cost=own_cost))
        execution.results = tuple(results)
        if node.op != "If":  # What a loop reads from outside, and what it builds up, stays in memory for every trip.
            for buffer in execution.writes:
                buffer.born = start
            used = {buffer for earlier in self.executions[start:] for buffer in earlier.reads}
            for buffer in used.difference(self.activations[first_inner:]):
                buffer.dies = len(self.executions) - 1

    def _runs(self, frame: _Frame, node: Node, attribute: str, shapes: Shapes) -> Amount:
        first, label = node.input(0), f"node {quote(frame.prefix + (node.name or _name_of(node)))} ({node.op})"
        if node.op == "If":
            return frame.runs and frame.runs * self.trips.of_branch(label, attribute, self._sized(frame, first).type)
        limit = frame.types[first.name] if node.op == "Loop" and first else None
        return frame.runs * count_of(self.trips.of_loop(node, label, shapes.trips, limit))


def _name_of(unnamed: Node) -> str:
    for value in unnamed.outputs:
        if value is not None:
            return value.name
    return unnamed.op_type


def _module(frame: _Frame, node: Node) -> tuple[str, ...]:
    own = module_of(node)
    return (own if own and frame.call is None else frame.module + own)[:MAX_MODULE_DEPTH]


def _summed(costs: list[Cost]) -> list[Amount]:
    """The MACs, the FLOPs, the bytes read and the bytes written. Equal layers share their `Cost` objects."""
    counts, distinct = Counter(map(id, costs)), {id(cost): cost for cost in costs}
    repeated = [cost.times(counts[key]) for key, cost in distinct.items()]
    return [total(figures) for figures in list(zip(Cost(), *repeated, strict=True))[:4]]


def _why_calls_are_refused(model: ModelProto) -> str | None:
    functions = FunctionTable(model.functions)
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
