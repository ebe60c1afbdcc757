"""Calling a function for a node: its inputs are positional parameters, and its attributes keyword-only ones."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from sys import intern
from types import CodeType, NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from fastonnx._errors import Contradiction
from fastonnx._graph import quote
from fastonnx._proto import AttributeProto
from fastonnx.defs._arguments import FIELDS, STORAGE, Readers, argument_of_type, unstated_type

_PLAIN_CLASSES: dict[type, int] = {
    int: AttributeProto.INT,
    bool: AttributeProto.INT,
    float: AttributeProto.FLOAT,
    str: AttributeProto.STRING,
}


class InputParameter(NamedTuple):
    classes: tuple[type, ...]
    """Those that its annotation names."""
    optional: bool


class Signature:
    """What a function takes of a node.

    Args:
        message_classes: The type of single attribute that each class stands for, beyond numbers and `str`.
        vocabulary: Names that an annotation may use although its module imports them only for a type checker.
    """

    def __init__(
        self, function: Callable[..., Any], message_classes: Mapping[type, int], vocabulary: Mapping[str, Any] = {}
    ) -> None:
        self.inputs: tuple[InputParameter, ...] = ()
        self.variadic: InputParameter | None = None
        self.keywords: dict[str, frozenset[int]] = {}  # With the types of attribute that each allows.
        self.required: tuple[str, ...] = ()
        classes_of_attributes = {**_PLAIN_CLASSES, **message_classes}
        names = {**vocabulary, **getattr(inspect.unwrap(function), "__globals__", {})}
        for name, parameter in inspect.signature(function).parameters.items():
            choices = _choices(parameter.annotation, names)
            has_default = parameter.default is not parameter.empty
            classes = tuple([get_origin(choice) or choice for choice in choices])
            if parameter.kind is parameter.KEYWORD_ONLY:
                self.keywords[name] = _attribute_types(choices, classes_of_attributes)
                self.required += () if has_default else (name,)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                self.variadic = InputParameter(classes, NoneType in classes)
            elif parameter.kind is not parameter.VAR_KEYWORD:
                self.inputs += (InputParameter(classes, has_default or NoneType in classes),)

    def bind(self, attributes: Iterable[AttributeProto], readers: Readers, /, **facts: Any) -> dict[str, Any]:
        """The keyword arguments: the attributes that the function names, and those `facts` that it does.

        Raises:
            Contradiction: an attribute that it needs is missing, or of another type.
        """
        keywords = self.keywords
        arguments: dict[str, Any] = {}
        if not keywords:
            return arguments
        for attribute in attributes:
            name = attribute.name
            if name in keywords:
                kind = attribute.type or unstated_type(attribute)
                if kind not in keywords[name]:
                    found, *expected = map(AttributeProto.AttributeType.Name, (kind, *sorted(keywords[name])))
                    cause = f"attribute {quote(name)} is of type {found}, but must be {' or '.join(expected)}"
                    raise Contradiction("attribute-type", cause)
                arguments[intern(name)] = argument_of_type(attribute, kind, readers)
        for name in facts:
            if name in keywords:
                arguments[name] = facts[name]
        for name in self.required:
            if name not in arguments:
                raise Contradiction("attribute-missing", f"the attribute {quote(name)} is missing")
        return arguments


def _choices(annotation: Any, names: dict[str, Any]) -> tuple[Any, ...]:
    """The members of a union, or the one type. None at all if the annotation cannot be evaluated."""
    if isinstance(annotation, str):
        try:
            annotation = eval(_expression(annotation), names)
        except NameError:
            return ()
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@cache
def _expression(annotation: str) -> CodeType:
    """Most functions share their annotations with others."""
    return compile(annotation, "<annotation>", "eval")


def _attribute_types(choices: Iterable[Any], classes: Mapping[type, int]) -> frozenset[int]:
    """Those that an annotation such as `tuple[int, ...] | None` allows; all, if it names none."""
    allowed = set()
    for choice in choices:
        if single := classes.get(get_origin(choice) or choice):
            allowed.add(single)
        elif members := get_args(choice):
            singles = [classes.get(get_origin(member) or member) for member in _choices(members[0], {})]
            allowed.update(FIELDS[single][1] for single in singles if single)
    return frozenset(allowed or STORAGE)
