"""Classes that hand their node to the evaluator."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

from fastonnx._graph import canonical_domain, expect, quote
from fastonnx._proto import NodeProto
from fastonnx.defs import find_schema, schema_version_map
from fastonnx.reference._errors import RuntimeImplementationError
from fastonnx.reference._kernels._registry import find_kernel
from fastonnx.reference.op_run import OpFunction, OpRun, OpRunExpand
from fastonnx.reference.reference_evaluator import ReferenceEvaluator

# How many outputs `eval` gives by default, as in onnx, where that is not the fewest that the schema allows.
_OUTPUT_COUNTS = {"Attention": 4, "GRU": 2, "LSTM": 3, "LayerNormalization": 3, "RNN": 2}


class _Evaluated(OpRun):
    _name: tuple[str, int]

    @classmethod
    def infer_name(cls) -> tuple[str, int]:
        return cls._name

    @classmethod
    def eval(cls, *args: Any, n_outputs: int | None = None, verbose: int = 0, **kwargs: Any) -> Any:
        op_type = cls._name[0]
        if n_outputs is None and op_type == "Split":
            sizes = args[1] if len(args) > 1 else kwargs.get("split")
            n_outputs = kwargs.get("num_outputs") if sizes is None else len(sizes)
        elif n_outputs is None and op_type == "BatchNormalization" and kwargs.get("training_mode"):
            n_outputs = 3
        return super().eval(*args, n_outputs=n_outputs or _OUTPUT_COUNTS.get(op_type), verbose=verbose, **kwargs)

    def _run(self, *args: Any, context: Any = None, attributes: Any = None, **kwargs: Any) -> tuple[Any, ...]:
        node = self.make_node(0, len(self.output), **kwargs)
        node.input.extend(["" if value is None else f"x{index}" for index, value in enumerate(args)])
        feeds = dict(zip(node.input, args, strict=True))
        for attribute in node.attribute if context else ():
            feeds |= {name: context[name] for name in self.implicit_inputs(attribute.g)}
        opsets = {**self.run_params.get("opsets", {}), self.op_domain: self._name[1]}
        return tuple(ReferenceEvaluator(node, opsets, optimized=False).run(None, feeds, attributes))

    def need_context(self) -> bool:
        return self.has_subgraph


@cache
def _class_of(domain: str, op_type: str, opset: int, base: type[OpRun]) -> type[OpRun]:
    members = {"op_domain": domain, "op_schema": find_schema(op_type, opset, domain), "_name": (op_type, opset)}
    return type(op_type, (base,), {"__module__": __package__, **members})


def load_op(
    domain: str,
    op_type: str,
    version: int | None = None,
    custom: Any = None,
    node: NodeProto | None = None,
    input_types: Any = None,
    expand: bool = False,
    evaluator_cls: Any = None,
) -> Any:
    """The subclass of `OpRun` for an operator of any domain, at the opset `version` or else the newest.

    `node`, `input_types` and `evaluator_cls` are not needed: a definition is chosen when its inputs are at hand.

    Args:
        custom: The evaluator of a function, to run in the operator's place.
        expand: Whether to run the function that defines the operator, even if it has a kernel.

    Raises:
        NotImplementedError: the evaluator does not know the operator.
    """
    if node is not None:
        expect(node, "node", NodeProto)
    if custom is not None:
        return partial(OpFunction, impl=custom)
    domain = canonical_domain(domain)
    opset = schema_version_map().get(domain, (1, 1))[1] if version is None else version
    schema = find_schema(op_type, opset, domain)
    is_known = (
        bool(schema and schema.all_function_opset_versions) if expand else schema or find_kernel(domain, op_type, opset)
    )
    if not is_known:
        what = "function that defines" if expand else "operator"
        raise RuntimeImplementationError(
            f"there is no {what} {quote(op_type)} in opset {opset} of {quote(domain or 'ai.onnx')}"
        )
    return _class_of(domain, op_type, opset, OpRunExpand if expand else _Evaluated)
