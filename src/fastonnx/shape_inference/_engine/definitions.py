"""What an operator's name stands for: how it is inferred, and what its schema says when a rule cannot."""

from __future__ import annotations

import warnings
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from fastonnx._errors import InferenceError
from fastonnx._graph import describe_node
from fastonnx._proto import FunctionProto, NodeProto
from fastonnx._symbolic import Contradiction, Tensor
from fastonnx.defs import OpSchema, find_schema, generation
from fastonnx.shape_inference._engine.constraints import check_constraints, implied_outputs
from fastonnx.shape_inference._rules._registry import (
    Inputs,
    Outputs,
    Rule,
    find_requirements,
    find_rule,
    find_value_rule,
)

_CONTROL_FLOW = frozenset(("If", "Loop", "Scan", "SequenceMap"))


class Method(Enum):
    """How a node is inferred."""

    RULE = auto()
    NONE = auto()
    CONTROL_FLOW = auto()
    LOCAL_FUNCTION = auto()
    SCHEMA_FUNCTION = auto()
    SCHEMA_BODY = auto()


class Options(NamedTuple):
    check_type: bool
    read_external: bool = True
    trust_declared: bool = True  # Whether shapes in `value_info`, outputs and the inputs of subgraphs fill gaps.
    exact: bool = False  # Whether to claim only what holds in every run, also with empty axes.


@lru_cache(maxsize=1024)
def registered(domain: str, op_type: str, opset: int | None, options: Options, *generations: int) -> Definition:
    """It holds nothing of a model, so it lasts until a schema or a rule is registered."""
    return Definition(domain, op_type, opset, options, None, None)


class Definition:
    def __init__(
        self,
        domain: str,
        op_type: str,
        opset: int | None,
        options: Options,
        function: FunctionProto | None,
        schema: OpSchema | None,
    ) -> None:
        """`opset` is None if the domain is not imported. A `schema` wins over the registry's."""
        self.domain, self.op_type, self.options, self.function = domain, op_type, options, function
        self.imported, self.opset = opset is not None, opset or 0
        self.rule = find_rule(domain, op_type, self.opset)
        self.value_rule = find_value_rule(domain, op_type, self.opset)
        self.requirements = find_requirements(domain, op_type, self.opset) if options.check_type else []
        self.bare_rules: dict[Rule, Any] = {}  # Each rule as bound to a node with no attributes and one output.
        self._given_schema = schema
        self.method = self._method()
        self.stands_alone = self.method in (Method.RULE, Method.NONE)

    @cached_property
    def schema(self) -> OpSchema | None:
        return self._given_schema or find_schema(self.op_type, self.opset, self.domain)

    @cached_property
    def ignores_attributes(self) -> bool:
        """Whether nodes that differ only in their attributes are inferred alike."""
        rules = filter(None, (self.rule, self.value_rule))
        return self.stands_alone and not (self.options.check_type or any(rule.signature.keywords for rule in rules))

    @cached_property
    def is_constant(self) -> bool:
        """Whether it is the standard's Constant, with nothing to check and nothing of a user's to call."""
        if self.domain or self.op_type != "Constant" or self.options.check_type or self.value_rule:
            return False
        return self.imported and self.method is Method.RULE and self.rule is not None and self.rule.built_in

    def _method(self) -> Method:
        rule = self.rule
        if rule is not None and not rule.built_in:
            return Method.RULE
        is_control_flow = not self.domain and self.op_type in _CONTROL_FLOW and self.imported
        built_in = Method.RULE if rule is not None else Method.CONTROL_FLOW if is_control_flow else None
        # To read the schemas takes longer than to infer a small model, and only a user's can change the answer.
        if built_in and self.function is None and self._given_schema is None and not generation():
            return built_in
        schema = self.schema
        if schema is None and self.function is not None:
            return Method.LOCAL_FUNCTION
        if schema is not None and schema.has_own_inference:
            return Method.SCHEMA_FUNCTION
        if built_in:
            return built_in
        return Method.SCHEMA_BODY if schema is not None and schema.all_function_opset_versions else Method.NONE

    def explain(self, inputs: Inputs, failure: InferenceError) -> Contradiction:
        """A wrong type is the likelier cause of a rule's failure, so it is reported first."""
        if not isinstance(failure, Contradiction):
            failure = Contradiction("inference", str(failure))
        return self.broken_constraint(inputs, ()) or Contradiction(failure.code, failure.cause)

    def broken_constraint(self, inputs: Inputs, outputs: Outputs) -> Contradiction | None:
        if self.options.check_type and self.schema is not None:
            try:
                check_constraints(self.schema, inputs, outputs)
            except Contradiction as failure:
                return Contradiction(failure.code, failure.cause)  # Without the traceback, which holds the model.
        return None

    def element_types(self, inputs: Inputs, count: int) -> Outputs:
        """What is known of the outputs without their shapes."""
        outputs = list(implied_outputs(self.schema, inputs, count))
        sources = self.rule.elem_from if self.rule and self.method is Method.RULE else None
        if sources is not None:
            for index, source in enumerate([sources] * count if isinstance(sources, int) else sources):
                if index < count and source < len(inputs) and isinstance(known := inputs[source], Tensor):
                    outputs[index] = known.without_shape()
        return tuple(outputs)

    def warn_of_bug(self, error: Exception, node: NodeProto) -> None:
        warnings.warn(
            f"a bug in fastonnx: the shape rule of {self.op_type} raised {error!r} at {describe_node(node)}, "
            "whose shapes are left unknown",
            RuntimeWarning,
            stacklevel=1,
        )
