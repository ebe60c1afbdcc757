"""A command's parameters are those of its function, each annotated with an `Argument` or an `Option`."""

import inspect
from collections.abc import Callable
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

import click


class Argument:
    """A positional word, or all the remaining ones if the parameter is a list. `parser` makes its value."""

    def __init__(self, *, metavar: str, help: str = "", parser: Callable[[str], object] | None = None) -> None:
        self.metavar = metavar
        self.help = help
        self.parser = parser


class Option:
    """An option, by default named after the parameter. A `bool` is a flag, and a list may be given many times.

    `parser` makes its value, and `min` bounds a number. `settings` are those of `click.Option`.
    """

    def __init__(
        self,
        *flags: str,
        parser: Callable[[str], object] | None = None,
        min: float | None = None,
        case_sensitive: bool = True,
        **settings: Any,
    ) -> None:
        self.flags = flags
        self.parser = parser
        self.min = min
        self.case_sensitive = case_sensitive
        self.settings = settings


class Command(click.Command):
    """The command that calls `function`, whose docstring is its help."""

    def __init__(self, name: str, function: Callable[..., None], settings: dict[str, Any] | None = None) -> None:
        super().__init__(name, settings, function, help=inspect.getdoc(function))
        self._described: list[tuple[str, str]] = []
        for parameter in inspect.signature(function).parameters.values():
            annotation, declared = get_args(parameter.annotation)
            kind, is_list = _item_type(annotation)
            if isinstance(declared, Option):
                self.params.append(_option(parameter, declared, kind, is_list))
            elif isinstance(declared, Argument):
                self.params.append(_argument(parameter, declared, kind, is_list))
                if declared.help:
                    self._described.append((declared.metavar, declared.help))
            else:
                raise TypeError(f"{parameter.name} of {name} needs an Argument or an Option from {__name__}")

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        if self._described:
            with formatter.section("Arguments"):
                formatter.write_dl(self._described)


def _item_type(annotation: Any) -> tuple[Any, bool]:
    """The `T` of `T`, `T | None` or `list[T] | None`, and whether it is in a list."""
    if isinstance(annotation, UnionType):
        [annotation] = set(get_args(annotation)) - {NoneType}
    return (get_args(annotation)[0], True) if get_origin(annotation) is list else (annotation, False)


def _argument(parameter: inspect.Parameter, argument: Argument, kind: Any, is_list: bool) -> click.Argument:
    is_required = parameter.default is parameter.empty
    return click.Argument(
        [parameter.name],
        is_required,
        type=argument.parser or kind,
        nargs=-1 if is_list else 1,
        metavar=argument.metavar if is_required else f"[{argument.metavar}]",
        callback=_finisher(parameter, kind, is_list),
    )


def _option(parameter: inspect.Parameter, option: Option, kind: Any, is_list: bool) -> click.Option:
    word = parameter.name.replace("_", "-")
    settings: dict[str, Any] = {"callback": _finisher(parameter, kind, is_list)}
    if kind is bool:
        flags = option.flags or [f"--{word}/--no-{word}"]
        settings |= {"is_flag": True, "default": parameter.default, "show_default": parameter.default is True}
    else:
        flags = option.flags or [f"--{word}"]
        settings |= {"type": _option_type(option, kind), "multiple": is_list}
        if parameter.default is parameter.empty:
            settings["required"] = True
        elif parameter.default is not None:
            settings |= {"default": parameter.default, "show_default": True}
    return click.Option([*flags, parameter.name], **settings | option.settings)


def _option_type(option: Option, kind: Any) -> Any:
    if option.parser is not None:
        return option.parser
    if issubclass(kind, Enum):
        return click.Choice([member.value for member in kind], option.case_sensitive)
    if option.min is not None:
        return (click.IntRange if kind is int else click.FloatRange)(min=option.min)  # type: ignore[arg-type]
    return kind


def _finisher(parameter: inspect.Parameter, kind: Any, is_list: bool) -> Callable[[Any, Any, Any], Any]:
    """What turns click's value into the annotated one: it has tuples for lists, and words for an enum's members."""

    def member(value: Any) -> Any:
        return kind(value) if issubclass(kind, Enum) else value

    def finish(_context: Any, _parameter: Any, value: Any) -> Any:
        if value is None or value == ():
            return parameter.default
        return list(map(member, value)) if is_list else member(value)

    return finish
