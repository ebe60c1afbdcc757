"""The latency of a model."""

import statistics
import time

from fastonnx.compare._results import CompareError
from fastonnx.compare._runner import Runner, Values

_FEWEST_TIMED_RUNS, _TIMING_SECONDS = 4, 1.0


class Timer:
    """Runs samples, and keeps the time that each took."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self.description = runner, runner.description
        self._seconds: list[float] = []

    def run(self, label: str, feeds: Values) -> Values:
        start = time.perf_counter()
        try:
            results = self._runner.run(feeds)
        except CompareError as error:
            raise CompareError(f"{label}: {error}" if label else str(error)) from error.__cause__
        self._seconds.append(time.perf_counter() - start)
        return results

    def finish(self, feeds: Values) -> None:
        """A first run is slow, so if there were few, the last is repeated while they are quick, and the best counts."""
        count = len(self._seconds)
        while len(self._seconds) < _FEWEST_TIMED_RUNS and sum(self._seconds) < _TIMING_SECONDS:
            self.run("", feeds)
        last = max(count - 1, 0)
        self._seconds[last:] = [min(self._seconds[last:])]

    @property
    def latency(self) -> float:
        return statistics.median_low(self._seconds)
