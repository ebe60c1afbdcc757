"""Making the random operators of two models draw the same numbers."""

from contextlib import suppress

from fastonnx._graph import (
    Body,
    FunctionKey,
    FunctionTable,
    function_key,
    remove_dead_nodes,
    root_bodies,
    walk_bodies,
)
from fastonnx._proto import ModelProto, NodeProto, Projection
from fastonnx.compare._runner import Subject
from fastonnx.helper import make_attribute
from fastonnx.inliner import inline_selected_functions

_RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
_OPERATOR = Projection(NodeProto, "op_type", "domain", "input")


def with_seeds(subject: Subject, like: Subject | None = None) -> Subject:
    """Give a seed to each random node that has none.

    They get those of their counterparts in `like`, paired by name if all of them can be, and else in order.
    """
    subject = _with_separate_draws(subject)
    nodes = _random_nodes(*root_bodies(subject.model))
    if nodes and like is not None:
        order = [tuple(node.output) for node in _random_nodes(*root_bodies(like.model))]
        by_name = {tuple(node.output): node for node in nodes}
        if len(order) == len(nodes) == len(by_name) and by_name.keys() == set(order):
            nodes = [by_name[outputs] for outputs in order]
    for seed, node in enumerate(nodes, 1):
        if all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(make_attribute("seed", seed if node.op_type == "Dropout" else float(seed)))
    return subject


def _with_separate_draws(subject: Subject) -> Subject:
    """One random node for each draw that matters: a conversion may inline functions, or drop what nothing reads."""
    model = subject.model
    if not _random_nodes(*root_bodies(model)):
        return subject
    with suppress(RuntimeError, ValueError):  # If the functions are broken, the runtime says how.
        if drawing := _drawing_functions(model):
            model = inline_selected_functions(model, [(domain, name) for domain, name, _ in drawing])
    remove_dead_nodes(model.graph)
    return subject._replace(model=model, file=None, random=True)


def _drawing_functions(model: ModelProto) -> set[FunctionKey]:
    functions = FunctionTable(model.functions)
    drawing: set[FunctionKey] = set()
    for function in functions.call_order():
        if _random_nodes(function) or not drawing.isdisjoint(functions.calls_in(function)):
            drawing.add(function_key(function))
    return drawing


def _random_nodes(*roots: Body) -> list[NodeProto]:
    """A Dropout is one if it has the input that can turn training on."""
    return [
        body.node[position]
        for root in roots
        for body in walk_bodies(root)
        for position, (op_type, domain, inputs) in enumerate(_OPERATOR.rows(body, "node"))
        if (op_type in _RANDOM or (op_type == "Dropout" and len(inputs) == 3)) and domain in ("", "ai.onnx")
    ]
