"""Making the random operators of two models draw the same numbers."""

from contextlib import suppress

from fastonnx.compare._runner import Subject
from fastonnx.graph import Model, Node, is_random, remove_dead
from fastonnx.inliner import inline_selected_functions


def with_seeds(subject: Subject, like: Subject | None = None) -> Subject:
    """Give a seed to each random node that has none. A subject without random nodes is returned as it is.

    They get those of their counterparts in `like`, paired by name if all of them can be, and else in order.
    """
    if not _random_nodes(subject.model):
        return subject
    # One node for each draw that matters: a conversion may inline functions, or drop what nothing reads.
    message = subject.message
    if drawing := [key[:2] for key, function in subject.model.functions.items() if any(map(is_random, function))]:
        with suppress(RuntimeError, ValueError):  # If the functions are broken, the runtime says how.
            message = inline_selected_functions(message, drawing)
    model = Model(message)
    remove_dead(model.graph)
    nodes = _random_nodes(model)
    order = [] if like is None else [node.output.name for node in _random_nodes(like.model)]
    by_name = {node.output.name: node for node in nodes}
    if len(order) == len(nodes) == len(by_name) and by_name.keys() == set(order):
        nodes = [by_name[name] for name in order]
    for seed, node in enumerate(nodes, 1):
        if "seed" not in node.attributes:
            node.set_attributes(seed=seed)
    return Subject(model.to_proto(), subject.label)


def _random_nodes(model: Model) -> list[Node]:
    drawing = [node for node in model.all_nodes() if node.traits.random and is_random(node)]
    return [node for node in drawing if (schema := node.operator.schema) and schema.attribute("seed")]
