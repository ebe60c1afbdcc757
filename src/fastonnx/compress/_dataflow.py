"""The float values of a model, at every depth, and the operations that join them, as one flat graph."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fastonnx._element_types import FLOAT
from fastonnx._graph import (
    Body,
    FunctionKey,
    FunctionTable,
    attribute_graphs,
    canonical_domain,
    deeper,
    initializer_names,
    input_names,
    opset_versions,
    output_names,
    subgraphs_by_position,
    walk_nodes,
)
from fastonnx._proto import FunctionProto, ModelProto, NodeProto, Projection
from fastonnx._symbolic import UNKNOWN, UNTYPED, Formula, MapOf, OptionalOf, Ratio, SequenceOf, Tensor, Type
from fastonnx.analysis._exclusion import EXCLUDED, Exclusion, label
from fastonnx.analysis._nodes import attributes_of, operator_name
from fastonnx.analysis._weights import Weight, body_weights
from fastonnx.compress import _operators as operators
from fastonnx.shape_inference import Shapes, infer

INTERFACE = "the model's inputs and outputs keep their types"
_UNSUPPORTED = "the operator has no float16 form that runtimes can run"
_UNTYPED = "the types around it are unknown"

_NODE = Projection(NodeProto, "name", "domain", "op_type", "overload", "input", "output")


@dataclass(eq=False, slots=True)
class Step:
    """Inputs and outputs that must have one precision: a node's, or those that carry a value across a boundary."""

    op: str
    body: Body | None = None
    position: int = 0
    name: str = ""
    reads: list[Value] = field(default_factory=list)
    writes: list[Value] = field(default_factory=list)
    mask: Value | None = None
    """The input that may hold an attention mask."""
    single: str = ""
    """Why it stays in float32; empty if it goes to float16."""

    @property
    def node(self) -> NodeProto:
        assert self.body is not None
        return self.body.node[self.position]


class Port(NamedTuple):
    """A place where a value is read: an input of the node at `position`, or with None an output of the body."""

    step: Step
    body: Body
    position: int | None
    slot: int
    takes_any: bool = False


@dataclass(eq=False, slots=True)
class Value:
    """A float tensor, or a sequence or an optional of them."""

    name: str
    body: Body
    position: int | None
    """Of the node that makes it."""
    is_tensor: bool
    is_size: bool
    """Whether it is computed from the sizes of tensors, and so may be any large number."""
    maker: Step | None = None
    weight: Weight | None = None
    """What it is, if it is stored. Then it has no maker."""
    source: Weight | None = None
    """The stored tensor that it is a copy of, rearranged at most."""
    ports: list[Port] = field(default_factory=list)


_Meaning = Value | Literal["other", "unknown"]
Scope = ChainMap[str, _Meaning]
_Crossing = dict[tuple[str, int], Step]


class _Place(NamedTuple):
    body: Body
    scope: Scope
    shapes: Shapes | None
    opsets: dict[str, int]
    kept: str
    """Why every node here stays in float32, if so."""
    depth: int


class Dataflow:
    """Each function is in it once, and all its calls pass their values through the same steps."""

    def __init__(self, model: ModelProto, exclusion: Exclusion, convert_io: bool) -> None:
        self.steps: list[Step] = []
        self.values: list[Value] = []
        self.scopes: list[tuple[Body, Scope]] = []
        self.varying: set[FunctionKey] = set()
        """The functions whose types depend on the call. Until they are inlined, the rest is not to be used."""
        self._exclusion = exclusion
        self._functions = FunctionTable(model.functions)
        self._functions.call_order()  # Refuses recursion.
        self._entered: dict[FunctionKey, tuple[list[object], _Crossing]] = {}

        graph, kept = model.graph, "" if convert_io else INTERFACE
        inputs = [self._step(operators.INPUT, kept) for _ in graph.input]
        outputs = [self._step(operators.OUTPUT, kept) for _ in graph.output]
        self._add_body(_Place(graph, ChainMap(), infer(model), opset_versions(model), "", 0), inputs, outputs)

    def _step(self, op: str, single: str, body: Body | None = None, position: int = 0, name: str = "") -> Step:
        self.steps.append(Step(op, body, position, name, single=single))
        return self.steps[-1]

    def _add_body(self, place: _Place, inputs: Sequence[Step], outputs: Sequence[Step]) -> None:
        body, scope = place.body, place.scope
        self.scopes.append((body, scope))
        weights = body_weights(body, self._functions)
        stored = {weight.name: weight for weight in weights if weight.source in ("initializer", "constant")}
        for name, step in zip(input_names(body), inputs, strict=True):
            self._define(place, name, None, step)
        for name in initializer_names(body):
            if name in scope.maps[0]:  # The default of an input must have the input's type.
                if isinstance(default := scope[name], Value) and default.maker:
                    default.maker.single = INTERFACE
            elif name in stored:
                self._define_stored(place, stored[name])
            else:
                scope[name] = "unknown"

        holders = subgraphs_by_position(body)
        for position, (name, domain, op_type, overload, reads, writes) in enumerate(_NODE.rows(body, "node")):
            key, name = (canonical_domain(domain), op_type, overload), label(name, writes)
            kept = EXCLUDED if self._exclusion.names(name) else place.kept
            if key == ("", "Constant", "") and writes and writes[0] in stored and not kept:
                self._define_stored(place, stored[writes[0]])
            elif key in self._functions and not operators.has_schema(key[0], op_type, place.opsets):
                self._add_call(place, position, key, kept)
            elif position in holders:
                self._add_holder(place, position, operator_name(key[0], op_type), kept)
            else:
                self._add_node(
                    place, self._step(operator_name(key[0], op_type), kept, body, position, name), key, reads, writes
                )
        for slot, (name, step) in enumerate(zip(output_names(body), outputs, strict=True)):
            self._read(scope, name, Port(step, body, None, slot))

    def _add_node(
        self, place: _Place, step: Step, key: FunctionKey, reads: Sequence[str], writes: Sequence[str]
    ) -> None:
        form = operators.float16_form(key[0], key[1], place.opsets.get(key[0], 0))
        if form is None:
            step.single = step.single or _UNSUPPORTED
        for slot, name in enumerate(reads):
            follows = form is None or form.input_follows(slot)
            reader = step if follows else self._step(operators.EXACT, _UNSUPPORTED)
            takes_any = slot == 0 and step.op in operators.READS_ANY_FLOAT and step.single != EXCLUDED
            self._read(place.scope, name, Port(reader, place.body, step.position, slot, takes_any))
            if slot == operators.MASK_INPUT.get(step.op) and isinstance(mask := place.scope.get(name), Value):
                step.mask = mask
        for slot, name in enumerate(writes):
            follows = form is None or form.output_follows(slot)
            self._define(place, name, step.position, step if follows else self._step(operators.EXACT, _UNSUPPORTED))
        if step.op in operators.KEEPS_CONSTANT and step.reads and step.writes and reads[0] == step.reads[0].name:
            step.writes[0].source = step.reads[0].source
        if step.op in ("Cast", "CastLike") and reads and writes:
            step.op = operators.kind_of_cast(*(_elem_type(_type_of(place, name)) for name in (reads[0], writes[0])))

    def _add_holder(self, place: _Place, position: int, op: str, kept: str) -> None:
        """A node with subgraphs. What a Loop or a Scan carries has one precision all the way round."""
        node = place.body.node[position]
        scanned = attributes_of(node).get("num_scan_inputs", 0)
        skipped_inputs, skipped_outputs = (2, 1) if op == "Loop" else (0, 0)
        carried = len(node.input) - skipped_inputs - scanned if op in ("Loop", "Scan") else 0
        if op not in operators.CONTROL_FLOW or (op == "Scan" and place.opsets.get("", 0) < 9):
            kept = kept or _UNSUPPORTED
        crossing = self._crossing(kept)

        def entering(slot: int) -> Step:
            return crossing["out" if slot < skipped_inputs + carried else "in", slot - skipped_inputs]

        for slot, name in enumerate(node.input):
            self._read(place.scope, name, Port(entering(slot), place.body, position, slot))
        inner = place.shapes.inner(position) if place.shapes is not None else {}
        for attribute in node.attribute:
            for graph in attribute_graphs(attribute):
                scope, depth = place.scope.new_child(), deeper(place.depth)
                inputs = [entering(slot) for slot in range(len(graph.input))]
                outputs = [crossing["out", slot - skipped_outputs] for slot in range(len(graph.output))]
                self._add_body(
                    _Place(graph, scope, inner.get(attribute.name), place.opsets, kept, depth), inputs, outputs
                )
        for slot, name in enumerate(node.output):
            self._define(place, name, position, crossing["out", slot])

    def _add_call(self, place: _Place, position: int, key: FunctionKey, kept: str) -> None:
        node, function = place.body.node[position], self._functions[key]
        signature: list[object] = [name and _signature(_type_of(place, name)) for name in node.input]
        if key not in self._entered:
            kept_inside = EXCLUDED if self._exclusion.holds(function) else ""
            self._entered[key] = signature, (crossing := self._crossing(kept_inside))
            shapes = place.shapes.inner(position).get("") if place.shapes is not None else None
            opsets = place.opsets | opset_versions(function)
            inputs = [crossing["in", slot] for slot in range(len(function.input))]
            outputs = [crossing["out", slot] for slot in range(len(function.output))]
            self._add_body(
                _Place(function, ChainMap(), shapes, opsets, kept_inside, deeper(place.depth)), inputs, outputs
            )
            if _takes_types_or_constants(function):
                self.varying.add(key)
        first_signature, crossing = self._entered[key]
        if signature != first_signature:
            self.varying.add(key)
        for slot, name in enumerate(node.input):
            crossing["in", slot].single = crossing["in", slot].single or kept
            self._read(place.scope, name, Port(crossing["in", slot], place.body, position, slot))
        for slot, name in enumerate(node.output):
            crossing["out", slot].single = crossing["out", slot].single or kept
            self._define(place, name, position, crossing["out", slot])

    def _crossing(self, kept: str) -> _Crossing:
        return defaultdict(lambda: self._step(operators.BOUNDARY, kept))

    def _read(self, scope: Scope, name: str, port: Port) -> None:
        value = scope.get(name, "unknown") if name else "other"
        if isinstance(value, Value):
            value.ports.append(port)
            port.step.reads.append(value)
        elif value == "unknown":
            port.step.single = port.step.single or _UNTYPED

    def _define(self, place: _Place, name: str, position: int | None, maker: Step) -> None:
        if not name:
            return
        known = _type_of(place, name)
        elem_type = _elem_type(known)
        if elem_type == FLOAT.number:
            value = Value(name, place.body, position, isinstance(known, Tensor), _is_size(known), maker)
            place.scope[name] = value
            self.values.append(value)
            maker.writes.append(value)
        else:
            place.scope[name] = "unknown" if elem_type == 0 else "other"
            if elem_type == 0:
                maker.single = maker.single or _UNTYPED

    def _define_stored(self, place: _Place, weight: Weight) -> None:
        if weight.elem_type == FLOAT.number:
            self.values.append(Value(weight.name, place.body, weight.position, True, False, None, weight, weight))
        place.scope[weight.name] = self.values[-1] if weight.elem_type == FLOAT.number else "other"


def _type_of(place: _Place, name: str) -> Type:
    return UNTYPED if place.shapes is None else place.shapes.get(name, UNTYPED)


def _elem_type(known: Type) -> int:
    """0 if it is unknown or sparse, and -1 for a map, whose floats cannot change."""
    while isinstance(known, SequenceOf | OptionalOf):
        known = known.element
    return -1 if isinstance(known, MapOf) else known.elem_type if isinstance(known, Tensor) else 0


def _signature(known: Type) -> tuple[str, int]:
    return known.kind, _elem_type(known)


def _is_size(known: Type) -> bool:
    contents = known.value or () if isinstance(known, Tensor) else ()
    return any(isinstance(element, Formula | Ratio) and element is not UNKNOWN for element in contents)


def _takes_types_or_constants(function: FunctionProto) -> bool:
    return any(
        attribute.ref_attr_name
        and (
            node.op_type in operators.CONSTANT_MAKERS | operators.CONTROL_FLOW
            or attribute.name in operators.TYPE_ATTRIBUTES
        )
        for node in walk_nodes(function)
        for attribute in node.attribute
    )
