"""The names of the values in a body, and new names that clash with none of them."""

from collections.abc import Iterable

from fastonnx._graph.walk import Body, walk_bodies
from fastonnx._proto import FunctionProto, NodeProto, Projection, TensorProto, ValueInfoProto

_VALUE_NAME = Projection(ValueInfoProto, "name")
_TENSOR_NAME = Projection(TensorProto, "name")
_NODE_NAME = Projection(NodeProto, "name")
_NODE_OUTPUTS = Projection(NodeProto, "output")
NODE_VALUES = Projection(NodeProto, "input", "output")


def input_names(body: Body) -> list[str]:
    """The names of the inputs, in order, including those that an initializer gives a default."""
    return list(body.input) if isinstance(body, FunctionProto) else declared_names(body, "input")


def output_names(body: Body) -> list[str]:
    """The names of the outputs, in order."""
    return list(body.output) if isinstance(body, FunctionProto) else declared_names(body, "output")


def declared_names(body: Body, field: str) -> list[str]:
    """The names in a repeated field of ValueInfoProto, which stays undecoded."""
    return [name for (name,) in _VALUE_NAME.rows(body, field)]


def initializer_names(body: Body) -> list[str]:
    """The names of the dense initializers, then of the sparse ones. A function has none."""
    if isinstance(body, FunctionProto):
        return []
    dense = [name for (name,) in _TENSOR_NAME.rows(body, "initializer")]
    return dense + [sparse.values.name for sparse in body.sparse_initializer]


def defined_names(body: Body) -> list[str]:
    """Once each and in order, the values that the body itself defines: inputs, initializers and node outputs."""
    names = input_names(body) + initializer_names(body)
    for (outputs,) in _NODE_OUTPUTS.rows(body, "node"):
        names += outputs
    return list(dict.fromkeys(filter(None, names)))


def node_names(body: Body) -> list[str]:
    """The name of each of the body's own nodes, "" where it has none. They are apart from the names of values."""
    return [name for (name,) in _NODE_NAME.rows(body, "node")]


def all_names(body: Body) -> set[str]:
    """Every value name that the body or a graph nested in it defines, reads or describes."""
    names: set[str] = set()
    for current in walk_bodies(body):
        names.update(input_names(current), output_names(current), initializer_names(current))
        names.update(declared_names(current, "value_info"))
        for inputs, outputs in NODE_VALUES.rows(current, "node"):
            names.update(inputs, outputs)
    names.discard("")
    return names


class NameSource:
    """Hands out names that are not taken, in constant time each."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {"", *taken}
        self._last_suffix: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def reserve(self, names: Iterable[str]) -> None:
        """Count these names as taken."""
        self._taken.update(names)

    def fresh(self, hint: str) -> str:
        """Take and return `hint` if it is free, or else the first free one of `hint_1`, `hint_2`..."""
        name = hint
        if name in self._taken:
            suffix = self._last_suffix.get(hint, 0)
            while name in self._taken:
                suffix += 1
                name = f"{hint}_{suffix}"
            self._last_suffix[hint] = suffix
        self._taken.add(name)
        return name
