"""The model that an analysis is given, and its weights."""

from __future__ import annotations

from fastonnx._proto import ModelProto
from fastonnx.graph import Model, Weight, weights


def opened(model: ModelProto | Model) -> Model:
    """Analyses that share a `Model` read the message once, and speak of the same nodes."""
    return model if isinstance(model, Model) else Model(model)


def model_weights(model: Model) -> list[Weight]:
    """The weights of every graph and function, at any depth."""
    return [weight for graph in model.graphs() for weight in weights(graph)]
