"""The state of one check: its options, what it has found, and what it has already seen to be sound."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fastonnx._graph import FunctionTable
from fastonnx._proto import IR_VERSION, Blob
from fastonnx.checker._problems import MessagePath, Problem
from fastonnx.checker._scan import SoundForms
from fastonnx.checker._spelling import Speller

if TYPE_CHECKING:
    from fastonnx._storage import DataFiles


class FirstError(Exception):
    """Ends a check that wants only the first error, which is the last of `Run.problems`."""


class Run:
    def __init__(
        self,
        *,
        collect: bool = False,
        opset_compatibility: bool = True,
        custom_domains: bool = False,
        data_files: bool = True,
        checksums: bool = False,
    ) -> None:
        self.collect = collect
        """Whether to find everything, warnings too."""
        self.opset_compatibility = opset_compatibility
        self.custom_domains = custom_domains
        self.data_files = data_files
        self.checksums = checksums

        self.ir_version = IR_VERSION
        self.functions = FunctionTable()
        self.whole_model = False
        """False for a part on its own, which may well belong to a function."""
        self.from_file = False
        self.tolerant = False
        """Whether errors count as warnings for now."""

        self.problems: list[Problem] = []
        self.errors = 0
        self.ir_version_used = 0
        """The highest IR version that any feature seen so far needs."""
        self.files: DataFiles | None = None
        self.digests: dict[str | Blob, str] = {}
        """The SHA-1 of each data file that a `checksum` has been held against."""
        self.forms = SoundForms()
        self.sound_nodes: dict[Any, set[object]] = {}
        self.spellers: dict[Any, Speller] = {}
        self.unmemoisable = 0
        """Counts what makes a verdict depend on more than a form: data files, 6-bit values, default graphs."""

    def report(self, place: MessagePath, problem: Problem) -> None:
        if self.tolerant:
            problem = problem._replace(severity="warning")
        if problem.severity == "error":
            self.errors += 1
        elif not self.collect:
            return
        self.problems.append(place.put(problem))
        if not self.collect:
            raise FirstError

    def report_all(self, place: MessagePath, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.report(place, problem)

    def uses_ir_version(self, version: int) -> None:
        self.ir_version_used = max(self.ir_version_used, version)

    def mark(self) -> int:
        """A number that stays the same over a check whose verdict, "sound", may be reused."""
        return len(self.problems) + self.unmemoisable
