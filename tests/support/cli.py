"""Runs the command inside the test's process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from fastonnx.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run_command(*arguments) -> Result:
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    return Result(status, out.getvalue(), err.getvalue())
