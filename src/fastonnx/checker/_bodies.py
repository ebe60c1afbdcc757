"""Walks graphs and functions in order: every value is assigned once, before it is used."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from fastonnx._graph import NODE_VALUES, defined_names, describe_node, initializer_names, input_names, quote
from fastonnx._limits import MAX_NESTING
from fastonnx._proto import AttributeProto, NodeProto, TensorProto, field_length
from fastonnx.checker._attributes import kind_name, value_fields, value_problems
from fastonnx.checker._operators import operator_problems
from fastonnx.checker._problems import MessagePath, Problem, error, repeats
from fastonnx.checker._run import Run
from fastonnx.checker._scan import NodeScan
from fastonnx.checker._spelling import Speller, did_you_mean
from fastonnx.checker._strings import check_strings
from fastonnx.checker._tensors import check_tensor_at
from fastonnx.checker._types import check_declarations

# A subgraph is three messages below its parent: node, attribute, graph.
_DEEPEST_SUBGRAPH = (MAX_NESTING - 1) // 3
_IR_VERSION_WITH_CONSTANTS = 4


class Walk:
    """What a main graph or a function shares with the graphs nested in it."""

    def __init__(
        self,
        run: Run,
        opsets: Mapping[str, int],
        parameters: Iterable[str] | None = None,
        defaults: Iterable[MessagePath] = (),
    ) -> None:
        """`parameters` are the attributes of the function, or None if this is no function. Some have `defaults`."""
        self.run, self.opsets = run, opsets
        self.parameters = None if parameters is None else frozenset(parameters)
        self._defaults = {default.message.name: default for default in defaults}
        self._kinds = tuple([(name, default.message.type) for name, default in self._defaults.items()])
        self._in_default = False
        self.placed_defaults: dict[MessagePath, set[Problem]] = {}
        """The default graphs that the body uses, and what has been reported of each."""
        self.sound = self._sound_nodes()
        self.visible: dict[str, BodyCheck] = {}
        """Each value in reach, and the scope that defines it. Those of the innermost scope come last."""
        self.scopes: list[BodyCheck] = []

    def _sound_nodes(self) -> set[object]:
        """The nodes that are sound wherever the opsets are these, and references mean the same."""
        references = "none" if self._in_default else (self.parameters, self._kinds)
        return self.run.sound_nodes.setdefault((tuple(self.opsets.items()), references), set())

    def check_default(self, place: MessagePath) -> None:
        """Checks the default of a function's attribute as if it stood at the current node."""
        outer, self._in_default = self.sound, True
        self.sound = self._sound_nodes()
        self.check_attribute(place)
        self.sound, self._in_default = outer, False

    def check_subgraph(self, place: MessagePath) -> None:
        if len(self.scopes) > _DEEPEST_SUBGRAPH:
            message = f"subgraphs are nested more than {_DEEPEST_SUBGRAPH} deep, which no runtime can parse"
            self.run.report(place, error("nesting-too-deep", message))
            return
        scope = BodyCheck(self, place)
        scope.check_graph(is_main=False)
        scope.leave()

    def check_node(self, place: MessagePath) -> None:
        node, seen = place.message, set()
        for position, attribute in enumerate(node.attribute):
            if attribute.name in seen:
                message = f"the attribute {quote(attribute.name)} is given twice"
                self.run.report(place, error("node-schema-mismatch", message))
            seen.add(attribute.name)
            self.check_attribute(MessagePath(attribute, place, "attribute", position))
        self.run.report_all(place, operator_problems(self.run, node, self.opsets))

    def check_attribute(self, place: MessagePath) -> None:
        attribute: AttributeProto = place.message
        filled = value_fields(attribute)
        self.run.report_all(place, value_problems(attribute, filled))
        if attribute.ref_attr_name:
            self._check_reference(place, attribute.ref_attr_name)
        for field in filled:
            if field in ("t", "g", "sparse_tensor"):
                self._check_value(field, place.child(field))
            elif field in ("tensors", "graphs", "sparse_tensors"):
                for position in range(len(getattr(attribute, field))):
                    self._check_value(field, place.child(field, position))

    def _check_value(self, field: str, place: MessagePath) -> None:
        if field in ("t", "tensors"):
            check_tensor_at(self.run, place)
        elif field in ("g", "graphs"):
            self.check_subgraph(place)
        else:
            check_sparse(self.run, place)

    def _check_reference(self, place: MessagePath, name: str) -> None:
        if self._in_default:
            self.run.report(place, error("attribute-reference-invalid", "a default cannot hold a reference"))
        elif name in self._defaults:
            self._check_use_of_default(place, self._defaults[name])
        elif self.parameters is None and self.run.whole_model:
            message = f"it refers to the attribute {quote(name)}, but is not inside a function"
            self.run.report(place, error("attribute-reference-invalid", message))
        elif self.parameters is not None and name not in self.parameters:
            message = f"it refers to the attribute {quote(name)}, which the function does not have"
            fix = did_you_mean(self._parameter_speller.nearest(name))
            self.run.report(place, error("attribute-reference-invalid", message, fix))

    def _check_use_of_default(self, reference: MessagePath, default: MessagePath) -> None:
        run, wanted, given = self.run, reference.message.type, default.message.type
        if wanted and given and wanted != given:
            name = quote(default.message.name)
            message = f"it is {kind_name(wanted)}, but the default of {name}, which it refers to, is {kind_name(given)}"
            run.report(reference, error("attribute-reference-invalid", message))
        elif given in (AttributeProto.GRAPH, AttributeProto.GRAPHS):
            run.unmemoisable += 1  # What a graph may capture depends on where it is used.
            start, reported = len(run.problems), self.placed_defaults.setdefault(default, set())
            self.check_default(default)
            run.problems[start:] = [problem for problem in run.problems[start:] if problem not in reported]
            reported.update(run.problems[start:])

    @cached_property
    def _parameter_speller(self) -> Speller:
        return Speller(self.parameters or ())


def check_sparse(run: Run, place: MessagePath) -> None:
    from fastonnx.checker._sparse import check_sparse_at  # It needs numpy.

    check_sparse_at(run, place)


class BodyCheck:
    """One graph or function, from when it is made until `leave`."""

    def __init__(self, walk: Walk, place: MessagePath) -> None:
        self._walk, self._run, self._place = walk, walk.run, place
        self._outer_values = len(walk.visible)
        self._hidden: dict[str, BodyCheck] = {}
        self._described: dict[int, str] = {}
        self._node = -1, place
        self._errors_before = self._run.errors
        walk.scopes.append(self)

    def leave(self) -> None:
        visible = self._walk.visible
        for _ in range(len(visible) - self._outer_values):
            visible.popitem()
        visible.update(self._hidden)
        self._walk.scopes.pop()

    def check_graph(self, *, is_main: bool) -> None:
        run, place = self._run, self._place
        if not place.message.name:
            run.report(place, error("required-field-empty", "the graph has no name"))
        inputs = check_declarations(run, place, "input", complete=is_main)
        outputs = check_declarations(run, place, "output", complete=is_main)
        check_declarations(run, place, "value_info")
        if inputs:
            self._define_inputs(inputs)
        if field_length(place.message, "initializer") or field_length(place.message, "sparse_initializer"):
            self._define_initializers(set(inputs))
        self._scan_nodes(checks_text=is_main and run.whole_model)
        for position, name in enumerate(outputs):
            if name and self._walk.visible.get(name) is not self:
                self._unproduced_output(place.child("output", position), name, "it")
        self._advise(is_main)

    def check_function(self) -> None:
        run, place = self._run, self._place
        check_declarations(run, place, "value_info")
        self._define_inputs(list(place.message.input))
        self._scan_nodes(checks_text=False)
        # The body of a standard operator lists its optional outputs even where it leaves them out.
        for name in place.message.output if run.whole_model else ():
            if name and name not in self._walk.visible:
                self._unproduced_output(place, name, f"the output {quote(name)}")
        self._advise(is_main=False)

    def _scan_nodes(self, *, checks_text: bool) -> None:
        run, walk = self._run, self._walk
        # Advice is given on sound subgraphs too, and the first IR versions ask more of their initializers.
        passes_plain = not run.collect and run.ir_version >= _IR_VERSION_WITH_CONSTANTS
        levels = _DEEPEST_SUBGRAPH + 1 - len(walk.scopes) if passes_plain else 0
        NodeScan(run.forms, walk.sound, walk.visible).run(self._place.message, self, levels, checks_text)

    def _advise(self, is_main: bool) -> None:
        if self._run.collect:
            from fastonnx.checker._advice import advise_on_body

            # After a broken link, all that led up to it would look unused.
            # So would what only a default graph captures.
            liveness = self._run.errors == self._errors_before and not self._walk.placed_defaults
            advise_on_body(self._run, self._place, is_main=is_main, liveness=liveness)

    def define(self, names: list[str]) -> None:
        """Inputs and initializers may hide outer values; node outputs may not."""
        visible = self._walk.visible
        if self._outer_values:
            self._hidden |= {name: visible[name] for name in names if visible.get(name, self) is not self}
        visible.update(dict.fromkeys(names, self))
        visible.pop("", None)

    def _define_inputs(self, names: list[str]) -> None:
        for position in repeats(names):
            self._run.report(self._place, error("not-ssa", f"two inputs are named {quote(names[position])}"))
        self.define(names)

    def _define_initializers(self, inputs: set[str]) -> None:
        run, place = self._run, self._place
        graph = place.message
        names: list[str] = []
        run.forms.scan(graph, "initializer", run.forms.tensors, self._inspect_initializer, names)
        dense = len(names)
        for position, sparse in enumerate(graph.sparse_initializer):
            check_sparse(run, place.child("sparse_initializer", position))
            names.append(sparse.values.name)

        def at(position: int) -> MessagePath:
            if position < dense:
                return place.child("initializer", position)
            return place.child("sparse_initializer", position - dense)

        for position in () if all(names) else [position for position, name in enumerate(names) if not name]:
            tensor = at(position).message if position < dense else at(position).message.values
            code = "required-field-empty" if tensor.HasField("name") else "required-field-missing"
            run.report(at(position), error(code, "the initializer has no name"))
        for position in repeats(names):
            run.report(at(position), error("not-ssa", "an earlier initializer has the same name"))
        if not inputs.issuperset(names[:dense]):
            run.uses_ir_version(_IR_VERSION_WITH_CONSTANTS)
            if run.ir_version < _IR_VERSION_WITH_CONSTANTS:
                message = f"in IR version {run.ir_version}, every initializer must be a graph input too"
                problem = error("initializer-not-input", message, "Set ir_version to 4 or higher")
                for position in range(dense):
                    if names[position] not in inputs:
                        run.report(at(position), problem)
        self.define(names)

    def _inspect_initializer(self, position: int, tensor: TensorProto) -> bool:
        return check_tensor_at(self._run, MessagePath(tensor, self._place, "initializer", position))

    def inspect_node(self, position: int, node: NodeProto) -> bool:
        mark = self._run.mark()
        self._node = position, MessagePath(node, self._place, "node", position)
        self._walk.check_node(self._node[1])
        return self._run.mark() == mark

    def inspect_subgraph(self, position: int, node: NodeProto, index: int, attribute: AttributeProto) -> None:
        self._node = position, MessagePath(node, self._place, "node", position)
        self._walk.check_subgraph(
            MessagePath(attribute.g, MessagePath(attribute, self._node[1], "attribute", index), "g")
        )

    def invalid_text(self, position: int) -> None:
        check_strings(self._run, self._node_at(position))

    def undefined_input(self, position: int, name: str) -> None:
        place = self._node_at(position)
        owner = next((scope for scope in reversed(self._walk.scopes) if name in scope._producers), None)
        if owner is None:
            message, fix = "is not a graph input, an initializer or the output of any node", self._respelled(name)
        elif owner._producers[name] == owner._node[0]:
            message, fix = f"is an output of {'this' if owner is self else 'an enclosing'} node", None
        else:
            message = f"is produced only later, by {owner._describe_producer(name)}"
            fix = "Put the nodes in order, as fastonnx.editing.sort_topologically does"
        self._run.report(place, error("input-not-defined", f"the input {quote(name)} {message}", fix))

    def redefined_output(self, position: int, name: str) -> None:
        owner = self._walk.visible[name]
        source = (
            "an input or initializer" if name in owner._sources else f"an output of {owner._describe_producer(name)}"
        )
        where = "" if owner is self else " outside this subgraph"
        message = f"the output {quote(name)} is already {source}{where}"
        self._run.report(self._node_at(position), error("not-ssa", message, "Give each value a name of its own"))
        self.define([name])

    def _unproduced_output(self, place: MessagePath, name: str, subject: str) -> None:
        is_outer = name in self._walk.visible
        fix = "Pass the outer value through an Identity node" if is_outer else self._respelled(name)
        message = f"{subject} is not an input, an initializer or the output of any node here"
        self._run.report(place, error("graph-output-not-produced", message, fix))

    def _node_at(self, position: int) -> MessagePath:
        if self._node[0] != position:
            self._node = position, self._place.child("node", position)
        return self._node[1]

    def _describe_producer(self, name: str) -> str:
        position = self._producers[name]
        if position not in self._described:
            self._described[position] = describe_node(self._place.message.node[position])
        return self._described[position]

    def _respelled(self, name: str) -> str | None:
        for scope in reversed(self._walk.scopes):
            if nearest := scope._speller.nearest(name, typos_only=True, among=self._walk.visible.__contains__):
                return did_you_mean(nearest)
        return None

    @cached_property
    def _producers(self) -> dict[str, int]:
        """The position of the first node that writes each value."""
        rows = NODE_VALUES.rows(self._place.message, "node")
        return {name: position for position in reversed(range(len(rows))) for name in rows[position][1]}

    @cached_property
    def _sources(self) -> set[str]:
        return {*input_names(self._place.message), *initializer_names(self._place.message)}

    @cached_property
    def _speller(self) -> Speller:
        return Speller(defined_names(self._place.message))
