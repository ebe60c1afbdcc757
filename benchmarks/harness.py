"""Runs each job in a process of its own, for fastonnx and for its peers in turn, and reports the ratios."""

from __future__ import annotations

import importlib
import json
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

# Takes the name of a library, does the set-up, and returns the function to time. If that function returns a dict of
# numbers or strings, such as a file's size, they are reported too.
Prepare = Callable[[str], Callable[[], Any]]


@dataclass
class Job:
    title: str
    prepare: Prepare
    peers: tuple[str, ...]
    needs: tuple[Callable[[], Any], ...]


@dataclass
class Measurement:
    seconds: float
    cpu_seconds: float
    # How far resident memory rose while the job ran.
    extra_mib: float
    notes: dict[str, Any] = field(default_factory=dict)


JOBS: dict[str, Job] = {}
# A library is not run again on a job that has taken it this long in all.
ENOUGH_SECONDS = 8


class Later(partial[Any]):
    """What a timed function returns for notes that take time and memory of their own, such as a result's quality."""


def job(
    title: str, *, peers: tuple[str, ...] = ("onnx",), needs: tuple[Callable[[], Any], ...] = ()
) -> Callable[[Prepare], Prepare]:
    """Register a job. `needs` make its input files, beforehand and in another process."""

    def register(prepare: Prepare) -> Prepare:
        JOBS[title] = Job(title, prepare, peers, needs)
        return prepare

    return register


def library(name: str, *modules: str) -> Any:
    """Import `onnx` or `fastonnx` and some of its modules, so that one job's code serves both."""
    for module in modules:
        importlib.import_module(f"{name}.{module}")
    return importlib.import_module(name)


def _status_mib(key: str) -> float:
    match = re.search(rf"{key}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert match is not None
    return int(match[1]) / 1024


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_here(title: str, name: str) -> Measurement:
    timed = JOBS[title].prepare(name)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status_mib("VmRSS")
    start, cpu_start = time.perf_counter(), _cpu_seconds()
    result = timed()
    seconds, cpu_seconds = time.perf_counter() - start, _cpu_seconds() - cpu_start
    extra_mib = _status_mib("VmHWM") - before
    notes = result() if isinstance(result, Later) else result
    return Measurement(seconds, cpu_seconds, extra_mib, notes if isinstance(notes, dict) else {})


def _measure_apart(suite: str, title: str, name: str) -> Measurement | None:
    command = [sys.executable, str(Path(__file__).with_name("run.py")), suite, "--worker", title, name]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return Measurement(**json.loads(done.stdout.splitlines()[-1]))
    if name == "fastonnx":
        raise RuntimeError(f"{title} failed:\n{done.stderr}")
    print(f"{title}: {name} failed: {done.stderr.strip()[-200:]}", file=sys.stderr)
    return None


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _ratio(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 1 else 1 if ratio < 10 else 0}f}x"


def _cell(runs: list[Measurement], seconds: float) -> str:
    memory = f"+{max(run.extra_mib for run in runs):,.0f} MiB"
    return ", ".join([_duration(seconds), memory, *(f"{key} {value}" for key, value in runs[0].notes.items())])


def report_row(suite: str, job: Job, repeats: int, cpu: bool) -> str:
    """A Markdown row: the least times, the highest memory, and the ratio to the fastest peer."""
    for make in job.needs:
        make()
    runs: dict[str, list[Measurement]] = {name: [] for name in ("fastonnx", *job.peers)}
    for repeat in range(repeats):
        for name, results in runs.items():
            is_due = len(results) == repeat and sum(run.seconds for run in results) < ENOUGH_SECONDS
            if is_due and (result := _measure_apart(suite, job.title, name)):
                results.append(result)
    times = {
        name: min(run.cpu_seconds if cpu else run.seconds for run in results)
        for name, results in runs.items()
        if results
    }
    peers = "; ".join(f"{name}: {_cell(runs[name], times[name]) if name in times else 'fails'}" for name in job.peers)
    fastest = min((times[name] for name in job.peers if name in times), default=None)
    ratio = "" if fastest is None else _ratio(fastest / times["fastonnx"])
    return f"| {job.title} | {_cell(runs['fastonnx'], times['fastonnx'])} | {peers} | {ratio} |"
