"""Builds the click application from the modules of `_commands`."""

import importlib
import pkgutil
from collections.abc import Callable
from types import ModuleType

import click

from fastonnx.cli import _commands
from fastonnx.cli._parameters import Command

_PROGRAM = "fastonnx"


class Application(click.Group):
    """One run of the program. A command is imported only when it is run or described."""

    def __init__(self, arguments: list[str], version_line: Callable[[], str]) -> None:
        super().__init__(
            _PROGRAM,
            help="Read, edit, check, understand and shrink ONNX models.",
            params=[click.Option(["--version"], is_flag=True, help="Show the version and exit.")],
            callback=self._start,
            invoke_without_command=True,
            no_args_is_help=False,
            subcommand_metavar="COMMAND [ARGS]...",
            context_settings={"help_option_names": ["-h", "--help"]},
        )
        found = pkgutil.iter_modules(_commands.__path__)
        self._names = sorted(module.name.replace("_", "-") for module in found if not module.name.startswith("_"))
        self._arguments = arguments
        self._version_line = version_line
        self.invocation = _PROGRAM
        self.error_status = 1
        if arguments and arguments[0] in self._names:
            self.invocation = f"{_PROGRAM} {arguments[0]}"
            self.error_status = getattr(_module(arguments[0]), "ERROR_STATUS", 1)

    def run(self) -> None:
        """Run the command, letting all its exceptions through."""
        with self.make_context(_PROGRAM, list(self._arguments)) as context:
            self.invoke(context)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in self._names:
            from difflib import get_close_matches

            advice = "".join(f" Did you mean {name!r}?" for name in get_close_matches(cmd_name, self._names, 1))
            raise click.UsageError(f"No such command {cmd_name!r}.{advice}")
        module = _module(cmd_name)
        return Command(cmd_name, module.command, getattr(module, "CONTEXT_SETTINGS", None))

    def _start(self, version: bool) -> None:
        context = click.get_current_context()
        if version:
            print(self._version_line())
            context.exit()
        if context.invoked_subcommand is None:
            click.echo(context.get_help(), err=True)
            context.exit(2)


def _module(command: str) -> ModuleType:
    return importlib.import_module(f"{_commands.__name__}.{command.replace('-', '_')}")
