"""Whether formulas must also hold when an axis is empty.

Usually they need not: `max(a, b)` says more about a broadcast than a new unknown, though 0 and 1 give 0. A tool that
rewrites a model by its shapes cannot afford that.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_counted: ContextVar[bool] = ContextVar("empty axes count", default=False)

empty_axes_count = _counted.get


@contextmanager
def counting_empty_axes(count: bool) -> Iterator[None]:
    token = _counted.set(count)
    try:
        yield
    finally:
        _counted.reset(token)
