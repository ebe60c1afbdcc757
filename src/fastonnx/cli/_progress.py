"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastonnx.cli._output import safe


@contextmanager
def progress_bar(description: str, *, in_bytes: bool = True) -> Iterator[Callable[[int, int], None] | None]:
    """Give a `progress(done, total)` callback that draws on stderr, or None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return

    from rich import progress
    from rich.console import Console

    amount = (
        [progress.DownloadColumn(), progress.TransferSpeedColumn()] if in_bytes else [progress.MofNCompleteColumn()]
    )
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        *amount,
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(safe(description), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
