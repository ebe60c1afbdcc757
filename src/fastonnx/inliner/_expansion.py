"""Walking a model and expanding its calls.

Some calls can be expanded only when the types of their inputs are known. Those wait for the next round, which starts
with shape inference. Models without such calls take one round and no inference.
"""

from collections import ChainMap
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from fastonnx._errors import ValidationError
from fastonnx._graph import (
    Body,
    FunctionKey,
    FunctionTable,
    GraphError,
    all_names,
    call_key,
    call_keys,
    copy_of,
    declared_types,
    deeper,
    describe_function,
    function_key,
    keep_only,
    model_bodies,
    node_names,
    opset_versions,
    quote,
    root_bodies,
    set_opset_version,
    subgraphs,
    subgraphs_by_position,
    walk_bodies,
)
from fastonnx._limits import MAX_CALL_DEPTH, MAX_INLINED_NODES
from fastonnx._proto import FunctionProto, ModelProto, NodeProto, TypeProto, ValueInfoProto
from fastonnx.defs import OpSchema, callable_functions, find_schema, onnx_opset_version, with_defaults
from fastonnx.inliner._opsets import changed_operators, convert_nodes
from fastonnx.inliner._selection import Selection
from fastonnx.inliner._template import Template

Types = ChainMap[str, ValueInfoProto]


class _Expansion(NamedTuple):
    nodes: list[NodeProto]
    value_info: list[ValueInfoProto]
    is_final: bool
    """Whether the nodes are known to hold no further calls."""


def inline(model: ModelProto, selection: Selection) -> ModelProto:
    """A copy of the model with the selected calls expanded, and without the selected functions that nothing calls."""
    try:
        job = _Job(model, selection)
        result = copy_of(model)
        rounds = 0
        while job.run_round(result, typed=rounds > 0):
            from fastonnx.shape_inference import infer_shapes

            rounds += 1
            if rounds > MAX_CALL_DEPTH:
                raise GraphError(f"functions nest calls more than {MAX_CALL_DEPTH} deep")
            result = infer_shapes(result)
    except GraphError as error:
        raise ValidationError(str(error)) from None
    return result


def _free_suffixes(model: ModelProto) -> Iterator[str]:
    """`__1`, `__2` and so on, without those that a name ends in. So no name with one of these is taken."""
    names = [name for root in root_bodies(model) for name in all_names(root)]
    names += [name for body in model_bodies(model) for name in node_names(body)]
    taken = {name.rpartition("__")[2] for name in names if isinstance(name, str) and "__" in name}
    yield from (f"__{number}" for number in map(str, count(1)) if number not in taken)


class _Job:
    """What the bodies of one model share."""

    def __init__(self, model: ModelProto, selection: Selection) -> None:
        self.selection = selection
        self.functions = callable_functions(model)
        # A function that has an operator's name takes its place only if the caller asks for it by name.
        self.functions |= {key: each for key, each in FunctionTable(model.functions).items() if selection.asks_for(key)}
        self.suffixes = _free_suffixes(model)
        self.templates: dict[FunctionKey, Template] = {}
        self._budget = MAX_INLINED_NODES
        self._refuse_explosion(model)

    def _refuse_explosion(self, model: ModelProto) -> None:
        sizes: dict[FunctionKey, int] = {}
        for function in self.functions.call_order():
            if self.selection.includes(key := function_key(function)):
                keys = [called for body in walk_bodies(function) for called in call_keys(body)]
                sizes[key] = min(sum(1 + sizes.get(called, 0) for called in keys), MAX_INLINED_NODES + 1)
        calls = (key for root in self._kept_roots(model) for key in self.functions.calls_in(root))
        _require_within_limit(MAX_INLINED_NODES - sum(sizes.get(key, 0) for key in calls))

    def spend(self, nodes: int) -> None:
        """Graphs passed as attributes and schema functions are not in the estimate, so the real count is kept too."""
        self._budget -= nodes
        _require_within_limit(self._budget)

    def _kept_roots(self, model: ModelProto) -> list[Body]:
        return [
            root
            for root in root_bodies(model)
            if not (isinstance(root, FunctionProto) and self.selection.includes(function_key(root)))
        ]

    def run_round(self, model: ModelProto, *, typed: bool) -> bool:
        """Expand what can be expanded, in place. Returns whether any call waits for types."""
        table = FunctionTable(model.functions)
        pending = self._kept_roots(model)
        kept = {function_key(root) for root in pending if isinstance(root, FunctionProto)}
        waiting = False
        for root in pending:
            expander = _Expander(self, model, root if isinstance(root, FunctionProto) else model)
            expander.expand(root, ChainMap() if typed else None, 0)
            waiting |= expander.waiting
            for key in sorted(expander.remaining_calls - kept, key=str):
                kept.add(key)
                pending.append(table[key])
        if not waiting:
            keep_only(model.functions, [i for i, f in enumerate(model.functions) if function_key(f) in kept])
        return waiting


def _require_within_limit(budget: int) -> None:
    if budget < 0:
        raise GraphError(f"inlining would add more than {MAX_INLINED_NODES:,} nodes")


class _Expander:
    """Expands the calls in the bodies that follow the opsets of `owner`."""

    def __init__(self, job: _Job, model: ModelProto, owner: ModelProto | FunctionProto) -> None:
        self.waiting = False
        self.remaining_calls: set[FunctionKey] = set()
        self._job, self._model, self._owner = job, model, owner
        self._versions = opset_versions(owner)
        self._changed: dict[Template, list[FunctionKey]] = {}
        self._leaves: dict[Template, bool] = {}
        self._fixed_bodies: dict[FunctionKey, Template | None] = {}
        self._schemas: dict[FunctionKey, OpSchema | None] = {}

    def expand(self, body: Body, outer: Types | None, depth: int) -> None:
        """`outer` has the types in the enclosing scopes, or is None if inference has not seen this body."""
        types = None if outer is None else outer.new_child(declared_types(body))
        nested = subgraphs_by_position(body)
        for graph in (graph for graphs in nested.values() for graph in graphs):
            self.expand(graph, types, deeper(depth))
        keys = call_keys(body)
        calls = {key for key in set(keys) if self._may_expand(key)}
        if not calls:
            return
        nodes: list[NodeProto] = []
        for node, key in zip(body.node, keys, strict=True):
            if key in calls and (expansion := self._expansion(node, key, types)):
                self._emit(expansion, nodes, body, depth)
            else:
                nodes.append(node)
        del body.node[:]
        body.node.extend(nodes)

    def _may_expand(self, key: FunctionKey) -> bool:
        return key in self._job.functions or self._schema(key) is not None

    def _emit(self, expansion: _Expansion, nodes: list[NodeProto], body: Body, depth: int) -> None:
        """Add a call's replacement to `nodes`, with the calls in it expanded in turn."""
        pending: list[tuple[_Expansion | NodeProto, int]] = [(expansion, 1)]
        while pending:
            item, level = pending.pop()
            if isinstance(item, _Expansion):
                if level > MAX_CALL_DEPTH:
                    raise GraphError(f"functions nest calls more than {MAX_CALL_DEPTH} deep")
                if item.value_info:
                    body.value_info.extend(item.value_info)
                if item.is_final:
                    nodes += item.nodes
                else:
                    pending += [(node, level) for node in reversed(item.nodes)]
            elif inner := self._expansion(item, call_key(item), None):
                pending.append((inner, level + 1))
            else:
                for graph in subgraphs(item):
                    self.expand(graph, None, deeper(depth))
                nodes.append(item)

    def _expansion(self, call: NodeProto, key: FunctionKey, types: Types | None) -> _Expansion | None:
        """What takes the place of `call`, or None if it stays."""
        if key in self._job.functions:
            expansion = self._expand_local(call, key, types) if self._job.selection.includes(key) else None
            if expansion is None:
                self.remaining_calls.add(key)
            return expansion
        schema = self._schema(key)
        return None if schema is None else self._expand_operator(call, key, schema, types)

    def _expand_local(self, call: NodeProto, key: FunctionKey, types: Types | None) -> _Expansion | None:
        templates, selection = self._job.templates, self._job.selection
        template = templates.get(key) or templates.setdefault(key, Template(self._job.functions[key]))
        if (changed := self._changed.get(template)) is None:
            changed = self._changed[template] = changed_operators(template, self._versions, self._job.functions)
        if not changed:
            return self._instantiate(template, call)
        if selection.strict:
            domain, name, _ = changed[0]
            raise RuntimeError(
                f"{describe_function(template.function)} has incompatible opset versions: it uses {quote(name)} of "
                f"version {template.versions[domain]}, but is called where the version is {self._versions[domain]}"
            )
        if not selection.convert or any(domain for domain, _, _ in changed) or _forwards_attributes(call):
            return None
        self.waiting |= types is None
        return None if types is None else self._instantiate(template, call, convert_with=types)

    def _schema(self, key: FunctionKey) -> OpSchema | None:
        """The schema of a selected operator that has a function body."""
        selection = self._job.selection
        if not (selection.schemas and selection.includes(key)):
            return None
        if key not in self._schemas:
            domain, name, _ = key
            schema = find_schema(name, self._versions[domain], domain) if domain in self._versions else None
            has_body = schema is not None and (schema.has_function or schema.has_context_dependent_function)
            self._schemas[key] = schema if has_body else None
        return self._schemas[key]

    def _expand_operator(
        self, call: NodeProto, key: FunctionKey, schema: OpSchema, types: Types | None
    ) -> _Expansion | None:
        version = self._versions[schema.domain]
        if key not in self._fixed_bodies:
            self._fixed_bodies[key] = _operator_template(schema, schema.fixed_body(version))
        template = self._fixed_bodies[key]
        if template is None and schema.has_context_dependent_function and not _forwards_attributes(call):
            self.waiting |= types is None
            if types is not None:
                inputs = [types[name].type if name in types else TypeProto() for name in call.input]
                template = _operator_template(schema, schema.context_body(version, call, inputs))
        return None if template is None else self._instantiate(template, call)

    def _instantiate(self, template: Template, call: NodeProto, convert_with: Types | None = None) -> _Expansion | None:
        if isinstance(self._owner, FunctionProto) and _would_lose_a_default(template.function, call, self._owner):
            return None
        if template not in self._leaves:
            self._import_domains(template)
            self._leaves[template] = not any(map(self._may_expand, template.operators))
        nodes, described, is_flat = template.instantiate(call, next(self._job.suffixes))
        if convert_with is not None:
            nodes = convert_nodes(nodes, template.versions, self._versions[""], convert_with, next(self._job.suffixes))
        self._job.spend(len(nodes))
        if not is_flat:
            graphs = [graph for node in nodes for graph in subgraphs(node)]
            self._job.spend(sum(len(body.node) for graph in graphs for body in walk_bodies(graph)))
        return _Expansion(nodes, described, is_flat and self._leaves[template])

    def _import_domains(self, template: Template) -> None:
        for domain in sorted({domain for domain, _, _ in template.operators} - self._versions.keys(), key=str):
            in_model = opset_versions(self._model)
            version = template.versions.get(domain) or in_model.get(domain) or (1 if domain else onnx_opset_version())
            self._versions[domain] = version
            set_opset_version(self._owner, domain, version)
            if domain not in in_model:
                set_opset_version(self._model, domain, version)


def _operator_template(schema: OpSchema, function: FunctionProto | None) -> Template | None:
    return None if function is None else Template(with_defaults(schema, function))


def _forwards_attributes(call: NodeProto) -> bool:
    return any(attribute.ref_attr_name for attribute in call.attribute)


def _would_lose_a_default(callee: FunctionProto, call: NodeProto, caller: FunctionProto) -> bool:
    """Whether the call forwards an attribute that the caller may lack, in which case the callee's default applies."""
    defaults = {default.name for default in callee.attribute_proto}
    always_set = {"", *(default.name for default in caller.attribute_proto)}
    return any(attribute.name in defaults and attribute.ref_attr_name not in always_set for attribute in call.attribute)
