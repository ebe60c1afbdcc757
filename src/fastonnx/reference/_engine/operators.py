"""What computes each operator, and the step that calls a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import cache, partial
from typing import Any, Protocol

from fastonnx._graph import FunctionKey, quote
from fastonnx._proto import AttributeProto
from fastonnx._symbolic import read_type
from fastonnx.defs import OpSchema, Readers, find_schema, operator_versions
from fastonnx.graph import Graph, Node, Operator
from fastonnx.reference._engine.steps import Step
from fastonnx.reference._engine.weights import aligned_array
from fastonnx.reference._errors import EvaluationError, RuntimeImplementationError
from fastonnx.reference._kernels._registry import Compute, Kernel, Operand, find_kernel, find_specializations

OLDEST_KERNEL_OPSET = 7
_READERS: Readers = {AttributeProto.TENSOR: aligned_array, AttributeProto.TYPE_PROTO: read_type}


class Method(Enum):
    KERNEL = auto()
    CONSTANT = auto()
    CALL = auto()
    SCHEMA_BODY = auto()
    CONVERSION = auto()
    OVERRIDE = auto()


class Overrides(Protocol):
    """A user's own implementations."""

    def method(self, operator: Operator) -> Method | None:
        """`OVERRIDE`, `SCHEMA_BODY`, or None to leave the operator to us."""

    def compute(self, node: Node) -> Compute:
        """It takes the node's inputs, and then the other values that the node reads."""


class Operators:
    def __init__(self, functions: Mapping[FunctionKey, Graph], overrides: Overrides | None) -> None:
        self.functions, self.overrides = functions, overrides
        self._methods: dict[Operator, Method] = {}

    def method(self, node: Node) -> Method:
        """Raises RuntimeImplementationError if nothing computes the node."""
        operator = node.operator
        if operator not in self._methods:
            self._methods[operator] = (self.overrides and self.overrides.method(operator)) or self._own_method(node)
        return self._methods[operator]

    def _own_method(self, node: Node) -> Method:
        operator = node.operator
        domain, op_type, opset, schema = operator.domain, operator.op_type, operator.opset, operator.schema
        if schema is None and operator.key in self.functions:
            return Method.CALL
        if not opset:
            raise RuntimeImplementationError(
                f"{node}: there is no opset import for domain {quote(domain or 'ai.onnx')}"
            )
        if operator.name == "Constant":
            return Method.CONSTANT
        if schema is None and not domain and _is_experimental(op_type, opset):
            return Method.CONVERSION
        is_old = not domain and opset < OLDEST_KERNEL_OPSET
        if is_old and schema is not None and schema is not find_schema(op_type, OLDEST_KERNEL_OPSET):
            return Method.CONVERSION
        if kernel_of(operator):
            return Method.KERNEL
        if schema is not None and schema.all_function_opset_versions:
            return Method.SCHEMA_BODY
        if schema is None and (versions := operator_versions(op_type, domain)):
            raise RuntimeImplementationError(
                f"{node}: the operator needs opset {versions[0]}, but the model has {opset}"
            )
        raise RuntimeImplementationError(
            f"{node}: there is no kernel for the operator at opset {opset}. Give the evaluator one in `new_ops`."
        )


def _is_experimental(op_type: str, opset: int) -> bool:
    from fastonnx.checker import EXPERIMENTAL_OPERATORS

    return op_type in EXPERIMENTAL_OPERATORS - {"ATen"} or (op_type == "MeanVarianceNormalization" and opset < 9)


def kernel_of(operator: Operator) -> Kernel | None:
    return find_kernel(operator.domain, operator.op_type, _kernel_opset(operator))


def _kernel_opset(operator: Operator) -> int:
    return operator.opset if operator.domain else max(operator.opset, OLDEST_KERNEL_OPSET)


def kernel_keywords(kernel: Kernel, node: Node) -> dict[str, Any]:
    """Without `spare`, which differs from run to run. Raises Contradiction."""
    if not kernel.signature.keywords:
        return {}
    try:
        keywords = kernel.signature.bind(
            node.to_proto().attribute if node.attribute_key != b"" else (),
            _READERS,
            # This one stands for a Softmax, and has that operator's opset as an attribute.
            opset=node.attributes.get("opset", 1) if node.op_type == "QLinearSoftmax" else _kernel_opset(node.operator),
            output_count=len(node.outputs),
            named_outputs=tuple(map(bool, node.outputs)),
            spare=(),
        )
    except (ValueError, TypeError) as error:
        raise EvaluationError(f"an attribute cannot be read: {error}", str(node)) from error
    keywords.pop("spare", None)
    return keywords


def kernel_step(node: Node, kernel: Kernel, operands: Callable[[], Sequence[Operand | None]] | None) -> Step:
    """With `operands`, a specialization may take the kernel's place. Raises Contradiction."""
    compute = None if operands is None else _specialized(node, kernel, operands)
    if compute is None:
        keywords = kernel_keywords(kernel, node)
        compute = partial(kernel.function, **keywords) if keywords else kernel.function
    step = Step(node, compute, node.inputs, node.outputs)
    step.widen, step.takes_spare = kernel.widen, "spare" in kernel.signature.keywords
    if len(node.inputs) > 1 and node.operator.schema is not None:
        step.alike = _alike_inputs(node.operator.schema, tuple(map(bool, node.inputs)))
    return step


def _specialized(node: Node, kernel: Kernel, operands: Callable[[], Sequence[Operand | None]]) -> Compute | None:
    operator = node.operator
    for special in find_specializations(operator.domain, operator.op_type, _kernel_opset(operator)):
        keywords = kernel_keywords(special, node)
        try:
            compute: Compute | None = special.function(*operands(), **keywords)
        except Exception:  # The node is malformed, and the kernel will say how, with the inputs of a run to show.
            return None
        if compute is not None:
            return compute
    return None


def _alike_inputs(schema: OpSchema, given: tuple[bool, ...]) -> list[list[int]]:
    formal = _type_variables(schema.domain, schema.name, schema.since_version)
    groups: dict[str, list[int]] = {}
    for position, is_given in enumerate(given):
        if is_given and formal and (variable := formal[min(position, len(formal) - 1)]):
            groups.setdefault(variable, []).append(position)
    return [group for group in groups.values() if len(group) > 1]


@cache
def _type_variables(domain: str, op_type: str, version: int) -> list[str]:
    """Empty for an input whose members may differ."""
    schema = find_schema(op_type, version, domain)
    return [formal.type_str if formal.is_homogeneous else "" for formal in schema.inputs] if schema else []
