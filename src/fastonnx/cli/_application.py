"""Builds the typer application from the modules of `_commands`."""

import importlib
import pkgutil
from collections.abc import Callable
from types import ModuleType
from typing import Annotated

import typer

from fastonnx.cli import _commands

_PROGRAM = "fastonnx"


class Application:
    """One run of the program. If the arguments name a command, only that one is imported."""

    def __init__(self, arguments: list[str], version_line: Callable[[], str]) -> None:
        found = pkgutil.iter_modules(_commands.__path__)
        names = sorted(module.name.replace("_", "-") for module in found if not module.name.startswith("_"))
        self._arguments = arguments
        self._version_line = version_line
        self.name = _PROGRAM
        self.error_status = 1
        if arguments and arguments[0] in names:
            names = arguments[:1]
            self.name = f"{_PROGRAM} {names[0]}"
            self.error_status = getattr(_module(names[0]), "ERROR_STATUS", 1)
        self._names = names

    def run(self) -> None:
        """Run the command, letting all its exceptions through."""
        group = typer.main.get_command(self._typer())
        with group.make_context(_PROGRAM, list(self._arguments)) as context:
            group.invoke(context)

    def _typer(self) -> typer.Typer:
        app = typer.Typer(
            add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
        )

        @app.callback(invoke_without_command=True)
        def program(
            context: typer.Context,
            version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
        ) -> None:
            """Read, edit, check, understand and shrink ONNX models."""
            if version:
                print(self._version_line())
                raise typer.Exit
            if context.invoked_subcommand is None:
                typer.echo(context.get_help(), err=True)
                raise typer.Exit(2)

        for name in self._names:
            module = _module(name)
            app.command(name, context_settings=getattr(module, "CONTEXT_SETTINGS", None))(module.command)
        return app


def _module(command: str) -> ModuleType:
    return importlib.import_module(f"{_commands.__name__}.{command.replace('-', '_')}")
