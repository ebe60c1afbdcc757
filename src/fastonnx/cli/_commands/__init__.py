"""One module for each command, named after it, with `_` for `-`. Modules that start with `_` are not commands.

A module defines the function `command`, whose docstring is its help and whose parameters are annotated as
`_parameters` says. It imports the library inside that function, so that `--help` stays quick. It fails by raising: any
exception becomes one line on stderr and status 1, and `click.BadParameter` status 2. `click.exceptions.Exit(status)`
ends it silently. A command whose status 1 is an answer, as diff's is, sets `ERROR_STATUS = 2`. `CONTEXT_SETTINGS` is
passed on to click.
"""
