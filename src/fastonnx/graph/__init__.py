"""Graphs, nodes and values that know each other, for code that follows edges or edits. docs/graph.md is the manual."""

from fastonnx._graph import CycleError, GraphError
from fastonnx.defs import Traits
from fastonnx.graph._arithmetic import Arithmetic as Arithmetic
from fastonnx.graph._attributes import Reference
from fastonnx.graph._attributes import attribute_value as attribute_value
from fastonnx.graph._attributes import make_attribute as make_attribute
from fastonnx.graph._body import Graph
from fastonnx.graph._cloning import Stencil as Stencil
from fastonnx.graph._cloning import add_message, clone_nodes
from fastonnx.graph._constants import Data as Data
from fastonnx.graph._constants import ElementLike as ElementLike
from fastonnx.graph._constants import element_of as element_of
from fastonnx.graph._constants import tensor_of as tensor_of
from fastonnx.graph._cutting import Cutter as Cutter
from fastonnx.graph._finding import one_of as one_of
from fastonnx.graph._finding import value_named as value_named
from fastonnx.graph._flow import Flow
from fastonnx.graph._model import Model, Watcher, edit
from fastonnx.graph._model import collector_paused as collector_paused
from fastonnx.graph._node import Node
from fastonnx.graph._operator import Operator
from fastonnx.graph._ordering import ancestors, producers, sort, sorted_nodes
from fastonnx.graph._ordering import written_order as written_order
from fastonnx.graph._passages import Passage, carried_count, is_random, passages
from fastonnx.graph._repeating import Repeater as Repeater
from fastonnx.graph._replacing import erase_unused, remove_dead, replace_node, replace_uses
from fastonnx.graph._text import as_stored as as_stored
from fastonnx.graph._text import decoded as decoded
from fastonnx.graph._text import set_text as set_text
from fastonnx.graph._typing import correct_declarations
from fastonnx.graph._typing import is_made_up as is_made_up
from fastonnx.graph._value import Use, Value
from fastonnx.graph._weights import Weight, weight_of, weights
from fastonnx.graph._writer import NodeWriter, OpsetError

__all__ = [
    "CycleError",
    "Flow",
    "Graph",
    "GraphError",
    "Model",
    "Node",
    "NodeWriter",
    "Operator",
    "OpsetError",
    "Passage",
    "Reference",
    "Traits",
    "Use",
    "Value",
    "Watcher",
    "Weight",
    "add_message",
    "ancestors",
    "carried_count",
    "clone_nodes",
    "correct_declarations",
    "edit",
    "erase_unused",
    "is_random",
    "passages",
    "producers",
    "remove_dead",
    "replace_node",
    "replace_uses",
    "sort",
    "sorted_nodes",
    "weight_of",
    "weights",
]
