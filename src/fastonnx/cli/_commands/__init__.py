"""One module for each command, named after it, with `_` for `-`. Modules that start with `_` are not commands.

A module defines the typer function `command`, whose docstring is its help. It imports the library inside that
function, so that `--help` stays quick. It fails by raising: any exception becomes one line on stderr and status 1,
and `typer.BadParameter` status 2. `typer.Exit(status)` ends it silently. A command whose status 1 is an answer, as
diff's is, sets `ERROR_STATUS = 2`. `CONTEXT_SETTINGS` is passed on to typer.
"""
